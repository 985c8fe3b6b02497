"""`score_samples` and `training_scores_`."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsTransformer, LocalOutlierFactor, kneighbors_graph
from sklearn.preprocessing import normalize
from support import assert_same, make_surface

import lqlelab
from lqlelab import KLLE, LLE, LaplacianEigenmaps, datasets
from lqlelab._fit import mahalanobis, novelty

SHEET = make_surface(460)[0]
CLOUD = np.random.default_rng(0).normal(size=(300, 10))
SENSOR_NOISE = 0.15


def compute_auc(normal_scores, novel_scores):
    is_normal = np.arange(len(normal_scores) + len(novel_scores)) < len(normal_scores)
    return roc_auc_score(is_normal, np.append(normal_scores, novel_scores))


def compute_detection_rate(normal_scores, novel_scores):
    return np.mean(novel_scores < np.quantile(normal_scores, 0.01))


def simulate_sensors(row_count, sensor_count):
    """Return readings that four latent variables drive, and the loadings of those variables."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(4, sensor_count)) / 2
    noise = SENSOR_NOISE * rng.normal(size=(row_count, sensor_count))
    return rng.normal(size=(row_count, 4)) @ loadings + noise, loadings


def fit_peers(X):
    """Return the scoring functions of Hotelling's T², LOF and the PCA reconstruction error."""
    pca = PCA(0.9).fit(X)
    precision = np.linalg.inv(np.cov(X.T))
    return [
        lambda rows: -cdist(rows, [X.mean(axis=0)], "mahalanobis", VI=precision).ravel(),
        LocalOutlierFactor(novelty=True).fit(X).score_samples,
        lambda rows: -np.linalg.norm(rows - pca.inverse_transform(pca.transform(rows)), axis=1),
    ]


def make_word_counts(document_count, word_count):
    """Return sparse counts of 30 words a document, from five topics with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(10, word_count + 10)
    topics = [rng.permutation(frequencies) / frequencies.sum() for _ in range(5)]
    rows = [sp.csr_array(rng.multinomial(30, topics[i % 5], 1)) for i in range(document_count)]
    return sp.vstack(rows, format="csr")


# Detection


def inject_faults(rows, loadings):
    """Return a copy of `rows` for each of four faults of sensor 0, and one with a latent shift."""
    rng = np.random.default_rng(1)
    sensor_errors = [
        np.full(len(rows), 7 * SENSOR_NOISE),
        np.linspace(0, 14 * SENSOR_NOISE, len(rows)),
        8 * SENSOR_NOISE * rng.normal(size=len(rows)),
        rng.permutation(rows[:, 0]) - rows[:, 0],
    ]
    first_sensor = np.eye(rows.shape[1])[0]
    faults = [rows + np.outer(errors, first_sensor) for errors in sensor_errors]
    return [*faults, rows + 6 * loadings[0]]


@pytest.mark.parametrize("sensor_count", [20, 50])
def test_sensor_faults_are_detected_as_by_the_best_peer(sensor_count):
    readings, loadings = simulate_sensors(4600, sensor_count)
    X, normal_rows, later_rows = np.split(readings, [600, 3600])
    faults = inject_faults(later_rows, loadings)
    scorers = [LLE().fit(X).score_samples, *fit_peers(X)]
    normal_scores = [score(normal_rows) for score in scorers]
    fault_scores = [[score(rows) for rows in faults] for score in scorers]
    assert np.median(normal_scores[0]) == pytest.approx(-1, abs=0.15)
    for measure in (compute_auc, compute_detection_rate):
        actual, *peer_values = (
            [measure(normal, scores) for scores in scores_by_fault]
            for normal, scores_by_fault in zip(normal_scores, fault_scores, strict=True)
        )
        assert np.mean(actual) > np.mean(peer_values, axis=1).max() - 0.04
        # Each fault has its own best peer, and one threshold cannot equal all of them.
        np.testing.assert_array_less(np.max(peer_values, axis=0) - 0.1, actual)


def test_offset_from_a_manifold_lowers_the_score(Estimator):
    model = Estimator().fit(SHEET)
    queries = make_surface(200, seed=1)[0]
    on, off, far = (model.score_samples(queries + np.array([0, 0, h])) for h in (0, 0.05, 5))
    assert compute_auc(on, off) > 0.97
    assert np.median(on) == pytest.approx(-1, abs=0.25)
    assert far.max() < off.min()


def test_center_of_a_ring_is_novel_although_it_is_the_mean():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.02 * CLOUD[:, :2] + 5
    model = LLE().fit(X)
    assert model.score_samples([[5, 5]])[0] < model.training_scores_.min()


def test_blurred_digits_are_novel():
    X = np.random.default_rng(0).permutation(load_digits().data)
    model = LLE().fit(X[:800])
    blurred_rows = (X[1200:1400] + X[1400:1600]) / 2
    assert compute_auc(model.score_samples(X[800:1200]), model.score_samples(blurred_rows)) > 0.8


@pytest.mark.parametrize(
    ("norm", "metric"),
    [("l2", "euclidean"), ("l1", "euclidean"), ("l2", "manhattan"), (None, "cosine")],
)
def test_zero_tfidf_row_is_novel(norm, metric):
    X = sp.csr_array(TfidfTransformer(norm=norm).fit_transform(make_word_counts(400, 1500)))
    model = LLE(metric=metric).fit(X[:300])
    normal_scores = model.score_samples(X[300:])
    assert model.score_samples(sp.csr_array((1, 1500)))[0] < normal_scores.min()
    assert np.median(normal_scores) == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(("scaled_count", "is_novel"), [(15, True), (45, False)])
def test_norm_counts_only_if_most_rows_share_it(scaled_count, is_novel):
    X = normalize(np.random.default_rng(0).normal(size=(300, 40)))
    X[:scaled_count] *= 1.01
    score = LLE().fit(X).score_samples(np.zeros((1, 40)))[0]
    assert (score == -10) == is_novel


def test_cosine_score_ignores_the_length_of_a_query():
    model = LLE(metric="cosine").fit(normalize(CLOUD[:250]))
    assert_same(model.score_samples(7 * CLOUD[250:]), model.score_samples(CLOUD[250:]), 1e-9)


def test_scores_from_distances_and_from_a_graph():
    queries = np.array([[0.7, 0.5, 0.1], [0.7, 0.5, 0.4], [0.7, 0.5, 3]])
    distances = cdist(queries, SHEET)
    dense_model = LLE(metric="precomputed").fit(cdist(SHEET, SHEET))
    graph_model = LaplacianEigenmaps(metric="precomputed")
    graph_model.fit(kneighbors_graph(SHEET, 12, mode="distance"))
    graph = sp.csr_array(distances * (distances < 1))  # The last row has no edge.
    for scores in (dense_model.score_samples(distances), graph_model.score_samples(graph)):
        assert -2 < scores[0] > scores[1] > scores[2]
    assert graph_model.score_samples(graph[[2]]) == -np.inf


# Duplicates and dense clusters


@pytest.mark.parametrize("repair", [True, False])
@pytest.mark.parametrize(("copy_count", "jitter"), [(2, 0), (20, 0), (3, 1e-10)])
def test_duplicates_do_not_change_the_scores(repair, copy_count, jitter):
    X = np.repeat(CLOUD[:100], copy_count, axis=0)
    X += jitter * np.random.default_rng(1).normal(size=X.shape)
    model = LLE(repair=repair).fit(X)
    expected = LLE().fit(CLOUD[:100])
    assert_same(model.score_samples(CLOUD[100:]), expected.score_samples(CLOUD[100:]))
    assert_same(model.training_scores_, np.repeat(expected.training_scores_, copy_count))
    assert model.score_samples(X + 1000).max() < -100


@pytest.mark.parametrize("model", [LLE(), LLE(repair=False), LLE(metric="seuclidean")], ids=str)
def test_row_outside_all_dense_clusters_is_novel(model):
    rng = np.random.default_rng(1)
    X = np.repeat(CLOUD[:100], 10, axis=0) + 0.01 * rng.normal(size=(1000, 10))
    members = CLOUD[:100] + 0.01 * rng.normal(size=(100, 10))
    model.fit(X)
    assert np.median(model.score_samples(members)) == pytest.approx(-1, abs=0.25)
    assert model.score_samples(CLOUD[100:]).max() < -10
    assert_same(model.training_scores_, model.score_samples(X), 1e-9)


# Leave-one-out scores


def test_local_term_matches_its_equations(monkeypatch):
    def compute_residuals(x, rows):
        offsets = rows[np.argsort(cdist([x], rows)[0])[:12]] - x
        G = offsets @ offsets.T
        residual = np.linalg.inv(G + 1e-3 * np.trace(G) * np.eye(12)).sum() ** -0.5
        return min(residual, G[0, 0] ** 0.5), np.abs(offsets).min(axis=0).sum()

    monkeypatch.setitem(novelty.GLOBAL_TERMS, "mahalanobis", lambda *_: None)
    X = datasets.swiss_roll(200).data
    queries = datasets.swiss_roll(30, noise=1, seed=1).data
    held_out = np.array([compute_residuals(x, np.delete(X, i, 0)) for i, x in enumerate(X)])
    medians = np.median(held_out, axis=0)
    expected = -np.mean([compute_residuals(x, X) / medians for x in queries], axis=1)
    model = LLE().fit(X)
    assert_same(model.score_samples(queries), expected, 1e-9)
    assert_same(model.training_scores_, -np.mean(held_out / medians, axis=1), 1e-9)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("column_count", [1, 8, 29, 30, 70])
def test_mahalanobis_distances_match_an_explicit_inverse(convert, column_count):
    def compute_distance(x, rows, ridge):
        scatter = (len(rows) - 1) * np.atleast_2d(np.cov(rows.T))
        precision = np.linalg.inv(scatter + ridge * np.eye(column_count))
        return cdist([x], [rows.mean(axis=0)], "mahalanobis", VI=precision).item()

    X, queries = np.split(simulate_sensors(35, column_count)[0] + 3, [30])
    model = mahalanobis.fit_covariance(convert(X))
    for column, ridge in enumerate(model.ridges):
        held_out = [compute_distance(x, np.delete(X, i, 0), ridge) for i, x in enumerate(X)]
        expected = [compute_distance(x, X, ridge) for x in queries]
        assert_same(model.held_out_distances[:, column], held_out, 1e-8)
        assert_same(model.compute_distances(convert(queries))[:, column], expected, 1e-8)


@pytest.mark.parametrize("max_size", [1024, 100])
@pytest.mark.parametrize("sensor_count", [20, 600])
def test_training_quantile_sets_the_false_alarm_rate(monkeypatch, sensor_count, max_size):
    monkeypatch.setattr(mahalanobis, "MAX_EIGENPROBLEM_SIZE", max_size)
    X, queries = np.split(simulate_sensors(1400, sensor_count)[0], [400])
    model = LLE().fit(X)
    threshold = np.quantile(model.training_scores_, 0.1)
    assert np.mean(model.score_samples(queries) < threshold) == pytest.approx(0.1, abs=0.04)


def test_training_outliers_have_the_lowest_scores(Estimator):
    X = simulate_sensors(300, 20)[0]
    X[0, 0] += 10 * SENSOR_NOISE
    X[1, 5] += 1000
    model = Estimator().fit(np.vstack([X, X[:1]]))
    assert set(np.argsort(model.training_scores_)[:3]) == {0, 1, 300}


@pytest.mark.parametrize("repair", [True, False])
@pytest.mark.parametrize("form", ["euclidean", "cosine", "manhattan", "distances", "graph"])
def test_training_rows_as_queries_get_their_training_scores(form, repair):
    X = np.vstack([CLOUD, CLOUD[:5]])
    if form == "distances":
        X = cdist(X, X)
    elif form == "graph":
        X = KNeighborsTransformer(n_neighbors=15).fit_transform(X)
    metric = "precomputed" if form in ("distances", "graph") else form
    model = LaplacianEigenmaps(metric=metric, repair=repair).fit(X)
    assert_same(model.score_samples(X), model.training_scores_, 1e-9)
    assert np.median(model.training_scores_) == pytest.approx(-1, abs=0.15)


def test_only_a_query_within_the_duplicate_tolerance_leaves_a_row_out():
    model = LLE(metric="manhattan").fit(CLOUD)
    assert_same(model.score_samples(CLOUD.astype(np.float32)), model.training_scores_, 1e-4)
    assert model.score_samples(CLOUD + 1e-3).min() > -0.1


def test_precomputed_kernel_with_varying_diagonal_has_training_scores():
    model = KLLE(kernel="precomputed").fit(CLOUD @ CLOUD.T)
    expected = LLE(metric="precomputed").fit(cdist(CLOUD, CLOUD)).training_scores_
    assert_same(model.training_scores_, expected)


def test_training_scores_follow_the_fit():
    model = LLE()
    with pytest.raises(NotFittedError):
        _ = model.training_scores_
    model.fit(CLOUD[:200]).training_scores_[:] = 0
    assert model.training_scores_.max() < 0
    assert_same(model.partial_fit(CLOUD[200:]).training_scores_, LLE().fit(CLOUD).training_scores_)


@pytest.mark.parametrize("shape", [(4, 2), (5, 40), (30, 1)])
def test_small_inputs_have_finite_scores(shape):
    X = np.random.default_rng(0).normal(size=shape)
    model = LLE(n_components=1).fit(X)
    assert np.isfinite(model.training_scores_).all()
    assert model.score_samples(X + 1000).max() < model.training_scores_.min()


# Invariances, cost and storage


@pytest.mark.parametrize("sensor_count", [20, 400])
def test_scores_do_not_depend_on_row_order_format_or_unit(sensor_count):
    X, queries = np.split(simulate_sensors(300, sensor_count)[0], [200])
    expected = LLE().fit(X).score_samples(queries)
    assert_same(LLE().fit(X[::-1]).score_samples(queries), expected, 1e-8)
    for convert in (sp.csr_array, lambda rows: rows * 1e-100, lambda rows: 3 * rows + 1e4):
        assert_same(LLE().fit(convert(X)).score_samples(convert(queries)), expected, 1e-8)


def test_deviation_in_a_constant_column_is_novel():
    X = np.column_stack([CLOUD, np.ones(300)])
    model = LLE().fit(X[:200])
    assert np.median(model.score_samples(X[200:])) == pytest.approx(-1, abs=0.2)
    X[:, -1] += 0.1
    assert model.score_samples(X[200:]).max() < model.training_scores_.min()


def test_wide_sparse_rows_stay_sparse():
    X = sp.hstack([make_word_counts(300, 1500), sp.csr_array((300, 200_000))], format="csr")
    model = LLE().fit(X[:200])
    tracemalloc.start()
    model.score_samples(X[200:])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100e6  # The dense training rows alone would take 320 MB.


def test_scorer_is_built_on_first_use_and_is_not_saved(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(novelty.NoveltyScorer, "__init__")
        model = LLE().fit(CLOUD)
    saved = pickle.dumps(model)
    scores = model.training_scores_
    assert pickle.dumps(model) == saved
    assert_same(pickle.loads(saved).training_scores_, scores, 0)


def test_model_of_format_2_keeps_its_score_until_it_is_refitted():
    model = lqlelab.load(Path(__file__).parent / "saved/format_2/streamed_kernel.joblib")["model"]
    X = model._model.training_data.points.copy_input_rows()
    assert (model.score_samples(X) == 0).all()
    assert np.median(model.training_scores_) == pytest.approx(-1, abs=0.15)
    assert_same(model.fit(X).score_samples(X), model.training_scores_)

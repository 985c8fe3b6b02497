"""What AutoEmbedding promises beyond the tests that every estimator passes."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.cluster import HDBSCAN
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from support import assert_same, make_surface
from test_repairs import assert_apart

from lqlelab import IWLLE, LLE, LQLE, AutoEmbedding, LaplacianEigenmaps, datasets, metrics, points
from lqlelab._runtime.threads import use_threads
from lqlelab.estimators.auto import selection, tsne
from lqlelab.estimators.auto.shared_input import SharedInput
from lqlelab.neighbors.candidates import find_candidates
from lqlelab.shapes import make_shape

WINE, CULTIVAR = scale(load_wine().data), load_wine().target
DIGITS, DIGIT = load_digits(return_X_y=True)
DIGITS = DIGITS + np.random.default_rng(0).normal(0, 1e-3, DIGITS.shape)  # No ties.


def longest_edges(X, Y):
    """The longest edge between near neighbours in the picture, as a share of its width."""
    sources, targets = kneighbors_graph(X, 4).nonzero()
    return np.linalg.norm(Y[sources] - Y[targets], axis=1).max() / np.ptp(Y[:, 0])


@pytest.mark.parametrize("name", ["sparse roll", "noisy roll", "close folds", "outliers"])
def test_hard_shapes_are_unrolled_in_proportion(name):
    shape, new = make_shape(name, 50), make_shape(name, 51)
    n, model = len(shape.target), AutoEmbedding().fit(shape.data)
    assert np.corrcoef(pdist(model.embedding_[:n]), pdist(shape.target))[0, 1] > 0.98
    assert metrics.alignment(model.transform(new.data[:n]), new.target).min() > 0.85
    assert_same(model.transform(shape.data), model.embedding_, 1e-9)
    assert (model.candidates_.error == "").all()


def test_outliers_that_join_two_layers_are_set_aside():
    shape = make_shape("outliers", 51)
    model = AutoEmbedding().fit(shape.data)
    assert metrics.alignment(model.embedding_[:1000], shape.target).min() > 0.98
    assert model.candidates_.query("chosen").n_fitted.item() < 1050
    assert np.sum(model.diagnostics_.stray_rows >= 1000) > 20


def test_a_bowl_stays_whole():
    bowl = make_shape("bowl", 50)
    model = AutoEmbedding().fit(bowl.data)
    assert metrics.alignment(model.embedding_, bowl.target).min() > 0.95
    assert metrics.trustworthiness(bowl.data, model.embedding_, 10) > 0.98  # The rim is not folded.
    assert "t-SNE" not in set(model.candidates_.method)


def test_noisy_spectra_along_a_curve_stay_a_curve():
    random = np.random.default_rng(0)
    t = random.random(1000)
    X = random.normal(np.exp(-((np.linspace(0, 1, 60) - 0.5 * t[:, None]) ** 2) / 0.2), 0.03)
    Y = AutoEmbedding().fit_transform(X)
    assert spearmanr(pdist(Y[::3]), pdist(t[::3, None])).statistic > 0.95
    assert longest_edges(X, Y) < 0.15


def test_digits_form_groups_with_gaps_and_new_ones_join_them():
    model = AutoEmbedding().fit(DIGITS[::2])
    Y, old, new = model.embedding_, DIGIT[::2], DIGIT[1::2]
    assert adjusted_rand_score(old, HDBSCAN(25, copy=True).fit_predict(Y)) > 0.75
    assert spearmanr(pdist(Y[::3]), pdist(DIGITS[::6])).statistic > 0.45
    placed = KNeighborsClassifier().fit(Y, old).score(model.transform(DIGITS[1::2]), new)
    assert placed > KNeighborsClassifier().fit(DIGITS[::2], old).score(DIGITS[1::2], new) - 0.02


def test_a_far_row_is_drawn_apart_and_costs_the_others_nothing():
    Y = AutoEmbedding().fit_transform(np.vstack([DIGITS[:300], np.full(64, 1e4)]))
    assert cdist(Y[-1:], Y[:-1]).min() > 0.3 * np.ptp(Y[:-1])
    assert metrics.trustworthiness(DIGITS[:300], Y[:-1], 5) > 0.98


def test_the_table_marks_the_best_and_one_search_serves_all(monkeypatch):
    searched = []
    search = points.find_nearest_neighbors

    def counted(X, k, queries, *metric):
        searched.append(queries is None and len(X) == len(WINE))
        return search(X, k, queries, *metric)

    monkeypatch.setattr(points, "find_nearest_neighbors", counted)
    model = AutoEmbedding().fit(WINE)
    table = model.candidates_
    (chosen,) = table[table.chosen].itertuples()
    assert chosen.score == table.score.max() == model.best_score_
    assert (chosen.method, chosen.n_neighbors) == (model.best_params_["method"], model.n_neighbors_)
    assert [*table.method] == ["PCA", "t-SNE"] and sum(searched) == 1


def test_the_table_has_the_settings_that_the_method_chose():
    X = datasets.swiss_roll(400).data
    alone, model = LLE().fit(X), AutoEmbedding(methods="LLE").fit(X)
    chosen = {"n_neighbors": alone.n_neighbors_, "neighbors": alone.neighbors_, "reg": alone.reg_}
    assert alone.neighbors_ == "geodesic" and model.best_params_ == {"method": "LLE"} | chosen
    assert model.candidates_.iloc[0].to_dict().items() >= chosen.items()
    assert metrics.alignment(model.embedding_, alone.embedding_).min() > 1 - 1e-9


def test_given_methods_are_all_fitted_and_no_others():
    model = AutoEmbedding(methods=["LTSA", "t-SNE", "LTSA"]).fit(make_surface(200)[0])
    assert [*model.candidates_.method] == ["LTSA", "t-SNE"] and model.best_score_ > 0.9


@pytest.mark.parametrize("methods", ["UMAP", [], ["PCA", "spread"], [LLE], {"PCA"}])
def test_unknown_methods_are_refused_with_the_known_ones(methods):
    with pytest.raises(ValueError, match="'eigenmaps' or 't-SNE'"):
        AutoEmbedding(methods=methods).fit(WINE)


@pytest.mark.parametrize("d", [1, 3, 4])
def test_tsne_draws_up_to_three_axes(d):
    model = AutoEmbedding(n_components=d).fit(DIGITS[:300])
    assert ("t-SNE" in set(model.candidates_.method)) == (d <= 3)
    assert model.transform(DIGITS[300:310]).shape == (10, d)
    trust = (
        metrics.trustworthiness(DIGITS[:300], Y, 5)
        for Y in (model.embedding_, PCA(d).fit_transform(DIGITS[:300]))
    )
    assert next(trust) >= next(trust) - 1e-9
    if d > 3:
        with pytest.raises(ValueError, match="at most 3 components"):
            model.set_params(methods="t-SNE").fit(WINE)


@pytest.mark.parametrize("n", [3, 4, 7, 20])
@pytest.mark.parametrize("method", ["t-SNE", "Isomap"])
def test_a_few_rows_stay_distinct(method, n):
    Y = AutoEmbedding(methods=method).fit_transform(DIGITS[:n])
    assert pdist(Y).min() > 1e-3


@pytest.mark.slow
def test_importing_the_library_does_not_load_opentsne():
    code = "import sys, lqlelab; assert 'openTSNE' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_labels_are_ignored_unless_asked_for():
    plain = AutoEmbedding().fit_transform(WINE)
    assert (AutoEmbedding().fit_transform(WINE, CULTIVAR) == plain).all()


def test_the_scoring_decides():
    shadow = AutoEmbedding(scoring=lambda X, Y: metrics.alignment(Y, X).mean()).fit(WINE)
    assert shadow.best_params_["method"] == "PCA"  # No two axes explain more of the variance.
    names = np.array(["a", "b", "c"])[CULTIVAR]
    model = AutoEmbedding(scoring="accuracy").fit(WINE, names)
    assert model.best_score_ > 0.94 and model.scoring == "accuracy"


def test_a_scoring_gets_matching_rows_in_the_users_units():
    X = np.repeat(WINE[:60], 2, axis=0) * 1e150

    def scoring(rows, Y, y):
        assert len(Y) == 60 and (rows[:, 0] == y).all()
        rows *= 0  # It must do no harm.
        return metrics.alignment(Y, y)[0]

    model = AutoEmbedding(scoring=scoring).fit(X, X[:, 0])
    assert model.best_score_ == pytest.approx(metrics.alignment(model.embedding_, X[:, 0])[0])


@pytest.mark.parametrize(
    ("scoring", "y", "message"),
    [
        ("accuracy", None, "requires y"),
        ("accuracy", CULTIVAR[:9], "178 rows"),
        ("accuracy", WINE[:, 0], "continuous"),
        ("best", None, "scoring"),
        (lambda X, Y: np.nan, None, "finite number"),
    ],
)
def test_a_bad_scoring_is_named(scoring, y, message):
    with pytest.raises(ValueError, match=message):
        AutoEmbedding(scoring=scoring).fit(WINE, y)


def test_given_settings_hold_for_every_candidate():
    methods = ["PCA", "LTSA", "Isomap", "LLE", "eigenmaps", "t-SNE"]
    table = AutoEmbedding(n_neighbors=2, neighbors="nearest", methods=methods).fit(WINE).candidates_
    fitted = table[table.method != "LTSA"]
    assert set(fitted.n_neighbors) == {2} and set(fitted.neighbors) == {"nearest"}
    assert "needs 3" in table.error[1] and np.isnan(table.score[1])


def test_no_axis_repeats_on_a_long_strip():
    strip = np.random.default_rng(0).random((600, 2)) * [4.5, 1]

    def novelty(X, Y):
        return 1 - KNeighborsRegressor(20).fit(Y[:, :1], Y[:, 1]).score(Y[:, :1], Y[:, 1])

    assert novelty(strip, LaplacianEigenmaps(repair=False).fit_transform(strip)) < 0.05
    model = AutoEmbedding(methods=["LLE", "eigenmaps"], scoring=novelty).fit(strip)
    assert model.candidates_.score.min() > 0.15


def test_a_picture_is_the_same_for_the_same_data_in_any_form():
    X, order = DIGITS[:300], np.random.default_rng(0).permutation(300)
    model = AutoEmbedding().fit(X)
    Y, graph = model.embedding_, kneighbors_graph(X, 15, mode="distance")
    assert model.best_params_["method"] == "t-SNE"
    assert_same(AutoEmbedding().fit_transform(7e100 * X[order] + 3e100), Y[order], 1e-14)
    assert_same(AutoEmbedding().fit_transform(sp.csr_array(X)), Y, 1e-9)
    assert_same(AutoEmbedding().fit_transform(X, neighbor_graph=graph), Y, 1e-9)
    assert_same(AutoEmbedding().fit_transform(np.vstack([X, X[:40]])), np.vstack([Y, Y[:40]]), 1e-9)
    given = AutoEmbedding(metric="precomputed").fit(cdist(X, X))
    assert_same(given.embedding_, Y, 1e-9)
    assert_same(given.transform(cdist(DIGITS[300:330], X)), model.transform(DIGITS[300:330]), 1e-9)


def test_a_picture_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(tsne, "plan_optimization", lambda *_: [tsne.OptimizationPhase(3, 1.0)])
    data = points.Points(DIGITS[:600])
    for radius in (2, 20):  # Forces from a grid, then from a tree.
        monkeypatch.setattr(tsne, "INITIAL_MEDIAN_RADIUS", radius)
        pictures = []
        for threads in (1, 2):
            with use_threads(threads):
                pictures.append(
                    tsne.compute_tsne(
                        data.nearest(15), data.compute_principal_scores(2), np.zeros(600, int), 1.0
                    )
                )
        assert np.array_equal(*pictures)


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_a_picture_follows_the_metric(metric):
    X = DIGITS[:300] * np.random.default_rng(0).uniform(0.2, 5, (300, 1))
    own, plain = (AutoEmbedding(metric=m).fit_transform(X) for m in (metric, "euclidean"))
    kept = [metrics.rnx_area(X, Y, metric=metric) for Y in (own, plain)]
    assert kept[0] > kept[1]


@pytest.mark.parametrize("sizes", [(300, 60, 14), (300, 12, 5, 2, 1)])
def test_separate_sheets_keep_their_layout(sizes):
    offsets = 50 * np.random.default_rng(1).normal(size=(len(sizes), 3))
    parts = [
        make_surface(n, seed)[0] * np.sqrt(n / 300) + offsets[seed] for seed, n in enumerate(sizes)
    ]
    labels, model = np.repeat(np.arange(len(sizes)), sizes), AutoEmbedding().fit(np.vstack(parts))
    assert model.diagnostics_.pieces == len(sizes)
    assert_apart(model.embedding_, labels)
    for label, part in enumerate(parts[:3]):
        assert np.corrcoef(pdist(model.embedding_[labels == label]), pdist(part))[0, 1] > 0.99


def test_a_far_point_takes_no_axis():
    roll = datasets.swiss_roll(800)
    Y = AutoEmbedding().fit_transform(np.vstack([roll.data, [60, 60, 60]]))
    assert metrics.alignment(Y[:800], roll.target).min() > 0.99


def test_a_large_sheet_is_fitted_on_a_sample_whatever_its_order_and_form(monkeypatch):
    monkeypatch.setattr(selection, "SAMPLE_SIZE", 200)
    (X, truth), order = make_surface(500), np.random.default_rng(0).permutation(500)
    model = AutoEmbedding().fit(X)
    assert model.candidates_.query("chosen").n_fitted.item() == 200
    assert metrics.alignment(model.embedding_, truth).min() > 0.99
    assert_same(model.transform(X), model.embedding_, 1e-9)
    given = AutoEmbedding(metric="precomputed").fit(cdist(X[order], X[order]))
    assert_same(given.embedding_, model.embedding_[order], 1e-5)


def test_all_rows_are_fitted_where_a_sample_will_not_do(monkeypatch):
    monkeypatch.setattr(selection, "SAMPLE_SIZE", 60)
    roll = datasets.swiss_roll(900)
    model = AutoEmbedding().fit(np.vstack([roll.data, roll.data[:3] + 900]))
    assert model.candidates_.query("chosen").n_fitted.item() == 903
    assert metrics.alignment(model.embedding_[:900], roll.target).min() > 0.99
    assert model.diagnostics_.pieces == 2
    assert set(AutoEmbedding().fit(WINE).candidates_.n_fitted) == {len(WINE)}


def test_with_many_rows_only_the_winner_of_a_sample_is_fitted_on_all(monkeypatch):
    monkeypatch.setattr(selection, "SAMPLE_SIZE", 60)
    table = AutoEmbedding(n_components=5).fit(WINE).candidates_
    first, last = table.iloc[:-1], table.iloc[-1]
    assert set(first.n_fitted) == {60} and len(first) > 2
    assert (
        last.chosen
        and last.n_fitted == len(WINE)
        and last.method == first.method[first.score.idxmax()]
    )


def test_the_pca_candidate_is_pca():
    model = AutoEmbedding(n_components=12).fit(WINE)
    assert model.best_params_["method"] == "PCA"
    assert np.corrcoef(pdist(model.embedding_), pdist(PCA(12).fit_transform(WINE)))[0, 1] > 1 - 1e-9


def measure_largest_gap(Y):
    """Return the longest edge of the spanning tree of `Y`, as a fraction of its width."""
    return minimum_spanning_tree(cdist(Y, Y)).max() / np.ptp(Y[:, 0])


def make_lineage():
    """Return two dense cell states in 30 noisy columns, with a sparse transition between them."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 30))
    X[:, 0] += np.concatenate([np.zeros(600), np.linspace(0, 16, 100), np.full(300, 16)])
    return X


def test_a_sparse_transition_stays_connected(monkeypatch):
    X = make_lineage()
    assert measure_largest_gap(AutoEmbedding().fit_transform(X)) < 0.08
    monkeypatch.setattr(tsne, "CONTINUITY_CORRELATION_BOUNDS", (1, 2))
    assert measure_largest_gap(AutoEmbedding(methods="t-SNE").fit_transform(X)) > 0.3


def test_continuity_is_one_for_a_lineage_and_zero_for_classes_with_a_far_row():
    def estimate_continuity(X, component_labels):
        shared = SharedInput(find_candidates(points.Points(X), 15, 15), 2)
        return tsne.estimate_continuity(shared.geodesics, shared.principal_scores, component_labels)

    assert estimate_continuity(make_lineage(), np.zeros(1000, int)) == 1
    X = np.vstack([DIGITS[:999], np.full(64, 1e4)])
    assert estimate_continuity(X, np.repeat([0, 1], [999, 1])) == 0


@pytest.mark.parametrize("column_count", [2, 3, 20])
def test_the_largest_component_keeps_the_frame(column_count):
    random = np.random.default_rng(0)
    sizes = [1000, 40, 10, 6, 4]
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centers = 100 * random.normal(size=(len(sizes), column_count))
    X = centers[labels] + random.normal(size=(len(labels), column_count))
    Y = AutoEmbedding().fit_transform(X)
    assert np.ptp(Y[labels == 0, 0]) > 0.25 * np.ptp(Y[:, 0])
    assert np.ptp(Y[labels == 4], axis=0).max() > 0.005 * np.ptp(Y[:, 0])
    assert_apart(Y, labels)


@pytest.mark.parametrize("group_size", [1, 2, 5, 10, 16, 30])
def test_a_planted_group_is_outside_the_cloud(group_size):
    X = np.random.default_rng(0).normal(size=(500, 20))
    X[:group_size, 0] += 12
    Y = AutoEmbedding().fit_transform(X)
    radii = np.linalg.norm(Y - Y[group_size:].mean(axis=0), axis=1)
    assert radii[:group_size].min() > radii[group_size:].max()


def test_pca_is_tried_on_several_components_unless_they_are_plotted():
    X = np.vstack([WINE, WINE[:30] + 100])
    assert "PCA" not in set(AutoEmbedding(n_components=2).fit(X).candidates_.method)
    assert "PCA" in set(AutoEmbedding(n_components=3).fit(X).candidates_.method)


def test_new_rows_get_distinct_positions_inside_the_clusters():
    model = AutoEmbedding(methods="t-SNE").fit(DIGITS[:500])
    Y = model.embedding_
    new_embedding = model.transform(DIGITS[500:1500])
    assert len(np.unique(np.vstack([Y, new_embedding]).round(9), axis=0)) == 1500
    assert_same(model.transform(DIGITS[:500]), Y, 1e-12)

    zeros = DIGITS[:500][DIGIT[:500] == 0][:40]
    ones = DIGITS[:500][DIGIT[:500] == 1][:40]
    midpoint_embedding = model.transform((zeros + ones) / 2)
    assert cdist(midpoint_embedding, Y).min(axis=1).max() < 0.03 * np.ptp(Y[:, 0])


@pytest.mark.parametrize("estimator_class", [LQLE, IWLLE])
def test_the_papers_methods_are_candidates(estimator_class):
    model = AutoEmbedding(methods=estimator_class.__name__).fit(DIGITS[:300])
    expected = estimator_class().fit(DIGITS[:300])
    assert model.candidates_.global_weight.item() == expected.global_weight_ > 0
    assert_same(model.embedding_, expected.embedding_, 1e-6)
    restored = pickle.loads(pickle.dumps(model))
    assert_same(restored.transform(DIGITS[300:320]), expected.transform(DIGITS[300:320]), 1e-6)


def test_lqle_is_tried_only_on_coordinates():
    distances = cdist(WINE, WINE)
    assert "LQLE" in set(AutoEmbedding(n_components=4).fit(WINE).candidates_.method)
    model = AutoEmbedding(n_components=4, metric="precomputed").fit(distances)
    assert "LQLE" not in set(model.candidates_.method)
    with pytest.raises(ValueError, match="LQLE needs coordinates"):
        model.set_params(methods="LQLE").fit(distances)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("unit", [1.0, 1e100])
def test_a_transformer_is_fitted_in_the_input_unit_and_transforms_new_rows(metric, unit):
    X = unit * WINE
    transformer = KernelPCA(n_components=7, kernel="rbf", gamma=0.05 / unit**2)
    model = AutoEmbedding(methods=transformer, metric=metric).fit(X[:150])
    assert transformer.n_components == 7
    assert not hasattr(transformer, "eigenvalues_")

    reference = KernelPCA(n_components=2, kernel="rbf", gamma=0.05)
    expected = reference.fit_transform(WINE[:150])
    first_deviation = expected[:, 0].std()
    assert_same(model.embedding_, expected / first_deviation, 1e-8)
    restored = pickle.loads(pickle.dumps(model))
    assert_same(
        restored.transform(X[150:]), reference.transform(WINE[150:]) / first_deviation, 1e-8
    )


def test_a_transformer_gets_sparse_rows_and_column_names():
    densify = FunctionTransformer(lambda X: X[:, :2].toarray())
    Y = AutoEmbedding(methods=densify).fit_transform(sp.csr_array(WINE))
    assert_same(Y, WINE[:, :2], 1e-9)

    frame = pd.DataFrame(WINE).add_prefix("column_")
    select = make_column_transformer(("passthrough", ["column_4", "column_2"]))
    model = AutoEmbedding(methods=select).fit(frame)
    assert_same(model.transform(frame[:5]), WINE[:5, [4, 2]], 1e-9)


def test_transformers_are_listed_by_unique_names_and_kept_by_partial_fit():
    methods = ["PCA", PCA(), PCA(whiten=True), make_pipeline(StandardScaler(), KernelPCA())]
    model = AutoEmbedding(methods=methods).fit(WINE[:100]).partial_fit(WINE[100:])
    assert [*model.candidates_.method] == ["PCA", "PCA (2)", "PCA (3)", "Pipeline"]
    assert (model.candidates_.n_fitted == len(WINE)).all()

    model = AutoEmbedding(methods=PCA()).fit(WINE[:100]).partial_fit(WINE[100:])
    expected = PCA(2).fit_transform(WINE)
    assert np.corrcoef(pdist(model.embedding_), pdist(expected))[0, 1] > 1 - 1e-9
    assert_same(model.transform(WINE), model.embedding_, 1e-9)


@pytest.mark.parametrize(
    ("transformer", "metric", "message"),
    [
        (StandardScaler(), "euclidean", r"returned shape \(178, 13\), but \(178, 2\)"),
        (FunctionTransformer(lambda X: X[:, :2] * np.nan), "euclidean", "contains NaN"),
        (TSNE(), "euclidean", "TSNE in methods has no transform"),
        (PCA(), "precomputed", "PCA in methods needs coordinates"),
    ],
)
def test_an_unusable_transformer_is_rejected_by_name(transformer, metric, message):
    X = cdist(WINE, WINE) if metric == "precomputed" else WINE
    with pytest.raises(ValueError, match=message):
        AutoEmbedding(methods=[transformer], metric=metric).fit(X)


def test_a_failed_transformer_is_recorded_and_another_method_wins():
    model = AutoEmbedding(methods=[StandardScaler(), "PCA"]).fit(WINE)
    assert "returned shape" in model.candidates_.error[0]
    assert model.best_params_["method"] == "PCA"

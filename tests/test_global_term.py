"""The global term, far groups, and the rule that a correction must improve the embedding."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.preprocessing import scale
from support import assert_same

from lqlelab import IWLLE, KLLE, LLE, LQLE, LaplacianEigenmaps, datasets, metrics, plot
from lqlelab._repair.embedding_score import EmbeddingScorer
from lqlelab.estimators import Projection
from lqlelab.linalg.accuracy import NotConvergedError

pytestmark = pytest.mark.filterwarnings("error::lqlelab.estimators.EmbeddingWarning")

DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)
DIGITS = np.random.default_rng(0).normal(DIGITS, 1e-3)  # The noise breaks ties among neighbours.


def add_screen_noise(Y):
    return np.random.default_rng(0).normal(Y, 0.004 * np.ptp(Y, axis=0).max())


def make_planted_group(group_size, offset=12, row_count=500):
    """Return Gaussian rows, of which the first `group_size` lie `offset` deviations out."""
    X = np.random.default_rng(group_size).normal(size=(row_count, 20))
    X[:group_size, 0] += offset
    return X


def measure_gap(Y, group_size):
    """Return the gap between the first rows and the others, in deviations of the others."""
    others = Y[group_size:]
    return cdist(Y[:group_size], others).min() / others.std(axis=0).max()


def test_embedding_and_transform_equal_the_dense_equations():
    X = DIGITS[:300]
    new_rows = DIGITS[300:340]
    model = LLE(n_components=4, global_weight=0.3, repair=False).fit(X)

    def compute_weights(rows, first_rank):
        W = np.zeros((len(rows), len(X)))
        for i, neighbors in enumerate(np.argsort(cdist(rows, X))[:, first_rank : first_rank + 12]):
            G = (X[neighbors] - rows[i]) @ (X[neighbors] - rows[i]).T
            w = np.linalg.solve(G + 1e-3 * np.trace(G) * np.eye(12), np.ones(12))
            W[i, neighbors] = w / w.sum()
        return W

    errors = np.eye(300) - compute_weights(X, first_rank=1)
    M = errors.T @ errors
    gamma = 0.3 * M.diagonal().mean()
    pca = PCA(14, svd_solver="full").fit(X)
    Z = pca.transform(X)
    S = np.linalg.solve(M + gamma * np.eye(300), gamma * Z)
    V = np.linalg.eigh(Z.T @ S).eigenvectors[:, -4:]
    W_new = compute_weights(new_rows, first_rank=0)
    Y_new = W_new @ S @ V + 0.3 / 1.3 * (pca.transform(new_rows) - W_new @ Z) @ V
    largest_deviation = np.linalg.norm(S @ V, 2) / np.sqrt(300)
    expected = pdist(np.vstack([S @ V, Y_new])) / largest_deviation
    assert_same(pdist(np.vstack([model.embedding_, model.transform(new_rows)])), expected, 1e-7)


def test_every_method_beats_pca_on_digits_and_says_that_the_term_is_on(Local):
    X = DIGITS[:900]
    y = DIGIT_LABELS[:900]
    model = Local().fit(X)
    ours = add_screen_noise(model.embedding_)
    pca = add_screen_noise(PCA(2).fit_transform(X))
    assert metrics.rnx_area(X, ours) > metrics.rnx_area(X, pca) + 0.01
    accuracies = [cross_val_score(KNeighborsClassifier(), Y, y).mean() for Y in (ours, pca)]
    assert accuracies[0] > accuracies[1] + 0.06
    assert model.global_weight_ == model.diagnostics_.global_weight > 0
    assert "Global term" in str(model.diagnostics_)
    assert_same(pickle.loads(pickle.dumps(model)).transform(X), model.embedding_, 1e-9)


@pytest.mark.parametrize("Method", [LQLE, IWLLE])
@pytest.mark.parametrize(("n_components", "min_gain"), [(5, 0), (20, -0.02)])
def test_new_rows_classify_as_well_as_under_pca(Method, n_components, min_gain):
    accuracies = []
    for model in (Method(n_components=n_components), PCA(n_components)):
        Y = model.fit_transform(DIGITS[::2])
        classifier = KNeighborsClassifier().fit(Y, DIGIT_LABELS[::2])
        accuracies.append(classifier.score(model.transform(DIGITS[1::2]), DIGIT_LABELS[1::2]))
    assert accuracies[0] > accuracies[1] + min_gain


def test_auto_is_zero_on_a_roll_and_without_repair(Local, roll):
    model = Local().fit(roll)
    assert model.global_weight_ == 0
    assert "Global term" not in str(model.diagnostics_)
    assert Local(repair=False).fit(DIGITS[:200]).global_weight_ == 0


def test_zero_gives_the_eigenvectors_of_the_published_problem():
    X = scale(load_wine().data)
    model = LQLE(global_weight=0).fit(X)
    errors = np.eye(len(X)) - model.weights_.toarray()
    eigenvalues = np.linalg.eigvalsh(errors.T @ errors)
    assert model.eigenvalues_ == pytest.approx(eigenvalues[1:3])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_distances_and_sparse_rows_give_the_result_of_dense_rows(metric):
    X = np.abs(DIGITS[:300])
    new_rows = np.abs(DIGITS[300:330])
    expected = LLE(metric=metric).fit(X)
    scipy_metric = "cityblock" if metric == "manhattan" else metric
    from_distances = LLE(metric="precomputed").fit(cdist(X, X, scipy_metric))
    from_sparse = LLE(metric=metric).fit(sp.csr_array(X))
    for model, queries in [
        (from_distances, cdist(new_rows, X, scipy_metric)),
        (from_sparse, sp.csr_array(new_rows)),
    ]:
        assert model.global_weight_ > 0
        assert_same(model.embedding_, expected.embedding_, 1e-6)
        assert_same(model.transform(queries), expected.transform(new_rows), 1e-6)


def test_a_kernel_matrix_gives_the_result_of_its_kernel():
    X = DIGITS[:300]
    # The default reg follows the input space, which a precomputed kernel does not have.
    expected = KLLE(kernel_params={"gamma": 2e-4}, reg=0.1).fit_transform(X)
    model = KLLE(kernel="precomputed", reg=0.1).fit(rbf_kernel(X, gamma=2e-4))
    assert model.global_weight_ > 0
    assert_same(model.embedding_, expected, 1e-6)


def test_landmarks_ignore_the_order_of_the_rows():
    X = DIGITS[:1200]  # More rows than landmarks.
    order = np.random.default_rng(0).permutation(len(X))
    assert_same(KLLE().fit_transform(X[order]), KLLE().fit_transform(X)[order], 1e-6)


@pytest.mark.parametrize("form", ["dense", "sparse", "distances"])
def test_wide_data_of_low_rank_gets_its_principal_components(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 6)) * np.arange(1, 7) @ rng.normal(size=(6, 1050))
    data = {"dense": X, "sparse": sp.csr_array(X), "distances": cdist(X, X)}[form]
    metric = "precomputed" if form == "distances" else "euclidean"
    Y = LLE(n_components=4, global_weight=1e9, metric=metric).fit_transform(data)
    assert metrics.alignment(Y, PCA(4, svd_solver="full").fit_transform(X)).min() > 0.999


def test_a_given_weight_is_refused_where_it_cannot_apply():
    class OwnEmbedding(LLE):
        def _embed(self, points, graph, d):
            return super()._embed(points, graph, d)

    X = scale(load_wine().data)
    graph = kneighbors_graph(X, 12, mode="distance")
    assert OwnEmbedding().fit(X).global_weight_ == 0
    assert LaplacianEigenmaps(metric="precomputed").fit(graph).global_weight_ == 0
    with pytest.raises(ValueError, match="overrides _embed"):
        OwnEmbedding(global_weight=0.1).fit(X)
    with pytest.raises(ValueError, match="a sparse graph lacks"):
        LaplacianEigenmaps(metric="precomputed", global_weight=0.1).fit(graph)
    with pytest.raises(ValueError, match="'global_weight' parameter"):
        LLE(global_weight=-1).fit(X)


@pytest.mark.parametrize("group_size", [1, 5, 12, 30])
def test_a_planted_group_is_drawn_apart_or_reported(Estimator, group_size):
    model = Estimator().fit(make_planted_group(group_size))
    if issubclass(Estimator, Projection):
        assert model.diagnostics_.stray_rows.tolist() == list(range(group_size))
    else:
        assert measure_gap(model.embedding_, group_size) > 1


@pytest.mark.parametrize("column_count", [2, 5, 20, 200])
def test_gaussian_data_has_no_far_group(column_count):
    X = np.random.default_rng(0).normal(size=(1500, column_count))
    diagnostics = LQLE().fit(X).diagnostics_
    assert diagnostics.pieces == 1
    assert diagnostics.strays <= 3


def test_a_new_row_joins_the_far_group_that_it_belongs_to():
    X = make_planted_group(10)
    model = LQLE().fit(X[1:])
    assert measure_gap(np.vstack([model.transform(X[:1]), model.embedding_[9:]]), 1) > 1


def test_the_plot_circles_reported_outliers():
    model = LQLE().fit(make_planted_group(3))
    rings = plot.embedding(model).collections[-1]
    assert_same(rings.get_offsets().data, model.embedding_[:3], 0)


@pytest.mark.parametrize("Method", [LQLE, IWLLE])
def test_every_arm_of_a_tree_is_shown(Method):
    rng = np.random.default_rng(5)
    arms = np.arange(1200) % 6
    positions = rng.uniform(0, 10, 1200)
    X = rng.normal(positions[:, None] * np.eye(30)[arms], 0.2)
    Y = Method().fit_transform(X)
    tips = np.array([Y[(arms == arm) & (positions > 9)].mean(axis=0) for arm in range(6)])
    lengths = np.linalg.norm(tips - Y[positions < 0.5].mean(axis=0), axis=1)
    assert lengths.min() > 0.7 * lengths.max()
    assert pdist(tips).min() > 0.5 * lengths.max()


@pytest.mark.parametrize("noise", [1e-4, 1e-2])
def test_spectra_with_one_strong_component_get_no_harmonic(noise):
    rng = np.random.default_rng(0)
    concentrations = rng.random((600, 1))
    X = rng.normal(concentrations * np.sin(np.linspace(0, 3, 100)), noise)
    Y = IWLLE().fit_transform(X)
    parabola = np.polyval(np.polyfit(Y[:, 0], Y[:, 1], 2), Y[:, 0])
    assert parabola.std() < 0.05 * Y[:, 0].std()


def test_the_global_term_takes_over_if_no_eigensolver_converges(monkeypatch, roll):
    def fail_to_converge(W, d):
        raise NotConvergedError("No eigensolver converged.")

    monkeypatch.setattr("lqlelab.estimators.lle.rayleigh_embedding", fail_to_converge)
    with pytest.warns(UserWarning, match="false neighbours"):
        assert LLE().fit(roll).global_weight_ > 0
    with pytest.raises(NotConvergedError):
        LLE(global_weight=0).fit(roll)


def test_well_separated_groups_give_no_warning(Local):
    X, labels = make_blobs(600, 20, centers=5, random_state=0)
    assert cross_val_score(KNeighborsClassifier(), Local().fit_transform(X), labels).min() == 1


def test_a_correction_is_kept_only_if_it_raises_the_score(monkeypatch):
    X = datasets.swiss_roll(1000).data
    assert IWLLE().fit(X).diagnostics_.skipped
    monkeypatch.setattr(EmbeddingScorer, "score", lambda self, Y: 0.5)
    with pytest.warns(UserWarning, match="harmonic"):
        model = IWLLE().fit(X)
    assert_same(model.embedding_, IWLLE(repair=False).fit_transform(X), 1e-6)


@pytest.mark.parametrize(("spread", "is_reported"), [(60.0, True), (0.5, False)])
def test_many_far_rows_are_outliers_unless_they_form_a_cluster(spread, is_reported):
    X = datasets.swiss_roll(1500).data
    directions = np.random.default_rng(0).normal(size=(40, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    center = X.mean(axis=0) + (0 if is_reported else 100)
    model = LLE().fit(np.vstack([X, center + spread * directions]))
    expected = list(range(1500, 1540)) if is_reported else []
    assert model.diagnostics_.stray_rows.tolist() == expected

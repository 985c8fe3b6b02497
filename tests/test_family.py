"""Edge cases of the tangent methods, MLLE, WLLE and the projections."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import eigh
from sklearn.datasets import load_digits
from sklearn.preprocessing import PolynomialFeatures, scale
from support import assert_same, degrees_between, make_surface

from lqlelab import HLLE, LLE, LTSA, MLLE, NPE, NPPE, ONPP, WLLE, datasets
from lqlelab.metrics import alignment

ALIGNMENT_METHODS = [LTSA, HLLE, MLLE]
TANGENT_METHODS = [LTSA, HLLE]
LINEAR_METHODS = [ONPP, NPE]


@pytest.mark.parametrize("Method", ALIGNMENT_METHODS)
def test_helix_is_parameterized_by_arc_length(Method):
    angles = np.random.default_rng(0).random(500) * 6
    helix = np.column_stack([np.cos(angles), np.sin(angles), angles / 2])
    assert alignment(Method(n_components=1).fit_transform(helix), angles) > 0.999


@pytest.mark.parametrize("Method", ALIGNMENT_METHODS)
def test_3d_manifold_is_recovered_from_30_features(Method):
    rng = np.random.default_rng(0)
    coordinates = rng.random((800, 3))
    heights = np.sin(coordinates[:, 0]) * coordinates[:, 1]
    X = np.column_stack([coordinates, heights]) @ rng.normal(size=(4, 30))
    assert alignment(Method(n_components=3).fit_transform(X), coordinates).min() > 0.95


@pytest.mark.parametrize("Method", TANGENT_METHODS)
def test_flat_data_gets_a_deterministic_affine_map(Method):
    X = np.random.default_rng(0).random((500, 2)) * [3, 1]
    model = Method().fit(X)
    assert_same(Method().fit_transform(X[::-1])[::-1], model.embedding_)
    assert alignment(model.embedding_[:, :1], X[:, 0]) > 0.99

    coefficients, *_ = np.linalg.lstsq(np.column_stack([X, np.ones(500)]), model.embedding_)
    queries = np.array([[1.5, 0.5], [3.5, 1.5]])
    assert_same(model.transform(queries), queries @ coefficients[:2] + coefficients[2])


@pytest.mark.parametrize("Method", TANGENT_METHODS)
def test_single_neighborhood_gives_its_principal_components(Method):
    X = np.random.default_rng(0).normal(size=(13, 4)) * [5, 3, 1, 1]
    expected = np.linalg.svd(X - X.mean(axis=0)).U[:, :2]
    assert degrees_between(Method(global_weight=0).fit_transform(X), expected) < 1e-4


@pytest.mark.parametrize("Method", TANGENT_METHODS)
def test_collinear_neighborhoods_do_not_amplify_rounding_errors(Method):
    surface, _ = make_surface(400)
    line = np.outer(np.linspace(0.01, 0.6, 40), [-1, 0, 0]) + np.array([0, 0.5, 0])
    X = np.vstack([surface, line])
    assert_same(Method().fit_transform(X * 3 + 7), Method().fit_transform(X), 1e-4)


def test_hlle_requires_enough_neighbors_for_the_hessian():
    X = np.random.default_rng(0).normal(size=(100, 6))
    assert HLLE(n_components=5).fit(X).n_neighbors_ >= 20
    with pytest.raises(ValueError, match="at least 20, not 19"):
        HLLE(n_components=5, n_neighbors=19).fit(X)


def test_wlle_selects_different_neighbors_from_lle(roll):
    wlle_weights = WLLE().fit(roll).weights_
    lle_weights = LLE().fit(roll).weights_
    shared_edge_fraction = (wlle_weights * lle_weights).nnz / lle_weights.nnz
    assert 0.5 < shared_edge_fraction < 0.95


@pytest.mark.parametrize("Method", LINEAR_METHODS)
@pytest.mark.parametrize("unit", [1, 1e-100])
def test_mean_and_components_reproduce_transform(Method, unit):
    X = datasets.load("iris").data * unit
    model = Method().fit(X[::2])
    assert_same((X - model.mean_) @ model.components_.T, model.transform(X))


@pytest.mark.parametrize("sample_count", [40, 400])
@pytest.mark.parametrize("n_pca", ["auto", 20, None])
def test_onpp_components_are_orthonormal(sample_count, n_pca):
    X = load_digits().data[:sample_count]
    components = ONPP(n_components=5, n_pca=n_pca).fit(X).components_
    assert_same(components @ components.T, np.eye(5), 1e-9)


def test_onpp_on_wide_data_removes_only_the_null_space():
    X = scale(load_digits().data[:40], with_std=False)
    model = ONPP(n_pca=None, repair=False).fit(X)
    row_space_basis = np.linalg.svd(X).Vh[:39].T
    residuals = (X - model.weights_ @ X) @ row_space_basis
    _, eigenvectors = eigh(residuals.T @ residuals)
    expected = X @ row_space_basis @ eigenvectors[:, :2]
    assert degrees_between(model.embedding_, expected) < 1e-4


@pytest.mark.parametrize("Method", LINEAR_METHODS)
def test_full_rank_projection_is_inverted_exactly(Method, roll):
    model = Method(n_components=3).fit(roll[:400])
    assert_same(model.inverse_transform(model.transform(roll[400:])), roll[400:], 1e-9)


def test_n_pca_below_n_components_raises(roll):
    with pytest.raises(ValueError, match=r"n_pca=1.*n_components=2"):
        NPE(n_pca=1).fit(roll)


@pytest.mark.parametrize("simplified", [False, True])
def test_nppe_of_degree_one_equals_npe(simplified):
    X = load_digits().data[:300]
    assert_same(NPPE(degree=1, simplified=simplified).fit_transform(X), NPE().fit_transform(X))


def test_nppe_transform_is_a_polynomial(roll):
    model = NPPE(degree=3).fit(roll[:600])
    features = PolynomialFeatures(3).fit_transform(roll)
    coefficients, *_ = np.linalg.lstsq(features[:600], model.embedding_)
    assert_same(model.transform(roll[600:]), features[600:] @ coefficients)


def test_kernel_nppe_is_the_minimum_norm_map_on_kronecker_features():
    X = np.random.default_rng(0).normal(size=(60, 12))
    normalized = X - X[:40].mean(axis=0)
    normalized /= np.linalg.norm(normalized[:40], axis=1).max()
    features = np.array([np.append(row, np.kron(row, row)) for row in normalized])
    features -= features[:40].mean(axis=0)
    model = NPPE(n_pca=None).fit(X[:40])
    coefficients, *_ = np.linalg.lstsq(features[:40], model.embedding_, rcond=1e-10)
    assert_same(model.transform(X[40:]), features[40:] @ coefficients)


@pytest.mark.parametrize("n_pca", ["auto", None])
@pytest.mark.parametrize("model", [ONPP(), NPE(), NPPE(), NPPE(simplified=True)], ids=repr)
def test_sparse_and_dense_input_give_the_same_map(model, n_pca):
    X = load_digits().data[:400]
    expected = model.set_params(n_pca=n_pca).fit(X[:300]).transform(X)
    assert_same(model.fit(sp.csr_array(X[:300])).transform(sp.csr_array(X)), expected, 1e-3)


@pytest.mark.parametrize("model", [ONPP(), NPPE(), NPPE(n_pca=50, degree=4), WLLE()], ids=repr)
def test_wide_sparse_input_is_not_densified(model):
    X = sp.random_array((500, 100_000), density=5e-4, format="csr", rng=0)
    dense_bytes = X.dtype.itemsize * np.prod(X.shape)
    tracemalloc.start()
    try:
        Y = model.fit_transform(X)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.isfinite(Y).all()
    assert peak_bytes < dense_bytes / 2


@pytest.mark.parametrize("Method", LINEAR_METHODS)
def test_zero_cost_directions_are_ordered_by_decreasing_variance(Method):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(100, 300))
    cluster_centers = 9 * rng.normal(size=(5, 300))
    X = noise + np.repeat(cluster_centers, 20, axis=0)
    model = Method(n_components=4, n_pca=None).fit(X)
    assert model.eigenvalues_.max() < 1e-20

    standard_deviations = model.embedding_.std(axis=0) / np.linalg.norm(model.components_, axis=1)
    assert (np.diff(standard_deviations) < 0).all()
    order = rng.permutation(len(X))
    assert_same(Method(n_pca=None).fit_transform(X[order]), model.embedding_[order, :2])

"""Test `KLLE` and `neighbors="rank-order"`. Their notebooks check them against the equations."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import assert_same, make_surface

from lqlelab import KLLE, LLE, AutoEmbedding, LaplacianEigenmaps, metrics

DISTINCT_ROW_COUNT = 150
OFFSET = 0.1
SURFACE, TRUE_COORDINATES = make_surface(DISTINCT_ROW_COUNT)
NEW_SURFACE, _ = make_surface(30, seed=1)
X = np.vstack([SURFACE, SURFACE[:3]]) + OFFSET  # The last three rows are duplicates.
X_NEW = NEW_SURFACE + OFFSET


def copy_by_pickling(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    ("kernel", "params", "tolerance"),
    [
        ("rbf", {"gamma": 0.7}, 1e-5),
        ("laplacian", {"gamma": 0.7}, 1e-5),
        ("cosine", {}, 1e-5),
        ("linear", {}, 1e-5),
        (
            "poly",
            {"degree": 2, "gamma": 0.5},
            1e-3,
        ),  # With a precomputed kernel, K(x, x) of a new x is estimated.
    ],
)
def test_dense_sparse_and_precomputed_inputs_agree(kernel, params, tolerance):
    # The defaults of these follow the input space, which a precomputed kernel does not have.
    settings = {"reg": 1e-3, "global_weight": 0}
    reference = copy_by_pickling(KLLE(kernel=kernel, kernel_params=params, **settings).fit(X))
    expected_transform = reference.transform(X_NEW)

    sparse_model = KLLE(kernel=kernel, kernel_params=params, **settings).fit(sp.csr_array(X))
    assert_same(sparse_model.embedding_, reference.embedding_)
    assert_same(sparse_model.transform(X_NEW), expected_transform, tolerance)

    K = pairwise_kernels(X, metric=kernel, **params)
    K_new = pairwise_kernels(X_NEW, X, metric=kernel, **params)
    precomputed_model = copy_by_pickling(KLLE(kernel="precomputed", **settings).fit(K))
    assert_same(precomputed_model.embedding_, reference.embedding_)
    assert_same(precomputed_model.transform(K_new), expected_transform, tolerance)
    assert_same(precomputed_model.transform(K), precomputed_model.embedding_)


@pytest.mark.parametrize(
    "params",
    [
        {"kernel": "linear"},
        {"kernel": lambda x, z, constant: x @ z + constant, "kernel_params": {"constant": 1}},
    ],
    ids=["named", "callable"],
)
def test_linear_kernel_matches_lle(params):
    reference = LLE().fit(X[:80])
    model = KLLE(**params)
    assert_same(model.fit_transform(X[:80]), reference.embedding_)
    assert_same(model.transform(X_NEW), reference.transform(X_NEW))
    assert_same(model.score_samples(X_NEW), reference.score_samples(X_NEW))


def test_fitted_kernel_params_reproduce_the_supervised_fit():
    y = X[:, 0] > 0.8
    reference = KLLE(supervision=0.05).fit(X, y)
    K = pairwise_kernels(X, metric="rbf", **reference.kernel_params_)
    model = KLLE(kernel="precomputed", supervision=0.05)
    assert_same(model.fit_transform(K, y), reference.embedding_)

    pipeline = make_pipeline(KLLE(kernel="precomputed"), KNeighborsClassifier())
    assert cross_val_score(pipeline, K, y, cv=2).mean() > 0.9


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({"kernel": "sigmoid", "kernel_params": {"gamma": 2}}, X, "not positive"),
        ({"kernel": lambda x, z: -x @ z}, X[:30], "not positive"),
        ({"kernel": lambda x, z: np.nan}, X[:30], "not finite"),
        ({"kernel": "precomputed"}, cdist(X, X), "not positive"),
        ({"kernel": "precomputed"}, np.triu(X @ X.T), "not symmetric"),
        ({"kernel": "precomputed"}, X, "dense square matrix"),
        ({"kernel": "precomputed"}, sp.csr_array(X @ X.T), "dense square matrix"),
        ({"kernel": "gauss"}, X, "'kernel' parameter"),
        ({"kernel_params": {"gamma": -1}}, X, "positive gamma"),
        ({"kernel_params": {"degree": 2}}, X, "positive gamma"),
        ({"kernel": "linear", "kernel_params": {"gamma": 1}}, X, "takes no kernel_params"),
        ({"metric": "cosine"}, X, "the kernel defines the distances"),
    ],
)
def test_invalid_kernel_raises_value_error(params, data, message):
    with pytest.raises(ValueError, match=message):
        KLLE(**params).fit(data)


def test_single_precision_kernel_is_accepted_as_positive_semidefinite():
    embedding = KLLE(kernel="precomputed").fit_transform((X @ X.T).astype(np.float32))
    assert metrics.alignment(embedding[:DISTINCT_ROW_COUNT], TRUE_COORDINATES).min() > 0.95


def test_score_samples_rejects_precomputed_kernel_with_varying_diagonal():
    K = X @ X.T
    model = KLLE(kernel="precomputed").fit(K)
    with pytest.raises(ValueError, match=r"needs K\(x, x\)"):
        model.score_samples(K)


def test_polynomial_kernel_passes_estimator_checks():
    check_estimator(KLLE(kernel="poly"), on_skip=None)


def test_every_estimator_supports_rank_order(Estimator):
    if Estimator is AutoEmbedding:
        pytest.skip('AutoEmbedding does not accept neighbors="rank-order".')
    data, true_coordinates = make_surface(400)
    model = copy_by_pickling(Estimator(neighbors="rank-order").fit(data[:350]))
    assert model.neighbors_ == "rank-order"
    assert metrics.alignment(model.transform(data), true_coordinates).min() > 0.7


def test_rank_order_on_precomputed_sparse_graph_matches_coordinates():
    data = X[:DISTINCT_ROW_COUNT]
    model = LaplacianEigenmaps(neighbors="rank-order", n_neighbors=8)
    expected = model.fit_transform(data)
    graph = kneighbors_graph(data, 32, mode="distance")
    assert_same(model.set_params(metric="precomputed").fit_transform(graph), expected)

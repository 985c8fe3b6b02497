"""The same data in another format gives the same embedding."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from support import assert_same, embed_roll, make_surface

from lqlelab import IWLLE, KLLE, LLE, LQLE, NPE, NPPE, ONPP, WLLE, LaplacianEigenmaps


def append_constant_columns(X):
    return np.column_stack([X, np.full((len(X), 6), [0, 1, 7, 0.1, 1e9, -3])])


def add_defects(roll):
    """Return part of `roll` with duplicates, a second component and two outliers."""
    duplicates = roll[:5]
    second_component = roll[400:520] + 300
    outliers = [[25, 25, 25], [-500, 0, 0]]
    return np.vstack([roll[:400], duplicates, second_component, outliers])


RESCALINGS = {
    "times 1e-150": lambda X: X * 1e-150,
    "times 1e-300": lambda X: X * 1e-300,
    "times 1e150": lambda X: X * 1e150,
    "sparse times 1e300": lambda X: sp.csr_array(X * 1e300),
}
CONVERSIONS = RESCALINGS | {
    "list": lambda X: X.tolist(),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc")).astype({"a": "Float64", "b": object}),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "csr": sp.csr_matrix,
    "coo": sp.coo_array,
    "shifted": lambda X: X + 1e6,
    "constant columns": append_constant_columns,
}
# With default parameters, these reject metric="precomputed".
REQUIRE_COORDINATES = (KLLE, LQLE, NPE, NPPE, ONPP, WLLE)


def split_surface():
    """Return 300 training rows and 20 queries."""
    data, _ = make_surface(320)
    return np.split(10 * data, [300])


@cache
def fit_surface(estimator_class):
    X, _ = split_surface()
    return estimator_class().fit(X)


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_embedding_is_invariant_to_format_scale_and_origin(Estimator, conversion):
    convert = CONVERSIONS[conversion]
    X, queries = split_surface()
    reference = fit_surface(Estimator)
    model = Estimator().fit(convert(X))
    scale = 1
    if Estimator is ONPP and conversion in RESCALINGS:  # Its embedding has the unit of the input.
        scale = np.abs(model.embedding_).max() / np.abs(reference.embedding_).max()
    assert_same(model.embedding_ / scale, reference.embedding_)
    assert_same(model.transform(convert(queries)) / scale, reference.transform(queries))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64, bool])
def test_any_dtype_is_computed_in_float64(Estimator, dtype):
    values = np.random.default_rng(0).random((150, 20))
    X = values > 0.5 if dtype is bool else (255 * values).astype(dtype)
    assert (Estimator().fit_transform(X) == Estimator().fit_transform(X.astype(float))).all()


def test_embedding_is_invariant_to_row_order_threads_and_seed(Estimator, roll):
    expected = embed_roll(Estimator)
    order = np.random.default_rng(0).permutation(len(roll))
    assert (Estimator(random_state=3).fit_transform(roll) == expected).all()
    assert_same(Estimator(n_jobs=1).fit_transform(roll), expected, 1e-9)
    assert_same(Estimator(n_jobs=5).fit_transform(roll[order]), expected[order])


@pytest.mark.parametrize("container", [np.array, sp.csr_array, pd.DataFrame])
def test_model_shares_no_memory_with_input_or_output(Estimator, container):
    rows, queries = split_surface()
    X = container(rows.copy())
    model = Estimator()
    Y = model.fit_transform(X)
    assert (sp.csr_array(X).toarray() == rows).all()
    expected = model.transform(queries)
    X *= 0
    Y *= 0
    assert (model.transform(queries) == expected).all()
    assert model.embedding_.any()


def test_training_rows_transform_to_their_embedding(Estimator, roll):
    model = Estimator().fit(roll)
    assert_same(model.transform(roll), model.embedding_, 1e-12)
    assert_same(model.transform(roll[:1]), model.embedding_[:1], 1e-12)


def test_inverse_transform_recovers_new_rows(Estimator):
    data, _ = make_surface(900)
    X, queries = np.split(data, [800])
    model = Estimator().fit(X)
    errors = np.linalg.norm(model.inverse_transform(model.transform(queries)) - queries, axis=1)
    if Estimator is not ONPP:  # It keeps the directions of least variance.
        assert np.median(errors) < 0.05


@pytest.mark.parametrize(
    "model", [LLE(), LQLE(), LQLE(degree=3, normalize=False), IWLLE(degree=2)], ids=repr
)
def test_sparse_rows_give_the_dense_result(model):
    data = sp.random_array((320, 60), density=0.15, rng=0, format="csr")
    X = data[:300]
    queries = data[300:]
    expected_embedding = model.fit_transform(X.toarray())
    expected_transform = model.transform(queries)
    assert_same(model.fit_transform(X), expected_embedding)
    assert_same(model.transform(queries.toarray()), expected_transform)


def test_sparse_rows_are_not_densified(Estimator):
    narrow = sp.random_array((400, 100), density=0.1, rng=0, format="csr")
    X = sp.csr_array((narrow.data, narrow.indices * 2000, narrow.indptr), shape=(400, 200_000))
    tracemalloc.start()
    Estimator().fit(X).transform(2 * X[:20])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    dense_bytes = X.dtype.itemsize * np.prod(X.shape)
    assert peak_bytes < dense_bytes / 4


@pytest.mark.parametrize("has_defects", [False, True])
def test_precomputed_distances_give_the_result_of_coordinates(Estimator, roll, has_defects):
    X = add_defects(roll) if has_defects else roll[:400]
    queries = roll[700:]
    model = Estimator(metric="precomputed")
    if Estimator in REQUIRE_COORDINATES:
        with pytest.raises(ValueError, match=f"{Estimator.__name__} (needs coordinates|must be)"):
            model.fit(cdist(X, X))
        return
    reference = Estimator().fit(X)
    assert_same(model.fit_transform(cdist(X, X)), reference.embedding_)
    assert_same(model.transform(cdist(queries, X)), reference.transform(queries))


@pytest.mark.parametrize("has_defects", [False, True])
def test_exact_neighbor_graph_gives_the_result_of_the_search(Estimator, roll, has_defects):
    X = add_defects(roll) if has_defects else roll
    graph = KNeighborsTransformer(n_neighbors=90).fit_transform(X).sorted_indices()
    expected = Estimator().fit_transform(X) if has_defects else embed_roll(Estimator)
    assert_same(Estimator().fit_transform(X, neighbor_graph=graph), expected)


def test_approximate_neighbor_graph_is_used_as_given(roll):
    noise = np.random.default_rng(0).normal(0, 0.2, roll.shape)
    graph = kneighbors_graph(roll + noise, 9, mode="distance")
    weights = LQLE().fit(roll, neighbor_graph=graph).weights_
    assert ((weights != 0) != (graph != 0)).nnz == 0


def test_laplacian_eigenmaps_needs_only_a_graph(roll):
    X = np.vstack([roll[:700], roll[:4], [[0, 31, 0]]])  # an outlier, but not a far one
    queries = roll[700:]
    index = KNeighborsTransformer(n_neighbors=20).fit(X)
    model = LaplacianEigenmaps(metric="precomputed")
    reference = LaplacianEigenmaps().fit(X)
    assert_same(model.fit_transform(index.transform(X)), reference.embedding_)
    assert_same(model.transform(index.transform(X)), reference.embedding_)
    assert_same(model.transform(index.transform(queries)), reference.transform(queries))


def test_precomputed_graph_is_repaired(roll):
    duplicates = np.repeat(roll[:2], 30, axis=0)
    X = np.vstack([roll, duplicates, roll[:200] + 500, [[-900, 0, 0]]])
    graph = KNeighborsTransformer(n_neighbors=12).fit_transform(X)
    model = LaplacianEigenmaps(metric="precomputed").fit(graph)
    assert model.diagnostics_.pieces == 3
    assert model.diagnostics_.duplicates == len(duplicates)
    assert (model.embedding_[800:830] == model.embedding_[0]).all()
    assert_same(model.transform(graph[:-1]), model.embedding_[:-1])


@pytest.mark.parametrize(
    ("metric", "params"),
    [("cosine", {}), ("manhattan", {}), ("minkowski", {"p": 3}), ("correlation", {})],
)
def test_metric_selects_the_neighbors(metric, params):
    X = np.random.default_rng(0).normal(size=(200, 8))
    distances = cdist(X, X, metric.replace("manhattan", "cityblock"), **params)
    weights = LLE(n_neighbors=7, metric=metric, metric_params=params).fit(X).weights_
    expected_neighbors = np.sort(np.argsort(distances, axis=1)[:, 1:8], axis=1)
    assert (weights.sorted_indices().indices == expected_neighbors.ravel()).all()

    # alpha is in the units of the metric.
    shared_params = {"alpha": 4, "n_neighbors": 12, "neighbors": "nearest", "global_weight": 0}
    model = LaplacianEigenmaps(metric=metric, metric_params=params, **shared_params)
    precomputed_model = LaplacianEigenmaps(metric="precomputed", **shared_params)
    assert_same(model.fit_transform(X), precomputed_model.fit_transform(distances))


def test_default_n_neighbors_is_limited_by_the_row_count(Estimator):
    model = Estimator().fit(np.random.default_rng(0).random((8, 3)))
    assert model.n_neighbors_ == 7
    assert np.isfinite(model.embedding_).all()

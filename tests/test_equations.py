"""The papers' methods against literal dense implementations of their equations."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.preprocessing import PolynomialFeatures
from support import assert_same, degrees_between

from lqlelab import IWLLE, LLE, LQLE, datasets

NEIGHBOR_COUNT = 10


def find_neighbors(X, k=NEIGHBOR_COUNT):
    return np.argsort(cdist(X, X), axis=1, kind="stable")[:, 1 : k + 1]


def find_query_neighbors(queries, X):
    return np.argsort(cdist(queries, X), axis=1)[:, :NEIGHBOR_COUNT]


def compute_barycentric_weights(features, neighbors, centers=None, reg=1e-3):
    """Compute the dense W that reconstructs `centers`, by default `features`, from `features`."""
    if centers is None:
        centers = features
    k = neighbors.shape[1]
    W = np.zeros((len(centers), len(features)))
    for i, neighbor_indices in enumerate(neighbors):
        offsets = features[neighbor_indices] - centers[i]
        G = (offsets @ offsets.T).astype(float)
        w = np.linalg.solve(G + reg * np.trace(G) * np.eye(k), np.ones(k))
        W[i, neighbor_indices] = w / w.sum()
    return W


def compute_geodesic_distances(X, geodesic_neighbors):
    """Compute all shortest paths, after joining the graph's components by their shortest edges."""
    distances = cdist(X, X)
    is_edge = np.zeros(distances.shape, bool)
    np.put_along_axis(is_edge, find_neighbors(X, geodesic_neighbors), True, axis=1)
    while True:
        component_count, component_labels = connected_components(is_edge, directed=False)
        if component_count == 1:
            return shortest_path(np.where(is_edge | is_edge.T, distances, 0))
        joins_components = component_labels[:, None] != component_labels
        is_edge.flat[np.where(joins_components, distances, np.inf).argmin()] = True


def compute_affinities(euclidean, geodesic, distance_weight="exponential"):
    """Compute the IWLLE-LE paper's equation 7 from the distances `[n, k]` to the neighbours."""
    relative_geodesic = geodesic / geodesic.mean(axis=1, keepdims=True)
    structure_weights = (euclidean / geodesic) ** 2
    if distance_weight == "heat":
        return np.exp(-(relative_geodesic**2)) * structure_weights
    return np.exp(-relative_geodesic) ** 2 * structure_weights


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_lqle_equals_the_explicit_expansion(degree, normalize):
    X, queries = np.split(datasets.swiss_roll(420).data / 10 + 0.3, [400])
    origin = X.mean(axis=0) if normalize else 0
    scale = np.sqrt(X.var(axis=0).sum()) if normalize else 1
    expansion = PolynomialFeatures(degree, include_bias=False)
    features = expansion.fit_transform((X - origin) / scale)
    W = compute_barycentric_weights(features, find_neighbors(X))
    svd = np.linalg.svd(np.eye(len(X)) - W)

    model = LQLE(n_neighbors=NEIGHBOR_COUNT, degree=degree, normalize=normalize, repair=False)
    model.fit(X)
    np.testing.assert_allclose(model.weights_.toarray(), W, atol=1e-9)
    assert degrees_between(model.embedding_, svd.Vh[-3:-1].T) < 1e-4
    np.testing.assert_allclose(model.eigenvalues_, svd.S[[-2, -3]] ** 2, rtol=1e-6)

    query_features = expansion.transform((queries - origin) / scale)
    query_neighbors = find_query_neighbors(queries, X)
    query_weights = compute_barycentric_weights(features, query_neighbors, query_features)
    assert_same(model.transform(queries), query_weights @ model.embedding_, 1e-9)


def test_weights_are_accurate_far_from_the_origin():
    scale = 2**20
    X = np.round((datasets.swiss_roll(200).data + 1e6) * scale)
    integers = X.astype(int).astype(object)  # Python's integers are never rounded.
    products = [integers[:, i] * integers[:, j] for i in range(3) for j in range(i, 3)]
    features = np.column_stack([integers * scale, *products])
    expected = compute_barycentric_weights(features, find_neighbors(X))
    model = LQLE(n_neighbors=NEIGHBOR_COUNT, normalize=False, repair=False).fit(X / scale)
    np.testing.assert_allclose(model.weights_.toarray(), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("X", "d"),
    [(datasets.swiss_roll(800).data, 2), (np.random.default_rng(0).random((500, 20)), 15)],
    ids=["roll", "noise"],
)
def test_lle_equals_scikit_learn(X, d):
    reference = LocallyLinearEmbedding(n_neighbors=12, n_components=d, eigen_solver="dense").fit(X)
    model = LLE(n_components=d, repair=False).fit(X)
    assert degrees_between(model.embedding_, reference.embedding_) < 0.01
    assert model.reconstruction_error_ == pytest.approx(reference.reconstruction_error_, rel=1e-4)
    assert degrees_between(model.transform(X + 0.01), reference.transform(X + 0.01)) < 0.01


@pytest.mark.parametrize(
    ("beta", "geodesic_neighbors", "distance_weight"),
    [(1, 5, "exponential"), (1e-3, 2, "heat"), (0.1, 1, "exponential"), (0, 10, "heat")],
)
def test_iwlle_equals_all_pairs_dijkstra(beta, geodesic_neighbors, distance_weight):
    X = datasets.swiss_roll(400, noise=0.3).data
    neighbors = find_neighbors(X)
    euclidean = np.take_along_axis(cdist(X, X), neighbors, axis=1)
    all_geodesics = compute_geodesic_distances(X, geodesic_neighbors)
    geodesic = np.take_along_axis(all_geodesics, neighbors, axis=1)
    edge_affinities = compute_affinities(euclidean, geodesic, distance_weight)
    A = np.zeros((len(X), len(X)))
    np.put_along_axis(A, neighbors, edge_affinities, axis=1)
    S = (A + A.T) / 2
    T = np.diag(S.sum(axis=1))
    error_matrix = np.eye(len(X)) - compute_barycentric_weights(X, neighbors)
    M = error_matrix.T @ error_matrix
    expected_values, expected_vectors = eigh(M + beta * (T - S), T, subset_by_index=(1, 2))

    model = IWLLE(
        n_neighbors=NEIGHBOR_COUNT,
        beta=beta,
        geodesic_neighbors=geodesic_neighbors,
        distance_weight=distance_weight,
        repair=False,
    ).fit(X)
    assert degrees_between(model.embedding_, expected_vectors) < 0.01
    np.testing.assert_allclose(model.eigenvalues_, expected_values, rtol=1e-4)


def test_iwlle_transform_minimizes_the_cost_of_each_new_point():
    beta = 0.5
    geodesic_neighbors = 3
    X, queries = np.split(datasets.swiss_roll(420).data, [400])
    neighbors = find_query_neighbors(queries, X)
    euclidean = np.take_along_axis(cdist(queries, X), neighbors, axis=1)
    # A path from a query starts with the edge to one of its first `geodesic_neighbors` neighbours.
    first_nodes = neighbors[:, :geodesic_neighbors, None]
    first_lengths = euclidean[:, :geodesic_neighbors, None]
    all_geodesics = compute_geodesic_distances(X, geodesic_neighbors)
    geodesic = (first_lengths + all_geodesics[first_nodes, neighbors[:, None]]).min(axis=1)
    affinities = compute_affinities(euclidean, geodesic)

    model = IWLLE(
        n_neighbors=NEIGHBOR_COUNT, beta=beta, geodesic_neighbors=geodesic_neighbors, repair=False
    )
    Y = model.fit_transform(X)
    transformed = model.transform(queries)
    reconstruction_gradient = transformed - compute_barycentric_weights(X, neighbors, queries) @ Y
    laplacian_gradient = np.einsum("ij,ijk->ik", affinities, transformed[:, None] - Y[neighbors])
    np.testing.assert_allclose(reconstruction_gradient + beta * laplacian_gradient, 0, atol=1e-9)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**31),
    dimension=st.integers(2, 9),
    k=st.integers(4, 15),
    degree=st.integers(1, 4),
)
def test_weights_sum_to_one_and_are_permutation_equivariant(seed, dimension, k, degree):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, dimension))
    permutation = rng.permutation(80)
    model = LQLE(n_neighbors=k, degree=degree).fit(X)
    permuted_model = LQLE(n_neighbors=k, degree=degree).fit(X[permutation])
    W = model.weights_.toarray()
    np.testing.assert_allclose(W.sum(axis=1), 1)
    expected_weights = W[np.ix_(permutation, permutation)]
    np.testing.assert_allclose(permuted_model.weights_.toarray(), expected_weights, atol=1e-8)
    assert_same(permuted_model.embedding_, model.embedding_[permutation])


def test_lqle_does_not_allocate_the_expansion_of_wide_data():
    if not datasets.is_available("orl"):
        pytest.skip("The ORL data set is not available.")
    X = datasets.load("orl").data
    tracemalloc.start()
    Y = LQLE().fit_transform(X)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert Y.shape == (400, 2)
    assert peak_bytes < 4 * X.astype(np.float64).nbytes

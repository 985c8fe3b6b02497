"""A user's graph gives the right embedding or a clear error. It never hangs or crashes Python."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph
from support import assert_same, make_surface

from lqlelab import LLE, LQLE, WLLE, AutoEmbedding, LaplacianEigenmaps, datasets
from lqlelab._repair.embedding_score import EmbeddingScorer
from lqlelab.points.graph_reader import read_graph
from studies.problems import score_neighbor_regression

POINT_COUNT = 400
NEIGHBOR_COUNT = 12
X, LATENT_COORDINATES = make_surface(POINT_COUNT)
GRAPH = kneighbors_graph(X, NEIGHBOR_COUNT, mode="distance")
PADDING_INDEX = -1

FUZZ_SETTINGS = settings(max_examples=150, derandomize=True, deadline=None, database=None)
# An error must name the invalid value or a remedy, with one of these.
ERROR_KEYWORDS = (
    "Build",
    "Check the data",
    "Convert",
    "Decrease",
    "Pass",
    "Give it",
    "Increase",
    "Lower",
    "Raise",
    "NaN",
    "Negative",
    "infinity",
)


class Edge(NamedTuple):
    source: int
    target: int
    length: float


def append_edge_to_each_row(target, length, dtype=float):
    """Return GRAPH with one more unchecked edge in each row, as an approximate index might."""
    shape = (POINT_COUNT, NEIGHBOR_COUNT)
    indices = np.column_stack([GRAPH.indices.reshape(shape), np.broadcast_to(target, POINT_COUNT)])
    lengths = np.column_stack([GRAPH.data.reshape(shape), np.broadcast_to(length, POINT_COUNT)])
    indptr = np.arange(POINT_COUNT + 1) * (NEIGHBOR_COUNT + 1)
    return sp.csr_matrix((lengths.ravel().astype(dtype), indices.ravel(), indptr), GRAPH.shape)


def assert_solves_eigenmaps(Y, graph):
    """Assert that the columns of `Y` attain the lowest eigenvalues of a dense Laplacian.

    Unlike a comparison of eigenvectors, this also holds where an eigenvalue is repeated.
    """
    affinity = graph.copy()
    affinity.data = np.exp(-(graph.data**2) / np.mean(graph.data**2))
    affinity = (affinity + affinity.T).toarray() / 2
    degrees = affinity.sum(axis=1)
    D = np.diag(degrees)
    L = D - affinity
    expected = eigh(L, D, eigvals_only=True)[1 : Y.shape[1] + 1]
    centered = Y - np.average(Y, axis=0, weights=degrees)
    ritz_values = eigh(centered.T @ L @ centered, centered.T @ D @ centered, eigvals_only=True)
    np.testing.assert_allclose(ritz_values, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize(
    ("target", "length"),
    [
        pytest.param(GRAPH.indices[::NEIGHBOR_COUNT], GRAPH.data[::NEIGHBOR_COUNT], id="duplicate"),
        pytest.param(PADDING_INDEX, np.inf, id="infinite padding"),
        pytest.param(PADDING_INDEX, 0, id="zero padding"),
    ],
)
def test_duplicate_edges_and_padding_are_dropped(target, length, dtype):
    graph = append_edge_to_each_row(target, length, dtype)
    original_indices = graph.indices.copy()
    assert_same(LQLE().fit_transform(X, neighbor_graph=graph), LQLE().fit_transform(X))

    model = LaplacianEigenmaps(metric="precomputed")
    assert_same(model.fit_transform(graph), LaplacianEigenmaps().fit_transform(X), 1e-4)
    assert_same(model.transform(graph), model.transform(GRAPH), 1e-4)
    assert (graph.indices == original_indices).all()


@pytest.mark.parametrize("index", [-2, POINT_COUNT, 2**31 - 1])
def test_out_of_range_index_is_rejected(index):
    graph = append_edge_to_each_row(index, 9.0)
    model = LaplacianEigenmaps(metric="precomputed").fit(GRAPH)
    for call in (model.fit, model.transform, lambda graph: LLE().fit(X, neighbor_graph=graph)):
        with pytest.raises(ValueError, match=f"index {index}"):
            call(graph)


def test_short_rows_do_not_reduce_n_neighbors():
    graph = radius_neighbors_graph(X, 0.1, mode="distance")
    assert np.diff(graph.indptr).min() < 4
    model = LLE().fit(X, neighbor_graph=graph)
    assert model.n_neighbors_ == 12
    assert_same(model.embedding_, LLE().fit_transform(X))

    graph_model = LaplacianEigenmaps(metric="precomputed").fit(graph)
    in_largest = graph_model.diagnostics_.labels == 0
    assert in_largest.mean() > 0.95
    assert (
        score_neighbor_regression(
            graph_model.embedding_[in_largest], LATENT_COORDINATES[in_largest]
        )
        > 0.8
    )


def test_graph_with_uneven_rows_gives_the_dense_eigenmap():
    graph = radius_neighbors_graph(X, 0.15, mode="distance")
    max_degree = int(np.diff(graph.indptr).max())
    model = LaplacianEigenmaps(metric="precomputed", n_neighbors=max_degree, repair=False)
    assert_solves_eigenmaps(model.fit_transform(graph), graph)


def test_duplicate_rows_are_merged_when_the_graph_omits_their_zeros():
    with_duplicates = np.vstack([X, np.repeat(X[:1], 15, axis=0)])
    graph = kneighbors_graph(with_duplicates, NEIGHBOR_COUNT, mode="distance")
    graph.eliminate_zeros()
    embedding = LLE().fit_transform(with_duplicates, neighbor_graph=graph)
    assert_same(embedding[:POINT_COUNT], LLE().fit_transform(X))


@pytest.mark.parametrize("n_neighbors", [None, 2])
@pytest.mark.parametrize("seed", range(10))
def test_two_neighbor_graph_gives_the_dense_eigenmap_of_each_component(
    seed, n_neighbors, monkeypatch
):
    data = datasets.swiss_roll(500, seed=seed).data
    # No correction is then kept, so each component has its plain eigenvectors.
    monkeypatch.setattr(EmbeddingScorer, "score", lambda self, Y: 0.0)
    model = LaplacianEigenmaps(metric="precomputed", n_neighbors=n_neighbors)
    embedding = model.fit_transform(kneighbors_graph(data, 2, mode="distance"))
    assert np.isfinite(embedding).all()

    graph = kneighbors_graph(data, model.n_neighbors_, mode="distance")
    _, expected_labels = connected_components(graph)
    labels = model.diagnostics_.labels
    checked_count = 0
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        # A repair may split a connected component, but never joins two.
        assert len(set(expected_labels[rows])) == 1
        rows = np.setdiff1d(rows, model.diagnostics_.stray_rows)
        subgraph = graph[rows][:, rows]
        has_all_edges = subgraph.nnz == len(rows) * model.n_neighbors_
        if len(rows) >= 5 and has_all_edges:
            assert_solves_eigenmaps(embedding[rows, :1], subgraph)
            checked_count += 1
    assert checked_count >= 5


@pytest.mark.parametrize("model", [AutoEmbedding(n_neighbors=5), WLLE(n_neighbors=5)], ids=repr)
def test_selector_searches_for_candidates_that_the_graph_lacks(model):
    graph = kneighbors_graph(X, 9, mode="distance")
    assert_same(model.fit_transform(X, neighbor_graph=graph), model.fit_transform(X))


def test_similarities_are_rejected():
    similarities = GRAPH.copy()
    similarities.data = np.exp(-GRAPH.data)
    with pytest.raises(ValueError, match="holds similarities"):
        LLE().fit(X, neighbor_graph=similarities)


@st.composite
def draw_graph(draw):
    """Draw a graph with duplicates, ties, self edges and uneven rows. Half have further defects."""
    point_count = draw(st.integers(2, 70))
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    min_degree = draw(st.integers(0, 3))
    max_degree = draw(st.integers(3, 15))
    degrees = rng.integers(min_degree, max_degree, point_count, endpoint=True)
    sources = np.repeat(np.arange(point_count), degrees)
    targets = (sources + rng.integers(-6, 7, len(sources))) % point_count
    possible_lengths = draw(st.sampled_from([[1, 2.0], [0, 0.5, 3, 1e9], rng.random(99)]))
    lengths = rng.choice(possible_lengths, len(targets))

    defect = draw(st.sampled_from([None, None, None, None, "index", "index", "index", "length"]))
    if len(targets) and defect == "index":
        special_index = draw(st.sampled_from([PADDING_INDEX] * 3 + [-5, point_count]))
        targets[rng.integers(len(targets), size=3)] = special_index
    if len(targets) and defect == "length":
        lengths[0] = draw(st.sampled_from([np.nan, np.inf, -1, -1e-16]))

    sparse_class = draw(st.sampled_from([sp.csr_array, sp.csr_matrix, sp.csc_array]))
    indptr = np.append(0, np.cumsum(degrees))
    return sparse_class((lengths, targets, indptr), (point_count, point_count))


def read_edges_by_reference(graph):
    """Return the edges that `read_graph` should keep, in order, or None if it should raise."""
    point_count = graph.shape[0]
    major_indices = np.repeat(np.arange(point_count), np.diff(graph.indptr))
    edges = []
    for major, minor, length in zip(major_indices, graph.indices, graph.data, strict=True):
        if minor == PADDING_INDEX:
            continue
        if not 0 <= minor < point_count:
            return None
        if length == np.inf:
            continue
        source, target = (major, minor) if graph.format == "csr" else (minor, major)
        edges.append(Edge(source, target, length))
    max_length = max((edge.length for edge in edges), default=0)
    if not all(-1e-3 * max_length <= edge.length < np.inf for edge in edges):
        return None
    edges = [edge._replace(length=max(edge.length, 0)) for edge in edges]

    shortest_edges = {}
    for edge in sorted(edges, key=lambda edge: (edge.source, edge.length, edge.target)):
        shortest_edges.setdefault((edge.source, edge.target), edge)
    is_sorted = edges == sorted(edges, key=lambda edge: (edge.source, edge.length))
    if is_sorted and len(shortest_edges) == len(edges):
        return edges  # A graph that needs no change keeps its order of ties.
    return list(shortest_edges.values())


def build_graph(edges, shape):
    """Return the CSR array of `edges`, which are sorted by source."""
    lengths = np.array([edge.length for edge in edges], float)
    targets = np.array([edge.target for edge in edges], int)
    indptr = np.searchsorted([edge.source for edge in edges], np.arange(shape[0] + 1))
    return sp.csr_array((lengths, targets, indptr), shape)


@FUZZ_SETTINGS
@given(draw_graph())
def test_read_graph_matches_the_reference_reader(graph):
    expected_edges = read_edges_by_reference(graph)
    if expected_edges is None:
        with pytest.raises(ValueError):
            read_graph(graph, "graph")
        return
    actual = read_graph(graph, "graph")
    expected = build_graph(expected_edges, graph.shape)
    np.testing.assert_array_equal(actual.indptr, expected.indptr)
    np.testing.assert_array_equal(actual.indices, expected.indices)
    np.testing.assert_array_equal(actual.data, expected.data)


def assert_weights_solve_lle(weights, X, reg):
    """Compare each row of `weights` with the direct solution of LLE for the same neighbours."""
    for row in range(len(X)):
        entries = slice(weights.indptr[row], weights.indptr[row + 1])
        offsets = X[weights.indices[entries]] - X[row]
        G = offsets @ offsets.T
        solution = np.linalg.solve(G + reg * np.trace(G) * np.eye(len(G)), np.ones(len(G)))
        np.testing.assert_allclose(weights.data[entries], solution / solution.sum(), atol=1e-8)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@FUZZ_SETTINGS
@given(
    graph=draw_graph(),
    has_coordinates=st.booleans(),
    repair=st.booleans(),
    neighbors=st.sampled_from(["auto", "geodesic"]),
)
def test_any_graph_is_fitted_as_its_cleaned_edges_or_rejected_clearly(
    graph, has_coordinates, repair, neighbors
):
    coordinates = X[: graph.shape[0]]

    def fit_model(graph):
        if has_coordinates:
            return LLE(repair=repair, neighbors=neighbors).fit(coordinates, neighbor_graph=graph)
        model = LaplacianEigenmaps(metric="precomputed", repair=repair, neighbors=neighbors)
        return model.fit(graph)

    try:
        model = fit_model(graph)
    except ValueError as error:
        assert any(keyword in str(error) for keyword in ERROR_KEYWORDS), error
        return
    expected_edges = read_edges_by_reference(graph)
    assert expected_edges is not None, "An invalid graph was accepted."
    expected_edges = [edge for edge in expected_edges if edge.source != edge.target]
    expected = fit_model(build_graph(expected_edges, graph.shape)).embedding_
    assert expected.shape == (len(coordinates), 2)
    np.testing.assert_allclose(model.embedding_, expected, rtol=0, atol=1e-9, equal_nan=False)
    assert np.isfinite(expected).all()
    if has_coordinates and not repair:
        assert_weights_solve_lle(model.weights_, coordinates, model.reg_)

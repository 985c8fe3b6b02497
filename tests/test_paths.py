"""Compare the early-terminating shortest-path searches with SciPy's all-pairs Dijkstra."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from lqlelab._runtime.threads import use_threads
from lqlelab.graph import get_edge_sources, symmetrize_graph
from lqlelab.neighbors.paths import find_geodesic_neighbors, geodesic_lengths
from lqlelab.neighbors.search import find_nearest_neighbors

pytestmark = pytest.mark.usefixtures("each_implementation")

RNG = np.random.default_rng(0)
PLANE = RNG.random((1200, 2))
NOISE = RNG.normal(size=(600, 30))
SMALL_PLANE = RNG.random((300, 2))
GRID_WITH_DUPLICATES = RNG.integers(0, 12, (300, 2)).astype(float)


@pytest.mark.parametrize(
    ("X", "k"),
    [
        pytest.param(PLANE, 6, id="plane"),
        pytest.param(NOISE, 4, id="noise"),
        pytest.param(SMALL_PLANE, 1, id="many components"),
        pytest.param(GRID_WITH_DUPLICATES, 5, id="zero-length edges"),
    ],
)
@pytest.mark.parametrize("is_directed", [False, True])
def test_paths_from_graph_nodes_match_scipy(X, k, is_directed):
    graph = find_nearest_neighbors(X, k)
    if not is_directed:
        graph = symmetrize_graph(graph)
    targets = find_nearest_neighbors(X, 12)
    with use_threads(2):
        lengths = geodesic_lengths(graph, targets)
        neighbors = find_geodesic_neighbors(graph, 9)

    expected = dijkstra(graph)
    np.testing.assert_allclose(lengths, expected[get_edge_sources(targets), targets.indices])
    np.fill_diagonal(expected, np.inf)
    expected_nearest = np.sort(expected)[:, :9]
    np.testing.assert_allclose(neighbors.data, expected_nearest[np.isfinite(expected_nearest)])
    np.testing.assert_allclose(
        neighbors.data, expected[get_edge_sources(neighbors), neighbors.indices]
    )


def test_paths_from_new_points_match_scipy():
    queries = np.random.default_rng(1).random((700, 2))
    graph = symmetrize_graph(find_nearest_neighbors(PLANE, 5))
    entries = find_nearest_neighbors(PLANE, 3, queries)
    targets = find_nearest_neighbors(PLANE, 12, queries)

    # For SciPy, the queries are extra nodes that have only outgoing edges.
    node_count = len(PLANE) + len(queries)
    empty_columns = sp.csr_array((node_count, len(queries)))
    extended_graph = sp.hstack([sp.vstack([graph, entries]), empty_columns])
    query_nodes = np.arange(len(PLANE), node_count)
    expected = dijkstra(extended_graph, indices=query_nodes)[:, : len(PLANE)]

    lengths = geodesic_lengths(graph, targets, entries)
    np.testing.assert_allclose(lengths, expected[get_edge_sources(targets), targets.indices])
    neighbors = find_geodesic_neighbors(graph, 8, entries)
    np.testing.assert_allclose(neighbors.data, np.sort(expected)[:, :8].ravel())


def test_max_settled_count_limits_the_search():
    # On a directed path, settling the nodes 0, 1 and 2 reaches node 3 but not node 4.
    path = sp.eye_array(5, k=1, format="csr")
    targets = sp.csr_array(([1.0, 1.0], ([0, 0], [3, 4])), shape=(5, 5))
    assert geodesic_lengths(path, targets).tolist() == [3, 4]
    assert geodesic_lengths(path, targets, max_settled_count=3).tolist() == [3, np.inf]

"""Test `neighbors="geodesic"` and the removal of short circuits."""

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neighbors import kneighbors_graph
from support import degrees_between

from lqlelab import LLE, LaplacianEigenmaps, datasets, metrics
from lqlelab.graph import get_edge_sources
from lqlelab.neighbors.search import find_nearest_neighbors
from lqlelab.neighbors.selectors import GeodesicSelector
from lqlelab.neighbors.short_circuits import split_short_circuits
from lqlelab.points import Points

ROLL = datasets.swiss_roll(400, seed=1)
NEW_ROLL = datasets.swiss_roll(300, seed=2)
X = ROLL.data
X_NEW = NEW_ROLL.data
MAX_ARC_LENGTH_IN_LAYER = 30  # An edge that spans more arc length connects two layers of the roll.

# Degenerate inputs. With 14 points, a group is its own connected component at k = 12.
GROUP_SIZE = 14
FOUR_POINTS = X[:4]
DISTINCT_POINTS = X[:30]
DUPLICATES = np.repeat(DISTINCT_POINTS, GROUP_SIZE, axis=0)
TWO_COMPONENTS = np.vstack([X[:GROUP_SIZE], X + 500])
GRID = np.indices((9, 9), dtype=float).reshape(2, -1).T
QUERY_OFFSET = 0.1


def count_short_circuits(graph, source_roll):
    """Count the edges from `source_roll` to `ROLL` whose ends are on different layers."""
    source_arc_lengths = source_roll.target[get_edge_sources(graph), 0]
    target_arc_lengths = ROLL.target[graph.indices, 0]
    return np.sum(np.abs(source_arc_lengths - target_arc_lengths) > MAX_ARC_LENGTH_IN_LAYER)


def embed_with_queries(model, data):
    """Fit `model`, and return the embedding of `data` and the transform of a shifted copy."""
    return model.fit_transform(data), model.transform(data + QUERY_OFFSET)


def test_neighbors_of_fitted_and_new_points_stay_on_their_layer():
    points = Points(X)
    candidates = points.nearest(20)
    new_candidates = points.nearest(20, X_NEW)
    assert count_short_circuits(candidates, ROLL) > 100
    assert count_short_circuits(new_candidates, NEW_ROLL) > 100

    selector = GeodesicSelector()
    assert count_short_circuits(selector.fit(points, candidates, 20), ROLL) == 0
    assert count_short_circuits(selector.extend(X_NEW, new_candidates, 20), NEW_ROLL) == 0


def test_closed_manifold_is_not_cut():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 800)
    cylinder = np.column_stack([np.cos(angles), np.sin(angles), rng.random(800)])
    kept, removed = split_short_circuits(find_nearest_neighbors(cylinder, 12))
    assert removed.nnz < 0.005 * kept.nnz
    Y = LaplacianEigenmaps(neighbors="geodesic").fit_transform(cylinder)
    assert metrics.alignment(Y, cylinder[:, :2]).min() > 0.9


def test_embedding_is_invariant_to_row_order_scale_and_translation(Estimator):
    order = np.random.default_rng(0).permutation(len(X))
    reference = Estimator(neighbors="geodesic").fit(X)
    model = Estimator(neighbors="geodesic").fit(1000 * X[order] + 5)
    scale = model.embedding_.std() / reference.embedding_.std()  # ONPP keeps the input's scale.
    assert np.allclose(model.embedding_ / scale, reference.embedding_[order], atol=1e-5)
    transformed = model.transform(1000 * X_NEW + 5) / scale
    assert np.allclose(transformed, reference.transform(X_NEW), atol=1e-5)
    assert np.allclose(reference.transform(X), reference.embedding_)


@pytest.mark.parametrize("estimator_class", [LLE, LaplacianEigenmaps])
def test_precomputed_distances_match_coordinates(estimator_class):
    reference = estimator_class(neighbors="geodesic", n_neighbors=20).fit(X)
    model = estimator_class(neighbors="geodesic", n_neighbors=20, metric="precomputed")
    assert np.allclose(model.fit_transform(cdist(X, X)), reference.embedding_, atol=1e-5)
    assert np.allclose(model.transform(cdist(X_NEW, X)), reference.transform(X_NEW), atol=1e-5)


def test_precomputed_sparse_graph_matches_coordinates_for_eigenmaps():
    model = LaplacianEigenmaps(neighbors="geodesic", n_neighbors=12)
    expected = model.fit_transform(X)
    graph = kneighbors_graph(X, 12, mode="distance")
    model.set_params(metric="precomputed")
    assert np.allclose(model.fit_transform(graph), expected, atol=1e-6)


@pytest.mark.parametrize(
    "data",
    [FOUR_POINTS, DUPLICATES, TWO_COMPONENTS, GRID],
    ids=["four points", "duplicates", "two components", "grid"],
)
def test_selector_matches_scipy_dijkstra_on_degenerate_data(data):
    points = Points(data)
    k = min(20, len(data) - 1)  # More than `GROUP_SIZE`, so paths must leave each group.
    selector = GeodesicSelector()
    neighbors = selector.fit(points, points.nearest(min(k, 12)), k)

    graph = selector.graph
    edge_offsets = data[get_edge_sources(graph)] - data[graph.indices]
    np.testing.assert_allclose(graph.data, np.linalg.norm(edge_offsets, axis=1))
    expected = dijkstra(graph)
    np.fill_diagonal(expected, np.inf)
    np.testing.assert_allclose(neighbors.data, np.sort(expected)[:, :k].ravel())
    np.testing.assert_allclose(
        neighbors.data, expected[get_edge_sources(neighbors), neighbors.indices]
    )


@pytest.mark.parametrize("repair", [True, False])
def test_complete_graph_matches_scikit_learn(repair):
    model = LLE(neighbors="geodesic", repair=repair)
    reference = LocallyLinearEmbedding(n_neighbors=3, eigen_solver="dense")
    actual = np.vstack(embed_with_queries(model, FOUR_POINTS))
    expected = np.vstack(embed_with_queries(reference, FOUR_POINTS))
    assert degrees_between(actual, expected) < 1e-6


@pytest.mark.parametrize("repair", [True, False])
def test_grid_with_tied_distances_is_recovered_up_to_an_affine_map(repair):
    actual = np.vstack(embed_with_queries(LLE(neighbors="geodesic", repair=repair), GRID))
    assert degrees_between(actual, np.vstack([GRID, GRID + QUERY_OFFSET])) < 0.2


def test_repair_embeds_duplicates_like_the_distinct_points():
    actual = np.vstack(embed_with_queries(LLE(neighbors="geodesic"), DUPLICATES))
    expected = np.vstack(embed_with_queries(LLE(neighbors="geodesic"), DISTINCT_POINTS))
    assert degrees_between(actual, np.repeat(expected, GROUP_SIZE, axis=0)) < 1e-6


def test_without_repair_each_group_of_duplicates_maps_to_one_point():
    model = LLE(neighbors="geodesic", repair=False)
    embedding, transformed = embed_with_queries(model, DUPLICATES)
    expected = np.repeat(embedding[::GROUP_SIZE], GROUP_SIZE, axis=0)
    assert np.linalg.matrix_rank(expected) == 2
    np.testing.assert_allclose(embedding, expected, atol=1e-9)
    np.testing.assert_allclose(transformed, expected, atol=1e-9)


def test_repair_embeds_the_large_component_like_the_component_alone():
    model = LLE(neighbors="geodesic")
    embedding, transformed = embed_with_queries(model, TWO_COMPONENTS)
    actual = np.vstack([embedding[GROUP_SIZE:], transformed[GROUP_SIZE:]])
    expected = np.vstack(embed_with_queries(model, TWO_COMPONENTS[GROUP_SIZE:]))
    assert degrees_between(actual, expected) < 0.01


def test_without_repair_the_first_coordinate_is_the_component_indicator():
    model = LLE(neighbors="geodesic", repair=False)
    actual = np.vstack(embed_with_queries(model, TWO_COMPONENTS))
    indicator = (np.arange(len(TWO_COMPONENTS)) < GROUP_SIZE).astype(float)
    assert degrees_between(actual[:, :1], np.tile(indicator, 2)[:, None]) < 1e-6

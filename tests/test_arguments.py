"""The chapters' functions and the metrics refuse an invalid argument by name.

A subclass's own weights get the expansion, and must sum to 1.
"""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import PolynomialFeatures
from support import assert_same, make_surface

from lqlelab import IWLLE, LLE, LQLE, NPE, metrics
from lqlelab.geodesic import geodesic_graph, geodesic_weights
from lqlelab.global_term import embed_with_global_term, find_principal_view, smooth_scores
from lqlelab.laplacian import graph_laplacian, regularized_embedding
from lqlelab.points import Points
from lqlelab.rayleigh import error_matrix, rayleigh_embedding
from lqlelab.weights import lagrange_weights, weight_matrix

X, Y = make_surface(80)
POINTS = Points(X)
GRAPH = POINTS.nearest(8)
W = weight_matrix(POINTS, GRAPH, 1e-3)
G = np.eye(3)[None]
M = np.eye(80)
SIMILARITIES = np.exp(-cdist(X, X))
WITH_CONSTANT_ROW = np.vstack([X[1:], np.ones(3)])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (lagrange_weights, (G, -1), "'reg'"),
        (lagrange_weights, (G, np.nan), "'reg'"),
        (lagrange_weights, (G[0], 1e-3), r"G has shape \(3, 3\)"),
        (weight_matrix, (POINTS, GRAPH, "auto"), "'reg'"),
        (weight_matrix, (POINTS, GRAPH, 1e-3, 0), "'degree'"),
        (weight_matrix, (POINTS, GRAPH, 1e-3, 1.5), "'degree'"),
        (weight_matrix, (POINTS, GRAPH, 1e-3, 2, "False"), "'normalize'"),
        (weight_matrix, (Points(X[:40]), GRAPH, 1e-3), "graph has shape"),
        (rayleigh_embedding, (W, 0), "'d'"),
        (rayleigh_embedding, (W, 80), "'d'.* from 1 to 79"),
        (rayleigh_embedding, (2 * W, 2), "sum to 2,"),
        (geodesic_graph, (POINTS, GRAPH, 0), "'geodesic_neighbors'"),
        (geodesic_weights, (GRAPH, GRAPH, "Heat"), "'distance_weight'.*'heat'.*'Heat'"),
        (geodesic_weights, (GRAPH, GRAPH[:40, :40]), "paths has 40 nodes"),
        (graph_laplacian, (-GRAPH,), "Negative.*affinity"),
        (regularized_embedding, (W, GRAPH, -1, 2), "'beta'"),
        (regularized_embedding, (W, GRAPH, np.inf, 2), "'beta'"),
        (regularized_embedding, (W, GRAPH, 1, 0), "'d'"),
        (smooth_scores, (M, X, 0), "'global_weight'"),
        (find_principal_view, (X, X, -1), "'d'"),
        (embed_with_global_term, (M, X, -1, 2), "'global_weight'"),
        (embed_with_global_term, (M, X, 1, 0), "'d'"),
    ],
)
def test_chapter_function_refuses_an_invalid_argument(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize(
    "measure", [metrics.trustworthiness, metrics.continuity, metrics.rnx_curve, metrics.rnx_area]
)
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X, {"metric": "Euclidean"}, "'metric'"),
        (X, {"max_samples": -1}, "max_samples"),
        (SIMILARITIES, {"metric": "precomputed"}, "similarities"),
        (WITH_CONSTANT_ROW, {"metric": "correlation"}, "metric='correlation' is undefined"),
    ],
)
def test_rank_measure_refuses_an_invalid_argument(measure, data, options, message):
    with pytest.raises(ValueError, match=message):
        measure(data, Y, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metric": "Euclidean"}, "metric"), ({"n_neighbors": 3}, "n_neighbors")],
)
def test_intrinsic_dimension_refuses_an_invalid_argument(options, message):
    with pytest.raises(ValueError, match=message):
        metrics.intrinsic_dimension(X, **options)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_rank_measure_estimates_the_parameters_of_a_metric(metric):
    expected = trustworthiness(X, Y, metric=metric)
    assert metrics.trustworthiness(X, Y, metric=metric) == pytest.approx(expected)


def make_subclass(Parent, row_sum=1):
    """Override the weights of `Parent` as CONTRIBUTING.md does, with rows that sum to `row_sum`."""

    class Subclass(Parent):
        def _weights(self, points, graph, queries=None):
            def solve(G):
                return row_sum * lagrange_weights(G, self.reg)

            return points.weigh_edges(solve, graph, queries)

    return Subclass


def test_subclass_weights_reconstruct_the_expansion():
    weights = make_subclass(LQLE)(degree=3, normalize=False, repair=False).fit(X).weights_
    features = PolynomialFeatures(3).fit_transform(X)
    offsets = features[weights[[0]].indices] - features[0]
    gram = offsets @ offsets.T
    expected = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(12), np.ones(12))
    assert_same(weights[[0]].data, expected / expected.sum())


@pytest.mark.parametrize("Parent", [LQLE, IWLLE])
@pytest.mark.parametrize("global_weight", [0, 0.1])
def test_subclass_with_the_usual_weights_equals_its_parent(Parent, global_weight):
    expected = Parent(degree=3, global_weight=global_weight).fit(X)
    model = make_subclass(Parent)(degree=3, global_weight=global_weight).fit(X)
    assert_same(model.embedding_, expected.embedding_)
    assert_same(model.transform(X + 0.01), expected.transform(X + 0.01))


@pytest.mark.parametrize(
    ("Parent", "parameters"),
    [(LLE, {}), (LLE, {"global_weight": 0.1}), (LQLE, {}), (IWLLE, {}), (NPE, {})],
)
@pytest.mark.parametrize("row_sum", [0.5, np.nan])
def test_subclass_weights_must_sum_to_one(Parent, parameters, row_sum):
    with pytest.raises(ValueError, match=f"sum to {row_sum}, but must sum to 1"):
        make_subclass(Parent, row_sum)(**parameters).fit(X)


def test_row_sums_may_differ_by_single_precision_rounding_only():
    expected = rayleigh_embedding(W, 2).values
    rounded = W.astype(np.float32).astype(float)
    np.testing.assert_allclose(rayleigh_embedding(rounded, 2).values, expected, rtol=0.01)
    with pytest.raises(ValueError, match=r"sum to 1\.0001,"):
        error_matrix(W * 1.0001)

"""The quality measures, against scikit-learn and their definitions."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from lqlelab import metrics

X = np.random.default_rng(0).normal(size=(120, 5))
Y = X[:, :2]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_trustworthiness_matches_scikit_learn(metric):
    expected = manifold.trustworthiness(X, Y, n_neighbors=7, metric=metric)
    for data in (X, sparse.csr_array(X)):
        assert metrics.trustworthiness(data, Y, 7, metric=metric) == pytest.approx(expected)


def test_precomputed_distances_are_used_and_not_modified():
    distances = cdist(X, X)
    result = metrics.continuity(distances, Y, metric="precomputed")
    assert result == pytest.approx(manifold.trustworthiness(Y, X))
    np.testing.assert_array_equal(distances, cdist(X, X))


def compute_mean_overlap(k):
    """Return the mean number of a point's `k` nearest neighbours that `X` and `Y` share."""
    neighbors_in_X = np.argsort(cdist(X, X))[:, 1 : k + 1]
    neighbors_in_Y = np.argsort(cdist(Y, Y))[:, 1 : k + 1]
    return np.mean([len(set(neighbors_in_X[i]) & set(neighbors_in_Y[i])) for i in range(len(X))])


def test_rnx_matches_definition():
    N = len(X)
    K = np.arange(1, N - 1)
    Q = np.array([compute_mean_overlap(k) / k for k in K])
    expected = ((N - 1) * Q - K) / (N - 1 - K)
    np.testing.assert_allclose(metrics.rnx_curve(X, Y), expected, atol=1e-12)
    assert metrics.rnx_area(X, Y) == pytest.approx(np.average(expected, weights=1 / K))


@pytest.mark.parametrize("data", [X * 1e-170, X * 1e170, X + 1e8])
def test_rnx_area_is_invariant_to_scale_and_translation(data):
    assert metrics.rnx_area(data, data[:, :2]) == pytest.approx(metrics.rnx_area(X, Y), abs=1e-4)


def test_collapsed_embedding_of_sorted_data_scores_at_chance_level():
    line = np.arange(500.0)[:, None]
    assert abs(metrics.rnx_area(line, np.zeros((500, 2)))) < 0.02


@pytest.mark.parametrize("measure", [metrics.trustworthiness, metrics.continuity, metrics.rnx_area])
def test_sampled_estimate_reports_sample_size_and_standard_error(measure):
    exact = measure(X, Y)
    assert exact.standard_error == 0

    sampled = measure(X, Y, max_samples=40)
    sampled = pickle.loads(pickle.dumps(sampled))  # Its attributes must survive pickling.
    assert "40 of 120 rows" in repr(sampled)
    assert abs(sampled - exact) < 3 * sampled.standard_error


def test_peak_memory_is_bounded_at_100_000_points():
    points = np.random.default_rng(0).random((100_000, 2))
    tracemalloc.start()
    result = metrics.trustworthiness(points, points[:, ::-1], max_samples=60)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result == pytest.approx(1)
    assert peak_bytes < 200e6


def test_alignment_matches_linear_regression():
    coordinates = np.tanh(X[:, :3] + X[:, 2:])
    predictions = LinearRegression().fit(Y, coordinates).predict(Y)
    expected = r2_score(coordinates, predictions, multioutput="raw_values")
    np.testing.assert_allclose(metrics.alignment(Y, coordinates), expected)


def test_separability_matches_manual_computation():
    assert metrics.separability([[0], [2], [10], [12]], list("aabb")) == pytest.approx(100 / 4)
    assert metrics.separability([[0], [0], [1], [1]], list("aabb")) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.trustworthiness(X, Y, 60), "half of the 120"),
        (lambda: metrics.continuity(X, Y[1:]), "inconsistent"),
        (lambda: metrics.rnx_area(X, Y, metric="precomputed"), "square"),
        (lambda: metrics.alignment(Y, np.ones(120)), "Column 0 of coordinates is constant"),
    ],
)
def test_invalid_input_raises_descriptive_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_intrinsic_dimension_is_invariant_to_input_representation():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(600, 4))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    basis, _ = np.linalg.qr(rng.normal(size=(9, 4)))
    sphere = directions @ basis.T
    dimension = metrics.intrinsic_dimension(sphere)
    assert dimension == pytest.approx(3, abs=0.15)

    expected = pytest.approx(dimension)
    assert metrics.intrinsic_dimension(sphere * 1e-200) == expected
    assert metrics.intrinsic_dimension(sphere[::-1] + 1e3) == expected
    assert metrics.intrinsic_dimension(np.repeat(sphere, 3, axis=0)) == expected
    assert metrics.intrinsic_dimension(sparse.csr_matrix(sphere)) == expected
    assert metrics.intrinsic_dimension(sphere.tolist()) == expected
    assert metrics.intrinsic_dimension(cdist(sphere, sphere), metric="precomputed") == expected
    assert metrics.intrinsic_dimension(sphere, metric="cosine") == expected


def test_intrinsic_dimension_tolerates_tied_distances_of_grid():
    grid = np.indices((40, 40)).reshape(2, -1).T
    assert metrics.intrinsic_dimension(grid) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("data", "n_neighbors", "message"),
    [
        (np.ones((50, 2)), None, "distinct rows"),
        (np.eye(50), None, "equidistant"),
        (np.eye(50), 2, "n_neighbors"),
        (np.full((50, 2), np.nan), None, "NaN"),
    ],
)
def test_intrinsic_dimension_rejects_degenerate_input(data, n_neighbors, message):
    with pytest.raises(ValueError, match=message):
        metrics.intrinsic_dimension(data, n_neighbors)

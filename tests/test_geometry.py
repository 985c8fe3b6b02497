"""The metric governs the local Gram matrices as well as the neighbours."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from support import assert_same

from lqlelab import LLE, LQLE, LTSA, NPE, LaplacianEigenmaps, datasets
from lqlelab.points import Points
from lqlelab.points.geometry import apply_metric_geometry
from lqlelab.weights import weight_matrix
from studies.problems import map_to_cylinder, score_neighbor_regression

POINT_COUNT = 700
TRAIN = slice(0, 600)
TEST = slice(600, POINT_COUNT)


def make_spectra(latent_coordinates, rng):
    """Return Gaussian peaks of the given positions and widths, with random heights."""
    wavelengths = np.linspace(0, 1, 30)
    positions = 0.3 + 0.4 * latent_coordinates[:, :1]
    widths = 0.15 + 0.15 * latent_coordinates[:, 1:]
    heights = rng.uniform(0.2, 5, (len(latent_coordinates), 1))
    return heights * np.exp(-(((wavelengths - positions) / widths) ** 2))


def make_locations(latent_coordinates):
    """Return latitudes and longitudes in a region that crosses the antimeridian."""
    latitudes = latent_coordinates[:, 0] - 0.5
    longitudes = (latent_coordinates[:, 1] + 2 * np.pi - 0.5) % (2 * np.pi) - np.pi
    return np.column_stack([latitudes, longitudes])


def convert_to_unit_vectors(locations):
    latitudes, longitudes = locations.T
    x = np.cos(latitudes) * np.cos(longitudes)
    y = np.cos(latitudes) * np.sin(longitudes)
    return np.column_stack([x, y, np.sin(latitudes)])


RNG = np.random.default_rng(0)
LATENT_COORDINATES = RNG.random((POINT_COUNT, 2))
SURFACE = map_to_cylinder(LATENT_COORDINATES)
STRETCHED_SURFACE = SURFACE * [1000, 1, 1000]
SPECTRA = make_spectra(LATENT_COORDINATES, RNG)
LOCATIONS = make_locations(LATENT_COORDINATES)
INPUT_AND_MAPPED_ROWS = {
    "seuclidean": (STRETCHED_SURFACE, STRETCHED_SURFACE / STRETCHED_SURFACE[TRAIN].std(axis=0)),
    "cosine": (SPECTRA, normalize(SPECTRA)),
    "correlation": (SPECTRA, normalize(SPECTRA - SPECTRA.mean(axis=1, keepdims=True))),
    "haversine": (LOCATIONS, convert_to_unit_vectors(LOCATIONS)),
    "sqeuclidean": (SURFACE, SURFACE),
}


@pytest.mark.parametrize("metric", INPUT_AND_MAPPED_ROWS)
def test_metric_equals_euclidean_fit_of_mapped_rows(Metric, metric):
    X, mapped_rows = INPUT_AND_MAPPED_ROWS[metric]
    model = Metric(metric=metric).fit(X[TRAIN])
    euclidean_model = Metric().fit(mapped_rows[TRAIN])
    assert score_neighbor_regression(model.embedding_, LATENT_COORDINATES[TRAIN]) > 0.85
    assert_same(model.embedding_, euclidean_model.embedding_)

    restored = pickle.loads(pickle.dumps(model))
    assert_same(restored.transform(X[TEST]), euclidean_model.transform(mapped_rows[TEST]))
    assert_same(restored.inverse_transform(restored.embedding_), X[TRAIN])


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("mahalanobis", None),
        ("mahalanobis", {"VI": np.linalg.inv(np.cov(STRETCHED_SURFACE.T))}),
        ("seuclidean", {"V": STRETCHED_SURFACE.var(axis=0)}),
        ("minkowski", {"p": 2, "w": 1 / STRETCHED_SURFACE.var(axis=0)}),
    ],
)
@pytest.mark.parametrize("Method", [LQLE, LTSA])
def test_column_scaling_metric_recovers_both_coordinates(Method, metric, params):
    embedding = Method(metric=metric, metric_params=params).fit_transform(STRETCHED_SURFACE)
    assert score_neighbor_regression(embedding, LATENT_COORDINATES) > 0.9


@pytest.mark.parametrize(("metric", "key"), [("seuclidean", "V"), ("mahalanobis", "VI")])
def test_metric_params_of_wrong_shape_are_rejected(metric, key):
    with pytest.raises(ValueError, match=rf"metric_params\['{key}'\] has shape \(2,\).*3 columns"):
        LLE(metric=metric, metric_params={key: [1, 1]}).fit(SURFACE)


@pytest.mark.parametrize("array_class", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("metric", "exponent"), [("cityblock", 1), ("correlation", 0.5), ("cosine", 0.5)]
)
def test_metric_equals_fit_of_its_precomputed_distances(metric, exponent, array_class):
    X = SPECTRA[:300]
    queries = SPECTRA[300:350]
    model = LLE(metric=metric).fit(array_class(X))
    precomputed_model = LLE(metric="precomputed").fit(cdist(X, X, metric).clip(0) ** exponent)
    assert_same(model.embedding_, precomputed_model.embedding_, 1e-4)
    expected = precomputed_model.transform(cdist(queries, X, metric) ** exponent)
    assert_same(model.transform(array_class(queries)), expected, 1e-4)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_swiss_roll_is_unrolled_under_other_norms(Metric, metric):
    roll = datasets.swiss_roll(1500, noise=0.05, seed=7)
    model = Metric(metric=metric).fit(roll.data)
    is_unrolled = score_neighbor_regression(model.embedding_, roll.target) > 0.8
    assert is_unrolled or (Metric.__name__ == "WLLE" and model.diagnostics_.faults)


def test_neighbor_graph_is_read_in_the_metric_of_the_model():
    graph = kneighbors_graph(SPECTRA, 40, mode="distance", metric="cosine")
    model = LaplacianEigenmaps(metric="cosine")
    assert_same(model.fit_transform(SPECTRA, neighbor_graph=graph), model.fit_transform(SPECTRA))


def test_projection_is_linear_in_the_input_rows():
    scaled_rows = 2 * SPECTRA[:5]  # Duplicates under the cosine metric.
    model = NPE(metric="cosine").fit(np.vstack([SPECTRA, scaled_rows]))
    expected = (scaled_rows - model.mean_) @ model.components_.T
    assert_same(model.embedding_[POINT_COUNT:], expected)


def test_gram_matrices_stay_euclidean_without_repair():
    graph = kneighbors_graph(SPECTRA, 12, mode="distance", metric="cosine")
    expected = weight_matrix(Points(SPECTRA), sp.csr_array(graph), reg=1e-3)
    weights = LLE(metric="cosine", repair=False).fit(SPECTRA).weights_
    assert_same(weights.toarray(), expected.toarray())


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_apply_metric_geometry_keeps_the_subset_and_is_idempotent(metric):
    rows = np.arange(0, POINT_COUNT, 7)
    points = apply_metric_geometry(Points(SPECTRA, metric).take(rows))
    assert (points.input_indices == rows).all()
    assert apply_metric_geometry(points) is points


def test_negative_rounding_errors_in_distances_are_clipped():
    distances = 1 - cosine_similarity(SPECTRA)
    assert distances.min() < 0
    model = LaplacianEigenmaps(metric="precomputed")
    assert_same(model.fit(distances).transform(distances), model.fit_transform(distances.clip(0)))


@pytest.mark.filterwarnings("error")
def test_jaccard_accepts_boolean_and_sparse_rows():
    thresholds = np.linspace(0.1, 0.9, 240)
    X = normalize(SPECTRA, "max")[:300].repeat(8, axis=1) > thresholds
    dense_embedding = LLE(metric="jaccard").fit_transform(X)
    assert_same(LLE(metric="jaccard").fit_transform(sp.csr_array(X)), dense_embedding)
    assert score_neighbor_regression(dense_embedding, LATENT_COORDINATES[:300, :1]) > 0.9

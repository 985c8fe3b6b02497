"""Infinite and saturated distances mean "no neighbour", and tolerances are local."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from support import LOCAL_ESTIMATORS, assert_same

from lqlelab import LLE, LQLE, AutoEmbedding, LaplacianEigenmaps, datasets, metrics
from lqlelab.points import Points
from lqlelab.points.unreachable import find_unreachable_marker


def make_blocks(block_count, block_size, marker):
    """Return distances with `marker` between blocks, the coordinates, and the block labels."""
    X = np.random.default_rng(0).random((block_count * block_size, 2))
    labels = np.arange(len(X)) // block_size
    return np.where(labels[:, None] == labels, cdist(X, X), marker), X, labels


@pytest.mark.parametrize("Estimator", [LLE, LaplacianEigenmaps, AutoEmbedding])
@pytest.mark.parametrize("marker", [1e10, np.inf])
def test_unreachable_blocks_are_components_of_distinct_points(Estimator, marker):
    distances, _, labels = make_blocks(4, 100, marker)
    model = Estimator(metric="precomputed").fit(distances)
    assert model.diagnostics_.duplicates == 0
    assert adjusted_rand_score(model.diagnostics_.labels, labels) == 1
    assert len(np.unique(model.embedding_, axis=0)) == 400
    assert_same(model.transform(distances), model.embedding_)


@pytest.mark.parametrize("marker", [1e4, 1e300, np.finfo(float).max])
def test_every_marker_gives_the_result_of_infinity(marker):
    infinite, X, labels = make_blocks(4, 100, np.inf)
    model = LLE(metric="precomputed").fit(infinite)
    marked_model = LLE(metric="precomputed").fit(np.minimum(infinite, marker))
    assert_same(marked_model.embedding_, model.embedding_, 1e-12)
    assert metrics.alignment(model.embedding_[:100], X[:100]).min() > 0.95

    midpoints = (X[:1] + X[1:2]) / 2
    queries = np.where(labels == 0, cdist(midpoints, X), np.inf)
    assert_same(marked_model.transform(np.minimum(queries, marker)), model.transform(queries))


@pytest.mark.parametrize(("largest", "expected"), [(999, np.inf), (1001, 1001)])
def test_marker_is_over_a_thousand_times_the_next_distance(largest, expected):
    assert find_unreachable_marker(np.array([0, 0.5, 1, largest, largest])) == expected


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_blocks_smaller_than_a_neighborhood_stay_distinct(form):
    distances, _, labels = make_blocks(20, 8, 1e10)
    if form == "sparse":
        distances = kneighbors_graph(distances, 12, mode="distance", metric="precomputed")
    model = LaplacianEigenmaps(metric="precomputed").fit(distances)
    assert model.diagnostics_.duplicates == 0
    assert len(np.unique(model.embedding_, axis=0)) == 160
    assert adjusted_rand_score(model.diagnostics_.labels, labels) == 1


def test_distances_cut_at_a_radius_are_completed_along_paths():
    roll = datasets.swiss_roll(600)
    distances = cdist(roll.data, roll.data)
    distances[distances > 4] = np.inf
    model = LLE(metric="precomputed").fit(distances[:550, :550])
    embedding = np.vstack([model.embedding_, model.transform(distances[550:, :550])])
    assert metrics.alignment(embedding, roll.target).min() > 0.9


def test_query_that_reaches_no_row_is_refused():
    model = LLE(metric="precomputed").fit(make_blocks(2, 50, np.inf)[0])
    with pytest.raises(ValueError, match="Row 0 of X marks every training row as unreachable"):
        model.transform(np.full((1, 100), np.inf))


def test_nan_distance_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        LLE(metric="precomputed").fit(make_blocks(2, 50, np.nan)[0])


def test_distant_groups_of_coordinates_stay_distinct():
    _, X, labels = make_blocks(4, 100, np.inf)
    model = LLE().fit(X + 1e10 * labels[:, None])
    assert model.diagnostics_.duplicates == 0
    assert adjusted_rand_score(model.diagnostics_.labels, labels) == 1


@pytest.mark.parametrize(("row_count", "noise"), [(100, 1e-12), (4, 1e-16)])
def test_neighborhoods_of_near_duplicates_are_still_merged(row_count, noise):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.random((row_count, 3)), 40, axis=0)
    model = LLE().fit(X + rng.normal(0, noise, X.shape))
    assert model.diagnostics_.duplicates == 39 * row_count


TOPIC_SIZE = 80
ISOLATED_COUNT = 20
TOPIC_LABELS = np.append(np.arange(3 * TOPIC_SIZE) // TOPIC_SIZE, np.full(ISOLATED_COUNT, 3))


def make_documents():
    """Return word counts of three topics, and then of rows that share no word with any row."""
    rng = np.random.default_rng(0)
    topics = [rng.poisson(0.25, (TOPIC_SIZE, 60)) for _ in range(3)]
    isolated = np.kron(np.eye(ISOLATED_COUNT), np.ones(4))
    return sp.block_diag([sp.csr_array(block) for block in [*topics, isolated]], "csr", float)


DOCUMENTS = make_documents()


def assert_isolated_rows_are_outliers(model):
    isolated_rows = np.flatnonzero(TOPIC_LABELS == 3)
    assert np.isin(isolated_rows, model.diagnostics_.stray_rows).all()
    assert len(model.diagnostics_.stray_rows) < 2 * ISOLATED_COUNT
    Y = model.embedding_
    for topic in range(3):
        members = Y[topic == TOPIC_LABELS]
        center = members.mean(axis=0, keepdims=True)
        assert cdist(center, Y[isolated_rows]).min() > np.quantile(cdist(center, members), 0.9)


@pytest.mark.parametrize("Estimator", [*LOCAL_ESTIMATORS, AutoEmbedding])
def test_rows_that_share_no_feature_are_outliers_in_every_estimator(Estimator):
    is_kernel_method = "kernel" in Estimator().get_params()
    params = {"kernel": "cosine"} if is_kernel_method else {"metric": "cosine"}
    assert_isolated_rows_are_outliers(Estimator(**params).fit(DOCUMENTS))


@pytest.mark.parametrize(
    ("metric", "X"),
    [
        ("jaccard", DOCUMENTS),
        ("dice", DOCUMENTS),
        ("braycurtis", DOCUMENTS.toarray()),
        ("euclidean", normalize(DOCUMENTS.astype(np.float32))),
        ("precomputed", pairwise_distances(DOCUMENTS, metric="cosine")),
        ("precomputed", kneighbors_graph(DOCUMENTS, 12, mode="distance", metric="cosine")),
    ],
)
def test_rows_that_share_no_feature_are_outliers_in_every_metric(metric, X):
    assert_isolated_rows_are_outliers(LaplacianEigenmaps(metric=metric).fit(X))


def test_saturated_edges_get_no_weight():
    X = sp.random_array((300, 300), density=0.012, rng=0, format="csr")
    X = X[np.diff(X.indptr) > 0]
    model = LLE(metric="cosine").fit(X)
    shares_feature = (X @ X.T).toarray() > 0
    assert (shares_feature.sum(axis=1) < 12).mean() > 0.3
    is_fitted = ~np.isin(np.arange(X.shape[0]), model.diagnostics_.stray_rows)
    assert shares_feature[is_fitted][model.weights_[is_fitted].nonzero()].all()


@pytest.mark.parametrize("Estimator", [LQLE, AutoEmbedding])
def test_new_row_that_shares_no_feature_goes_to_the_mean(Estimator):
    model = Estimator(metric="cosine").fit(DOCUMENTS[: 3 * TOPIC_SIZE])
    Y = model.transform(DOCUMENTS[[0, -1]])
    assert_same(Y, np.array([model.embedding_[0], model.embedding_.mean(axis=0)]))


@pytest.mark.parametrize(("corner_count", "expected"), [(3, np.inf), (4, np.sqrt(2))])
def test_distance_is_saturated_if_points_have_over_two_farthest_points(corner_count, expected):
    assert Points(np.eye(corner_count)).saturated_distance == pytest.approx(expected)


@pytest.mark.parametrize("noise", [1e-9, 1e-5, 1e-2])
@pytest.mark.parametrize("copy_count", [3, 11])
def test_intrinsic_dimension_ignores_near_duplicates(noise, copy_count):
    X = np.repeat(datasets.swiss_roll(600).data, copy_count, axis=0)
    X += np.random.default_rng(0).normal(0, noise, X.shape)
    assert metrics.intrinsic_dimension(X) == pytest.approx(2, abs=0.25)


def test_intrinsic_dimension_ignores_a_few_replicated_rows():
    X = datasets.swiss_roll(1000).data
    replicates = np.repeat(X[:10], 10, axis=0) + np.random.default_rng(0).normal(0, 1e-9, (100, 3))
    assert metrics.intrinsic_dimension(np.vstack([X, replicates])) == pytest.approx(2, abs=0.25)


def test_intrinsic_dimension_of_a_line_is_unaffected_by_chance_jumps():
    X = np.random.default_rng(0).random((2000, 1))
    assert metrics.intrinsic_dimension(X) == pytest.approx(1, abs=0.05)


def test_far_rows_score_low_when_every_row_is_duplicated():
    X = datasets.swiss_roll(300).data
    model = LLE(repair=False).fit(np.repeat(X, 2, axis=0))
    assert np.median(model.score_samples(X)) == pytest.approx(-1, abs=0.3)
    assert model.score_samples(X + 1000).max() < -100


def test_far_row_scores_low_among_tight_groups():
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(100, 10))
    X = np.repeat(centers, 11, axis=0) + rng.normal(0, 1e-3, (1100, 10))
    is_held_out = np.arange(1100) % 11 == 0
    model = LLE().fit(X[~is_held_out])
    assert np.median(model.score_samples(X[is_held_out])) == pytest.approx(-1, abs=0.3)
    far_row = centers[:1] + pdist(centers).min() / 3
    assert model.score_samples(far_row)[0] < -100

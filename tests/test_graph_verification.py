"""A graph beside X is verified against X, and gives the result of the true distances."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import ShuffleSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from support import assert_same

from lqlelab import KLLE, LLE, LQLE, LaplacianEigenmaps
from lqlelab.points import Points
from lqlelab.points.user_graph import validate_neighbor_graph, verify_graph

DIGITS, LABELS = (values[:400] for values in load_digits(return_X_y=True))
X = DIGITS + np.random.default_rng(0).normal(0, 0.01, DIGITS.shape)  # No distances tie.
GRAPH = kneighbors_graph(X, 20, mode="distance")


def map_values(graph, function):
    return sp.csr_array((function(graph.data), graph.indices, graph.indptr), graph.shape)


def compute_connectivities(graph):
    """Return the fuzzy union of local affinities, as scanpy's obsp["connectivities"] holds."""
    lengths = graph.data.reshape(graph.shape[0], -1)
    excess = lengths - lengths.min(axis=1, keepdims=True)
    affinities = map_values(graph, lambda _: np.exp(-excess / excess.mean(axis=1)[:, None]).ravel())
    return affinities + affinities.T - affinities * affinities.T


def swap_two_rows():
    order = np.arange(len(X))
    order[[3, 204]] = [204, 3]
    return order


def shuffle_within_classes():
    order = np.arange(len(X))
    for label in np.unique(LABELS):
        rows = np.flatnonzero(label == LABELS)
        order[rows] = np.random.default_rng(int(label)).permutation(rows)
    return order


ROW_ORDERS = {
    "shuffled": np.random.default_rng(0).permutation(len(X)),
    "shifted": np.roll(np.arange(len(X)), 1),
    "two swapped": swap_two_rows(),
    "shuffled within classes": shuffle_within_classes(),
}


def test_every_estimator_refuses_the_graph_of_another_row_order(Estimator):
    with pytest.raises(ValueError, match=r"does not describe X.*same order"):
        Estimator().fit(X[ROW_ORDERS["shuffled"]], neighbor_graph=GRAPH)


@pytest.mark.parametrize("name", ROW_ORDERS)
def test_any_change_of_row_order_is_refused(name):
    with pytest.raises(ValueError, match="does not describe X"):
        LLE().fit(X[ROW_ORDERS[name]], neighbor_graph=GRAPH)


def test_squared_graph_of_another_row_order_is_refused():
    with pytest.raises(ValueError, match="does not describe X"):
        LLE().fit(X[ROW_ORDERS["shuffled within classes"]], neighbor_graph=GRAPH.power(2))


@pytest.mark.parametrize("Estimator", [LQLE, LaplacianEigenmaps, KLLE])
@pytest.mark.parametrize(
    "function",
    [np.square, lambda lengths: 1e-7 * lengths, np.float32],
    ids=["squared", "other unit", "single precision"],
)
def test_monotone_function_of_the_distances_gives_the_result_of_the_search(Estimator, function):
    embedding = Estimator().fit_transform(X, neighbor_graph=map_values(GRAPH, function))
    assert_same(embedding, Estimator().fit_transform(X), 1e-8)


def test_connectivities_are_refused_by_name():
    with pytest.raises(ValueError, match=r"holds similarities.*obsp\['distances'\]"):
        LQLE().fit(X, neighbor_graph=compute_connectivities(GRAPH))


def test_graph_of_principal_components_keeps_its_edges_at_their_lengths_in_x():
    given = kneighbors_graph(PCA(10).fit_transform(X), 12, mode="distance")
    graph = validate_neighbor_graph(Points(X), given)
    np.testing.assert_allclose(graph.toarray(), cdist(X, X) * (given.toarray() > 0))


@pytest.mark.parametrize("repair", [True, False])
@pytest.mark.parametrize("metric", ["cosine", "manhattan", "sqeuclidean", "chebyshev"])
def test_edges_are_measured_in_the_metric_of_the_model(metric, repair):
    graph = kneighbors_graph(X, 20, mode="distance", metric=metric)
    model = LaplacianEigenmaps(metric=metric, repair=repair)
    assert_same(model.fit_transform(X, neighbor_graph=graph), model.fit_transform(X))


def test_tied_neighbors_are_ordered_as_by_the_search():
    graph = validate_neighbor_graph(Points(DIGITS), kneighbors_graph(DIGITS, 20, mode="distance"))
    distances = cdist(DIGITS, DIGITS)
    expected = np.argsort(distances, axis=1, kind="stable")[:, 1:13]
    assert (graph.indices.reshape(-1, 20)[:, :12] == expected).all()


@pytest.mark.parametrize(("relative_error", "is_accepted"), [(0.05, True), (0.2, False)])
def test_one_edge_may_be_off_by_a_tenth_of_its_neighborhood(relative_error, is_accepted):
    distances = GRAPH.data.copy()
    distances[7] += relative_error * distances[:20].mean()
    if is_accepted:
        assert verify_graph(sp.csr_array(GRAPH), distances) is None
    else:
        with pytest.raises(ValueError, match=f"rows 0 and {GRAPH.indices[7]} at"):
            verify_graph(sp.csr_array(GRAPH), distances)


@pytest.mark.parametrize(
    "graph",
    [GRAPH, KNeighborsTransformer(n_neighbors=40).fit_transform(X)],
    ids=["without self edges", "with self edges"],
)
def test_cross_validation_with_a_graph_equals_that_without(graph):
    pipeline = make_pipeline(LQLE(n_components=5), KNeighborsClassifier())
    params = {"lqle__neighbor_graph": graph}
    expected = cross_val_predict(pipeline, X, LABELS, cv=3, method="predict_proba")
    actual = cross_val_predict(pipeline, X, LABELS, cv=3, method="predict_proba", params=params)
    np.testing.assert_allclose(actual, expected)

    cv = ShuffleSplit(1, random_state=0)
    expected = cross_val_score(pipeline, X, LABELS, cv=cv)
    assert cross_val_score(pipeline, X, LABELS, cv=cv, params=params) == expected


def test_fold_of_a_graph_with_self_edges_keeps_the_edges_among_its_rows():
    full_graph = KNeighborsTransformer(n_neighbors=20).fit_transform(X)
    fold = np.random.default_rng(0).permutation(len(X))[:300]
    graph = validate_neighbor_graph(Points(X[fold]), full_graph[fold])
    np.testing.assert_allclose(graph.toarray(), full_graph.toarray()[np.ix_(fold, fold)], atol=1e-5)


def set_diagonal(matrix, value):
    matrix = matrix.tolil() if sp.issparse(matrix) else matrix.copy()
    matrix[np.arange(len(X)), np.arange(len(X))] = value
    return matrix


AFFINITIES = np.exp(-cdist(X, X, "sqeuclidean") / 300)
SIMILARITY_MATRICES = {
    "sparse with a diagonal": set_diagonal(compute_connectivities(GRAPH), 1),
    "sparse without a diagonal": compute_connectivities(GRAPH),
    "sparse adjacency": (GRAPH > 0).astype(float),
    "dense": AFFINITIES,
    "dense without a diagonal": set_diagonal(AFFINITIES, 0),
    "dense adjacency": np.sign((GRAPH + GRAPH.T).toarray()),
    "dense directed adjacency": np.sign(GRAPH.toarray()),
    "densified distance graph": GRAPH.maximum(GRAPH.T).toarray(),
}


@pytest.mark.parametrize("name", SIMILARITY_MATRICES)
def test_precomputed_similarities_are_refused(name):
    with pytest.raises(ValueError, match="X holds similarities"):
        LaplacianEigenmaps(metric="precomputed").fit(SIMILARITY_MATRICES[name])


@pytest.mark.parametrize("power", [0.5, 2, 4])
def test_power_of_a_metric_is_not_taken_for_similarities(power):
    model = LaplacianEigenmaps(metric="precomputed", n_components=5)
    for matrix in (cdist(X, X) ** power, GRAPH.power(power)):
        embedding = model.fit_transform(matrix)
        assert cross_val_score(KNeighborsClassifier(), embedding, LABELS).mean() > 0.7

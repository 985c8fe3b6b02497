"""`supervision`: class labels select the neighbours, and `transform` needs no labels."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator
from support import assert_same, degrees_between

from lqlelab import LLE, LQLE, AutoEmbedding, LaplacianEigenmaps
from lqlelab.estimators.auto import scorer, selection

UNLABELED = -1

DIGIT_IMAGES, DIGIT_LABELS = load_digits(return_X_y=True)
TRAIN_ROWS = slice(0, 1200, 2)
TEST_ROWS = slice(1, None, 2)

ROW_COUNT = 240
X = np.random.default_rng(0).normal(size=(ROW_COUNT, 5))
# The class is the quadrant of the first two columns.
LABELS = np.where(X[:, 0] > 0, 1, 0) + np.where(X[:, 1] > 0, 2, 0)
PARTIAL_LABELS = np.where(np.arange(ROW_COUNT) % 3 == 0, UNLABELED, LABELS)
CLASS_NAMES = np.array(["a", "b", "c", "d"], object)
PARTIAL_NAMES = np.where(PARTIAL_LABELS == UNLABELED, None, CLASS_NAMES[LABELS])

# Each is equivalent to PARTIAL_LABELS.
LABELS_BY_FORMAT = {
    "floats with NaN": np.where(PARTIAL_LABELS == UNLABELED, np.nan, PARTIAL_LABELS),
    "list with None": list(PARTIAL_NAMES),
    "categorical series": pd.Series(PARTIAL_NAMES).astype("category"),
    "string series": pd.Series(PARTIAL_NAMES).astype("string"),
    "column vector": PARTIAL_LABELS[:, None],
    "integers as strings": PARTIAL_LABELS.astype(str),
    "masked integers": np.ma.masked_equal(PARTIAL_LABELS, UNLABELED),
    "masked objects": np.ma.masked_equal(PARTIAL_NAMES, None),
}


def compute_test_accuracy(model, labels, fit_labels=None):
    """Return the k-NN accuracy on held-out digits, in the embedding of `model`.

    `labels` has an entry for every digit. `fit_labels`, if given, replaces them in `model.fit`.
    """
    train_labels = labels[TRAIN_ROWS]
    if fit_labels is None:
        fit_labels = train_labels
    train_embedding = model.fit_transform(DIGIT_IMAGES[TRAIN_ROWS], fit_labels)
    classifier = KNeighborsClassifier().fit(train_embedding, train_labels)
    return classifier.score(model.transform(DIGIT_IMAGES[TEST_ROWS]), labels[TEST_ROWS])


@pytest.fixture(scope="module")
def reference_model():
    """A supervised fit of dense coordinates and integer labels."""
    return LLE(supervision=0.5).fit(X, PARTIAL_LABELS)


def test_labels_raise_the_held_out_accuracy():
    assert compute_test_accuracy(LQLE(), DIGIT_LABELS) < 0.9
    assert compute_test_accuracy(LQLE(supervision=0.5), DIGIT_LABELS) > 0.95


def test_shuffled_labels_give_chance_accuracy():
    shuffled_labels = np.random.default_rng(0).permutation(DIGIT_LABELS)
    assert compute_test_accuracy(LQLE(supervision=0.5), shuffled_labels) < 0.14


def test_small_labeled_fraction_raises_the_held_out_accuracy():
    train_labels = DIGIT_LABELS[TRAIN_ROWS]
    is_labeled = np.random.default_rng(0).random(len(train_labels)) < 0.15
    fit_labels = np.where(is_labeled, train_labels, UNLABELED)
    assert compute_test_accuracy(LQLE(supervision=0.5), DIGIT_LABELS, fit_labels) > 0.9


def test_every_estimator_separates_the_classes(Estimator):
    with_duplicates = np.vstack([X, X[:5]])
    y = np.append(LABELS, LABELS[:5])
    model = Estimator(supervision=0.5).fit(with_duplicates, y)
    model = pickle.loads(pickle.dumps(model))
    assert_same(model.transform(with_duplicates), model.embedding_, 1e-9)
    if model.weights_ is not None:
        rows, columns = model.weights_.nonzero()
        np.testing.assert_array_equal(y[rows], y[columns])
    if not model.diagnostics_.one_map:
        classifier = KNeighborsClassifier().fit(model.embedding_, y)
        assert classifier.score(model.embedding_, y) > 0.98


def test_labels_are_ignored_without_supervision():
    invalid_labels = [0.5, "anything"]
    np.testing.assert_array_equal(LLE().fit_transform(X, invalid_labels), LLE().fit_transform(X))


@pytest.mark.parametrize("label", [UNLABELED, 0.0, np.nan])
def test_fewer_than_two_classes_give_the_unsupervised_fit(label):
    embedding = LLE(supervision=0.5).fit_transform(X, np.full(ROW_COUNT, label))
    np.testing.assert_array_equal(embedding, LLE().fit_transform(X))


def test_class_penalty_selects_the_neighbors_but_does_not_change_their_weights():
    supervision = 0.03
    heat_width = 2.0
    distances = cdist(X, X)
    is_between_classes = LABELS[:, None] != LABELS
    penalties = np.where(is_between_classes, supervision * distances.max(), 0)
    neighbors = np.argsort(distances + penalties)[:, 1:13]  # Column 0 is the point itself.
    neighbor_distances = np.take_along_axis(distances, neighbors, axis=1)
    affinities = np.zeros(distances.shape)
    np.put_along_axis(affinities, neighbors, np.exp(-(neighbor_distances**2) / heat_width), axis=1)
    affinities = affinities + affinities.T
    transition_matrix = affinities / affinities.sum(axis=1, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eig(transition_matrix)
    expected = eigenvectors[:, np.argsort(-eigenvalues)[1:3]].real

    model = LaplacianEigenmaps(supervision=supervision, alpha=heat_width, repair=False)
    assert degrees_between(model.fit_transform(X, LABELS), expected) < 1e-3


@pytest.mark.parametrize("label_format", LABELS_BY_FORMAT)
def test_label_format_does_not_change_the_fit(label_format, reference_model):
    embedding = LLE(supervision=0.5).fit_transform(X, LABELS_BY_FORMAT[label_format])
    assert_same(embedding, reference_model.embedding_, 1e-9)


@pytest.mark.parametrize("dtype", [bool, "U1", "S1", np.uint8])
def test_masked_entries_are_unlabeled_in_any_dtype(dtype):
    is_unlabeled = PARTIAL_LABELS == UNLABELED
    y = np.ma.array((LABELS % 2).astype(dtype), mask=is_unlabeled)
    expected = LLE(supervision=0.5).fit_transform(X, np.where(is_unlabeled, -1, LABELS % 2))
    model = LLE(supervision=0.5).fit(X, y)
    assert_same(model.embedding_, expected, 1e-9)
    assert model.diagnostics_.unlabeled == ROW_COUNT // 3


def test_diagnostics_count_the_rows_labeled_minus_one():
    y = np.arange(ROW_COUNT) % 3 - 1
    diagnostics = LLE(supervision=0.5).fit(np.vstack([X, X]), np.append(y, y)).diagnostics_
    assert diagnostics.unlabeled == 160
    assert "Unlabelled" in str(diagnostics)
    assert LLE().fit(X, y).diagnostics_.unlabeled == 0


def compute_vote_accuracy(X, Y, y):
    return cross_val_score(KNeighborsClassifier(), Y, y, cv=2).mean()


@pytest.mark.parametrize("scoring", ["accuracy", compute_vote_accuracy])
def test_supervised_score_is_at_chance_on_random_classes(scoring):
    model = AutoEmbedding(scoring=scoring, supervision=0.5, methods="LQLE")
    random_labels = np.random.default_rng(0).integers(4, size=ROW_COUNT)
    assert model.fit(X, random_labels).best_score_ == pytest.approx(0.25, abs=0.08)
    assert set(model.candidates_.n_scored) == {ROW_COUNT}
    assert model.fit(DIGIT_IMAGES[:200], DIGIT_LABELS[:200] % 2).best_score_ > 0.85


def test_supervised_score_does_not_depend_on_row_order():
    model = AutoEmbedding(scoring="accuracy", supervision=0.5, methods="LLE")
    order = np.random.default_rng(1).permutation(ROW_COUNT)
    expected = model.fit(X, PARTIAL_LABELS).best_score_
    assert model.fit(X[order], PARTIAL_LABELS[order]).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("missing_value", [UNLABELED, np.nan])
def test_accuracy_score_covers_only_the_labeled_rows(missing_value):
    is_labeled = np.arange(ROW_COUNT) % 4 == 0
    y = np.where(is_labeled, LABELS % 2, missing_value)
    model = AutoEmbedding(scoring="accuracy", methods="LLE").fit(X, y)
    accuracies = cross_val_score(
        KNeighborsClassifier(), model.embedding_[is_labeled], y[is_labeled], cv=LeaveOneOut()
    )
    assert model.best_score_ == pytest.approx(accuracies.mean())
    assert model.candidates_.n_scored.item() == is_labeled.sum()


@pytest.mark.parametrize(("labeled_count", "expected_count"), [(8, 8), (ROW_COUNT, 40)])
def test_sample_on_which_methods_compete_includes_rare_labels(
    labeled_count, expected_count, monkeypatch
):
    monkeypatch.setattr(selection, "SAMPLE_SIZE", 40)
    monkeypatch.setattr(scorer, "LABELED_SAMPLE_SIZE", 10)
    y = np.where(np.arange(ROW_COUNT) < labeled_count, LABELS, UNLABELED)
    model = AutoEmbedding(scoring="accuracy", n_components=4).fit(X, y)
    assert model.candidates_.n_scored[0] == expected_count


@pytest.mark.parametrize(
    ("parameters", "advice"),
    [
        ({"supervision": 0.5}, "set supervision=0.$"),
        ({"scoring": "accuracy"}, "set scoring='neighbors'.$"),
        ({"scoring": compute_vote_accuracy}, "set scoring='neighbors'.$"),
        ({"supervision": 0.5, "scoring": "accuracy"}, "supervision=0 and scoring='neighbors'"),
    ],
)
def test_error_for_missing_labels_names_the_parameters_that_need_them(parameters, advice):
    with pytest.raises(ValueError, match=advice):
        AutoEmbedding(**parameters).fit(X)


def test_row_order_scale_and_origin_do_not_change_the_fit(reference_model):
    order = np.random.default_rng(1).permutation(ROW_COUNT)
    embedding = LLE(supervision=0.5).fit_transform(X[order] * 1e3 + 7, PARTIAL_LABELS[order])
    assert_same(embedding, reference_model.embedding_[order])


def test_sparse_input_gives_the_same_fit(reference_model):
    embedding = LLE(supervision=0.5).fit_transform(sp.csr_array(X), PARTIAL_LABELS)
    assert_same(embedding, reference_model.embedding_)


def test_neighbor_graph_gives_the_same_fit(reference_model):
    graph = kneighbors_graph(X, 12, mode="distance")
    embedding = LLE(supervision=0.5).fit_transform(X, PARTIAL_LABELS, neighbor_graph=graph)
    assert_same(embedding, reference_model.embedding_)


def test_precomputed_distances_give_the_same_fit_and_transform(reference_model):
    queries = X + 0.2
    model = LLE(supervision=0.5, metric="precomputed").fit(cdist(X, X), PARTIAL_LABELS)
    assert_same(model.embedding_, reference_model.embedding_)
    assert_same(model.transform(cdist(queries, X)), reference_model.transform(queries))


@pytest.mark.parametrize("neighbors", ["nearest", "geodesic", "rank-order"])
def test_classes_smaller_than_a_neighborhood_share_no_component(neighbors):
    y = np.arange(ROW_COUNT) % 30
    y[-1] = 30  # a class with one row
    model = LLE(supervision=1, neighbors=neighbors).fit(X, y)
    class_component_pairs = set(zip(y, model.diagnostics_.labels, strict=True))
    assert len(class_component_pairs) == model.diagnostics_.pieces
    assert np.isfinite(model.transform(X + 0.1)).all()


def test_peak_memory_is_below_one_byte_per_pair_of_rows():
    row_count = 8000
    large_input = np.random.default_rng(0).random((row_count, 2))
    y = np.where(large_input[:, 0] > 0.5, 1, 0)
    y[::2] = UNLABELED
    tracemalloc.start()
    try:
        LLE(supervision=0.5).fit(large_input, y)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < row_count**2


@pytest.mark.parametrize(
    ("y", "message"),
    [
        pytest.param(None, "requires y", id="missing"),
        pytest.param(LABELS[:-1], r"shape \(239,\), but X has 240 rows", id="too short"),
        pytest.param(np.eye(4)[LABELS], "one label for each row", id="one-hot"),
        pytest.param([[0], [0, 1]] * 120, "cannot be labels", id="multilabel"),
        pytest.param(X[:, 0], "continuous", id="continuous"),
        pytest.param(np.arange(ROW_COUNT), "continuous or an identifier", id="all distinct"),
        pytest.param(np.sign(X[:, 0]), "only -1 and 1", id="signs"),
    ],
)
def test_invalid_labels_raise(y, message):
    with pytest.raises(ValueError, match=message):
        LLE(supervision=0.5).fit(X, y)


@pytest.mark.parametrize("supervision", [-0.1, 1.1, np.nan, "half"])
def test_invalid_supervision_raises(supervision):
    with pytest.raises(ValueError, match="a float from 0 to 1"):
        LLE(supervision=supervision).fit(X, LABELS)


def test_supervision_with_a_precomputed_sparse_graph_raises():
    graph = kneighbors_graph(X, 12, mode="distance")
    with pytest.raises(ValueError, match="which a sparse graph lacks"):
        LaplacianEigenmaps(supervision=0.5, metric="precomputed").fit(graph, LABELS)


@pytest.mark.parametrize("params", [{"supervision": 0.5}, {"neighbors": "rank-order"}], ids=str)
def test_estimator_checks_pass(params):
    check_estimator(LQLE(**params), on_skip=None)

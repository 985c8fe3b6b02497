"""`partial_fit`, and new rows that arrive one at a time."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import silhouette_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from support import assert_same, degrees_between, make_surface

import lqlelab
from lqlelab import HLLE, KLLE, LLE, LQLE, NPE, ONPP, AutoEmbedding
from lqlelab.estimators import EmbeddingWarning
from lqlelab.points import Points

SHEET = make_surface(460)[0]
DIGIT_IMAGES, DIGIT_LABELS = load_digits(return_X_y=True)


def assert_is_a_refit(model, X, y=None):
    refit = clone(model).fit(X, y)
    assert model.diagnostics_.chosen == refit.diagnostics_.chosen
    assert degrees_between(model.embedding_, refit.embedding_) < 0.01
    assert_same(*(cdist(m.embedding_[::9], m.embedding_) for m in (model, refit)), 1e-4)
    assert_same(model.score_samples(X[:20] * 1.01), refit.score_samples(X[:20] * 1.01))


def test_added_rows_give_a_refit_that_agrees_with_the_old_axes(Estimator):
    model = Estimator().partial_fit(SHEET[:400])
    params, before = model.get_params(), model.embedding_ * [-1, 1]
    model.embedding_ = before  # As if the signs had fallen the other way.
    model = pickle.loads(pickle.dumps(model.partial_fit(SHEET[400:459]))).partial_fit(SHEET[459:])
    assert_is_a_refit(model, SHEET)
    assert model.get_params() == params and model.diagnostics_.n_rows == 460
    assert np.vdot(model.embedding_[:400], before) > 0.9 * np.vdot(before, before)
    assert_same(model.transform(SHEET), model.embedding_, 1e-9)
    assert_same(model.inverse_transform(model.embedding_), SHEET, 0.2)
    assert_same(model.fit_transform(SHEET), Estimator().fit_transform(SHEET), 0)


@pytest.mark.parametrize(
    "model",
    [
        LLE(neighbors="rank-order"), LLE(neighbors="geodesic"), LLE(metric="cosine"),
        LLE(metric="seuclidean"), LLE(metric="manhattan"), LLE(repair=False), LLE(supervision=0.02),
        LQLE(supervision=0.5), KLLE(kernel="poly"), ONPP(metric="mahalanobis"),
    ],
    ids=str,
)  # fmt: skip
def test_messy_rows_in_batches(model):
    X = np.vstack([SHEET, SHEET[:20], SHEET[20:40] + 1e-9, [[9, 9, 9]]]) + 0.5
    X = X[np.random.default_rng(0).permutation(len(X))]
    y = np.where(np.arange(len(X)) < 450, X[:, 0] > 1.2, -1)
    model = clone(model).fit(X[:400], y[:400]).partial_fit(X[400:450], y[400:450])
    assert_is_a_refit(model.partial_fit(X[450:]), X, y)


@pytest.mark.parametrize(("first", "then"), [(sp.csr_array, np.array), (np.array, sp.coo_matrix)])
@pytest.mark.parametrize("unit", [1, 1e-100])
def test_forms_and_units(first, then, unit):
    model = LQLE().fit(first(SHEET[:400] * unit)).partial_fit(then(SHEET[400:] * unit))
    plain = LQLE().fit(SHEET[:400]).partial_fit(SHEET[400:])
    assert_same(model.embedding_, plain.embedding_)
    assert_same(model.score_samples(then((SHEET + 0.01) * unit)), plain.score_samples(SHEET + 0.01))


def test_rows_that_are_all_copies():
    model = LLE().fit(SHEET).partial_fit(SHEET[:3])
    assert_same(model.embedding_, LLE().fit_transform(SHEET)[np.arange(463) % 460], 1e-7)


@pytest.mark.parametrize(("old_row_count", "is_updated"), [(438, True), (436, False)])
def test_graph_is_updated_for_at_most_five_percent_new_rows(old_row_count, is_updated, monkeypatch):
    X = SHEET
    model = LLE().fit(X[:old_row_count])
    pair_counts = []
    nearest = Points.nearest

    def count_and_search(self, k, queries=None):
        pair_counts.append(len(self) * len(self if queries is None else queries))
        return nearest(self, k, queries)

    monkeypatch.setattr(Points, "nearest", count_and_search)
    model.partial_fit(X[old_row_count:])
    assert (sum(pair_counts) < len(X) ** 2 / 2) == is_updated


@pytest.mark.parametrize(
    ("metric", "convert"),
    [("euclidean", np.array), ("cosine", sp.csr_array), ("manhattan", np.array)],
)
@pytest.mark.parametrize(("old_repair", "new_repair"), [(True, True), (True, False), (False, True)])
def test_updated_graph_breaks_ties_as_a_search_does(metric, convert, old_repair, new_repair):
    X = np.random.default_rng(0).integers(3, size=(200, 8)).astype(float)
    X[[10, 20, 195]] = X[[0, 1, 2]]
    X = convert(X)
    model = LLE(metric=metric, repair=old_repair).fit(X[:194])
    model.set_params(repair=new_repair).partial_fit(X[194:])
    assert_same(model.weights_.toarray(), clone(model).fit(X).weights_.toarray(), 1e-9)


def test_new_variance_of_a_rare_column_invalidates_the_old_graph():
    X = np.random.default_rng(0).random((200, 7))
    X[:, 6] = 0
    X[[1, 2, 3, 199], 6] = 1, 1, 1, 100
    # This row leaves the variances of the other columns as they are.
    X[199, :6] = X[:199, :6].mean(axis=0) + X[:199, :6].std(axis=0, ddof=1) * (200 / 199) ** 0.5
    assert_is_a_refit(LLE(metric="seuclidean").fit(X[:199]).partial_fit(X[199:]), X)


def test_approximate_graph_of_the_user_is_not_reused():
    X = DIGIT_IMAGES[:200]
    graph = kneighbors_graph(X[:195], 13, mode="distance").tolil()
    graph[np.arange(195), kneighbors_graph(X[:195], 12).indices[11::12]] = 0
    model = LLE().fit(X[:195], neighbor_graph=graph.tocsr())
    assert_is_a_refit(model.partial_fit(X[195:]), X)


def test_degenerate_first_batch_does_not_decide_the_method():
    first_batch = DIGIT_IMAGES[np.arange(400) % 3]
    model = AutoEmbedding().fit(first_batch).partial_fit(DIGIT_IMAGES[:1000])
    assert model.best_params_["method"] == "t-SNE"
    accuracies = cross_val_score(
        KNeighborsClassifier(), model.embedding_[400:], DIGIT_LABELS[:1000]
    )
    assert accuracies.mean() > 0.93


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (HLLE(), {"n_components": 5}),
        (KLLE(), {"kernel": "laplacian"}),
        (KLLE(), {"kernel": "poly"}),
        (KLLE(kernel="poly"), {"kernel_params": {"degree": 2}}),
        (LLE(), {"n_neighbors": 20, "n_components": 1, "metric": "cosine"}),
        (LLE(metric="minkowski", metric_params={"p": 1}), {"metric_params": {"p": 3}}),
        (LLE(n_neighbors=20), {"n_neighbors": None}),
    ],
    ids=str,
)
def test_changed_parameters_give_the_result_of_fit(model, changes):
    model = clone(model).fit(DIGIT_IMAGES[:116]).set_params(**changes)
    assert_is_a_refit(model.partial_fit(DIGIT_IMAGES[116:120]), DIGIT_IMAGES[:120])


def test_first_batch_in_extreme_units_does_not_overflow_later_rows():
    X = np.vstack([SHEET[:20] * 1e-300, SHEET[20:] * 1e10])
    assert_is_a_refit(LLE().fit(X[:20]).partial_fit(X[20:]), X)


def compute_silhouette(X, Y, y):
    return silhouette_score(Y, y)


@pytest.mark.parametrize("scoring", ["accuracy", compute_silhouette])
@pytest.mark.parametrize("has_labels", [True, False], ids=["labelled", "unlabelled"])
def test_score_that_reads_labels_gets_those_of_all_batches(scoring, has_labels):
    X = DIGIT_IMAGES[:200]
    y = DIGIT_LABELS[:200].astype(float)
    model = AutoEmbedding(scoring=scoring, methods=["PCA", "LLE"]).fit(X[:150], y[:150])
    model.partial_fit(X[150:], y[150:] if has_labels else None)
    if not has_labels:
        y[150:] = np.nan
    assert model.best_score_ == pytest.approx(clone(model).fit(X, y).best_score_)
    assert set(model.candidates_.n_scored) == {200 if has_labels else 150}


@pytest.mark.parametrize("supervisions", [(0.5, 0, 0.5), (0, 0, 0.5)], ids=str)
def test_labels_are_kept_while_supervision_is_zero(supervisions):
    y = DIGIT_LABELS[:300]
    model = LLE()
    for supervision, rows in zip(supervisions, np.split(np.arange(300), 3), strict=True):
        model.set_params(supervision=supervision).partial_fit(DIGIT_IMAGES[rows], y[rows])
    assert model.diagnostics_.unlabeled == 0
    assert_is_a_refit(model, DIGIT_IMAGES[:300], y)


def test_stream_may_start_with_class_one_and_then_unlabeled_rows():
    y = np.concatenate([np.ones(100, int), np.full(100, -1), np.arange(260) % 2])
    model = LLE(supervision=0.5).partial_fit(SHEET[:100], y[:100])
    with pytest.warns(EmbeddingWarning, match="only -1 and 1"):
        model.partial_fit(SHEET[100:200], y[100:200])
    assert model.diagnostics_.unlabeled == 100
    assert_is_a_refit(model.partial_fit(SHEET[200:], y[200:]), SHEET, y)


def test_supervised_stream_may_start_without_labels():
    y = np.where(np.arange(460) < 100, None, np.where(SHEET[:, 0] > 0.7, "right", "left"))
    with pytest.warns(EmbeddingWarning, match="requires y"):
        model = LLE(supervision=0.5).partial_fit(SHEET[:100])
    assert_is_a_refit(model.partial_fit(SHEET[100:], y[100:].astype(str)), SHEET, y)


def test_rows_may_arrive_one_at_a_time(Estimator):
    X = np.vstack([np.ones((2, 64)), DIGIT_IMAGES[:6]])
    model = Estimator()
    for row in X:
        model.partial_fit([row])
    assert_same(pdist(model.embedding_), pdist(Estimator().fit_transform(X)))


@pytest.mark.parametrize(
    ("model", "first_batch"),
    [
        pytest.param(LLE(), SHEET[:1], id="one row"),
        pytest.param(LLE(), np.ones((50, 3)), id="constant"),
        pytest.param(LLE(metric="mahalanobis"), np.ones((50, 3)), id="constant, whitened"),
        pytest.param(KLLE(kernel="poly"), np.ones((50, 3)), id="constant, kernel"),
        pytest.param(LLE(), SHEET[:50] * [1, 0, 0], id="rank 1"),
        pytest.param(NPE(repair=False), SHEET[:50] * [1, 0, 0], id="rank 1, projection"),
        pytest.param(LLE(n_neighbors=20), SHEET[:20], id="fewer rows than neighbours"),
        pytest.param(AutoEmbedding(methods="LTSA"), SHEET[:3], id="no method can run"),
    ],
)
def test_insufficient_first_batch_is_stored_until_more_rows_arrive(model, first_batch):
    with pytest.warns(EmbeddingWarning, match="stores the rows"):
        model = clone(model).partial_fit(first_batch)
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(NotFittedError, match=f"the {len(first_batch)} row"):
        model.transform(SHEET)
    with pytest.raises(ValueError, match="has 2 features"):
        model.partial_fit(SHEET[:, :2])
    assert_is_a_refit(model.partial_fit(SHEET[50:200]), np.vstack([first_batch, SHEET[50:200]]))


def test_batch_that_makes_the_earlier_rows_duplicates_is_stored_too():
    X = np.vstack([SHEET[:4] * 1e-9, SHEET[4:100]])
    model = LLE().fit(X[:4])
    with pytest.warns(EmbeddingWarning, match="stores the rows"):
        model.partial_fit(X[4:5])
    assert len(model.embedding_) == 4
    assert_is_a_refit(model.partial_fit(X[5:]), X)


def test_fit_discards_the_stored_rows():
    model = LLE().partial_fit(SHEET[:1]).fit(SHEET[1:100]).partial_fit(SHEET[100:200])
    assert_is_a_refit(model, SHEET[1:200])


@pytest.mark.parametrize("model", [LLE(n_components=4), NPE(n_pca=1)], ids=str)
def test_rank_that_no_further_rows_can_raise_is_an_error(model):
    with pytest.raises(ValueError, match="rank"):
        model.partial_fit(SHEET[:50])


def test_rows_cannot_be_added_to_a_fit_of_distances():
    model = LLE(metric="precomputed").fit(cdist(SHEET[:50], SHEET[:50]))
    with pytest.raises(ValueError, match="fitted on a precomputed matrix"):
        model.set_params(metric="euclidean").partial_fit(SHEET[50:60])


def test_a_projection_is_turned_too():
    model = ONPP().fit(SHEET[:400])
    model.embedding_ = model.embedding_[:, ::-1]
    model.partial_fit(SHEET[400:])
    assert_same((SHEET - model.mean_) @ model.components_.T, model.embedding_, 1e-9)


def test_a_call_that_fails_leaves_the_model_as_it_was(monkeypatch):
    frame, y = pd.DataFrame(SHEET, columns=list("xyz")), SHEET[:, 0] > 0.7
    model = LLE(supervision=0.5).fit(frame[:400], y[:400])
    saved, new = pickle.dumps(model), frame[400:]
    for X, labels, cause in [
        (new.assign(w=1.0), None, "feature names should match"),
        (new.assign(x=np.nan), None, "missing or infinite values: 'x'"),
        (new[:0], None, "0 sample"),
        (new, y, "but X has 60 rows"),
        (new, SHEET[400:, 0], "continuous"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(X, labels)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(LLE, "_embed", lambda *_: 1 / 0)
        model.partial_fit(new)
    assert pickle.dumps(model) == saved
    assert list(model.partial_fit(new).feature_names_in_) == list("xyz")


def test_a_precomputed_matrix_has_no_partial_fit():
    for model in (LLE(metric="precomputed"), KLLE(kernel="precomputed")):
        assert not hasattr(model, "partial_fit")
        with pytest.raises(ValueError, match="partial_fit needs coordinates"):
            model.partial_fit(np.eye(3))


@pytest.mark.parametrize("name", ["LQLE.pkl.gz", "NPE.pkl.gz", "cosine.joblib", "sparse.joblib"])
def test_a_model_of_the_first_release_scores_and_grows(name):
    saved = lqlelab.load(Path(__file__).parent / "saved/format_1" / name)
    model, new = saved["model"], saved["new"]
    before, n = model.score_samples(new), len(model.embedding_)
    assert before.min() < 0
    assert_same(model.partial_fit(new).score_samples(new), model.training_scores_[n:])
    assert_same(model.transform(new), model.embedding_[n:])


def test_one_row_is_placed_as_it_is_among_many(Estimator):
    model, new = Estimator().fit(np.vstack([SHEET[:200], [[5, 5, 5]]])), SHEET[200:300]
    for method in (model.transform, model.score_samples):
        assert_same(method(new[:1]), method(new)[:1], 1e-9)
        with pytest.raises(ValueError, match="NaN"):
            method(new[:1] * np.nan)
        with pytest.raises(ValueError, match="has 2 features"):
            method(np.ones((1, 2)))

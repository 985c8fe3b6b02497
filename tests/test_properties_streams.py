"""For every estimator, neither the batches nor the encoding of the labels changes the fit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.base import clone
from support import assert_same

from lqlelab import NPE, AutoEmbedding

ROW_COUNT = 60
CLASS_COUNT = 3
UNLABELED = -1
# Each estimator has its own seed, so that few examples for each still cover many cases in all.
QUICK = settings(max_examples=3, database=None, deadline=None)


def make_rows(kind):
    """Return rows on a surface, with the complication that `kind` names, or on a grid with ties."""
    rng = np.random.default_rng(0)
    X = np.sin(rng.random((ROW_COUNT, 2)) @ rng.normal(size=(2, 7)) * 2)
    if kind == "ties":
        return rng.integers(3, size=X.shape).astype(float)
    if kind == "duplicates":
        X[:10] = X[0]
        X[-5:] = X[20:25] + 1e-9
    if kind == "two components":
        X[ROW_COUNT // 2 :] += 50
    return X


# The classes are sorted, so that a stream starts with only one. Every fifth is unknown.
CLASSES = np.arange(ROW_COUNT) * CLASS_COUNT // ROW_COUNT
CLASSES[2::5] = UNLABELED


def encode_classes(classes, values, missing_value):
    return [missing_value if label == UNLABELED else values[label] for label in classes]


def mask_classes(classes, values, dtype):
    return np.ma.array(np.array(values, dtype)[classes], mask=classes == UNLABELED)


NAMES = ["z", "a", "m"]
NUMBERS = [7, 0, 200]
LABEL_ENCODERS = {
    "other integers": lambda y: np.array(encode_classes(y, [5, -2, 0], -1)),
    "floats with NaN": lambda y: np.array(encode_classes(y, NUMBERS, np.nan)),
    "column vector": lambda y: y[:, None],
    "list with None": lambda y: encode_classes(y, NAMES, None),
    "tuple with NaN": lambda y: tuple(encode_classes(y, NAMES, np.nan)),
    "mixed types": lambda y: encode_classes(y, [1, "1", "b"], pd.NA),
    "text with -1": lambda y: np.array(encode_classes(y, NAMES, -1)),
    "text with NaN": lambda y: np.array(encode_classes(y, NAMES, np.nan)),
    "masked uint8": lambda y: mask_classes(y, NUMBERS, np.uint8),
    "masked characters": lambda y: mask_classes(y, NAMES, "U1"),
    "list of masked values": lambda y: list(mask_classes(y, NUMBERS, int)),
    "nullable integers": lambda y: pd.Series(encode_classes(y, NUMBERS, None), dtype="Int64"),
    "categorical": lambda y: pd.Categorical(encode_classes(y, NAMES, None)),
    "pandas frame": lambda y: pd.DataFrame({"class": encode_classes(y, NAMES, None)}),
    "Polars text": lambda y: pl.Series(encode_classes(y, NAMES, None)),
    "Polars integers": lambda y: pl.Series(encode_classes(y, NUMBERS, None)),
}


def assert_same_up_to_rotation(actual, expected):
    assert_same(pdist(actual), pdist(expected), 1e-6)


def assert_same_supervised_fit(expected, X, encoding):
    model = clone(expected).fit(X, LABEL_ENCODERS[encoding](CLASSES))
    np.testing.assert_array_equal(model.embedding_, expected.embedding_)
    assert model.diagnostics_.unlabeled == ROW_COUNT // 5
    assert getattr(model, "best_score_", None) == getattr(expected, "best_score_", None)


def test_any_split_into_batches_gives_the_result_of_fit(Estimator):
    @seed(Estimator.__name__)
    @QUICK
    @given(
        kind=st.sampled_from(["duplicates", "surface", "ties", "two components"]),
        early_boundaries=st.sets(st.integers(1, ROW_COUNT - 1), min_size=1, max_size=2),
        last_batch_size=st.integers(1, 5),  # Up to 3 rows update the graph, and more are searched.
        is_sparse=st.booleans(),
        supervision=st.sampled_from([0, 0.5]),
        earlier_parameters=st.sampled_from([{}, {"n_components": 1}, {"supervision": 0}]),
    )
    def check_split(
        kind, early_boundaries, last_batch_size, is_sparse, supervision, earlier_parameters
    ):
        X = sp.csr_array(make_rows(kind)) if is_sparse else make_rows(kind)
        boundaries = sorted(early_boundaries | {ROW_COUNT - last_batch_size})
        *earlier_batches, last_batch = np.split(np.arange(ROW_COUNT), boundaries)
        expected = Estimator(supervision=supervision).fit(X, CLASSES)

        model = clone(expected).set_params(**earlier_parameters)
        for rows in earlier_batches:
            model.partial_fit(X[rows], CLASSES[rows])
        model.set_params(**expected.get_params()).partial_fit(X[last_batch], CLASSES[last_batch])

        assert model.diagnostics_.chosen == expected.diagnostics_.chosen
        assert_same_up_to_rotation(model.embedding_, expected.embedding_)
        queries = X[::4] * 1.01
        assert_same_up_to_rotation(model.transform(queries), expected.transform(queries))

    check_split()


def test_any_encoding_of_the_labels_gives_the_same_fit(Estimator):
    X = make_rows("surface")
    expected = Estimator(supervision=0.5)
    if Estimator is AutoEmbedding:
        expected.set_params(scoring="accuracy", methods="PCA")
    expected.fit(X, CLASSES)

    @seed(Estimator.__name__)
    @QUICK
    @given(encoding=st.sampled_from(list(LABEL_ENCODERS)))
    def check_encoding(encoding):
        assert_same_supervised_fit(expected, X, encoding)

    check_encoding()


@pytest.mark.parametrize("encoding", LABEL_ENCODERS)
def test_every_encoding_gives_the_same_fit_whole_and_in_batches(encoding):
    X = make_rows("surface")
    expected = NPE(supervision=0.5).fit(X, CLASSES)
    assert_same_supervised_fit(expected, X, encoding)

    model = clone(expected)
    # The first batch has no missing label, so its dtype may differ from that of the second.
    for rows in np.split(np.arange(ROW_COUNT), [2]):
        model.partial_fit(X[rows], LABEL_ENCODERS[encoding](CLASSES[rows]))
    assert_same_up_to_rotation(model.embedding_, expected.embedding_)

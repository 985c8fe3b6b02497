"""Every metric of scikit-learn works, and every kernel takes its scale from the data."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.impute import KNNImputer
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import VALID_METRICS, KNeighborsClassifier
from support import assert_same

from lqlelab import KLLE, LLE, LQLE, datasets, metrics
from studies.problems import score_neighbor_regression

DIGITS, LABELS = (values[:400] for values in load_digits(return_X_y=True))
IS_MISSING = np.random.default_rng(0).random(DIGITS.shape) < 0.2
COMPLETE = DIGITS + np.random.default_rng(1).normal(0, 0.01, DIGITS.shape)  # No distances tie.
INCOMPLETE = np.where(IS_MISSING, np.nan, COMPLETE)
# The first is not a metric of rows, and the second needs latitudes and longitudes.
NAMED_METRICS = sorted(set(VALID_METRICS["brute"]) - {"precomputed", "haversine"})


def score_accuracy(Y):
    return cross_val_score(KNeighborsClassifier(), Y, LABELS).mean()


@pytest.mark.parametrize("metric", sorted({*NAMED_METRICS, "sokalmichener"}))
def test_every_metric_of_scikit_learn_separates_digits(metric):
    X = DIGITS * (DIGITS > 7)  # The boolean metrics read any nonzero value as true.
    model = LLE(n_components=8, metric=metric).fit(X[:200])
    classifier = KNeighborsClassifier().fit(model.embedding_, LABELS[:200])
    accuracy = classifier.score(model.transform(X[200:]), LABELS[200:])
    assert accuracy > 0.3  # Chance is 0.1. Whitening, as mahalanobis does, magnifies the noise.


def test_nan_euclidean_is_the_fit_of_rows_imputed_under_it(Estimator):
    if Estimator is KLLE:
        pytest.skip("KLLE has a kernel in place of a metric.")
    old_rows, new_rows = INCOMPLETE[:150], INCOMPLETE[150:170]
    imputer = KNNImputer().fit(old_rows)
    expected = Estimator().fit(imputer.transform(old_rows))
    model = Estimator(metric="nan_euclidean").fit(old_rows)
    assert_same(model.embedding_, expected.embedding_)
    assert_same(model.transform(new_rows), expected.transform(imputer.transform(new_rows)))
    assert_same(model.score_samples(new_rows), expected.score_samples(imputer.transform(new_rows)))


def test_nan_euclidean_stream_equals_the_fit_of_all_rows():
    model = LQLE(metric="nan_euclidean").fit(INCOMPLETE[:200]).partial_fit(INCOMPLETE[200:])
    expected = LQLE(metric="nan_euclidean").fit_transform(INCOMPLETE)
    assert metrics.alignment(model.embedding_, expected).min() > 1 - 1e-8


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.vstack([DIGITS[:50], np.full(64, np.nan)]), "Row 50 of X holds only NaN"),
        (sp.csr_array(DIGITS), "needs dense rows"),
        (np.where(IS_MISSING, np.inf, DIGITS), "infinity"),
    ],
)
def test_nan_euclidean_refuses_what_it_cannot_fill(X, message):
    with pytest.raises(ValueError, match=message):
        LLE(metric="nan_euclidean").fit(X)


KERNELS = ["rbf", "laplacian", "poly", "sigmoid", "chi2", "additive_chi2"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_default_kernel_separates_digits_in_any_unit(kernel):
    X = np.abs(COMPLETE)
    embedding = KLLE(n_components=5, kernel=kernel).fit_transform(X)
    assert score_accuracy(embedding) > 0.8
    assert_same(KLLE(n_components=5, kernel=kernel).fit_transform(1e4 * X), embedding, 1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "sigmoid"])
def test_default_kernel_unrolls_a_roll(kernel):
    roll = datasets.swiss_roll(1500)
    embedding = KLLE(kernel=kernel).fit_transform(roll.data)
    assert score_neighbor_regression(embedding, roll.target) > 0.9


@pytest.mark.parametrize(("kernel", "gamma"), [("chi2", 1), ("sigmoid", 1 / 64)])
def test_saturated_kernel_is_refused_by_name(kernel, gamma):
    with pytest.raises(ValueError, match=r"kernel is saturated.*gamma"):
        KLLE(kernel=kernel, kernel_params={"gamma": gamma}).fit(DIGITS)

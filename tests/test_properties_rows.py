"""Properties that hold for every estimator, on seeded random data sets of several kinds."""

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.neighbors import KNeighborsTransformer
from support import ESTIMATORS, assert_same

# Shrinking a seed explains nothing, and would repeat the fits.
PROPERTY_SETTINGS = settings(
    max_examples=5,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)


SEEDS = st.integers(0, 2**31)


def make_data(seed):
    """Return distinct rows: a surface, a cloud, separate groups or a cloud with far rows."""
    rng = np.random.default_rng(seed)
    row_count = rng.integers(60, 160)
    kind = rng.choice(["surface", "cloud", "groups", "outliers"])
    if kind == "surface":
        u, v = rng.random((2, row_count))
        X = np.column_stack([np.cos(3 * u), np.sin(3 * u), v])
    else:
        X = rng.normal(size=(row_count, 6)) * np.linspace(2, 1, 6)
    if kind == "groups":
        X += 100 * rng.normal(size=(3, 6))[rng.integers(3, size=row_count)]
    if kind == "outliers":
        X[:3] *= 30
    return X * 10.0 ** rng.integers(-8, 9)


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@PROPERTY_SETTINGS
@given(seed=SEEDS)
def test_true_graph_gives_the_result_of_the_search(Estimator, seed):
    X = make_data(seed)
    graph = KNeighborsTransformer(n_neighbors=len(X) - 1).fit_transform(X)
    assert_same(Estimator().fit_transform(X, neighbor_graph=graph), Estimator().fit_transform(X))


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@PROPERTY_SETTINGS
@given(seed=SEEDS)
@example(seed=64)  # a connected component of two rows
@example(seed=6332)  # far rows, all at the same distance under a kernel
def test_permuting_the_rows_permutes_the_embedding(Estimator, seed):
    X = make_data(seed)
    order = np.random.default_rng(seed).permutation(len(X))
    assert_same(Estimator().fit_transform(X[order]), Estimator().fit_transform(X)[order])


@pytest.mark.parametrize("Estimator", ESTIMATORS)
@PROPERTY_SETTINGS
@given(seed=SEEDS)
def test_distinct_rows_stay_distinct(Estimator, seed):
    X = make_data(seed)
    model = Estimator().fit(X[10:])
    embedding = np.vstack([model.transform(X[:10]), model.embedding_])
    distances = pdist(embedding)
    assert distances.min() > 1e-9 * distances.max()

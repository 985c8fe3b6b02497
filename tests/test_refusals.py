"""Invalid input raises an error that names its cause, and leaves a fitted model unchanged."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph
from support import ESTIMATORS, make_surface

from lqlelab import KLLE, LLE, LQLE, LaplacianEigenmaps, datasets

DEGENERATE_VALUES = [0, 0, 1, 1, 2, -1, 0.5, 1 + 1e-13, 1e-8, 1e3, 1e9, 1e-200]
KERNEL_BY_METRIC = {"euclidean": "rbf", "cosine": "cosine", "manhattan": "laplacian"}
REMEDIES = ("Check the data", "Decrease", "Increase", "Lower", "Raise", "Use ", "minimum of 2")


@pytest.mark.parametrize("repair", [True, False])
def test_constant_data_is_rejected(Estimator, repair):
    with pytest.raises(ValueError, match="X is constant"):
        Estimator(repair=repair).fit(np.full((50, 3), 0.1))


@pytest.mark.parametrize("offset", [0, 1e6])
def test_rank_below_n_components_is_rejected_or_reported(Estimator, offset):
    line = np.random.default_rng(0).random((200, 1)) * np.arange(1, 30) + offset
    if Estimator is LaplacianEigenmaps:
        assert Estimator().fit(line).diagnostics_.rank == 1
    else:
        with pytest.raises(ValueError, match=r"rank 1.*n_components=2"):
            Estimator().fit(line)


def test_n_neighbors_above_row_count_is_rejected(Estimator, roll):
    with pytest.raises(ValueError, match=r"n_neighbors=30 .* X has 20"):
        Estimator(n_neighbors=30).fit(roll[:20])


@pytest.mark.parametrize("Method", [LLE, LQLE])
def test_zero_reg_is_rejected_only_for_singular_gram_matrices(Method, roll):
    with pytest.raises(ValueError, match=r"reg=0.*positive reg"):
        Method(reg=0).fit(roll)
    high_dimensional = np.random.default_rng(0).random((100, 30))
    model = Method(reg=0).fit(high_dimensional)
    np.testing.assert_allclose(model.transform(high_dimensional), model.embedding_, atol=1e-12)


def test_overflow_in_the_expansion_suggests_normalize(roll):
    with pytest.raises(ValueError, match="normalize=True"):
        LQLE(normalize=False, degree=4).fit(roll * 1e100)


@pytest.mark.parametrize("DataFrame", [pd.DataFrame, pl.DataFrame])
def test_error_names_invalid_columns(Estimator, DataFrame):
    values = np.arange(20.0)
    frame = DataFrame({"height": values, "age": [*values[1:], None], "town": ["Oslo", "Lima"] * 10})
    with pytest.raises(ValueError, match=r"'town'.*ColumnTransformer.*'age'.*Imputer") as error:
        Estimator().fit(frame)
    assert "height" not in str(error.value)


def test_error_names_date_columns():
    frame = pd.DataFrame({"x": np.arange(20.0), "day": pd.date_range("2020-01-01", periods=20)})
    with pytest.raises(ValueError, match="not real numbers: 'day'"):
        LLE().fit(frame)


def test_error_names_invalid_columns_of_the_mice_data():
    if not datasets.is_available("mice"):
        pytest.skip("The mice data set is not available.")
    with pytest.raises(ValueError, match=r"'MouseID'.*'DYRK1A_N'"):
        LQLE().fit(datasets.load("mice").frame)


def test_masked_values_are_rejected(roll):
    with pytest.raises(ValueError, match="masked"):
        LLE().fit(np.ma.masked_greater(roll, 15))


def test_container_that_is_not_array_like_is_rejected():
    class AnnotatedData:
        def __len__(self):
            return 5

        def __getitem__(self, rows):
            return self

    with pytest.raises(ValueError, match="type AnnotatedData, which is not array-like"):
        LLE().fit(AnnotatedData())


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda distances: distances[:50], "square"),
        (lambda distances: np.exp(-distances), "similarities"),
        (np.triu, "symmetric"),
        (np.negative, "Negative"),
    ],
    ids=["not square", "similarities", "asymmetric", "negative"],
)
def test_invalid_distance_matrix_is_rejected(roll, corrupt, message):
    with pytest.raises(ValueError, match=message):
        LLE(metric="precomputed").fit(corrupt(cdist(roll[:100], roll[:100])))


def test_inverse_transform_rejects_precomputed_input(roll):
    X = roll[:100]
    models = [
        LLE(metric="precomputed").fit(cdist(X, X)),
        LaplacianEigenmaps(metric="precomputed").fit(kneighbors_graph(X, 8, mode="distance")),
        KLLE(kernel="precomputed").fit(X @ X.T),
    ]
    for model in models:
        with pytest.raises(ValueError, match="no input space"):
            model.inverse_transform([[0, 0]])


def test_precomputed_queries_must_have_the_format_of_the_fit(roll):
    distances = cdist(roll[:100], roll[:100])
    graph = kneighbors_graph(roll[:100], 8, mode="distance")
    model = LaplacianEigenmaps(metric="precomputed")
    with pytest.raises(ValueError, match="fitted on a dense matrix of distances, but X is sparse"):
        model.fit(distances).transform(graph)
    with pytest.raises(ValueError, match="fitted on a sparse graph, but X is dense"):
        model.fit(graph).transform(distances)


def test_unsuitable_graph_is_rejected(roll):
    graph = kneighbors_graph(roll, 8, mode="distance")
    with pytest.raises(ValueError, match="LLE needs the distances between a point's neighbours"):
        LLE(metric="precomputed").fit(graph)
    with pytest.raises(ValueError, match=r"only 8 neighbours.*needs 10"):
        LLE(n_neighbors=10).fit(roll, neighbor_graph=graph)
    with pytest.raises(ValueError, match="same rows"):
        LLE().fit(roll[:100], neighbor_graph=graph)
    with pytest.raises(ValueError, match="mode='distance'"):
        LaplacianEigenmaps(metric="precomputed").fit(kneighbors_graph(roll, 8))


def test_failed_fit_keeps_the_previous_model(Estimator):
    X, _ = make_surface(100)
    model = Estimator().fit(X)
    expected = model.transform(X + 0.1)
    with pytest.raises(ValueError, match="constant"):
        model.fit(np.ones((30, 5)))
    assert (model.set_params(n_neighbors=20).transform(X + 0.1) == expected).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("Estimator", ESTIMATORS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    X=arrays(
        float,
        shape=st.tuples(st.integers(1, 30), st.integers(1, 7)),
        elements=st.sampled_from(DEGENERATE_VALUES),
        fill=st.nothing(),
    ),
    n_neighbors=st.none() | st.integers(1, 8),
    n_components=st.integers(1, 3),
    repair=st.booleans(),
    metric=st.sampled_from(["euclidean", "euclidean", "cosine", "manhattan"]),
)
def test_degenerate_input_gives_an_embedding_or_a_clear_error(
    Estimator, X, n_neighbors, n_components, repair, metric
):
    geometry = {"kernel": KERNEL_BY_METRIC[metric]} if Estimator is KLLE else {"metric": metric}
    model = Estimator(n_components=n_components, n_neighbors=n_neighbors, repair=repair, **geometry)
    try:
        model.fit(X)
    except ValueError as error:
        assert any(remedy in str(error) for remedy in REMEDIES), error
        return
    # In the unit of data near 1e-200, a larger shift would overflow the squared distances.
    shift = min(0.25, np.ptp(X, axis=0).max())
    for Y in (model.embedding_, model.transform(X + shift)):
        assert Y.shape == (len(X), n_components)
        assert np.isfinite(Y).all()
    assert np.isfinite(model.inverse_transform(model.embedding_ + 0.1)).all()

"""A projection can be saved without its training rows, and `load` names an invalid file."""

import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lqlelab
from lqlelab import NPE, NPPE, ONPP

X = np.random.default_rng(0).normal(size=(300, 12)) * np.arange(1, 13)
QUERIES = X[:20] + 0.1
PROJECTIONS = [NPE, ONPP, NPPE]


def save_and_load(model):
    return lqlelab.load(io.BytesIO(pickle.dumps(model)))


@pytest.mark.parametrize("Projection", PROJECTIONS)
def test_extracted_map_holds_no_value_of_a_training_row(Projection):
    model = Projection(supervision=0.2).fit(X, np.where(X[:, 0] > 0, "private", "secret"))
    saved_model = pickle.dumps(model)
    saved_map = pickle.dumps(model.extract_map())
    assert X[0, 0].tobytes() in saved_model
    row_values = np.hstack([X, model.embedding_]).ravel()
    assert not any(value.tobytes() in saved_map for value in row_values)
    assert b"secret" not in saved_map
    assert len(saved_map) < X.nbytes / 8
    assert pickle.dumps(model) == saved_model


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (NPE(), X),
        (ONPP(), X * 1e-200),
        (NPE(metric="cosine"), X),
        (NPPE(), X),
        (NPPE(simplified=True, n_pca=None), sp.csr_array(X.clip(0))),
    ],
)
def test_extracted_map_transforms_dense_and_sparse_rows_as_the_model_does(model, data):
    model.fit(data[:250]).partial_fit(data[250:280])
    loaded_map = save_and_load(model.extract_map())
    queries = sp.csr_array(data[280:])
    expected = model.transform(queries)
    np.testing.assert_array_equal(loaded_map.transform(queries), expected)
    np.testing.assert_array_equal(loaded_map.transform(queries.toarray()), expected)


def test_extracted_linear_map_keeps_its_matrix_and_mean():
    model = NPE().fit(X)
    linear_map = save_and_load(model.extract_map())
    expected = (QUERIES - X.mean(axis=0)) @ linear_map.components_.T
    np.testing.assert_allclose(linear_map.mean_, X.mean(axis=0))
    np.testing.assert_allclose(model.transform(QUERIES), expected)


def test_extracted_map_replaces_a_pipeline_step():
    frame = pd.DataFrame(X).add_prefix("column")
    pipeline = make_pipeline(StandardScaler(), NPE()).set_output(transform="pandas").fit(frame)
    expected = pipeline.transform(frame)
    pipeline.set_params(npe=pipeline["npe"].extract_map())
    pd.testing.assert_frame_equal(save_and_load(pipeline).transform(frame), expected)


@pytest.mark.parametrize("Projection", PROJECTIONS)
def test_extracted_map_refuses_what_needs_the_rows_until_it_is_refitted(Projection):
    model = Projection().fit(X)
    extracted_map = save_and_load(model.extract_map())
    calls = [
        lambda: extracted_map.score_samples(QUERIES),
        lambda: extracted_map.partial_fit(QUERIES),
        lambda: extracted_map.inverse_transform([[0, 0]]),
        lambda: extracted_map.training_scores_,
    ]
    for call in calls:
        with pytest.raises(ValueError, match="came from extract_map, so it has no training rows"):
            call()
    scores = extracted_map.fit(X).score_samples(QUERIES)
    np.testing.assert_allclose(scores, model.score_samples(QUERIES))


def test_extract_map_requires_a_fit():
    with pytest.raises(NotFittedError):
        NPE().extract_map()


def test_polynomial_map_that_is_a_sum_over_rows_is_not_extracted():
    model = NPPE(n_pca=None).fit(X[:60])  # 91 monomials
    with pytest.raises(ValueError, match=r"more monomials than training rows.*simplified=True"):
        model.extract_map()
    model.set_params(simplified=True).fit(X[:60]).extract_map()


@pytest.mark.parametrize("compress", [0, 1, 3, 6, 9, "gzip", "bz2", "xz", "lzma"])
def test_truncated_file_is_named(tmp_path, compress):
    path = tmp_path / "model.joblib"
    joblib.dump(NPE().fit(X[:50]), path, compress=compress)
    content = path.read_bytes()
    for size in np.linspace(8, 0.9 * len(content), 12, dtype=int):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"model\.joblib: it is truncated"):
            lqlelab.load(path)


def test_truncated_file_of_format_1_is_reported():
    content = (Path(__file__).parent / "saved/format_1/LQLE.pkl.gz").read_bytes()
    with pytest.raises(ValueError, match="the file: it is truncated"):
        lqlelab.load(io.BytesIO(content[: len(content) // 2]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"x,y\n1,2\n", "is not a pickle"),
        (b"id,height\n1,2\n3,4\n", "is not a pickle"),
        (b"class\n1\n2\n", "is not a pickle"),
        (b'{"n_components": 2}', "is not a pickle"),
        (b"<!DOCTYPE html>", "is not a pickle"),
        (b"PK\x03\x04" + bytes(40), "is not a pickle"),
        (b"\x93NUMPY\x01\x00", "is not a pickle"),
    ],
)
def test_empty_or_foreign_file_is_named(tmp_path, content, cause):
    path = tmp_path / "model.pkl"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"model\.pkl: it {cause}"):
        lqlelab.load(path)


def test_missing_module_is_not_reported_as_corruption():
    content = pickle.dumps(StandardScaler()).replace(b"sklearn.pre", b"missing.pre")
    with pytest.raises(ModuleNotFoundError, match="missing"):
        lqlelab.load(io.BytesIO(content))


def test_pickle_without_a_signature_opens():
    assert lqlelab.load(io.BytesIO(pickle.dumps(NPE(n_pca=3), protocol=0))).n_pca == 3

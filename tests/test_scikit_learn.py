"""The estimators in scikit-learn's estimator checks, pipelines and model selection."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import ESTIMATORS, assert_same, embed_roll, make_surface
from threadpoolctl import threadpool_info

from lqlelab import LLE, LaplacianEigenmaps


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks_pass(Estimator):
    results = check_estimator(Estimator(), on_fail=None)
    failures = [
        (result["check_name"], result["exception"])
        for result in results
        if result["status"] == "failed"
    ]
    assert failures == []
    assert len(results) > 30


@pytest.mark.slow
def test_grid_search_in_worker_processes_matches_serial_search():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), LLE(), KNeighborsClassifier())
    grid = {"lle": [Estimator(n_neighbors=25) for Estimator in ESTIMATORS]}

    def compute_search_scores(n_jobs):
        search = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"]

    serial_scores = compute_search_scores(n_jobs=1)
    assert np.array_equal(compute_search_scores(n_jobs=2), serial_scores)
    assert serial_scores.max() > 0.9


def test_cross_validation_splits_precomputed_input_on_both_axes():
    X, y = load_wine(return_X_y=True)
    X = StandardScaler().fit_transform(X)

    def compute_scores(data, *steps):
        return cross_val_score(make_pipeline(*steps, KNeighborsClassifier()), data, y).tolist()

    distances = np.linalg.norm(X[:, None] - X, axis=2)
    assert compute_scores(distances, LLE(metric="precomputed")) == compute_scores(X, LLE())

    graph_steps = [
        KNeighborsTransformer(n_neighbors=12),
        LaplacianEigenmaps(metric="precomputed", repair=False),
    ]
    assert compute_scores(X, *graph_steps) == compute_scores(X, LaplacianEigenmaps(repair=False))


def test_data_frame_input_and_output(Estimator):
    X, _ = make_surface(100)
    frame = pd.DataFrame(X, columns=list("xyz"), index=np.arange(100) + 5)
    model = Estimator().set_output(transform="pandas")
    prefix = Estimator.__name__.lower()
    for Y in (model.fit_transform(frame), model.transform(frame)):
        assert list(Y.columns) == [f"{prefix}0", f"{prefix}1"]
        assert Y.index.equals(frame.index)
    with pytest.raises(ValueError, match="feature names should match"):
        model.transform(frame[list("zyx")])

    model.fit(X)
    assert not hasattr(model, "feature_names_in_")


def test_pickle_and_clone_reproduce_repaired_fit(Estimator, roll):
    duplicates = roll[:9]
    distant_component = roll[300:500] + 400
    X = np.vstack([roll[:300], duplicates, distant_component])
    model = Estimator().fit(X)

    unpickled_model = pickle.loads(pickle.dumps(model))
    assert np.array_equal(unpickled_model.transform(X + 0.1), model.transform(X + 0.1))
    assert np.array_equal(clone(model).fit_transform(X), model.embedding_)


def test_concurrent_calls_match_serial_calls_and_restore_thread_limits(roll):
    import_module("openTSNE")  # AutoEmbedding loads it, with another OpenMP library.
    initial_thread_pools = threadpool_info()
    shared_model = LLE().fit(roll)

    def fit_and_transform(Estimator):
        return Estimator().fit_transform(roll) + shared_model.transform(roll + 0.1)

    with ThreadPoolExecutor(6) as executor:
        concurrent_results = list(executor.map(fit_and_transform, ESTIMATORS))
    serial_transform = shared_model.transform(roll + 0.1)
    for Estimator, result in zip(ESTIMATORS, concurrent_results, strict=True):
        assert_same(result, embed_roll(Estimator) + serial_transform, 1e-9)
    assert threadpool_info() == initial_thread_pools


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_components", 0), ("n_neighbors", 2.5), ("neighbors", "unknown"), ("metric", "unknown")],
)
def test_invalid_parameter_is_named_in_error(Estimator, roll, name, value):
    with pytest.raises(ValueError, match=name):
        Estimator(**{name: value}).fit(roll)

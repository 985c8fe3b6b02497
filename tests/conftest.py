"""Shared fixtures, and the choice of the estimator and case combinations that CI runs."""

import gc
import math
from collections import defaultdict
from contextlib import nullcontext

import pytest
from support import ESTIMATORS, LOCAL_ESTIMATORS, make_roll
from threadpoolctl import threadpool_limits

from lqlelab import KLLE
from lqlelab._runtime import jit

# KLLE has a `kernel` parameter instead of `metric`.
METRIC_ESTIMATORS = [cls for cls in LOCAL_ESTIMATORS if cls is not KLLE]
ESTIMATOR_FIXTURE_NAMES = ("Estimator", "Local", "Metric")


def group_by_function_and_estimator(items):
    """Return, for each test function, one list of its `items` for each estimator class."""
    groups = defaultdict(lambda: defaultdict(list))
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        for name in ESTIMATOR_FIXTURE_NAMES:
            if name in parameters:
                groups[item.function][parameters[name]].append(item)
    return [list(items_by_estimator.values()) for items_by_estimator in groups.values()]


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects by marker.
def pytest_collection_modifyitems(items):
    """Where a test crosses estimators with cases, mark all but a wrapped diagonal as exhaustive.

    The diagonal has every estimator and every case at least once.
    """
    for rows in group_by_function_and_estimator(items):
        for estimator_index, row in enumerate(rows):
            period = min(len(rows), len(row))
            for case_index, item in enumerate(row):
                if (estimator_index - case_index) % period != 0:
                    item.add_marker(pytest.mark.exhaustive)


def pytest_collection_finish():
    gc.freeze()  # Later garbage collections then skip the imported modules.


@pytest.fixture(autouse=True, scope="module")
def limit_blas_threads(request):
    """Limit BLAS to one thread, since its threads busy-wait when other workers occupy the cores.

    A module that imports `threadpool_info` tests the limits, so it keeps the defaults.
    """
    inspects_limits = hasattr(request.module, "threadpool_info")
    with nullcontext() if inspects_limits else threadpool_limits(1, user_api="blas"):
        yield


def get_class_name(cls):
    return cls.__name__


@pytest.fixture(params=ESTIMATORS, ids=get_class_name)
def Estimator(request):
    """Each public estimator class."""
    return request.param


@pytest.fixture(params=LOCAL_ESTIMATORS, ids=get_class_name)
def Local(request):
    """Each estimator class that embeds the connected components separately."""
    return request.param


@pytest.fixture(params=METRIC_ESTIMATORS, ids=get_class_name)
def Metric(request):
    """Each class of the `Local` fixture that accepts `metric`."""
    return request.param


@pytest.fixture
def roll():
    """The 3-D coordinates of 800 points on a Swiss roll."""
    return make_roll()


@pytest.fixture(params=[math.inf, -math.inf], ids=["library", "compiled"])
def each_implementation(request, monkeypatch):
    """Use the library calls, and then the compiled code, whatever the size of the input."""
    monkeypatch.setattr(jit, "MAX_LIBRARY_SECONDS", request.param)

"""The thread pool and the BLAS thread limits."""

import multiprocessing
import threading
import warnings
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context

import joblib
import pytest
from threadpoolctl import threadpool_info

from lqlelab._runtime import threads
from lqlelab._runtime.blas import call_interruptibly
from lqlelab._runtime.threads import parallel_map, use_threads


def get_blas_thread_counts():
    libraries = threadpool_info()
    return [library["num_threads"] for library in libraries if library["user_api"] == "blas"]


def get_distinct_thread_limits():
    """Return the distinct thread limits of BLAS and OpenMP, as the calling thread sees them."""
    return {library["num_threads"] for library in threadpool_info()}


def test_one_job_uses_the_calling_thread_and_restores_blas_limits():
    counts_before = get_blas_thread_counts()
    with use_threads(1):
        assert set(get_blas_thread_counts()) <= {1}
        thread_ids = parallel_map(lambda _: threading.get_ident(), range(9))
    assert set(thread_ids) == {threading.get_ident()}
    assert get_blas_thread_counts() == counts_before


def test_limit_applies_to_every_thread_of_a_fit():
    libraries_before = threadpool_info()
    # OpenMP's limit is per thread, so the test needs it to be loaded.
    assert any(library["user_api"] == "openmp" for library in libraries_before)
    with use_threads(2):
        assert get_distinct_thread_limits() == {1}
        assert call_interruptibly(get_distinct_thread_limits) == {1}
        assert parallel_map(lambda _: get_distinct_thread_limits(), range(8)) == [{1}] * 8
    assert threadpool_info() == libraries_before


def test_limit_remains_until_the_last_overlapping_fit_ends():
    libraries_before = threadpool_info()
    first_fit = use_threads(1)
    second_fit = use_threads(1)
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread:
        first_thread.submit(first_fit.__enter__).result()
        second_thread.submit(second_fit.__enter__).result()
        first_thread.submit(first_fit.__exit__, None, None, None).result()
        limits_in_second_fit = second_thread.submit(get_distinct_thread_limits).result()
        second_thread.submit(second_fit.__exit__, None, None, None).result()
        assert first_thread.submit(threadpool_info).result() == libraries_before
    assert limits_in_second_fit == {1}
    assert threadpool_info() == libraries_before


def test_parallel_map_is_cancelled_after_its_fit_has_ended():
    with use_threads(1):
        fit_context = copy_context()
    with pytest.raises(CancelledError):
        fit_context.run(parallel_map, abs, [1, 2])


def test_exception_in_a_task_propagates_and_restores_blas_limits():
    counts_before = get_blas_thread_counts()
    with pytest.raises(ZeroDivisionError), use_threads(2):
        parallel_map(lambda x: 1 / x, [1, 0, 2])
    assert get_blas_thread_counts() == counts_before


def get_pool_size(n_jobs=-1):
    with use_threads(n_jobs) as pool:
        return pool.size


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("omp_num_threads", "n_jobs", "expected_size"),
    [
        ("", -1, 8),
        ("", -2, 7),
        ("", None, 1),
        ("", 99, 8),
        ("1", -1, 1),
        ("1", -3, 1),
        ("3,1", -1, 3),
        ("1", 4, 4),
        ("99", -1, 8),
        ("0", -1, 8),
        ("many", -1, 8),
    ],
)
def test_negative_n_jobs_respects_omp_num_threads(
    monkeypatch, eight_cores, omp_num_threads, n_jobs, expected_size
):
    monkeypatch.setenv("OMP_NUM_THREADS", omp_num_threads)
    assert get_pool_size(n_jobs) == expected_size


@pytest.mark.parametrize(("worker_count", "expected_size"), [(1, 8), (2, 1)])
def test_joblib_worker_threads_use_one_core_each(eight_cores, worker_count, expected_size):
    parallel = joblib.Parallel(worker_count, backend="threading")
    assert parallel(joblib.delayed(get_pool_size)() for _ in range(2)) == [expected_size] * 2


def test_joblib_worker_processes_use_inner_max_num_threads(eight_cores):
    def resolve_thread_count_on_eight_cores():
        from lqlelab._runtime import threads

        threads.cpu_count = lambda: 8
        return threads._resolve_thread_count(-1)

    with joblib.parallel_config("loky", inner_max_num_threads=3):
        assert joblib.Parallel(2)([joblib.delayed(resolve_thread_count_on_eight_cores)()]) == [3]


def test_process_pool_worker_uses_one_core_without_warning(monkeypatch, eight_cores):
    # The workers of multiprocessing.Pool are daemon processes.
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with warnings.catch_warnings(action="error"):
        assert get_pool_size(-1) == 1
        assert get_pool_size(2) == 2

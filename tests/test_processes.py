"""Fits across fork and exit, in worker processes, and with libraries that load late."""

import importlib
import multiprocessing
import os
import site
import subprocess
import sys
import textwrap
import threading
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_info

import lqlelab
from lqlelab._runtime.threads import parallel_map, use_threads
from lqlelab.estimators.auto import tsne
from lqlelab.evaluation.jobs import list_user_modules

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="Uses fork and /proc.")
ignores_fork_warning = pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning")
TIMEOUT_SECONDS = 300


def run_python(code, executable=sys.executable, **environment):
    """Run `code` in a new process that must succeed, and return its standard output."""
    command = [executable, "-c", textwrap.dedent(code)]
    process = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def call_in_forked_child(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function).get(TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def lifecycle_output():
    """The lines that one process prints as it fits, forks and exits."""
    return run_python(
        """
        import atexit
        import multiprocessing
        import time

        import numpy as np
        import psutil
        from sklearn.datasets import load_digits
        from threadpoolctl import threadpool_info

        from lqlelab import AutoEmbedding
        from lqlelab._runtime.threads import parallel_map, use_threads

        def fit_digits():
            return AutoEmbedding(methods="t-SNE", n_jobs=2).fit_transform(load_digits().data[:600])

        def get_thread_limits(_):
            return {library["num_threads"] for library in threadpool_info()}

        def list_thread_ids():
            return {thread.id for thread in psutil.Process().threads()}

        def count_remaining_threads():
            deadline = time.monotonic() + 10  # The kernel may still list a thread that was joined.
            while list_thread_ids() - initial_thread_ids and time.monotonic() < deadline:
                time.sleep(0.01)
            return len(list_thread_ids() - initial_thread_ids)

        def sum_at_exit():
            with use_threads(2):
                print("sum at exit:", sum(parallel_map(abs, range(10))))

        initial_thread_ids = list_thread_ids()
        embedding = fit_digits()  # The first fit imports openTSNE.
        with use_threads(2):
            limits = get_thread_limits(None).union(*parallel_map(get_thread_limits, range(4)))
        print("limits:", limits)
        print("remaining threads:", count_remaining_threads())

        with multiprocessing.get_context("fork").Pool(1) as pool:
            child_embedding = pool.apply_async(fit_digits).get(120)
        print("child equals parent:", np.array_equal(child_embedding, embedding))
        atexit.register(sum_at_exit)
        """,
        OMP_NUM_THREADS="2",
    ).splitlines()


@requires_linux
@pytest.mark.parametrize(
    "expected_line",
    [
        pytest.param("limits: {1}", id="a library that loads late is limited"),
        # OpenMP's threads, which spin on a busy machine, would outlive the fit.
        pytest.param("remaining threads: 0", id="t-SNE starts no OpenMP thread"),
        pytest.param("child equals parent: True", id="a forked child fits"),
        pytest.param("sum at exit: 45", id="tasks run in an exit handler"),
    ],
)
@pytest.mark.slow
def test_process_lifecycle(lifecycle_output, expected_line):
    assert expected_line in lifecycle_output


def get_blas_limits():
    libraries = threadpool_info()
    return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}


def get_blas_limits_around_a_fit():
    limits_before = get_blas_limits()
    with use_threads(2):
        limits_inside = get_blas_limits()
    return limits_before, limits_inside, get_blas_limits()


@requires_linux
@ignores_fork_warning
def test_child_drops_the_limit_of_a_fit_in_another_thread():
    limits = get_blas_limits()
    fit = use_threads(1)
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(fit.__enter__).result()
        try:
            child_limits = call_in_forked_child(get_blas_limits_around_a_fit)
        finally:
            other_thread.submit(fit.__exit__, None, None, None).result()
    assert child_limits == (limits, {1}, limits)


def map_absolute_values():
    return parallel_map(abs, [-1, -2, -3])


@requires_linux
@ignores_fork_warning
def test_child_forked_inside_a_fit_does_not_use_the_parent_pool():
    with use_threads(2) as pool:
        barrier = threading.Barrier(pool.size)
        parallel_map(lambda _: barrier.wait(), range(pool.size))  # Starts all of the threads.
        assert call_in_forked_child(map_absolute_values) == [1, 2, 3]


@pytest.mark.parametrize(
    ("column_count", "radius", "method"),
    [(1, 2, "fft"), (2, 2, "fft"), (1, 20, "bh"), (2, 20, "bh"), (3, 2, "bh")],
)
def test_tsne_gradient_on_the_pool_matches_opentsne(column_count, radius, method):
    row_count = 2 * tsne.ROWS_PER_TASK + 1
    random = np.random.default_rng(0)
    Y = radius * random.normal(size=(row_count, column_count))
    P = sp.csr_matrix(sp.random_array((row_count, row_count), density=0.01, rng=random))
    P /= P.sum()
    compute_divergence = getattr(
        importlib.import_module("openTSNE.tsne"), f"kl_divergence_{method}"
    )
    _, expected = compute_divergence(
        Y,
        P,
        dof=1,
        bh_params={"theta": tsne.BARNES_HUT_THETA},
        fft_params={
            "min_num_intervals": tsne.MIN_GRID_INTERVAL_COUNT,
            "ints_in_interval": tsne.GRID_INTERVAL_WIDTH,
        },
    )
    with use_threads(2):
        gradient = tsne.compute_tsne_gradient(Y, P)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("directory_name", "metadata_name", "is_user_code"),
    [
        ("site-packages", "other", False),
        ("target", "package-1.0.dist-info", False),
        ("project", "package.egg-info", True),  # An editable install leaves this in the sources.
        ("site-packages-notes", "other", True),
    ],
)
def test_only_user_code_is_pickled_by_value(
    tmp_path, monkeypatch, directory_name, metadata_name, is_user_code
):
    directory = tmp_path / directory_name
    (directory / metadata_name).mkdir(parents=True)
    (directory / "example_module.py").touch()
    (tmp_path / "site-packages").mkdir(exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.syspath_prepend(directory)
    module = importlib.import_module("example_module")
    try:
        assert (module in list_user_modules()) == is_user_code
    finally:
        del sys.modules["example_module"]


@pytest.mark.slow
def test_evaluate_runs_workers_with_packages_outside_the_prefix(tmp_path):
    # As under `uv run --with`, an empty environment finds the packages through its search path.
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(tmp_path)
    package_directories = [*site.getsitepackages(), str(Path(lqlelab.__file__).parents[1])]
    stdout = run_python(
        """
        from sklearn.datasets import load_iris
        from sklearn.decomposition import PCA

        from lqlelab import evaluate

        X, y = load_iris(return_X_y=True)
        serial, parallel = (evaluate(X, y, {"PCA": PCA()}, [1, 2], n_jobs=n) for n in (1, 2))
        print(parallel.scores.equals(serial.scores))
        """,
        executable=builder.ensure_directories(tmp_path).env_exe,
        PYTHONPATH=os.pathsep.join(package_directories),
    )
    assert stdout.strip() == "True"

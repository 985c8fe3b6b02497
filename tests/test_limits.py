"""Test memory limits, progress reporting and interruption."""

import platform
import re
import signal
import subprocess
import sys
import textwrap
import time
import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from support import assert_same

from lqlelab import IWLLE, LLE, LQLE, datasets, metrics
from lqlelab._runtime import jit, memory
from lqlelab._runtime.memory import _iter_cgroup_available_memory
from lqlelab.linalg.lu import numeric

requires_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="Uses Linux resource limits and signals."
)


def start_python_process(code):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@requires_linux
@pytest.mark.slow
def test_fit_under_memory_limit_raises_or_uses_iterative_solver():
    process = start_python_process("""
        import resource

        import numpy as np
        import psutil

        from lqlelab import IWLLE, LLE, LQLE

        X = np.random.default_rng(0).random((12_000, 12))
        # Load the compiled code and the libraries before the limit is set.
        IWLLE(n_jobs=2, global_weight=0).fit(X[:4000])
        LLE(n_jobs=2, global_weight=0).fit(X[:4000])
        limit_bytes = psutil.Process().memory_info().vms + 300_000_000
        resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
        for model in [
            LLE(n_neighbors=5000),
            LLE(n_components=5000),
            LLE(n_neighbors=14, reg=1e-6, global_weight=0),
            LQLE(degree=32, n_neighbors=3000),
            IWLLE(global_weight=0),
        ]:
            try:
                print(model.set_params(n_jobs=2).fit(X).diagnostics_.solver)
            except ValueError as error:
                print(error)
    """)
    stdout, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    *error_messages, iwlle_solver = stdout.splitlines()
    assert len(error_messages) == 4
    for message in error_messages:
        assert "GB of memory" in message
        assert "lower n_" in message.lower()
    assert iwlle_solver == "lobpcg"


@pytest.mark.parametrize("estimator_class", [LQLE, IWLLE])
def test_many_components_allocate_no_dense_square_matrix(estimator_class):
    row_count = 10_000
    projection = np.random.default_rng(0).normal(0, 0.1, (2, 15))
    X = np.sin(datasets.swiss_roll(row_count).target @ projection)
    tracemalloc.start()
    estimator_class(n_components=12).fit(X)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    square_matrix_bytes = X.itemsize * row_count**2
    assert peak_bytes < square_matrix_bytes / 8


def test_progress_is_printed_only_when_verbose(roll, capsys):
    LLE().fit(roll)
    assert capsys.readouterr() == ("", "")
    LLE(verbose=True).fit(roll)
    stderr = capsys.readouterr().err
    for stage in ("neighbours", "local models", "eigenvectors"):
        assert stage in stderr


@pytest.mark.parametrize(("flops_per_second", "expect_estimate"), [(1e3, True), (1e6, False)])
def test_duration_estimate_is_printed_only_for_slow_factorization(
    roll, capsys, monkeypatch, flops_per_second, expect_estimate
):
    monkeypatch.setattr(jit, "MAX_LIBRARY_SECONDS", 0)
    monkeypatch.setattr(numeric, "FLOPS_PER_SECOND", flops_per_second)
    LLE(verbose=True).fit(roll)
    has_estimate = "will take roughly" in capsys.readouterr().err
    assert has_estimate == expect_estimate


@requires_linux
@pytest.mark.slow
def test_sigint_stops_fit_and_preserves_previous_fit():
    process = start_python_process("""
        import signal
        import sys

        import numpy as np

        from lqlelab import LLE

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).random((400_000, 40))  # Too large to fit within the timeout.
        model = LLE().fit(X[:500]).set_params(verbose=True)
        sys.stderr = sys.stdout
        try:
            model.fit(X)
        except KeyboardInterrupt:
            print("interrupted with", len(model.embedding_))
    """)
    try:
        assert process.stdout.read(5)  # Blocks until the first progress bar is printed.
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=60)
        assert "interrupted with 500" in stdout
    finally:
        process.kill()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Elsewhere the exit waits.")
@pytest.mark.slow
def test_sigint_does_not_wait_for_lapack_and_exit_is_clean():
    process = start_python_process("""
        import ctypes
        import signal

        import numpy as np
        import scipy.sparse as sp

        from lqlelab.linalg import dense_solver, eigen

        def run_slow_lapack_call(*args, **kwargs):
            # Broadcasting makes one call take many minutes in little memory.
            matrix = np.cov(np.random.default_rng(0).random((300, 300)))
            matrices = np.broadcast_to(matrix, (100_000, 300, 300))
            print("started", flush=True)
            np.linalg.eigvalsh(matrices)

        # The crash is a race, so also detect whether C's exit handlers run during the call.
        libc = ctypes.CDLL(None)
        libc.on_exit(libc.abort, None)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dense_solver.eigh = run_slow_lapack_call
        try:
            eigen.lowest_eigenvectors(sp.csr_array(np.eye(400) - 1 / 400), 150)
        except KeyboardInterrupt:
            print("interrupted")
            raise SystemExit(7)
    """)
    try:
        assert process.stdout.readline()
        time.sleep(0.2)  # Lets the LAPACK call begin.
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=30)
        assert "interrupted" in stdout
        assert process.returncode == 7
    finally:
        process.kill()


class CgroupMemory(NamedTuple):
    limit: int | str
    usage: int
    shared: int = 0


CGROUP_V1_UNLIMITED = 2**63 - 4096
CGROUP_LIMIT_FILES = {1: "memory.limit_in_bytes", 2: "memory.max"}
CGROUP_USAGE_KEYS = {1: "total_rss", 2: "anon"}
CGROUP_SHARED_KEYS = {1: "total_shmem", 2: "shmem"}


def write_text_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("version", "membership", "memory_by_directory", "expected_bytes"),
    [
        pytest.param(2, "0::/", {"": CgroupMemory(900, 100)}, 800, id="v2 container"),
        pytest.param(
            2,
            "0::/job/step",
            {"job": CgroupMemory(900, 300), "job/step": CgroupMemory("max", 100)},
            600,
            id="v2 nested",
        ),
        pytest.param(2, "0::/job", {"job": CgroupMemory("max", 100)}, None, id="v2 unlimited"),
        pytest.param(2, "0::/", {"": CgroupMemory(900, 100, shared=300)}, 500, id="v2 shmem"),
        pytest.param(
            1, "4:memory:/", {"memory": CgroupMemory(900, 100, shared=300)}, 500, id="v1 shmem"
        ),
        pytest.param(
            1,
            "5:cpu:/\n4:memory:/docker/hidden",
            {"memory": CgroupMemory(900, 100)},
            800,
            id="v1 container",
        ),
        pytest.param(
            1,
            "4:memory:/job\n0::/",
            {"memory": CgroupMemory(CGROUP_V1_UNLIMITED, 9), "memory/job": CgroupMemory(7, 2)},
            5,
            id="v1 nested",
        ),
    ],
)
def test_available_memory_respects_cgroup_limits(
    tmp_path, version, membership, memory_by_directory, expected_bytes
):
    write_text_file(tmp_path / "proc/self/cgroup", membership)
    usage_key = CGROUP_USAGE_KEYS[version]
    for name, cgroup in memory_by_directory.items():
        directory = tmp_path / "sys/fs/cgroup" / name
        statistics = f"file 70\n{usage_key} {cgroup.usage}\n{usage_key}_huge 50"
        statistics += f"\n{CGROUP_SHARED_KEYS[version]} {cgroup.shared}\nshmem_thp 20"
        write_text_file(directory / CGROUP_LIMIT_FILES[version], cgroup.limit)
        write_text_file(directory / "memory.stat", statistics)
    assert min(_iter_cgroup_available_memory(tmp_path), default=None) == expected_bytes


@pytest.mark.parametrize(
    ("required_bytes", "expected_sizes"),
    [
        (20.1e9, "20.10 GB of memory, and the limit is 18.80 GB (80% of the 23.50 GB"),
        (18.8e9 + 1, "18.81 GB of memory, and the limit is 18.80 GB (80% of the 23.50 GB"),
    ],
)
def test_memory_error_states_the_exceeded_limit(monkeypatch, required_bytes, expected_sizes):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 23_500_000_000)
    memory.require_memory(18.8e9 - 1, "The factor", "Lower n_neighbors.")
    with pytest.raises(memory.TooLargeError, match=re.escape(expected_sizes)):
        memory.require_memory(required_bytes, "The factor", "Lower n_neighbors.")


def spread_columns(X, column_count):
    """Return a sparse matrix of `column_count` columns, of which only those of `X` are used."""
    narrow = sp.csr_array(X)
    column_indices = np.linspace(0, column_count - 1, X.shape[1]).astype(np.int64)
    contents = (narrow.data, column_indices[narrow.indices], narrow.indptr)
    return sp.csr_array(contents, shape=(len(X), column_count))


@pytest.mark.parametrize("column_count", [2**31 - 1, 2**40])
def test_too_many_sparse_columns_are_refused(Estimator, roll, column_count):
    with pytest.raises(ValueError, match=f"X has {column_count:,} columns"):
        Estimator().fit(spread_columns(roll[:200], column_count))


def test_metrics_refuse_too_many_sparse_columns(roll):
    X = spread_columns(roll, 2**40)
    with pytest.raises(ValueError, match="columns, but at most"):
        metrics.intrinsic_dimension(X)
    with pytest.raises(ValueError, match="columns, but at most"):
        metrics.trustworthiness(X, roll[:, :2], 5)


def test_sparse_columns_are_refused_only_beyond_available_memory(monkeypatch, roll):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 10**8)
    with pytest.raises(memory.TooLargeError, match="2,147,483,646 columns"):
        LLE().fit(spread_columns(roll, 2**31 - 2))
    embedding = LLE().fit_transform(spread_columns(roll, 200_000))
    assert_same(embedding, LLE().fit_transform(roll))


def test_advice_for_too_many_sparse_columns_gives_the_same_distances(roll):
    X = spread_columns(roll[:200], 2**40)
    with pytest.raises(ValueError) as exception_info:
        LLE().fit(X)
    expression = re.search(r"csr_array\(.*\)", str(exception_info.value)).group()
    compacted = eval(expression, {"csr_array": sp.csr_array, "np": np, "X": X})
    np.testing.assert_array_equal(compacted.toarray(), roll[:200])

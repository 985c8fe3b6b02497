"""JIT compilation and its disk cache."""

import errno
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType

import numba
import numpy as np
import pytest

from lqlelab import LQLE, datasets
from lqlelab._runtime.compiler import COMPILE_NOTICE
from lqlelab._runtime.jit import jit_compile
from tools import list_notebooks


def write_jit_module(path, source):
    """Write `source` to `path`, after an import of `jit_compile`."""
    path.write_text(f"from lqlelab._runtime.jit import jit_compile\n{textwrap.dedent(source)}")


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME applies only to Linux.")
@pytest.mark.parametrize("has_user_cache", [True, False])
@pytest.mark.slow
def test_compilation_works_in_a_read_only_directory(tmp_path, has_user_cache):
    # A regular file cannot be used as a directory. Unlike permissions, that also stops root.
    unusable_directory = tmp_path / "__pycache__"
    unusable_directory.touch()
    script = tmp_path / "script.py"
    write_jit_module(
        script,
        """
        @jit_compile
        def double(x):
            return 2 * x

        print(double(21))
        """,
    )
    home = str(tmp_path if has_user_cache else unusable_directory)
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    assert subprocess.check_output([sys.executable, script], env=environment).strip() == b"42"
    assert any(tmp_path.rglob("*.nbc")) == has_user_cache


@pytest.mark.slow
def test_editing_a_callee_invalidates_cached_callers_in_other_files(tmp_path):
    script = tmp_path / "caller.py"
    write_jit_module(
        script,
        """
        from callee import get_value

        @jit_compile
        def call_get_value():
            return get_value()

        print(call_get_value())
        """,
    )
    for value in (1, 22):
        write_jit_module(tmp_path / "callee.py", f"@jit_compile\ndef get_value(): return {value}")
        assert int(subprocess.check_output([sys.executable, script])) == value


def double(x):
    return 2 * x


@pytest.fixture
def compile_double(monkeypatch, tmp_path):
    """A function that compiles a new copy of `double`, with its cache in `tmp_path`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return lambda: jit_compile(FunctionType(double.__code__, globals()))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("remaining_fraction", [0, 0.5])
def test_truncated_cache_file_is_replaced(compile_double, tmp_path, suffix, remaining_fraction):
    compile_double()(1)
    (cache_file,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(cache_file, int(remaining_fraction * cache_file.stat().st_size))

    recompiled = compile_double()
    assert recompiled(21) == 42
    assert not recompiled.dispatcher.stats.cache_hits

    reloaded = compile_double()
    assert reloaded(21) == 42
    assert reloaded.dispatcher.stats.cache_hits


def test_compilation_works_on_a_full_disk(compile_double, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert compile_double()(21) == 42


def test_threads_share_one_dispatcher(compile_double):
    compiled = compile_double()
    barrier = threading.Barrier(4)

    def get_dispatcher(_):
        barrier.wait()
        return compiled.dispatcher

    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(get_dispatcher, range(4)))) == 1


@pytest.mark.slow
def test_notice_is_printed_once_and_only_for_our_cache_misses(tmp_path):
    script = tmp_path / "script.py"
    write_jit_module(
        script,
        """
        import numba

        @jit_compile
        def double(x):
            return 2 * x

        print(double(21), double(0.5), numba.njit(lambda: 3)())
        """,
    )
    command = [sys.executable, "-W", "error", script]
    for expected_stderr in (f"{COMPILE_NOTICE}\n", ""):
        process = subprocess.run(command, capture_output=True, text=True, check=True)
        assert process.stdout == "42 1.0 3\n"
        assert process.stderr == expected_stderr


@pytest.mark.project
def test_no_page_stores_the_notice():
    for path in list_notebooks():
        assert COMPILE_NOTICE not in path.read_text(encoding="utf-8"), path


@pytest.mark.slow
def test_fit_gives_the_same_embedding_with_the_jit_disabled():
    script = textwrap.dedent("""
        from lqlelab import LQLE, datasets
        from lqlelab._runtime import jit

        jit.MAX_LIBRARY_SECONDS = 0
        X = datasets.swiss_roll(200).data.repeat(2, axis=1)
        print(*LQLE().fit_transform(X)[:, 0])
    """)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    X = datasets.swiss_roll(200).data.repeat(2, axis=1)
    expected = LQLE().fit_transform(X)[:, 0]
    np.testing.assert_allclose(np.array(output.split(), float), expected, atol=1e-6)

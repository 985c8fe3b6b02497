"""The status line that a slow fit shows by default."""

import io
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lqlelab import LLE
from lqlelab._runtime import progress
from lqlelab._runtime.threads import use_threads

TIMEOUT_SECONDS = 30


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def wait_for_text(self, text):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while text not in self.getvalue():
            assert time.monotonic() < deadline, self.getvalue()
            time.sleep(0.001)


def attach_terminal(monkeypatch, delay_seconds=0):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "STATUS_DELAY_SECONDS", delay_seconds)
    monkeypatch.setattr(progress, "STATUS_REFRESH_SECONDS", 0.001)
    return terminal


def test_slow_fit_shows_its_stage_by_default_and_erases_the_line(monkeypatch, roll):
    terminal = attach_terminal(monkeypatch)

    class SlowLLE(LLE):
        def _weights(self, *args, **kwargs):
            with progress.time_stage("slow stage"):
                terminal.wait_for_text("lqlelab, slow stage, 00:")
            return super()._weights(*args, **kwargs)

    threads_before = threading.enumerate()
    SlowLLE().fit(roll)
    *_, last_line, remainder = terminal.getvalue().split("\r")
    assert last_line.isspace()
    assert not remainder
    assert "\n" not in terminal.getvalue()
    assert set(threading.enumerate()) <= set(threads_before)


@pytest.mark.parametrize(
    ("items", "expected_text"), [(range(4), "search:  75%"), (iter(range(4)), "search: step 3")]
)
def test_status_line_counts_the_steps_of_a_loop(monkeypatch, items, expected_text):
    terminal = attach_terminal(monkeypatch)
    with use_threads(1, verbose=None):
        for index in progress.track_progress(items, "search"):
            if index == 3:
                terminal.wait_for_text(expected_text)


def test_fit_within_the_delay_prints_nothing(monkeypatch, roll):
    terminal = attach_terminal(monkeypatch, delay_seconds=3600)
    LLE().fit(roll)
    assert not terminal.getvalue()


@pytest.mark.parametrize(("verbose", "expected_count"), [(None, 1), (False, 0), (True, 0)])
def test_only_the_outermost_default_block_has_a_status_line(monkeypatch, verbose, expected_count):
    attach_terminal(monkeypatch)
    calls = []
    monkeypatch.setattr(progress, "_draw_status_line", lambda *arguments: calls.append(arguments))
    with use_threads(1, verbose), use_threads(1, verbose=None):
        pass
    assert len(calls) == expected_count


@pytest.mark.parametrize("stream", [io.StringIO(), None, object()])
def test_pipe_or_log_is_not_interactive(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    assert not progress.is_interactive()


def test_worker_on_a_terminal_is_not_interactive(monkeypatch):
    attach_terminal(monkeypatch)
    assert progress.is_interactive()
    with ThreadPoolExecutor(1) as worker_thread:
        assert not worker_thread.submit(progress.is_interactive).result()
    monkeypatch.setattr(multiprocessing, "parent_process", multiprocessing.current_process)
    assert not progress.is_interactive()


@pytest.mark.parametrize("allow_stdin", [True, False])
def test_notebook_is_interactive_only_if_it_accepts_input(monkeypatch, allow_stdin):
    shell = SimpleNamespace(parent_header={"content": {"allow_stdin": allow_stdin}})
    stream_class = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setattr(sys, "stderr", stream_class())
    assert progress.is_interactive() == allow_stdin

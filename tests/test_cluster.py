"""Sweeps on a real Dask cluster, on loopback, against the same sweeps in this process."""

import importlib
import os
import sys
from contextlib import contextmanager

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from lqlelab import LLE, LQLE, datasets, evaluate, plot, reproduce

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
plt.switch_backend("agg")

WORKER_COUNT = 2


@pytest.fixture(scope="module")
def client():
    ephemeral_address = "127.0.0.1:0"
    with (
        distributed.LocalCluster(
            n_workers=WORKER_COUNT,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=ephemeral_address,
            worker_dashboard_address=ephemeral_address,
            memory_limit=None,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@contextmanager
def use_cluster(client, marker_directory, crash_worker):
    """Run joblib on `client`. With `crash_worker`, the first worker to start a task exits."""
    task_marker = marker_directory / "task_started"
    crash_marker = marker_directory / "worker_crashed"

    class TaskMonitor(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **kwargs):
            if finish != "executing":
                return
            task_marker.touch()
            if crash_worker:
                try:
                    crash_marker.touch(exist_ok=False)  # Atomic, so only one worker exits.
                except FileExistsError:
                    return
                os._exit(1)

    client.wait_for_workers(WORKER_COUNT, timeout=120)
    client.register_plugin(TaskMonitor(), name="task_monitor")
    with parallel_config(backend="dask"):
        yield
    assert task_marker.exists()
    assert crash_marker.exists() == crash_worker


@pytest.mark.parametrize("crash_worker", [False, True])
def test_reproduce_matches_serial_result(client, crash_worker, tmp_path, monkeypatch):
    settings_path = tmp_path / "settings.ini"
    settings_path.write_text("[common]\nseeds = 2\n[iris]\nd_grid = (1, 2)\nk_grid = (6, 9)\n")

    monkeypatch.setenv("LQLELAB_CACHE", str(tmp_path / "serial"))
    serial_table = reproduce("iris", settings=settings_path, n_jobs=1, verbose=False)
    assert serial_table.reproduced.count() > 10

    monkeypatch.setenv("LQLELAB_CACHE", str(tmp_path / "cluster"))
    with use_cluster(client, tmp_path, crash_worker):
        cluster_table = reproduce("iris", settings=settings_path, verbose=False)
    pd.testing.assert_frame_equal(cluster_table, serial_table, check_exact=True)


def compute_sweep_positions():
    """Draw a parameter sweep, and return the point positions in each panel."""
    grid = {"n_neighbors": [8, 12], "reg": [1e-3, 1e-2]}
    panels = plot.sweep(LQLE(n_jobs=1), datasets.swiss_roll(600).data, grid)
    plt.close("all")
    return [ax.collections[0].get_offsets() for ax in panels]


@pytest.mark.parametrize("crash_worker", [False, True])
def test_sweep_matches_serial_result(client, crash_worker, tmp_path):
    serial_positions = compute_sweep_positions()
    with use_cluster(client, tmp_path, crash_worker):
        cluster_positions = compute_sweep_positions()
    np.testing.assert_allclose(cluster_positions, serial_positions, atol=1e-9)


def test_evaluate_matches_serial_result_and_sends_user_code(client, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # The workers cannot import from there.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    wine = datasets.load("wine")
    for column_count in (1, 4):
        (tmp_path / "local_method.py").write_text(
            "class LocalMethod:\n"
            "    def fit_transform(self, X):\n"
            f"        return X[:, :{column_count}]\n"
        )
        module = importlib.reload(importlib.import_module("local_method"))
        methods = {"LLE": LLE(n_jobs=1), "local": module.LocalMethod()}

        serial_result = evaluate(wine.data, wine.target, methods, [2, 3], verbose=False)
        with use_cluster(client, tmp_path, crash_worker=False):
            cluster_result = evaluate(wine.data, wine.target, methods, [2, 3], verbose=False)
        assert set(cluster_result.scores.query("method == 'local'").n_components) == {column_count}
        pd.testing.assert_frame_equal(cluster_result.scores, serial_result.scores)

"""The stored results behind the guides, and the mechanism that checks and reruns them."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from benchmarks import fashion_mnist
from lqlelab.datasets.files import MissingDataError
from studies.__main__ import main
from studies.checks import find_mismatches
from studies.guide import STUDIES
from studies.result_files import read_results
from studies.runner import Task, check_part
from studies.study import RESULTS_DIRECTORY, NamedArray, Study

pytestmark = pytest.mark.project

TESTED_TASKS = [Task(study, part) for study in STUDIES.values() for part in study.tested_parts]

# The score of seed s is s + 0.5 in every part. "stale" and "outdated" differ in their samples, and
# "current" only outside its sample, where a rerun would be visible.
STORED_TEXT = """\
input,seed,score,seconds
stale,0,0.9,7
stale,1,0.9,7
current,0,0.50000,7
current,1,9,7
outdated,0,0.1,7
outdated,2,0.1,7
"""


@pytest.mark.parametrize("task", TESTED_TASKS, ids=lambda task: task.label)
def test_stored_results_match_recomputed_sample(task, monkeypatch):
    monkeypatch.setenv("LQLELAB_OFFLINE", "1")
    result = check_part(task)
    if result.skip_reason:
        pytest.skip(result.skip_reason)
    assert not result.mismatches, f"Rerun the stale parts: python -m studies {task.study.name}"


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_result_file_matches_study_declaration(study):
    stored = read_results(study)
    assert list(stored[study.part_column].unique()) == list(study.parts)
    assert not stored.duplicated(list(study.key_columns)).any()
    assert bool(study.tested_parts) == study.has_sample


def test_every_result_file_has_a_study():
    assert {path.stem for path in RESULTS_DIRECTORY.iterdir()} == set(STUDIES)


def test_find_mismatches_applies_tolerance_by_column():
    stored = pd.DataFrame({"k": [6, np.nan], "r2": [0.5, 0.7], "count": [1, 2], "warned": False})
    sample = pd.DataFrame({"k": [None], "r2": [0.71], "count": [3], "warned": [True]})
    assert find_mismatches(stored, sample, ["k"], {"r2": 0.02}) == [
        "k=None: count is 3, stored 2",
        "k=None: warned is True, stored False",
    ]
    assert find_mismatches(stored, sample, ["k"], 1.0) == ["k=None: warned is True, stored False"]


def test_find_mismatches_reports_missing_rows_columns_and_values():
    stored = pd.DataFrame({"seed": [0, 1, 1], "score": [0.5, 0.6, 0.6]})
    sample = pd.DataFrame({"seed": [0, 1, 2], "score": [np.nan, 0.6, 0.7]})
    assert find_mismatches(stored, sample, ["seed"], 1.0) == [
        "seed=0: score is nan, stored 0.5",
        "seed=1: 2 stored rows, expected 1",
        "seed=2: 0 stored rows, expected 1",
    ]
    assert find_mismatches(stored, sample.assign(r2=1), ["seed"], 1.0) == [
        "column 'r2' is not stored"
    ]
    with pytest.raises(ValueError, match="no rows"):
        find_mismatches(stored, sample[:0], ["seed"], 1.0)


def compute_rows(part, seeds=(0, 1)):
    return [{"input": part, "seed": seed, "score": seed + 0.5, "seconds": 3} for seed in seeds]


@pytest.fixture
def study(tmp_path):
    result_file = tmp_path / "example.csv"
    result_file.write_text(STORED_TEXT)
    return Study(
        result_file=result_file,
        key_columns=("input", "seed"),
        parts=("stale", "current", "outdated"),
        compute_part=compute_rows,
        cpu_seconds=1,
        compute_sample=lambda part: compute_rows(part, seeds=[0]),
        timing_columns=("seconds",),
    )


def run_command(study, *arguments):
    return main(["--jobs=1", *arguments], {study.name: study})


def test_check_names_all_stale_parts_and_writes_nothing(study, capsys):
    assert run_command(study, "--check") == 1
    stale_lines = [line for line in capsys.readouterr().out.splitlines() if "Stale:" in line]
    assert stale_lines == ["Stale: example: stale", "Stale: example: outdated"]
    assert study.result_file.read_text() == STORED_TEXT


def test_rerun_replaces_only_stale_parts_and_keeps_stored_timings(study):
    assert run_command(study) == 0
    assert study.result_file.read_text().splitlines() == [
        "input,seed,score,seconds",
        "stale,0,0.5,7",
        "stale,1,1.5,7",
        "current,0,0.50000,7",
        "current,1,9,7",
        "outdated,0,0.5,7",
        "outdated,1,1.5,3",
    ]
    assert run_command(study, "--check") == 0


def test_all_and_timings_options_replace_every_value(study):
    assert run_command(study, "--all", "--timings") == 0
    stored = read_results(study)
    assert stored.score.tolist() == [0.5, 1.5] * 3
    assert stored.seconds.tolist() == [3] * 6


def test_missing_result_file_is_created(study):
    study.result_file.unlink()
    assert run_command(study) == 0
    assert read_results(study).score.tolist() == [0.5, 1.5] * 3


def test_study_without_sample_runs_only_when_named(study):
    peer_study = dataclasses.replace(study, compute_sample=None)
    run_command(peer_study, "--all")
    assert study.result_file.read_text() == STORED_TEXT
    run_command(peer_study, "example")
    assert read_results(study).score.tolist() == [0.5, 1.5] * 3


def test_rerun_keeps_arrays_of_other_parts(study):
    array_file = study.result_file.with_suffix(".npz")
    np.savez(array_file, stale=[0], current=[0])

    def compute_part(part):
        return [*compute_rows(part), NamedArray(part, np.array([1]))]

    run_command(dataclasses.replace(study, compute_part=compute_part))
    with np.load(array_file) as arrays:
        values = {name: array.item() for name, array in arrays.items()}
    assert values == {"stale": 1, "current": 0, "outdated": 1}


def test_stale_part_without_optional_module_is_left_as_stored(study, capsys):
    assert run_command(dataclasses.replace(study, required_modules=["uninstalled_peer"])) == 1
    assert "left as stored: example: stale. The module uninstalled_peer" in capsys.readouterr().out
    assert study.result_file.read_text() == STORED_TEXT


@pytest.mark.parametrize("options", [[], ["--all"], ["--check"]])
def test_part_without_data_is_left_as_stored(study, options, capsys):
    def raise_missing_data(part):
        raise MissingDataError("usps_all.mat is missing.")

    study = dataclasses.replace(
        study, compute_part=raise_missing_data, compute_sample=raise_missing_data
    )
    assert run_command(study, *options) == 0
    assert "left as stored: example: stale. usps_all.mat is missing." in capsys.readouterr().out
    assert study.result_file.read_text() == STORED_TEXT


def test_missing_fashion_mnist_error_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("FASHION_MNIST", str(tmp_path))
    with pytest.raises(MissingDataError, match="dataset-fashion-mnist"):
        fashion_mnist.load_images(1)

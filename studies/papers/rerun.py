"""Find the stale results of the studies, recompute them, and report what changed."""

import platform
import time
from typing import NamedTuple

import pandas as pd
from joblib import cpu_count

from lqlelab.datasets import files as data_files
from lqlelab.reproduction.plans import get_study_datasets
from lqlelab.reproduction.results import SCORE_KEY_COLUMNS
from lqlelab.reproduction.runner import run_plan
from studies.papers.checks import find_score_mismatches
from studies.papers.store import ResultStore

# Scores are stored to four decimals, so a smaller difference comes from parsing them.
PARSING_TOLERANCE = 1e-9


class ResultKey(NamedTuple):
    """The unit in which results are stored, checked and rerun."""

    study: str
    dataset: str

    def __str__(self) -> str:
        return f"{self.study} on {self.dataset}"


def list_result_keys(store: ResultStore, study_names: list[str]) -> list[ResultKey]:
    """List each of `study_names` with each of its data sets."""
    study_datasets = get_study_datasets(store.settings)
    return [ResultKey(study, dataset) for study in study_names for dataset in study_datasets[study]]


def fetch_data_files() -> dict[str, str]:
    """Fetch every data file, and return the error message for each unavailable data set."""
    error_messages = {}
    for dataset in data_files.SOURCES:
        try:
            data_files.fetch(dataset)
        except data_files.MissingDataError as error:
            error_messages[dataset] = str(error)
    return error_messages


def find_stale_reason(store: ResultStore, key: ResultKey, check_scores: bool) -> str | None:
    """Return why the results of `key` are stale, or None if they are current.

    The settings are always compared. With `check_scores`, a sample of scores is recomputed too.
    """
    settings_mismatch = store.find_settings_mismatch(key.study, key.dataset)
    if settings_mismatch or not check_scores:
        return settings_mismatch
    mismatches = find_score_mismatches(store, key.study, key.dataset)
    if not mismatches:
        return None
    return f"{len(mismatches)} of the recomputed scores differ, such as {mismatches[0]}"


def describe_score_changes(old_scores: pd.DataFrame, new_scores: pd.DataFrame) -> str:
    """Describe how many scores were changed, added and dropped, or return "" if none were."""
    merged = old_scores.merge(
        new_scores, how="outer", on=SCORE_KEY_COLUMNS, suffixes=("_old", "_new"), indicator="source"
    )
    differences = (merged.value_new - merged.value_old).abs()
    counts = {
        f"changed, by up to {differences.max():.4f}": (differences > PARSING_TOLERANCE).sum(),
        "added": (merged.source == "right_only").sum(),
        "dropped": (merged.source == "left_only").sum(),
    }
    return "; ".join(f"{count:,} scores {change}" for change, count in counts.items() if count > 0)


def replace_results(
    store: ResultStore, key: ResultKey, progress_label: str, use_cache: bool
) -> str:
    """Compute and store the results of `key`, and describe how the stored scores changed."""
    plan = store.build_plan(key.study, key.dataset)
    results = run_plan(plan, progress_label=progress_label, use_cache=use_cache)
    if store.get_paths(key.study, key.dataset).scores.exists():
        old_scores = store.load_unvalidated(key.study, key.dataset).scores
        changes = describe_score_changes(old_scores, results.scores)
    else:
        changes = f"{len(results.scores):,} new scores"
    store.save_results(key.study, key.dataset, results)
    return changes


def rerun_results(
    store: ResultStore, keys: list[ResultKey], use_cache: bool = True
) -> dict[ResultKey, float]:
    """Replace the results of `keys`, print the changes, and return the seconds that each took."""
    print(f"The results will replace those in {store.directory}.", flush=True)
    durations = {}
    changed_count = 0
    for number, key in enumerate(keys, start=1):
        start_time = time.perf_counter()
        changes = replace_results(store, key, f"{number} of {len(keys)}, {key}", use_cache)
        durations[key] = time.perf_counter() - start_time
        if changes:
            changed_count += 1
            print(f"Replaced the stored results of {key}: {changes}.", flush=True)
    print(f"Scores changed in {changed_count} of {len(keys)} results.")
    print("To undo this run: git restore nbs/reproduction/results")
    return durations


def save_durations(store: ResultStore, durations: dict[ResultKey, float]) -> None:
    """Store the total of `durations` for each study that ran on all of its data sets."""
    path = store.directory / "seconds.csv"
    stored_rows = {}
    if path.exists():
        stored_rows = pd.read_csv(path, index_col="study").to_dict("index")
    machine = f"{cpu_count()} {platform.machine()} cores under {platform.system()}"
    rows = {}
    for study in get_study_datasets(store.settings):
        keys = list_result_keys(store, [study])
        if all(key in durations for key in keys):
            total_seconds = sum(durations[key] for key in keys)
            rows[study] = {"seconds": round(total_seconds), "machine": machine}
        elif study in stored_rows:
            rows[study] = stored_rows[study]
    frame = pd.DataFrame.from_dict(rows, orient="index")
    frame.to_csv(path, index_label="study", lineterminator="\n")

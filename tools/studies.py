"""Rerun the studies of settings.ini on each data set whose stored results are stale.

Results are stale if their settings have changed, or if a recomputed sample of their scores
differs from the stored ones. Results whose data file is unavailable are left as stored.
"""

import argparse
import sys
from collections.abc import Container, Sequence

from lqlelab.reproduction.plans import get_study_datasets
from studies.papers.rerun import (
    ResultKey,
    fetch_data_files,
    find_stale_reason,
    list_result_keys,
    rerun_results,
    save_durations,
)
from studies.papers.store import ResultStore


def parse_arguments(argv: Sequence[str], study_names: list[str]) -> argparse.Namespace:
    """Parse the command line `argv`, whose positional arguments must be among `study_names`."""
    parser = argparse.ArgumentParser(prog="python -m tools.studies", description=__doc__)
    parser.add_argument("studies", nargs="*", default=study_names, help="default: every study")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--check", action="store_true", help="only report; exit with 1 if stale")
    modes.add_argument("--all", action="store_true", help="rerun the current results too")
    modes.add_argument("--timed", action="store_true", help="as --all, uncached; store the times")
    arguments = parser.parse_args(argv)
    unknown_names = [name for name in arguments.studies if name not in study_names]
    if unknown_names:
        parser.error(f"no study {', '.join(unknown_names)}; choose from {', '.join(study_names)}")
    return arguments


def report_stale_results(
    store: ResultStore, keys: list[ResultKey], missing_datasets: Container[str]
) -> list[ResultKey]:
    """Print and return the stale `keys`. For `missing_datasets`, only settings are compared."""
    stale_keys = []
    for key in keys:
        reason = find_stale_reason(store, key, check_scores=key.dataset not in missing_datasets)
        if reason:
            stale_keys.append(key)
            print(f"Stale: {key}: {reason}.", flush=True)
    return stale_keys


def print_keys_by_study(status: str, keys: list[ResultKey]) -> None:
    """Print one line for each study in `keys`, with `status` and the data sets."""
    for study in dict.fromkeys(key.study for key in keys):
        datasets = [key.dataset for key in keys if key.study == study]
        print(f"{status:>14}  {study}: {', '.join(datasets)}")


def main(argv: Sequence[str], store: ResultStore) -> int:
    """Run the command line `argv` on the results in `store`, and return the exit status."""
    arguments = parse_arguments(argv, list(get_study_datasets(store.settings)))
    keys = list_result_keys(store, arguments.studies)
    fetch_errors = fetch_data_files()
    unavailable_keys = [key for key in keys if key.dataset in fetch_errors]

    if arguments.all or arguments.timed:
        report_stale_results(store, unavailable_keys, fetch_errors)
        selected_keys = keys
    else:
        print(f"Checking {len(keys)} stored results.", flush=True)
        selected_keys = report_stale_results(store, keys, fetch_errors)
        print(f"{len(selected_keys)} of {len(keys)} results are stale.", flush=True)

    rerun_keys = [key for key in selected_keys if key not in unavailable_keys]
    if rerun_keys and not arguments.check:
        durations = rerun_results(store, rerun_keys, use_cache=not arguments.timed)
        if arguments.timed:
            save_durations(store, durations)
        print_keys_by_study("rerun", rerun_keys)

    if unavailable_keys:
        print("These have no data file, so their scores were neither checked nor rerun:")
        print_keys_by_study("left as stored", unavailable_keys)
        print(*fetch_errors.values(), sep="\n")
    return 1 if arguments.check and selected_keys else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], ResultStore()))

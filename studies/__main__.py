"""Check the stored results behind the guides, and rerun the parts that are stale.

A part is stale if a recomputed sample of it differs from the stored rows. A part whose data or
optional module is missing is left as stored. The exit status is 1 if a stale part remains.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence

from studies.guide import STUDIES
from studies.runner import Task, check_parts, rerun_parts
from studies.study import Study


def describe_studies(studies: Mapping[str, Study]) -> str:
    """List the studies and their costs, for `--help`."""
    lines = ["studies, with the CPU seconds of a full rerun:"]
    for name, study in studies.items():
        note = "" if study.has_sample else "  only when named"
        lines.append(f"  {name:<24}{study.cpu_seconds:>6.0f}{note}")
    return "\n".join(lines)


def parse_arguments(argv: Sequence[str], studies: Mapping[str, Study]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m studies",
        description=__doc__,
        epilog=describe_studies(studies),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names",
        nargs="*",
        choices=studies,
        metavar="NAME",
        help="the studies to run (default: all except those that run only when named)",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--all", action="store_true", help="rerun every part, stale or not")
    mode.add_argument("--check", action="store_true", help="only report the stale parts")
    parser.add_argument(
        "--timings",
        action="store_true",
        help="also replace the CPU times in the rows that are rerun; use an idle machine",
    )
    parser.add_argument(
        "--jobs", type=int, default=-1, help="the number of processes (default: one for each core)"
    )
    return parser.parse_args(argv)


def find_stale_tasks(tasks: Sequence[Task], n_jobs: int) -> list[Task]:
    """Check `tasks`, print those that are stale or cannot be checked, and return the stale ones."""
    print(f"Checking {len(tasks)} parts.", flush=True)
    results = check_parts(tasks, n_jobs)
    skipped_results = [result for result in results if result.skip_reason]
    stale_results = [result for result in results if result.mismatches]
    for result in skipped_results:
        print(f"Not checked, left as stored: {result.task.label}. {result.skip_reason}")
    for result in stale_results:
        print(f"Stale: {result.task.label}", *result.mismatches, sep="\n    ")
    checked_count = len(results) - len(skipped_results)
    print(f"{len(stale_results)} of {checked_count} checked parts are stale.", flush=True)
    return [result.task for result in stale_results]


def rerun_tasks(tasks: Sequence[Task], n_jobs: int, replace_timings: bool) -> list[Task]:
    """Rerun and store `tasks`, print their progress, and return those left as stored."""
    skipped_results = []
    cpu_seconds: defaultdict[str, float] = defaultdict(float)
    for result in rerun_parts(tasks, n_jobs, replace_timings):
        if result.skip_reason:
            skipped_results.append(result)
            continue
        cpu_seconds[result.task.study.name] += result.cpu_seconds
        print(f"Rerun: {result.task.label} ({result.cpu_seconds:.0f} CPU s)", flush=True)

    for name, seconds in cpu_seconds.items():
        print(f"Total for {name}: {seconds:.0f} CPU s")
    for result in skipped_results:
        print(f"Not rerun, left as stored: {result.task.label}. {result.skip_reason}")
    if cpu_seconds:
        print("To redraw a page from the new results: python -m tools.notebooks --save PAGE")
    return [result.task for result in skipped_results]


def main(argv: Sequence[str], studies: Mapping[str, Study]) -> int:
    """Run the command line `argv` on `studies`, and return the exit status."""
    arguments = parse_arguments(argv, studies)
    names = arguments.names or [name for name, study in studies.items() if study.has_sample]
    tasks = [Task(studies[name], part) for name in names for part in studies[name].parts]

    if arguments.check:
        stale_tasks = find_stale_tasks(tasks, arguments.jobs)
        return 1 if stale_tasks else 0

    stale_tasks = []
    if not arguments.all:
        sampled_tasks = [task for task in tasks if task.study.has_sample]
        stale_tasks = find_stale_tasks(sampled_tasks, arguments.jobs)
        tasks = [task for task in tasks if task in stale_tasks or not task.study.has_sample]
    skipped_tasks = rerun_tasks(tasks, arguments.jobs, arguments.timings)
    has_stale_part = any(task in stale_tasks for task in skipped_tasks)
    return 1 if has_stale_part else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], STUDIES))

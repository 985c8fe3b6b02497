"""Check the parts of studies against their stored results, and rerun them."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from lqlelab.datasets.files import MissingDataError
from studies.checks import find_mismatches
from studies.result_files import read_results, replace_arrays, replace_rows
from studies.study import NamedArray, Row, Study


class Task(NamedTuple):
    """One part of one study."""

    study: Study
    part: str

    @property
    def label(self) -> str:
        return f"{self.study.name}: {self.part}"


@dataclass(frozen=True)
class CheckResult:
    """The outcome of recomputing a sample. `skip_reason` names any missing data."""

    task: Task
    mismatches: Sequence[str] = ()
    skip_reason: str | None = None


@dataclass(frozen=True)
class PartResult:
    """The outcome of computing a part. `skip_reason` names any missing data or module."""

    task: Task
    rows: Sequence[Row] = ()
    arrays: Sequence[NamedArray] = ()
    cpu_seconds: float = 0.0
    skip_reason: str | None = None


def check_part(task: Task) -> CheckResult:
    """Recompute the sample of a part, and compare it with the stored rows."""
    study, part = task
    if study.compute_sample is None:
        return CheckResult(task, skip_reason="The study has no sample.")
    try:
        with _prepare_process(study):
            sample = pd.DataFrame(study.compute_sample(part))
    except MissingDataError as error:
        return CheckResult(task, skip_reason=str(error))

    stored = read_results(study)
    if part not in set(stored[study.part_column]):
        return CheckResult(task, ["no rows are stored"])
    sample = sample.drop(columns=list(study.timing_columns), errors="ignore")
    return CheckResult(task, find_mismatches(stored, sample, study.key_columns, study.tolerance))


def compute_part(task: Task) -> PartResult:
    """Compute all rows and arrays of a part, without storing them."""
    study, part = task
    for module in study.required_modules:
        if find_spec(module) is None:
            reason = f"The module {module} is missing. Run `uv pip install --group gallery`."
            return PartResult(task, skip_reason=reason)

    start = time.process_time()
    try:
        with _prepare_process(study):
            outputs = list(study.compute_part(part))
    except MissingDataError as error:
        return PartResult(task, skip_reason=str(error))
    rows = [output for output in outputs if not isinstance(output, NamedArray)]
    arrays = [output for output in outputs if isinstance(output, NamedArray)]
    return PartResult(task, rows, arrays, cpu_seconds=time.process_time() - start)


def check_parts(tasks: Sequence[Task], n_jobs: int) -> list[CheckResult]:
    """Check `tasks` in `n_jobs` processes."""
    return list(_map_tasks(check_part, tasks, n_jobs))


def rerun_parts(tasks: Sequence[Task], n_jobs: int, replace_timings: bool) -> Iterator[PartResult]:
    """Compute `tasks` in `n_jobs` processes, and store each result before yielding it.

    Results are stored in the order of `tasks`, so an interrupted run keeps its finished parts.
    Tasks that measure wall time run last, one at a time.
    """
    parallel_tasks = [task for task in tasks if not task.study.measures_wall_time]
    serial_tasks = [task for task in tasks if task.study.measures_wall_time]
    for batch, process_count in [(parallel_tasks, n_jobs), (serial_tasks, 1)]:
        for result in _map_tasks(compute_part, batch, process_count):
            if result.skip_reason is None:
                study, part = result.task
                replace_arrays(study, result.arrays)
                replace_rows(study, part, result.rows, replace_timings)
            yield result


def _map_tasks[T](function: Callable[[Task], T], tasks: Sequence[Task], n_jobs: int) -> Iterator[T]:
    # Parts differ widely in cost, so batching them would leave a process idle.
    parallel = Parallel(n_jobs, return_as="generator", batch_size=1)
    return parallel(delayed(function)(task) for task in tasks)


@contextmanager
def _prepare_process(study: Study) -> Iterator[None]:
    """Silence warnings, and limit BLAS to one thread unless `study` measures wall time.

    Many inputs are hard on purpose, so both our estimators and the peers warn about them.
    """
    thread_limit = None if study.measures_wall_time else 1
    with warnings.catch_warnings(action="ignore"), threadpool_limits(thread_limit):
        yield

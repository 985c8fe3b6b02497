"""The outcome of running one page, as tools.notebooks and tools.examples report it."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    PASSED = "passed"
    MISSING_DATA = "missing data"  # The page ran up to a cell that needs a missing data file.
    FAILED = "FAILED"


class Outcome(NamedTuple):
    status: Status
    details: str


def print_outcome(page_name: str, outcome: Outcome) -> None:
    print(f"{outcome.status:>13}  {page_name}: {outcome.details}", flush=True)

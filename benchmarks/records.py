"""Write the benchmarks' records as JSON, one to a line, so that a rerun gives a readable diff."""

import json
from collections.abc import Sequence
from typing import Any

SIGNIFICANT_DIGITS = 4

type Record = dict[str, Any]  # A JSON object.


def round_floats(value: object) -> object:
    """Round a float, or every float in a nested dictionary, to `SIGNIFICANT_DIGITS`."""
    if isinstance(value, dict):
        return {key: round_floats(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return value


def format_records(records: Sequence[Record]) -> str:
    """Format `records` as a JSON array."""
    lines = ",\n".join(json.dumps(round_floats(record)) for record in records)
    return f"[\n{lines}\n]"

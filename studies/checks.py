"""Compare recomputed results with stored ones."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeGuard

import pandas as pd

# An absolute tolerance for all numeric columns, or one for each column by name.
type Tolerance = float | Mapping[str, float]


def find_mismatches(
    stored: pd.DataFrame,
    recomputed: pd.DataFrame,
    key_columns: Sequence[str],
    tolerance: Tolerance,
) -> list[str]:
    """Describe each row or value of `recomputed` that `stored` does not confirm.

    Rows are matched on `key_columns`. `recomputed` may be a sample, so rows and columns that only
    `stored` has are ignored: drop timings from `recomputed` to exclude them. Numbers match if they
    differ by at most `tolerance`, and a column that a mapping omits must match exactly. Other
    values must be equal. A missing value matches only a missing value, in keys too.
    """
    if recomputed.empty:
        raise ValueError("recomputed has no rows, so there is nothing to compare with stored.")
    missing_columns = [column for column in recomputed if column not in stored]
    if missing_columns:
        return [f"column {column!r} is not stored" for column in missing_columns]

    stored_rows: dict[tuple, list[dict]] = {}
    for row in stored.to_dict("records"):
        stored_rows.setdefault(_get_key(row, key_columns), []).append(row)

    mismatches = []
    for row in recomputed.to_dict("records"):
        row_label = ", ".join(f"{column}={row[column]}" for column in key_columns)
        matching_rows = stored_rows.get(_get_key(row, key_columns), [])
        if len(matching_rows) != 1:
            mismatches.append(f"{row_label}: {len(matching_rows)} stored rows, expected 1")
            continue
        for column, value in row.items():
            stored_value = matching_rows[0][column]
            if not _is_close(stored_value, value, _get_column_tolerance(tolerance, column)):
                mismatches.append(
                    f"{row_label}: {column} is {_format_value(value)}, "
                    f"stored {_format_value(stored_value)}"
                )
    return mismatches


def _get_key(row: dict, key_columns: Sequence[str]) -> tuple:
    """Return the key of `row`, with None for a missing value, since NaN is unequal to itself."""
    return tuple(None if pd.isna(row[column]) else row[column] for column in key_columns)


def _get_column_tolerance(tolerance: Tolerance, column: str) -> float:
    if isinstance(tolerance, Mapping):
        return tolerance.get(column, 0.0)
    return tolerance


def _is_close(stored_value: object, value: object, tolerance: float) -> bool:
    if pd.isna(stored_value) or pd.isna(value):
        return pd.isna(stored_value) and pd.isna(value)
    if stored_value == value:
        return True
    if _is_number(stored_value) and _is_number(value):
        return abs(value - stored_value) <= tolerance
    return False


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def _format_value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)

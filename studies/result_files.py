"""Read a study's stored results, and replace those of one part."""

from collections.abc import Sequence
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from studies.study import NamedArray, Row, Study

FLOAT_FORMAT = "%.4g"


def read_results(study: Study) -> pd.DataFrame:
    """Return the stored rows of `study`, or an empty frame if it has no file yet."""
    if not study.result_file.exists():
        return pd.DataFrame(columns=study.key_columns)
    return pd.read_csv(study.result_file)


def replace_rows(study: Study, part: str, rows: Sequence[Row], replace_timings: bool) -> None:
    """Store `rows` in place of those of `part`, and leave the text of all other rows unchanged.

    Unless `replace_timings` is true, a row that is already stored keeps its stored timings.
    """
    csv_text = pd.DataFrame(rows).to_csv(index=False, float_format=FLOAT_FORMAT)
    table = _read_as_text(StringIO(csv_text))
    if study.result_file.exists():
        stored = _read_as_text(study.result_file)
        if not replace_timings:
            table = _restore_timings(study, table, stored)
        table = pd.concat([stored[stored[study.part_column] != part], table])

    part_indices = {name: index for index, name in enumerate(study.parts)}
    table = table.sort_values(
        study.part_column, key=lambda names: names.map(part_indices), kind="stable"
    )
    table.to_csv(study.result_file, index=False, lineterminator="\n")


def replace_arrays(study: Study, arrays: Sequence[NamedArray]) -> None:
    """Store `arrays` in the study's `.npz` file, in place of any of the same names."""
    if not arrays:
        return
    array_file = study.result_file.with_suffix(".npz")
    stored_arrays = {}
    if array_file.exists():
        with np.load(array_file) as archive:
            stored_arrays.update(archive)
    stored_arrays.update(arrays)
    np.savez_compressed(array_file, **stored_arrays)


def _read_as_text(source: Path | StringIO) -> pd.DataFrame:
    """Read a CSV file without parsing its values, so that writing it back cannot change them."""
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def _restore_timings(study: Study, table: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the timings of the rows of `stored` that have the same keys."""
    key_columns = list(study.key_columns)
    stored_timings = stored.set_index(key_columns).filter(study.timing_columns)
    restored = table.set_index(key_columns)
    restored.update(stored_timings.mask(stored_timings == ""))
    return restored.reset_index()[table.columns]

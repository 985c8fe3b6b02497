"""The declaration of a study: its result file, its parts, and the sample that checks each part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from studies.checks import Tolerance

RESULTS_DIRECTORY = Path(__file__).resolve().parents[1] / "nbs" / "guide" / "results"

# For a score that is a continuous function of converged eigenvectors. It covers the four stored
# digits, and the rounding of another BLAS or processor.
SCORE_TOLERANCE = 0.002
# Rounding can reorder tied neighbours, and so change the predicted class of a few rows.
ACCURACY_TOLERANCE = 0.005
# t-SNE is chaotic: a rounding difference in its input gives a visibly different embedding.
TSNE_ACCURACY_TOLERANCE = 0.03

type Row = dict[str, object]


class NamedArray(NamedTuple):
    """An array to store in the `.npz` file beside a study's result file."""

    name: str
    values: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Study:
    """An experiment whose results are stored as the rows of one CSV file.

    Attributes
    ----------
    result_file : Path
        The CSV file. Its stem is the study's name.
    key_columns : sequence of str
        The columns that identify a row. The first holds the name of the row's part.
    parts : sequence of str
        The units that are checked and rerun: one for each data set or kind of data.
    compute_part : callable
        Takes the name of a part, and yields all of its rows and any arrays.
    cpu_seconds : float
        The approximate cost of computing all parts.
    compute_sample : callable or None
        Takes the name of a part, and yields a few fixed rows to compare with the stored ones.
        They may omit columns. None marks a study of peers or of wall times, which is never
        checked, and is rerun only when it is named.
    tested_parts : sequence of str
        The parts whose samples the tests compute.
    tolerance : float or mapping
        The largest accepted difference between a sample and the stored rows.
    timing_columns : sequence of str
        Columns of CPU times. They are never compared, and are replaced only on request.
    required_modules : sequence of str
        The optional modules that `compute_part` imports.
    measures_wall_time : bool
        Whether the parts must run one at a time, each with all cores.
    """

    result_file: Path
    key_columns: Sequence[str]
    parts: Sequence[str]
    compute_part: Callable[[str], Iterable[Row | NamedArray]]
    cpu_seconds: float
    compute_sample: Callable[[str], Iterable[Row]] | None = None
    tested_parts: Sequence[str] = ()
    tolerance: Tolerance = SCORE_TOLERANCE
    timing_columns: Sequence[str] = ()
    required_modules: Sequence[str] = ()
    measures_wall_time: bool = False

    @property
    def name(self) -> str:
        return self.result_file.stem

    @property
    def part_column(self) -> str:
        return self.key_columns[0]

    @property
    def has_sample(self) -> bool:
        return self.compute_sample is not None

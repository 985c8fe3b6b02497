"""Compare `partial_fit` with a refit on all rows, for the page on arriving data."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.base import clone

import lqlelab
from benchmarks.inputs import make_roll
from studies.real_data import load_subset
from studies.study import RESULTS_DIRECTORY, Row, Study

INPUTS = ("usps", "coil20", "mice", "cancer", "roll")
METHODS = ("LQLE", "IWLLE", "LLE", "WLLE", "MLLE", "LTSA", "HLLE", "LaplacianEigenmaps", "NPE")
MAX_ROW_COUNT = 1500
INITIAL_ROW_PERCENT = 98  # `partial_fit` adds the remaining rows.


def count_flipped_components(Y: np.ndarray, Y_initial: np.ndarray) -> int:
    """Count the columns of `Y` that point against those of `Y_initial`, on the initial rows."""
    inner_products = (Y[: len(Y_initial)] * Y_initial).sum(axis=0)
    return int(np.count_nonzero(inner_products < 0))


def measure_partial_fit(name: str, methods: Sequence[str] = METHODS) -> Iterator[Row]:
    """Yield, for each method, the angle between the updated embedding and a refit's."""
    X = make_roll(MAX_ROW_COUNT) if name == "roll" else load_subset(name, MAX_ROW_COUNT).X
    initial_count = len(X) * INITIAL_ROW_PERCENT // 100
    for method in methods:
        model = getattr(lqlelab, method)(n_jobs=1)
        Y_initial = model.fit(X[:initial_count]).embedding_
        Y_updated = model.partial_fit(X[initial_count:]).embedding_
        Y_refit = clone(model).fit_transform(X)
        yield {
            "input": name,
            "method": method,
            "angle_degrees": np.degrees(subspace_angles(Y_updated, Y_refit).max()),
            "flipped_by_refit": count_flipped_components(Y_refit, Y_initial),
            "flipped_by_partial_fit": count_flipped_components(Y_updated, Y_initial),
        }


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "partial_fit.csv",
    key_columns=("input", "method"),
    parts=INPUTS,
    compute_part=measure_partial_fit,
    cpu_seconds=25,
    compute_sample=partial(measure_partial_fit, methods=["LQLE", "IWLLE", "NPE"]),
    tested_parts=("cancer", "roll"),
)

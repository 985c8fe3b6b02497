"""Measure `metrics.intrinsic_dimension` on data whose dimension is known."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from lqlelab.metrics import intrinsic_dimension
from studies.study import RESULTS_DIRECTORY, Row, Study

ROW_COUNT = 2000
COLUMN_COUNT = 30
DIMENSIONS = (1, 2, 3, 5, 10, 20)
SEEDS = (0, 1, 2)
ESTIMATE_TOLERANCE = 0.01  # An estimate above 10 is stored with two decimals.


class Case(NamedTuple):
    """A distribution, the scale of the noise added to it, and the estimator's parameters."""

    distribution: str
    noise_scale: float = 0.0
    n_neighbors: int | None = None
    max_samples: int | None = None


CASES = {
    "Sphere": Case("sphere"),
    "Gaussian": Case("gaussian"),
    "Cube": Case("cube"),
    "Cube, noise 0.1%": Case("cube", noise_scale=0.001),
    "Cube, noise 1%": Case("cube", noise_scale=0.01),
    "Cube, noise 1%, 400 neighbours": Case(
        "cube", noise_scale=0.01, n_neighbors=400, max_samples=300
    ),
}


def draw_data(rng: np.random.Generator, dimension: int, case: Case) -> np.ndarray:
    """Draw data of intrinsic `dimension`, rotated into `COLUMN_COUNT` columns.

    Every distribution is drawn, so that all cases share the same rotation, cube and noise.
    """
    basis = np.linalg.qr(rng.normal(size=(COLUMN_COUNT, dimension + 1))).Q.T
    cube = rng.random((ROW_COUNT, dimension)) @ basis[:dimension]
    noise = rng.normal(size=(ROW_COUNT, COLUMN_COUNT))
    sphere = normalize(rng.normal(size=(ROW_COUNT, dimension + 1))) @ basis
    gaussian = rng.normal(size=(ROW_COUNT, dimension)) @ basis[:dimension]
    distributions = {"cube": cube, "sphere": sphere, "gaussian": gaussian}
    return distributions[case.distribution] + case.noise_scale * noise


def estimate_dimensions(name: str, seeds: Sequence[int] = SEEDS) -> Iterator[Row]:
    """Yield the estimate for the case `name`, at each seed and true dimension."""
    case = CASES[name]
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for dimension in DIMENSIONS:
            X = draw_data(rng, dimension, case)
            estimate = intrinsic_dimension(X, case.n_neighbors, max_samples=case.max_samples)
            yield {"shape": name, "dimension": dimension, "seed": seed, "estimate": estimate}


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "dimension.csv",
    key_columns=("shape", "dimension", "seed"),
    parts=tuple(CASES),
    compute_part=estimate_dimensions,
    cpu_seconds=10,
    compute_sample=partial(estimate_dimensions, seeds=[0]),
    tested_parts=("Sphere", "Cube, noise 1%, 400 neighbours"),
    tolerance=ESTIMATE_TOLERANCE,
)

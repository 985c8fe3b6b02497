"""Measure how often default fits are correct on `studies.problems`, for the page on defaults."""

import time
from collections.abc import Iterator
from functools import partial

from sklearn.base import BaseEstimator
from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding

import lqlelab
from lqlelab.datasets import swiss_roll
from studies.problems import (
    GENERATORS,
    HELD_OUT_GENERATORS,
    Problem,
    make_problem,
    score_embedding,
)
from studies.study import RESULTS_DIRECTORY, Row, Study

METHODS = ("LQLE", "IWLLE", "LLE", "WLLE", "LaplacianEigenmaps", "LTSA", "HLLE", "MLLE")
PEERS = {
    "LLE": LocallyLinearEmbedding,
    "LTSA": partial(LocallyLinearEmbedding, method="ltsa"),
    "MLLE": partial(LocallyLinearEmbedding, method="modified"),
    "LaplacianEigenmaps": SpectralEmbedding,
}
# The number of rows that each seed draws. Development used seeds below 300.
ROW_COUNTS_BY_SEED = {300: 400, 301: 400, 302: 1000, 303: 3000, 304: 20_000}
SAMPLE_SEED = 300
MAX_TABULAR_ROW_COUNT = 5000
# Larger problems are fitted only with our defaults.
MAX_COMPARED_ROW_COUNT = 3000
# A fit that ends with other settings than these has applied a correction.
INITIAL_SETTINGS = {"neighbors": "nearest", "n_neighbors": 12}
WARM_UP_ROW_COUNT = 200
KEY_COLUMNS = ("problem", "n", "seed", "method", "settings")


def draw_problem(name: str, seed: int) -> Problem:
    """Draw the problem `name` with the number of rows that belongs to `seed`."""
    problem = make_problem(name, ROW_COUNTS_BY_SEED[seed], seed)
    if not problem.is_manifold and len(problem.X) > MAX_TABULAR_ROW_COUNT:
        return make_problem(name, MAX_TABULAR_ROW_COUNT, seed)
    return problem


def measure_fit(model: BaseEstimator, problem: Problem) -> Row:
    """Fit and score `model`. For our estimators, also report the time and the diagnostics."""
    start = time.process_time()
    try:
        Y = model.fit_transform(problem.X)
    except ValueError, RuntimeError:
        return {"score": 0.0}  # A rejected input counts as an incorrect fit.
    score = score_embedding(problem, Y)
    seconds = time.process_time() - start

    diagnostics = getattr(model, "diagnostics_", None)
    if diagnostics is None:
        return {"score": score}
    has_initial_settings = diagnostics.chosen.items() >= INITIAL_SETTINGS.items()
    is_corrected = bool(diagnostics.skipped or diagnostics.remedies) or not has_initial_settings
    return {
        "score": score,
        "seconds": seconds,
        "warned": bool(diagnostics.faults),
        "corrected": is_corrected,
    }


def measure_models(
    name: str, seed: int, settings: str, models: dict[str, BaseEstimator]
) -> Iterator[Row]:
    """Yield a row for each of `models` on one draw of a problem. `settings` labels the rows."""
    problem = draw_problem(name, seed)
    for method, model in models.items():
        yield {
            "problem": name,
            "held_out": name in HELD_OUT_GENERATORS,
            "n": len(problem.X),
            "seed": seed,
            "method": method,
            "settings": settings,
            **measure_fit(model, problem),
        }


def create_models(**params: object) -> dict[str, BaseEstimator]:
    return {method: getattr(lqlelab, method)(n_jobs=1, **params) for method in METHODS}


def compute_part(name: str) -> Iterator[Row]:
    # Load the compiled code before any fit is timed.
    lqlelab.IWLLE(n_jobs=1).fit(swiss_roll(WARM_UP_ROW_COUNT).data)
    for seed, row_count in ROW_COUNTS_BY_SEED.items():
        yield from measure_models(name, seed, "default", create_models())
        if row_count <= MAX_COMPARED_ROW_COUNT:
            yield from measure_models(name, seed, "repair=False", create_models(repair=False))


def compute_sample(name: str) -> Iterator[Row]:
    return measure_models(name, SAMPLE_SEED, "default", create_models())


def compute_peer_part(name: str) -> Iterator[Row]:
    for seed, row_count in ROW_COUNTS_BY_SEED.items():
        if row_count <= MAX_COMPARED_ROW_COUNT:
            models = {method: create_peer(random_state=0) for method, create_peer in PEERS.items()}
            yield from measure_models(name, seed, "scikit-learn", models)


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "defaults_shapes.csv",
    key_columns=KEY_COLUMNS,
    parts=tuple(GENERATORS),
    compute_part=compute_part,
    cpu_seconds=320,
    compute_sample=compute_sample,
    tested_parts=("noisy roll", "10:1 strip", "dense spot", "10-D box", "heavy tails"),
    timing_columns=("seconds",),
)
PEER_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "defaults_shapes_peers.csv",
    key_columns=KEY_COLUMNS,
    parts=tuple(GENERATORS),
    compute_part=compute_peer_part,
    cpu_seconds=500,
)

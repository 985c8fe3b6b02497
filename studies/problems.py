"""Synthetic data with known latent coordinates, on which default fits are scored.

There are two kinds of problem, and an embedding is correct if it scores `MIN_CORRECT_SCORE`.

- A 2-D manifold: each latent coordinate must be predicted by the neighbours in the embedding.
- Tabular data, whose intrinsic dimension exceeds that of the embedding: each component must be
  predicted by a polynomial in the latent coordinates, and must not be localized on a few rows.

In the generators, T holds the latent coordinates and X the observed data.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree
from sklearn.datasets import make_s_curve
from sklearn.preprocessing import PolynomialFeatures

from lqlelab.datasets import swiss_roll

MIN_CORRECT_SCORE = 0.8
REGRESSION_NEIGHBOR_COUNT = 10
# The polynomial is cubic up to this many latent coordinates, and quadratic above.
MAX_CUBIC_DIMENSION = 6
# A component is localized if this percentage of the rows holds this fraction of its variance.
LOCALIZED_ROW_PERCENT = 1
LOCALIZED_VARIANCE_FRACTION = 0.5
SEED_LIMIT = 2**31


class Problem(NamedTuple):
    """Data `X` and its ground truth, the latent coordinates `truth`."""

    X: np.ndarray
    truth: np.ndarray
    is_manifold: bool = True
    subset_indices: np.ndarray | None = None  # Rows that must also be correct when scored alone.


type ProblemGenerator = Callable[[Generator, int], Problem]


def make_problem(name: str, n: int, seed: int) -> Problem:
    """Draw `n` rows of the problem `name` of `GENERATORS`."""
    return GENERATORS[name](np.random.default_rng([seed, n]), n)


def score_embedding(problem: Problem, Y: np.ndarray) -> float:
    """Return an R² that is at least `MIN_CORRECT_SCORE` if `Y` embeds `problem` correctly."""
    if not problem.is_manifold:
        return 0.0 if _has_localized_component(Y) else _score_polynomial_fit(Y, problem.truth)
    score = score_neighbor_regression(Y, problem.truth)
    subset = problem.subset_indices
    if subset is not None:
        score = min(score, score_neighbor_regression(Y[subset], problem.truth[subset]))
    return score


def score_neighbor_regression(Y: np.ndarray, truth: np.ndarray) -> float:
    """Return the lowest R² of a column of `truth`, predicted by each row's neighbours in `Y`."""
    _, indices = cKDTree(Y).query(Y, REGRESSION_NEIGHBOR_COUNT + 1)
    neighbor_indices = indices[:, 1:]  # The nearest row is the query itself.
    predictions = truth[neighbor_indices].mean(axis=1)
    mean_squared_errors = ((truth - predictions) ** 2).mean(axis=0)
    return float((1 - mean_squared_errors / truth.var(axis=0)).min())


def _score_polynomial_fit(Y: np.ndarray, truth: np.ndarray) -> float:
    """Return the lowest adjusted R² of a column of `Y`, regressed on a polynomial in `truth`."""
    degree = 3 if truth.shape[1] <= MAX_CUBIC_DIMENSION else 2
    features = PolynomialFeatures(degree).fit_transform(truth)
    coefficients, *_ = np.linalg.lstsq(features, Y)
    residuals = Y - features @ coefficients
    degrees_of_freedom = len(Y) - features.shape[1]
    residual_variances = (residuals**2).sum(axis=0) / degrees_of_freedom
    return float((1 - residual_variances / Y.var(axis=0)).min())


def _has_localized_component(Y: np.ndarray) -> bool:
    sorted_squares = np.sort((Y - Y.mean(axis=0)) ** 2, axis=0)
    row_count = max(len(Y) * LOCALIZED_ROW_PERCENT // 100, 1)
    variance_fractions = sorted_squares[-row_count:].sum(axis=0) / sorted_squares.sum(axis=0)
    return not variance_fractions.max() < LOCALIZED_VARIANCE_FRACTION


def map_to_cylinder(T: np.ndarray) -> np.ndarray:
    """Map 2-D coordinates isometrically onto a cylinder of radius 1/2."""
    angles = 2 * T[:, 0]
    return np.column_stack([np.sin(angles) / 2, T[:, 1], np.cos(angles) / 2])


def _make_swiss_roll(rng: Generator, n: int, noise: float, hole: bool = False) -> Problem:
    roll = swiss_roll(n, noise, hole, int(rng.integers(SEED_LIMIT)))
    return Problem(roll.data, roll.target)


def _make_noisy_s_curve(rng: Generator, n: int) -> Problem:
    X, positions = make_s_curve(n, random_state=int(rng.integers(SEED_LIMIT)))
    T = np.column_stack([positions, X[:, 1]])
    return Problem(rng.normal(X, scale=0.05), T)


def _make_narrow_strip(rng: Generator, n: int) -> Problem:
    T = rng.random((n, 2)) * [2, 0.2]
    return Problem(map_to_cylinder(T), T)


def _make_parallel_lines(rng: Generator, n: int) -> Problem:
    """Sample a surface on lines, with ten times as many rows on each line as there are lines."""
    line_count = round(np.sqrt(n / 10))
    line_positions = np.arange(n) % line_count / (line_count - 1)
    T = np.column_stack([line_positions, rng.random(n)])
    return Problem(map_to_cylinder(T), T)


def _make_dense_cluster(rng: Generator, n: int) -> Problem:
    """Sample a surface with half of the rows in a square of a twentieth of its width."""
    T = rng.random((n, 2))
    cluster_indices = np.arange(n // 2)
    cluster_corner = rng.uniform(0.2, 0.75, size=2)
    T[cluster_indices] = cluster_corner + T[cluster_indices] / 20
    return Problem(map_to_cylinder(T), T, subset_indices=cluster_indices)


def _make_warped_box(rng: Generator, n: int) -> Problem:
    T = rng.random((n, 10))
    X = np.tanh(0.5 * T @ rng.normal(size=(10, 30)))
    return Problem(X, T, is_manifold=False)


def _make_gaussian(rng: Generator, n: int) -> Problem:
    T = rng.normal(size=(n, 5))
    return Problem(T, T, is_manifold=False)


def _make_lognormal(rng: Generator, n: int) -> Problem:
    T = rng.normal(size=(n, 5))
    return Problem(np.exp(T), T, is_manifold=False)


def _make_l_shape(rng: Generator, n: int) -> Problem:
    """Sample an L-shaped region by rejection, and map it onto a cylinder."""
    arm_width = 0.4
    candidates = rng.random((3 * n, 2))
    T = candidates[candidates.min(axis=1) < arm_width][:n]
    return Problem(map_to_cylinder(2 * T), T)


def _make_twin_peaks(rng: Generator, n: int) -> Problem:
    T = rng.uniform(-1, 1, size=(n, 2))
    heights = 0.6 * np.sin(np.pi * T[:, 0]) * np.tanh(3 * T[:, 1])
    return Problem(np.column_stack([T, heights]), T)


def _make_helical_ribbon(rng: Generator, n: int) -> Problem:
    """Sample two revolutions of a helical ribbon, 12 times as long as it is wide."""
    T = rng.random((n, 2)) * [4 * np.pi, 1]
    angles, offsets = T.T
    X = np.column_stack([np.cos(angles), np.sin(angles), angles / 3 + offsets])
    return Problem(rng.normal(X, scale=0.01), T)


def _make_sine_features(rng: Generator, n: int) -> Problem:
    """Map a 3:1 rectangle to 40 sine features, with noise in all of them."""
    T = rng.random((n, 2)) * [3, 1]
    frequencies = rng.normal(scale=1.5, size=(2, 40))
    phases = rng.uniform(0, 7, size=40)
    X = np.sin(T @ frequencies + phases)
    return Problem(rng.normal(X, scale=0.03), T)


def _make_gaussian_surface(rng: Generator, n: int) -> Problem:
    """Sample a surface whose density falls toward its boundary."""
    T = rng.normal(size=(n, 2)) * [0.3, 0.15]
    return Problem(rng.normal(map_to_cylinder(T), scale=0.002), T)


def _make_heavy_tails(rng: Generator, n: int) -> Problem:
    T = rng.standard_t(df=4, size=(n, 4))
    X = T @ rng.normal(size=(4, 12))
    return Problem(X, np.arcsinh(T), is_manifold=False)


def _make_factor_model(rng: Generator, n: int) -> Problem:
    """Mix six factors of decreasing variance into 20 noisy columns."""
    T = rng.normal(size=(n, 6)) / np.arange(1, 7) ** 0.5
    X = T @ rng.normal(size=(6, 20))
    return Problem(rng.normal(X, scale=0.2), T, is_manifold=False)


def _make_saddle(rng: Generator, n: int) -> Problem:
    T = rng.uniform(-1, 1, size=(n, 2)) * [1.5, 1]
    X = np.column_stack([T, 0.6 * T[:, 0] * T[:, 1]])
    return Problem(rng.normal(X, scale=0.01), T)


def _make_truncated_cone(rng: Generator, n: int) -> Problem:
    """Sample three quarters of a cone, without its apex."""
    T = rng.uniform([0, 1], [1.5 * np.pi, 3], size=(n, 2))
    angles, radii = T.T
    directions = np.column_stack([np.cos(angles), np.sin(angles), np.full(n, 1.5)])
    X = directions * radii[:, None]
    return Problem(rng.normal(X, scale=0.02), T)


def _make_log_counts(rng: Generator, n: int) -> Problem:
    """Take the logarithms of 60 Poisson counts, whose rates depend on four factors."""
    T = rng.normal(size=(n, 4))
    rates = np.exp(3 + 0.4 * T @ rng.normal(size=(4, 60)))
    return Problem(np.log1p(rng.poisson(rates)), T, is_manifold=False)


DEVELOPMENT_GENERATORS: dict[str, ProblemGenerator] = {
    "roll": partial(_make_swiss_roll, noise=0.05),
    "noisy roll": partial(_make_swiss_roll, noise=0.2),
    "roll with a hole": partial(_make_swiss_roll, noise=0, hole=True),
    "noisy S": _make_noisy_s_curve,
    "10:1 strip": _make_narrow_strip,
    "sampled on lines": _make_parallel_lines,
    "dense spot": _make_dense_cluster,
    "10-D box": _make_warped_box,
    "5-D Gaussian": _make_gaussian,
    "5-D lognormal": _make_lognormal,
}
# These played no part in choosing the defaults.
HELD_OUT_GENERATORS: dict[str, ProblemGenerator] = {
    "bent L": _make_l_shape,
    "twin peaks": _make_twin_peaks,
    "helical ribbon": _make_helical_ribbon,
    "sheet in 40-D": _make_sine_features,
    "thinning sheet": _make_gaussian_surface,
    "heavy tails": _make_heavy_tails,
    "six factors": _make_factor_model,
    "saddle": _make_saddle,
    "funnel": _make_truncated_cone,
    "counts": _make_log_counts,
}
GENERATORS = DEVELOPMENT_GENERATORS | HELD_OUT_GENERATORS

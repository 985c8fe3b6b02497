"""The sparse factor either agrees with SuperLU or raises an error."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import splu
from support import assert_same

from lqlelab.linalg.accuracy import NotConvergedError
from lqlelab.linalg.factorization import SuperLUFactor
from lqlelab.linalg.lu.factor import Factor
from lqlelab.linalg.lu.symbolic import analyze_pattern

SIZE = 600
TOLERANCE = 1e-6
IDENTITY = sp.eye_array(SIZE)
CYCLIC_SHIFT = sp.eye_array(SIZE, k=1) + sp.eye_array(SIZE, k=1 - SIZE)
CYCLE_LAPLACIAN = 2 * IDENTITY - CYCLIC_SHIFT - CYCLIC_SHIFT.T
RANDOM_MATRIX = sp.random_array((SIZE, SIZE), density=0.005, rng=0)
ROW_SCALES = sp.diags_array(np.logspace(-12, 0, SIZE))


class Case(NamedTuple):
    matrix: sp.sparray
    symmetric: bool = False


SOLVABLE_CASES = {
    "diagonally dominant": Case(RANDOM_MATRIX - 9 * IDENTITY),
    "badly scaled rows": Case(ROW_SCALES @ (RANDOM_MATRIX - 9 * IDENTITY)),
    "pivoting within supernodes": Case(sp.kron(sp.eye_array(SIZE // 2), [[0.0, 1], [2, 0]])),
    "indefinite": Case(CYCLE_LAPLACIAN - 0.7 * IDENTITY),
    "nearly singular": Case(CYCLE_LAPLACIAN + 1e-9 * IDENTITY, symmetric=True),
}
REJECTED_CASES = {
    "cyclic shift": Case(CYCLIC_SHIFT),
    "permutation": Case(IDENTITY.tocsr()[np.random.default_rng(0).permutation(SIZE)]),
    "tiny pivots": Case(CYCLIC_SHIFT + 1e-12 * IDENTITY),
    "element growth": Case(CYCLIC_SHIFT + 0.9 * IDENTITY),
    "tiny pivots and badly scaled rows": Case(
        ROW_SCALES @ (CYCLIC_SHIFT + 0.1 * RANDOM_MATRIX + 1e-9 * IDENTITY)
    ),
    "Cholesky of an indefinite matrix": Case(CYCLE_LAPLACIAN - 0.7 * IDENTITY, symmetric=True),
    "Cholesky of an unsymmetric matrix": Case(RANDOM_MATRIX + 9 * IDENTITY, symmetric=True),
}


def compute_relative_error(case, transposed=False):
    """Compute the largest difference from SuperLU's solution, relative to its largest entry."""
    matrix = sp.csr_array(case.matrix)
    rhs = np.random.default_rng(1).normal(size=(SIZE, 5))
    expected = splu(matrix.tocsc()).solve(rhs, "T" if transposed else "N")
    actual = Factor(matrix, analyze_pattern(matrix), case.symmetric).solve(rhs, transposed)
    return np.abs(actual - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("name", SOLVABLE_CASES)
def test_solution_matches_superlu(name, transposed):
    assert compute_relative_error(SOLVABLE_CASES[name], transposed) < TOLERANCE


@pytest.mark.parametrize("name", REJECTED_CASES)
def test_inaccurate_factor_is_rejected(name):
    with pytest.raises(NotConvergedError, match=r"needs pivoting|not positive definite"):
        compute_relative_error(REJECTED_CASES[name])


@pytest.mark.parametrize("name", SOLVABLE_CASES)
def test_superlu_factor_matches_lapack(name):
    matrix, symmetric = SOLVABLE_CASES[name]
    rhs = np.random.default_rng(1).normal(size=(SIZE, 5))
    factor = SuperLUFactor(sp.csr_array(matrix), symmetric)
    for transposed, system in [(False, matrix), (True, matrix.T)]:
        assert_same(factor.solve(rhs, transposed), np.linalg.solve(system.toarray(), rhs))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case(sp.diags_array(np.arange(5.0))), "singular"),
        (REJECTED_CASES["Cholesky of an indefinite matrix"], "not positive definite"),
    ],
)
def test_superlu_factor_rejects_invalid_matrix(case, message):
    with pytest.raises(NotConvergedError, match=message):
        SuperLUFactor(sp.csr_array(case.matrix), case.symmetric)


def test_shrinking_pivots_are_rejected_before_the_solution_is_inaccurate():
    errors = []
    rejected_count = 0
    for pivot in np.linspace(1.051, 0.801, 26):
        try:
            errors.append(compute_relative_error(Case(CYCLIC_SHIFT + pivot * IDENTITY)))
        except NotConvergedError:
            rejected_count += 1
    # The pivots must lie on both sides of the threshold.
    assert rejected_count > 3
    assert len(errors) > 3
    assert max(errors) < TOLERANCE

"""The sparse eigensolvers against LAPACK, and the fallback when one of them fails."""

import gc
import re
import weakref
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import eigh, subspace_angles
from sklearn.datasets import load_digits, make_swiss_roll

import lqlelab
from lqlelab._runtime import jit, memory
from lqlelab._runtime.progress import get_stage_seconds
from lqlelab._runtime.threads import use_threads
from lqlelab.graph import with_values
from lqlelab.graph.components import label_sink_components
from lqlelab.linalg import (
    cholesky_solver,
    dense_solver,
    factorization,
    preconditioners,
    pseudo_inverse,
    solver_selection,
)
from lqlelab.linalg.accuracy import NotConvergedError, Residual
from lqlelab.linalg.eigen import lowest_eigenvectors, lowest_singular_vectors
from lqlelab.linalg.factorization import FactorPlan
from lqlelab.linalg.lanczos import run_block_lanczos
from lqlelab.linalg.lobpcg_iteration import DENSE_ALGEBRA_COST, run_lobpcg
from lqlelab.neighbors.search import find_nearest_neighbors


@pytest.fixture(autouse=True)
def use_two_threads():
    with use_threads(2):
        yield


@pytest.fixture
def prefer_lobpcg(monkeypatch):
    """Overstate the cost of every factor, so that LOBPCG runs on problems that LAPACK can check."""
    monkeypatch.setattr(solver_selection, "FLOPS_PER_PRODUCT_ENTRY", 1e-3)
    monkeypatch.setattr(jit, "MAX_LIBRARY_SECONDS", 0)


def make_roll(n, seed=0):
    X, _ = make_swiss_roll(n, random_state=seed)
    return X


def make_noise(n, dimension, seed=0):
    return np.random.default_rng(seed).normal(size=(n, dimension))


def make_flat_data(n, dimension):
    return np.random.default_rng(0).random((n, dimension))


def make_separated_rolls(*sizes):
    return np.vstack([make_roll(size, seed) + 99 * seed for seed, size in enumerate(sizes)])


def build_error_matrix(X, k, reg=1e-3):
    """Build LLE's I - W."""
    graph = find_nearest_neighbors(X, k)
    offsets = X[graph.indices.reshape(-1, k)] - X[:, None]
    G = offsets @ offsets.mT
    G += reg * np.trace(G, axis1=1, axis2=2)[:, None, None] * np.eye(k)
    weights = np.linalg.solve(G, np.ones(k))
    weights /= weights.sum(axis=1, keepdims=True)
    return sp.eye_array(len(X), format="csr") - with_values(graph, weights.ravel())


def build_ring_error_matrix(n):
    """Build I - W for a ring in which each point is the mean of its two neighbours."""
    cyclic_shift = sp.eye_array(n, k=1) + sp.eye_array(n, k=1 - n)
    return sp.csr_array(sp.eye_array(n) - (cyclic_shift + cyclic_shift.T) / 2)


def build_laplacian(adjacency):
    return sp.csr_array(sp.diags_array(adjacency.sum(axis=1)) - adjacency)


def build_neighbor_laplacian(X, k):
    graph = find_nearest_neighbors(X, k)
    adjacency = with_values(graph, np.ones(graph.nnz))
    return build_laplacian(adjacency + adjacency.T)


def build_weakly_connected_laplacian():
    """Build the Laplacian of five clusters of 200 points, joined in a chain by single edges."""
    blocks = [-build_neighbor_laplacian(make_noise(200, 20, seed), 8) for seed in range(5)]
    adjacency = sp.block_diag(blocks).tolil()
    adjacency[range(0, 800, 200), range(200, 1000, 200)] = 0.2
    return sp.csr_array(sp.csgraph.laplacian(sp.csr_array(adjacency + adjacency.T)))


def build_alignment_matrix(X, k, d):
    """Build LTSA's cost matrix."""
    neighbors = find_nearest_neighbors(X, k).indices.reshape(-1, k)
    B = np.zeros((len(X), len(X)))
    for indices in np.column_stack([np.arange(len(X)), neighbors]):
        tangent_basis = np.linalg.svd(X[indices] - X[indices].mean(axis=0)).U[:, :d]
        B[np.ix_(indices, indices)] += np.eye(k + 1) - 1 / (k + 1) - tangent_basis @ tangent_basis.T
    return sp.csr_array(B)


def solve_lle_problem(X, count):
    return lowest_singular_vectors(build_error_matrix(X, 5), count)


def solve_laplacian_problem(X, count):
    L = build_neighbor_laplacian(X, 5)
    return lowest_eigenvectors(L, count, mass=L.diagonal())


def measure_angle_in_degrees(first_basis, second_basis):
    return np.degrees(subspace_angles(first_basis, second_basis).max())


def assert_matches_svd(spectrum, A, count):
    svd = np.linalg.svd(A.toarray())
    expected_values = svd.S[::-1][1 : count + 1]
    expected_vectors = svd.Vh[::-1][: count + 1].T
    np.testing.assert_allclose(spectrum.values**0.5, expected_values, rtol=1e-6, atol=1e-11)
    with_constant = np.column_stack([np.ones(A.shape[0]), spectrum.vectors])
    assert measure_angle_in_degrees(with_constant, expected_vectors) < 1e-3
    inner_products = with_constant.T @ spectrum.vectors
    np.testing.assert_allclose(inner_products, np.eye(count + 1)[:, 1:], atol=1e-9)


def spy_on(monkeypatch, module, name):
    """Record the calls to `module.name`, which still runs."""
    spy = Mock(wraps=getattr(module, name))
    monkeypatch.setattr(module, name, spy)
    return spy


def replace_lanczos(monkeypatch, replacement):
    for module in (solver_selection, cholesky_solver):
        monkeypatch.setattr(module, "run_block_lanczos", replacement)


def draw_random_vectors(operator, locked_vectors, count):
    return np.linalg.qr(make_noise(len(locked_vectors), count + 1)).Q


def perturb_lanczos(monkeypatch, error):
    """Make Lanczos return vectors with this relative `error` along the 12 lowest eigenvectors."""

    def run_perturbed_lanczos(operator, locked_vectors, count):
        eigenvectors = run_block_lanczos(operator, locked_vectors, 12)[:, :12]
        coefficients = (1 - error) * np.eye(12, count + 1) + error * make_noise(12, count + 1)
        return eigenvectors @ np.linalg.qr(coefficients).Q

    replace_lanczos(monkeypatch, run_perturbed_lanczos)


# Accuracy


@pytest.mark.parametrize(
    ("X", "k", "count"),
    [
        (make_roll(1000), 12, 2),
        (make_roll(1000), 12, 30),
        (make_roll(110), 8, 2),
        (load_digits().data[:900], 20, 100),
        (load_digits().data[:900], 10, 200),
        (make_noise(800, 50), 12, 5),
        (make_noise(800, 5), 12, 1),
        (make_noise(40, 5), 6, 39),
        (make_noise(3, 2), 2, 1),
        (make_noise(2, 2), 1, 1),
    ],
)
@pytest.mark.usefixtures("each_implementation")
def test_singular_vectors_match_svd(X, k, count):
    A = build_error_matrix(X, k)
    assert_matches_svd(lowest_singular_vectors(A, count), A, count)


@pytest.mark.parametrize("extra_count", [0, 1, 4])
@pytest.mark.parametrize("X", [make_roll(700, seed=1), make_separated_rolls(300, 200, 30)])
@pytest.mark.usefixtures("each_implementation")
def test_null_vectors_of_sink_components_come_first(X, extra_count):
    A = build_error_matrix(X, 4)
    null_count = label_sink_components(A).max()
    assert null_count > 1
    spectrum = lowest_singular_vectors(A, null_count + extra_count)
    assert_matches_svd(spectrum, A, null_count + extra_count)
    np.testing.assert_allclose(lowest_singular_vectors(A, 1).vectors, spectrum.vectors[:, :1])


@pytest.mark.parametrize(
    ("X", "count"),
    [
        (make_roll(900), 2),
        (make_noise(700, 30), 120),
        (make_noise(12, 2), 11),
        (make_separated_rolls(300, 200), 3),
        (make_separated_rolls(300, 200), 1),
    ],
)
@pytest.mark.parametrize("has_mass", [False, True])
@pytest.mark.usefixtures("each_implementation")
def test_symmetric_eigenpairs_match_lapack(X, count, has_mass):
    L = build_neighbor_laplacian(X, 8)
    mass = L.diagonal() if has_mass else np.ones(len(X))
    spectrum = lowest_eigenvectors(L, count, mass if has_mass else None)
    expected_values, expected_vectors = eigh(L.toarray(), np.diag(mass))
    np.testing.assert_allclose(spectrum.values, expected_values[1 : count + 1], atol=1e-11)
    assert measure_angle_in_degrees(spectrum.vectors, expected_vectors[:, : count + 1]) < 1e-3
    np.testing.assert_allclose(mass @ spectrum.vectors, 0, atol=1e-9)


@pytest.mark.parametrize("n", [60, 1500])
@pytest.mark.parametrize(("d", "count"), [(2, 1), (2, 2), (2, 5), (6, 6), (6, 3)])
@pytest.mark.usefixtures("each_implementation")
def test_coordinates_of_flat_data_are_found_as_null_vectors(n, d, count):
    X = make_flat_data(n, d)
    B = build_alignment_matrix(X, 14, d)
    spectrum = lowest_eigenvectors(B, count)
    assert measure_angle_in_degrees(spectrum.vectors[:, :d], X - X.mean(axis=0)) < 1e-4
    expected = np.linalg.eigvalsh(B.toarray())[1 : count + 1]
    np.testing.assert_allclose(spectrum.values, expected, atol=1e-11)


@pytest.mark.parametrize("reg", [1e-6, 1e-9, 1e-13])
@pytest.mark.usefixtures("each_implementation")
def test_eigenvalues_of_flat_data_vanish_with_reg(reg):
    spectrum = lowest_singular_vectors(build_error_matrix(make_flat_data(1500, 2), 10, reg), 2)
    assert spectrum.values.max() < (10 * reg) ** 2 + 1e-24


def test_eigenvalue_multiplicity_may_exceed_the_block_size():
    grid = np.indices((7, 7, 7)).reshape(3, -1).T
    is_adjacent = np.abs(grid[:, None] - grid).sum(axis=2) == 1
    L = build_laplacian(sp.csr_array(is_adjacent, dtype=float))
    expected = np.linalg.eigvalsh(L.toarray())[1:18]  # One of them has multiplicity 6.
    np.testing.assert_allclose(lowest_eigenvectors(L, 17).values, expected, atol=1e-11)


@pytest.mark.parametrize(("reg", "can_be_squared"), [(1e-2, True), (1e-8, False)])
def test_dense_solver_is_accurate_with_and_without_squaring(reg, can_be_squared):
    A = build_error_matrix(make_flat_data(80, 3), 10, reg)
    spectrum = lowest_singular_vectors(A, 2)
    assert (spectrum.values[0] > dense_solver.MIN_RELATIVE_EIGENVALUE) == can_be_squared
    assert_matches_svd(spectrum, A, 2)


@pytest.mark.parametrize(("n", "expected_factor_count"), [(130, 1), (260, 2)])
@pytest.mark.usefixtures("each_implementation")
def test_grounded_node_moves_only_if_ill_conditioned(n, expected_factor_count, monkeypatch):
    # A random walk on a path drifts right, so the left null vector grows as 1.1 ** i.
    right_weight = 1.1 / 2.1
    weights = [1 - right_weight, right_weight]
    W = sp.diags_array(weights, offsets=[-1, 1], shape=(n, n), format="lil")
    W[0, 1] = 1
    W[-1, -2] = 1
    A = sp.csr_array(sp.eye_array(n) - W)
    factor_spies = [
        spy_on(monkeypatch, factorization, name) for name in ("Factor", "SuperLUFactor")
    ]
    spectrum = lowest_singular_vectors(A, 2)
    assert spectrum.solver == "lu"
    assert sum(spy.call_count for spy in factor_spies) == expected_factor_count
    assert_matches_svd(spectrum, A, 2)


def solve_with_threads(A, thread_count):
    with use_threads(thread_count):
        return lowest_singular_vectors(A, 2)


def test_lu_result_is_independent_of_thread_count():
    A = build_error_matrix(make_roll(12_000), 12)
    serial = solve_with_threads(A, 1)
    assert serial.solver == "lu"
    np.testing.assert_array_equal(solve_with_threads(A, 2).vectors, serial.vectors)


# The residual check and the fallback


def test_failed_lu_factorization_falls_back_to_cholesky(monkeypatch):
    raise_error = Mock(side_effect=NotConvergedError("Injected failure."))
    monkeypatch.setattr(pseudo_inverse.PseudoInverse, "factorize", raise_error)
    A = build_error_matrix(make_noise(500, 8), 12)
    spectrum = lowest_singular_vectors(A, 3)
    assert spectrum.solver == "cholesky"
    assert_matches_svd(spectrum, A, 3)


def test_wrong_lanczos_vectors_fall_back_to_dense_solver(monkeypatch):
    replace_lanczos(monkeypatch, draw_random_vectors)
    A = build_error_matrix(make_noise(500, 8), 12)
    spectrum = lowest_singular_vectors(A, 3)
    assert spectrum.solver == "dense"
    assert_matches_svd(spectrum, A, 3)


def test_error_lists_every_failed_solver(monkeypatch):
    replace_lanczos(monkeypatch, draw_random_vectors)
    A = build_error_matrix(make_roll(solver_selection.MAX_DENSE_FALLBACK_SIZE + 100), 12)
    with pytest.raises(NotConvergedError, match="Raise n_neighbors, or raise reg") as error:
        lowest_singular_vectors(A, 2)
    failures = re.findall(r"- (\w+): .* residual (\S+), tolerance (\S+)\.", str(error.value))
    assert [solver for solver, _, _ in failures] == ["lu", "cholesky", "cholesky"]
    assert all(float(residual) > float(tolerance) for _, residual, tolerance in failures)


def test_lanczos_error_reports_iterations_residual_and_tolerance():
    rng = np.random.default_rng(0)
    noisy_operator = Mock(side_effect=lambda vectors: vectors + rng.normal(0, 1e-3, vectors.shape))
    with pytest.raises(NotConvergedError) as error:
        run_block_lanczos(noisy_operator, np.full((300, 1), 300**-0.5), 2)
    pattern = r"in (\d+) iterations: residual (\S+), tolerance 1.0e-09\."
    iteration_count, residual = re.search(pattern, str(error.value)).groups()
    assert int(iteration_count) == noisy_operator.call_count
    assert 1e-9 < float(residual) < 1


def test_lobpcg_error_reports_iterations_residual_and_tolerance():
    multiply = Mock(wraps=build_ring_error_matrix(300).dot)
    with pytest.raises(NotConvergedError) as error:
        run_lobpcg(
            multiply=multiply,
            precondition=lambda residuals, ritz_value: (residuals, 0),
            check_convergence=lambda *_: Residual(norm=3e-5, tolerance=1e-7),
            locked_vectors=np.full((300, 1), 300**-0.5),
            start_vectors=np.empty((300, 0)),
            count=2,
            product_budget=4.5 * DENSE_ALGEBRA_COST,
        )
    assert multiply.call_count == 5
    expected = "LOBPCG did not converge in 5 iterations: residual 3.0e-05, tolerance 1.0e-08."
    assert str(error.value) == expected


@pytest.mark.parametrize("forms_normal_matrix", [False, True])
def test_linear_combination_of_low_eigenvectors_is_rejected(monkeypatch, forms_normal_matrix):
    A = build_error_matrix(make_roll(30_000), 12, reg=1e-4)
    perturb_lanczos(monkeypatch, error=1.0)
    with pytest.raises(NotConvergedError, match="failed the residual check"):
        if forms_normal_matrix:
            lowest_eigenvectors(sp.csr_array(A.T @ A), 2)
        else:
            lowest_singular_vectors(A, 2)


@pytest.mark.parametrize(("error", "expected_solver"), [(1e-6, "lu"), (1e-2, "cholesky")])
def test_lu_check_detects_errors_below_rounding_of_normal_matrix(
    monkeypatch, error, expected_solver
):
    perturb_lanczos(monkeypatch, error)
    monkeypatch.setattr(cholesky_solver, "run_block_lanczos", run_block_lanczos)
    assert lowest_singular_vectors(build_ring_error_matrix(20_000), 2).solver == expected_solver


@pytest.mark.parametrize("count", [1, 2, 3])
def test_check_passes_when_last_eigenvalue_equals_the_next(count):
    A = build_ring_error_matrix(20_000)
    expected = 2 * np.sin(np.pi * np.array([1, 1, 2])[:count] / 20_000) ** 2
    symmetric_spectrum = lowest_eigenvectors(A, count)
    assert symmetric_spectrum.solver == "cholesky"
    np.testing.assert_allclose(symmetric_spectrum.values, expected, rtol=1e-6)
    singular_spectrum = lowest_singular_vectors(A, count)
    assert singular_spectrum.solver == "lu"
    np.testing.assert_allclose(singular_spectrum.values**0.5, expected, rtol=1e-6)


@pytest.mark.parametrize("estimator_class", [lqlelab.LTSA, lqlelab.HLLE, lqlelab.MLLE])
def test_check_passes_with_nearly_singular_cholesky_factor(estimator_class):
    t = np.linspace(0, 1, 8000)
    helix = np.column_stack([np.cos(9 * t), np.sin(9 * t), t])
    assert estimator_class(global_weight=0).fit(helix).diagnostics_.solver == "cholesky"


def build_matrix_with_row_sum_error(error):
    B = build_alignment_matrix(make_flat_data(300, 2), 10, 2)
    return B + sp.diags_array(error * np.linspace(0, 1, 300))


@pytest.mark.usefixtures("each_implementation")
def test_row_sums_within_rounding_of_zero_are_accepted():
    assert lowest_eigenvectors(build_matrix_with_row_sum_error(1e-10), 2).solver == "cholesky"


@pytest.mark.usefixtures("each_implementation")
def test_row_sums_far_from_zero_are_rejected():
    with pytest.raises(NotConvergedError):
        lowest_eigenvectors(build_matrix_with_row_sum_error(1e-5), 2)


# Reuse of the factor


@pytest.mark.parametrize("solve", [solve_laplacian_problem, solve_lle_problem])
@pytest.mark.parametrize("X", [make_noise(600, 6), make_separated_rolls(200, 200, 200, 200)])
def test_further_eigenvectors_reuse_the_factor(monkeypatch, solve, X):
    first_spectrum = solve(X, 2)
    problem = first_spectrum.problem
    mass = np.ones(len(X)) if problem.mass is None else problem.mass
    expected = eigh(problem.build_matrix().toarray(), np.diag(mass), eigvals_only=True)[1:]
    with monkeypatch.context() as patch:
        patch.delattr(FactorPlan, "__init__")
        patch.delattr(FactorPlan, "factorize")
        spectra = [problem.find_lowest_eigenpairs(count) for count in (8, 40, 40, 3)]
    dense_spectrum = problem.find_lowest_eigenpairs(300)
    assert dense_spectrum.solver == "dense"
    for spectrum in [*spectra, dense_spectrum]:
        Y = spectrum.vectors
        count = len(spectrum.values)
        np.testing.assert_allclose(spectrum.values, expected[:count], atol=1e-11)
        np.testing.assert_allclose(Y.T * mass @ Y, np.eye(count), atol=1e-9)
        np.testing.assert_allclose(Y[:, :2], first_spectrum.vectors, atol=1e-12)


@pytest.mark.parametrize("solve", [solve_laplacian_problem, solve_lle_problem])
@pytest.mark.usefixtures("each_implementation")
def test_factor_is_freed_with_the_spectrum_without_garbage_collection(monkeypatch, solve):
    live_factors = weakref.WeakSet()
    factorize = FactorPlan.factorize

    def build_tracked_factor(*args, **kwargs):
        factor = factorize(*args, **kwargs)
        live_factors.add(factor)
        return factor

    monkeypatch.setattr(FactorPlan, "factorize", build_tracked_factor)
    gc.disable()
    try:
        spectrum = solve(make_roll(600), 2).problem.find_lowest_eigenpairs(8)
        assert len(live_factors) == 1
        del spectrum
        assert not live_factors
    finally:
        gc.enable()


# LOBPCG and the cost model


@pytest.mark.usefixtures("prefer_lobpcg")
@pytest.mark.parametrize(("dimension", "reg", "count"), [(10, 0.5, 2), (5, 0.1, 1), (20, 0.03, 11)])
def test_lobpcg_singular_vectors_match_svd(dimension, reg, count):
    A = build_error_matrix(make_noise(900, dimension), 12, reg)
    ascending_vectors = np.linalg.svd(A.toarray()).Vh[::-1].T
    first_spectrum = lowest_singular_vectors(A, count)
    extended_spectrum = first_spectrum.problem.find_lowest_eigenpairs(count + 9)
    for spectrum in (first_spectrum, extended_spectrum):
        assert spectrum.solver == "lobpcg"
        expected = ascending_vectors[:, 1 : len(spectrum.values) + 1]
        assert measure_angle_in_degrees(spectrum.vectors, expected) < 0.01


@pytest.mark.usefixtures("prefer_lobpcg")
@pytest.mark.parametrize(
    "L", [build_neighbor_laplacian(make_roll(900), 12), build_weakly_connected_laplacian()]
)
def test_lobpcg_symmetric_eigenvectors_match_lapack(L):
    spectrum = lowest_eigenvectors(L, 3, mass=L.diagonal())
    assert spectrum.solver == "lobpcg"
    _, expected_vectors = eigh(L.toarray(), np.diag(L.diagonal()))
    assert measure_angle_in_degrees(spectrum.vectors, expected_vectors[:, 1:4]) < 0.01


def test_lobpcg_result_is_independent_of_thread_count():
    A = build_error_matrix(make_noise(17_000, 8), 12, reg=0.5)
    assert A.nnz > preconditioners.ENTRIES_PER_THREAD
    serial = solve_with_threads(A, 1)
    assert serial.solver == "lobpcg"
    np.testing.assert_array_equal(solve_with_threads(A, 2).vectors, serial.vectors)


@pytest.mark.parametrize(
    ("X", "reg", "expected_stages"),
    [
        (make_noise(6000, 10), 0.5, {"eigenvectors"}),
        (make_noise(1000, 10), 0.5, {"ordering", "factor", "eigenvectors"}),
        (make_roll(20_000), 1e-3, {"ordering", "factor", "eigenvectors"}),
    ],
)
def test_only_the_selected_solver_is_prepared(monkeypatch, X, reg, expected_stages):
    A = build_error_matrix(X, 12, reg)
    if "factor" in expected_stages:
        monkeypatch.delattr(preconditioners, "solve_by_relaxation")
    with use_threads(2):  # Starts a new record of stages.
        lowest_singular_vectors(A, 2)
        assert set(get_stage_seconds()) == expected_stages


@pytest.mark.usefixtures("prefer_lobpcg")
def test_lobpcg_does_not_start_when_the_preconditioner_diverges(monkeypatch):
    relaxation_spy = spy_on(monkeypatch, preconditioners, "solve_by_relaxation")
    A = build_error_matrix(make_noise(900, 10), 12, reg=1e-6)
    assert lowest_singular_vectors(A, 2).solver == "lu"
    assert relaxation_spy.call_count == len(preconditioners.MOMENTUM_CANDIDATES)


@pytest.mark.usefixtures("prefer_lobpcg")
def test_lobpcg_stops_early_when_convergence_rate_is_too_low(monkeypatch):
    relaxation_spy = spy_on(monkeypatch, preconditioners, "solve_by_relaxation")
    assert lowest_singular_vectors(build_ring_error_matrix(5000), 2).solver == "lu"
    assert 40 <= relaxation_spy.call_count < 500  # The budget would allow 1,400.


def test_lobpcg_replaces_a_factor_that_exceeds_memory(monkeypatch):
    L = build_neighbor_laplacian(np.sign(make_noise(5000, 40)), 10)
    monkeypatch.setattr(solver_selection, "FLOPS_PER_PRODUCT_ENTRY", 1e9)  # Factors look fast.
    expected = lowest_eigenvectors(L, 2)
    assert expected.solver == "cholesky"
    monkeypatch.setattr(memory, "get_available_memory", lambda: 2**24)
    spectrum = lowest_eigenvectors(L, 2)
    assert spectrum.solver == "lobpcg"
    assert measure_angle_in_degrees(spectrum.vectors, expected.vectors) < 1e-3


def test_factor_that_exceeds_memory_raises_before_ordering(monkeypatch):
    A = build_error_matrix(make_noise(12_000, 10), 12, reg=1e-6)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 2**25)
    monkeypatch.delattr(pseudo_inverse, "FactorPlan")
    with pytest.raises(memory.TooLargeError, match=r"sparse factor .* reg to 0\.1"):
        lowest_singular_vectors(A, 2)

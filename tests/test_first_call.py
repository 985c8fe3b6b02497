"""Small problems compile nothing, and give the same results as the compiled code."""

import math
import subprocess
import sys
import textwrap
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from support import assert_same

from lqlelab import IWLLE, LQLE, LTSA, WLLE, datasets, weights
from lqlelab._runtime import jit
from lqlelab.graph import components, first_edges, symmetrize_graph
from lqlelab.linalg import factorization
from lqlelab.neighbors import paths, search
from lqlelab.neighbors.search import find_nearest_neighbors
from lqlelab.points import Points, grams

RNG = np.random.default_rng(0)
DIGITS = load_digits().data[:500]
ROLL = datasets.swiss_roll(500).data
GRID = np.indices((15, 20), dtype=float).reshape(2, -1).T
GRAPH_INPUTS = {
    "roll": ROLL,
    "digits": DIGITS,
    "tied paths": RNG.permutation(GRID),
    "zero-length edges": RNG.integers(0, 12, (300, 2)).astype(float),
    "varying scale": RNG.lognormal(sigma=4, size=(300, 2)),
}


@pytest.fixture
def run_both(monkeypatch):
    """A function that makes one call with the library calls, and one with the compiled code."""

    def run_both_implementations(function, *arguments):
        results = []
        for limit in (math.inf, -math.inf):
            monkeypatch.setattr(jit, "MAX_LIBRARY_SECONDS", limit)
            results.append(function(*arguments))
        return results

    return run_both_implementations


def test_small_fits_and_transforms_do_not_import_numba_or_matplotlib():
    script = textwrap.dedent("""
        import sys

        from sklearn.datasets import load_digits

        import lqlelab
        from lqlelab import datasets

        digits = load_digits().data
        cases = [(["LQLE", "IWLLE"], X) for X in (datasets.swiss_roll(2000).data, digits)]
        names = "LLE WLLE KLLE HLLE MLLE LTSA NPE NPPE ONPP LaplacianEigenmaps".split()
        names.append("AutoEmbedding")
        cases += [(names, X) for X in (datasets.swiss_roll(200).data, digits[:300])]
        for names, X in cases:
            for name in names:
                model = getattr(lqlelab, name)().fit(X)
                model.transform(X[:1] + 0.1)
                model.transform(X[:200] + 0.1)
                assert not {"numba", "matplotlib"} & set(sys.modules), (name, X.shape)
    """)
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)


def build_path_graph(node_count):
    return sp.eye_array(node_count, k=1, format="csr") + sp.eye_array(node_count, format="csr")


def search_noise(row_count):
    find_nearest_neighbors(RNG.random((row_count, 50)), 3)


def search_one_row(row_count):
    X = np.zeros((row_count, 100))
    X[:, 0] = np.arange(row_count)
    find_nearest_neighbors(X, 3, X[:1])


def label_path(node_count):
    components.label_connected_components(build_path_graph(node_count))


def measure_path(node_count):
    graph = build_path_graph(node_count)
    paths.geodesic_lengths(graph, graph)


def compute_grams(row_count):
    X = np.zeros((row_count, 20))
    grams.compute_coordinate_grams(X[:1], X, np.arange(12)[None])


def compute_weights(row_count):
    X = RNG.random((row_count, 2))
    weights.weight_matrix(Points(X), find_nearest_neighbors(X, 12), reg=1e-3)


def plan_path(node_count):
    factorization.FactorPlan(build_path_graph(node_count))


@pytest.mark.parametrize(
    ("run_stage", "module", "compiled_name", "small_size", "large_size"),
    [
        (search_noise, search, "find_neighbors_by_scan", 2000, 5000),
        (search_one_row, search, "find_neighbors_by_brute_force", 2000, 50_000),
        (label_path, components, "_merge_components", 10_000, 500_000),
        (measure_path, paths, "_run_dijkstra", 2000, 4000),
        (compute_grams, grams, "expanded_grams", 10_000, 100_000),
        (compute_weights, weights, "solve_for_ones", 2000, 50_000),
        (plan_path, factorization, "analyze_pattern", 2000, 200_000),
    ],
)
def test_size_selects_the_implementation(
    monkeypatch, run_stage, module, compiled_name, small_size, large_size
):
    spy = Mock(wraps=getattr(module, compiled_name))
    monkeypatch.setattr(module, compiled_name, spy)
    run_stage(small_size)
    assert not spy.called
    run_stage(large_size)
    assert spy.called


@pytest.mark.parametrize("query_count", [None, 1, 8, 9, 100])
def test_searches_break_ties_alike(run_both, query_count):
    X = np.round(DIGITS / 8) / 255 + 1000  # Rounding errors perturb the many ties.
    queries = None if query_count is None else X[:query_count]
    library, compiled = run_both(find_nearest_neighbors, X, 12, queries)
    np.testing.assert_array_equal(library.indices, compiled.indices)
    np.testing.assert_allclose(library.data, compiled.data, rtol=1e-13)


@pytest.mark.parametrize("kept_fraction", [0, 0.2, 1])
@pytest.mark.parametrize("name", GRAPH_INPUTS)
def test_component_labels_are_equal(run_both, name, kept_fraction):
    graph = find_nearest_neighbors(GRAPH_INPUTS[name], 3)
    edge_mask = np.random.default_rng(0).random(graph.nnz) < kept_fraction
    library, compiled = run_both(components.label_connected_components, graph, edge_mask)
    np.testing.assert_array_equal(library, compiled)


@pytest.mark.parametrize("has_entries", [False, True])
@pytest.mark.parametrize("name", GRAPH_INPUTS)
def test_shortest_paths_are_equal(run_both, name, has_entries):
    X = GRAPH_INPUTS[name]
    graph = symmetrize_graph(find_nearest_neighbors(X, 4))
    targets = find_nearest_neighbors(X, 15, X[:50] + 0.5 if has_entries else None)
    entries = first_edges(targets, 3) if has_entries else None
    for max_settled_count in (None, 2, 10):
        arguments = (graph, targets, entries, max_settled_count)
        library, compiled = run_both(paths.geodesic_lengths, *arguments)
        np.testing.assert_allclose(library, compiled, rtol=1e-14)
    for k in (7, len(X) + 1):
        library, compiled = run_both(paths.find_geodesic_neighbors, graph, k, entries)
        np.testing.assert_array_equal(library.indptr, compiled.indptr)
        np.testing.assert_array_equal(library.indices, compiled.indices)
        np.testing.assert_array_equal(library.data, compiled.data)


@pytest.mark.parametrize("X", [ROLL, DIGITS], ids=["roll", "digits"])
@pytest.mark.parametrize(
    "model",
    [
        LQLE(),
        IWLLE(),
        LTSA(),
        WLLE(),
        LQLE(neighbors="geodesic", global_weight=0),
        IWLLE(repair=False),
    ],
    ids=repr,
)
def test_embeddings_are_equal(run_both, model, X):
    def embed_all_rows():
        return np.vstack([model.fit_transform(X[:450]), model.transform(X[450:])])

    library, compiled = run_both(embed_all_rows)
    assert_same(library, compiled, tolerance=1e-6)

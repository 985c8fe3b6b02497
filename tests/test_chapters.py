"""Each chapter's parameter cell runs after a reader's edits, and shows what its text says."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from pages import read_cell_sources, read_visible_cells, replace_assignments, run_cells

from tools import NOTEBOOK_DIRECTORY

pytestmark = pytest.mark.project

CHAPTERS = sorted(path.stem for path in (NOTEBOOK_DIRECTORY / "chapters").glob("*.ipynb"))


class RollScores(NamedTuple):
    """R² of each true coordinate, for each embedding in a figure."""

    arc_length: np.ndarray
    height: np.ndarray


class ShortCircuitPercentages(NamedTuple):
    of_edges: float
    of_affinity: float


def load_parameter_cell(chapter):
    """Run `chapter` up to its parameter cell, and return a function that edits and runs it."""
    cells = read_visible_cells(f"chapters/{chapter}")
    (cell_index,) = (i for i, cell in enumerate(cells) if "# Values to change." in cell)
    namespace = {}
    run_cells(cells[:cell_index], namespace)

    def draw_figure(**parameters):
        (figure,) = run_cells([replace_assignments(cells[cell_index], parameters)], namespace)
        return figure

    return draw_figure


def read_roll_scores(figure):
    scores = [float(ax.get_title().split("=")[-1]) for ax in figure.axes]
    return RollScores(*np.reshape(scores, (2, -1)))


def read_weights_by_degree(figure):
    """Read the weights in the figure's first panel."""
    lines, labels = figure.axes[0].get_legend_handles_labels()
    degrees = [int(label.removeprefix("degree ")) for label in labels]
    return {degree: line.get_ydata() for degree, line in zip(degrees, lines, strict=True)}


def read_short_circuit_percentages(figure):
    percentages = re.findall(r"([\d.]+)%", figure.get_suptitle())
    return ShortCircuitPercentages(*map(float, percentages))


def test_best_degree_depends_on_reg():
    draw_figure = load_parameter_cell("1_kronecker")
    degrees = [1, 2, 3]
    for reg, expected_degree in [(1e-3, 2), (3e-3, 3), (1e-5, 1)]:
        scores = read_roll_scores(draw_figure(reg=reg))
        assert degrees[scores.height.argmax()] == expected_degree
    assert len(read_roll_scores(draw_figure(degrees=[2], k=3, n=200)).height) == 1
    figure = draw_figure(degrees=[1, 2, 3, 4], k=20, n=200, normalize=False)
    assert len(read_roll_scores(figure).height) == 4


def test_only_degree_1_is_translation_invariant():
    draw_figure = load_parameter_cell("2_lagrange")
    at_origin = read_weights_by_degree(draw_figure(point=0))
    translated = read_weights_by_degree(draw_figure(point=10))
    assert np.allclose([at_origin[1], translated[1]], 1 / 6)
    leftmost_weight, *_ = at_origin[2]
    translated_leftmost_weight, *_ = translated[2]
    assert leftmost_weight < 0 < translated_leftmost_weight

    figure = draw_figure(degrees=[1, 2, 3, 4], regs=[1e-9], offsets=[3, -1])
    assert len(figure.axes) == 1
    weights = read_weights_by_degree(figure)
    assert list(weights) == [1, 2, 3, 4]
    assert np.allclose(weights[1], [3 / 4, 1 / 4])


def test_roll_unrolls_only_at_intermediate_neighbor_counts():
    draw_figure = load_parameter_cell("3_rayleigh")
    scores = read_roll_scores(draw_figure())
    is_unrolled = np.minimum(scores.arc_length, scores.height) > 0.9
    assert is_unrolled.tolist() == [False, True, True, False]
    assert read_roll_scores(draw_figure(ks=[20], degree=1)).arc_length > 0.99
    figure = draw_figure(ks=[2, 3, 8, 10, 30], n=200, degree=3, noise=1)
    assert len(read_roll_scores(figure).height) == 5


def test_short_circuits_have_low_affinity_unless_the_geodesic_graph_contains_some():
    draw_figure = load_parameter_cell("4_geodesic")
    for parameters in [{}, {"k": 10}, {"distance_weight": "heat"}, {"noise": 0}]:
        percentages = read_short_circuit_percentages(draw_figure(**parameters))
        assert percentages.of_edges > 10
        assert percentages.of_affinity < 0.1
    assert read_short_circuit_percentages(draw_figure(geodesic_neighbors=5)).of_affinity > 1
    for parameters in [{"k": 1}, {"n": 300}]:
        assert read_short_circuit_percentages(draw_figure(**parameters)) == (0, 0)


def test_laplacian_penalty_recovers_arc_length_and_loses_height():
    draw_figure = load_parameter_cell("5_laplacian")
    betas = np.array([0, 1e-5, 1e-3, 1, 100])
    scores = read_roll_scores(draw_figure(betas=betas.tolist()))
    assert scores.arc_length[betas == 0] < 0.5
    assert scores.arc_length[betas >= 1].min() > 0.95
    assert scores.height[betas >= 1].max() < 0.05
    assert read_roll_scores(draw_figure(betas=[1], noise=0)).height < 0.05
    assert len(read_roll_scores(draw_figure(k=3, n=200)).height) == 4


@pytest.mark.parametrize(("chapter", "next_chapter"), list(pairwise(CHAPTERS)))
def test_consecutive_chapters_link_to_each_other(chapter, next_chapter):
    footer = read_cell_sources(f"chapters/{chapter}", "markdown")[-1]
    assert re.search(rf"Next: .*\({next_chapter}\.", footer)
    next_footer = read_cell_sources(f"chapters/{next_chapter}", "markdown")[-1]
    assert re.search(rf"Previous: .*\({chapter}\.", next_footer)

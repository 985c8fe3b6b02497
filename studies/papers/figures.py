"""The curves, rolls and sample images that the pages share. A method has one colour on all."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.gridspec import SubplotSpec
from sklearn.utils import Bunch

from lqlelab.reproduction.fits import EmbeddingCache, get_neighbor_count
from lqlelab.reproduction.plans import PAPER_VARIANT, list_trials
from lqlelab.reproduction.samples import generate_roll
from lqlelab.reproduction.verdicts import PRIMARY_KEY, Finding
from studies.papers.formatting import get_method_title
from studies.papers.views import ScoreView

PALETTE = sns.color_palette("colorblind")
METHOD_STYLES = {
    "LLE": {"color": PALETTE[0], "marker": "o"},
    "LQLE": {"color": PALETTE[3], "marker": "s"},
    "IWLLE": {"color": PALETTE[1], "marker": "D"},
    "WLLE": {"color": PALETTE[2], "marker": "^"},
    "ONPP": {"color": PALETTE[4], "marker": "v"},
    "HLLE": {"color": PALETTE[2], "marker": "P"},
    "LaplacianEigenmaps": {"color": PALETTE[9], "marker": "X"},
    "PCA": {"color": PALETTE[7], "marker": "."},
}
OUTCOME_COLORS = {"supported": PALETTE[0], "undecided": PALETTE[7], "contradicted": PALETTE[3]}
OUTCOME_MARKERS = {"supported": "^", "undecided": "o", "contradicted": "v"}
PRIMARY_HIGHLIGHT_COLOR = "#f3e3a1"
# In the order of a roll's true coordinates.
COORDINATE_COLORMAPS = {"arc length": "viridis", "height": "cividis"}
# The area of all markers in a panel, in square points, so that a denser roll has smaller markers.
TOTAL_MARKER_AREA = 6000
IMAGE_BORDER_GRAY_LEVEL = 0.5
IMAGE_GRID_WIDTH_INCHES = 6


class MedianRoll(NamedTuple):
    """The sample of the median seed, its embedding, and its stored scores by measure."""

    sample: Bunch
    coordinates: np.ndarray
    scores: pd.Series


def plot_curves(ax: Axes, cells: pd.DataFrame, x_column: str, y_column: str = "reproduced") -> None:
    """Plot a line for each method in `cells`. Reproduced values get a band of one deviation."""
    for method, rows in cells.dropna(subset=[x_column, y_column]).groupby("method", sort=False):
        x = rows[x_column].astype(float)
        y = rows[y_column]
        style = METHOD_STYLES[method]
        ax.plot(x, y, label=get_method_title(method), linewidth=1.3, **style)
        if y_column == "reproduced":
            ax.fill_between(
                x, y - rows.sd, y + rows.sd, color=style["color"], alpha=0.18, linewidth=0
            )


def plot_reference_line(ax: Axes, cells: pd.DataFrame, method: str) -> None:
    """Plot a horizontal line for a `method` whose score does not depend on the x variable."""
    score = cells[cells.method == method].reproduced.item()
    linestyle = ":" if method == "Raw" else "--"
    ax.axhline(score, color="0.35", linestyle=linestyle, label=get_method_title(method))


def add_shared_legend(axes: Sequence[Axes]) -> None:
    """Add one legend above all of `axes`, with one entry for each distinct label."""
    lines_by_label = {}
    for ax in axes:
        for line in ax.lines:
            label = str(line.get_label())
            if not label.startswith("_"):  # Matplotlib's prefix for unlabelled lines.
                lines_by_label[label] = line
    axes[0].figure.legend(
        lines_by_label.values(),
        lines_by_label.keys(),
        loc="outside upper center",
        ncols=len(lines_by_label),
    )


def _plot_specification_curve(
    interval_ax: Axes, choice_ax: Axes, finding: Finding, choices: list[str]
) -> None:
    """Plot the sorted intervals of `finding`, and below each mark its specification's `choices`."""
    sorted_keys = sorted(finding.intervals, key=lambda key: finding.intervals[key])
    for x, key in enumerate(sorted_keys):
        interval = finding.intervals[key]
        outcome = finding.get_outcome(key)
        color = OUTCOME_COLORS[outcome]
        interval_ax.vlines(x, interval.low, interval.high, color=color, linewidth=0.8, alpha=0.6)
        interval_ax.plot(
            x,
            interval.estimate,
            OUTCOME_MARKERS[outcome],
            color=color,
            markersize=3.5,
            label=outcome,
        )
        choice_indices = [choices.index(choice) for choice in key]
        choice_ax.plot(
            [x] * len(key), choice_indices, "|", color=color, markersize=8, markeredgewidth=1.6
        )
        if key == PRIMARY_KEY:
            for ax in (interval_ax, choice_ax):
                ax.axvline(
                    x, color=PRIMARY_HIGHLIGHT_COLOR, linewidth=5, zorder=0, label="primary reading"
                )
    interval_ax.axhline(0, color="0.3", linewidth=0.8)
    interval_ax.axhline(
        finding.min_effect, color="0.3", linewidth=0.8, linestyle="--", label="claimed, at least"
    )
    choice_ax.set(xticks=[], xlabel=f"{len(sorted_keys)} readings", ylim=(len(choices) - 0.5, -0.5))


def plot_specification_curves(
    figure: FigureBase, findings: dict[str, Finding], ylabel: str
) -> None:
    """Plot a specification curve for each data set in `findings`, side by side."""
    keys = [key for finding in findings.values() for key in finding.intervals]
    choices = sorted({choice for key in keys for choice in key})
    interval_axes, choice_axes = figure.subplots(
        2, len(findings), sharex="col", sharey="row", height_ratios=[5, 3], squeeze=False
    )
    for i, (title, finding) in enumerate(findings.items()):
        _plot_specification_curve(interval_axes[i], choice_axes[i], finding, choices)
        interval_axes[i].set_title(title)
    interval_axes[0].set_ylabel(ylabel)
    choice_axes[0].set_yticks(range(len(choices)), choices)
    add_shared_legend(interval_axes)


def embed_median_roll(view: ScoreView, method: str) -> MedianRoll:
    """Regenerate and embed the roll on which `method` has its median "R² worse axis" in `view`."""
    neighbor_count = get_neighbor_count(view.plan)
    filters: dict[str, object] = {"variant": PAPER_VARIANT}
    if neighbor_count is not None:
        filters["n_neighbors"] = neighbor_count
    rows = view.select_rows(method, **filters)
    scores = rows.pivot(index="seed", columns="measure", values="value")
    sorted_seeds = scores["R² worse axis"].sort_values(kind="stable").index
    median_seed = sorted_seeds[len(sorted_seeds) // 2]

    trial_filters = filters | {"method": method, "reading": rows.reading.iloc[0]}
    trial = next(
        trial for trial in list_trials(view.plan) if trial_filters.items() <= trial.items()
    )
    sample = generate_roll(trial, median_seed)
    cache = EmbeddingCache(sample.data, neighbor_count or 0)
    embedding = cache.compute_embedding(trial, n_components=2)
    return MedianRoll(sample, embedding.coordinates, scores.loc[median_seed])


def plot_roll(
    figure: FigureBase, position: SubplotSpec, X: np.ndarray, **scatter_options: object
) -> Axes:
    """Add a 3-D scatter plot of the roll `X` to `figure` at `position`."""
    ax = figure.add_subplot(position, projection="3d", elev=12, azim=-72)
    ax.scatter(*X.T, depthshade=False, linewidths=0, **scatter_options)
    ax.set_box_aspect(None, zoom=1.4)
    ax.set_axis_off()
    return ax


def plot_roll_embeddings(figure: FigureBase, view: ScoreView, methods: Sequence[str]) -> None:
    """Plot the roll of `view` and each method's median embedding, in a row for each coordinate."""
    grid = figure.add_gridspec(len(COORDINATE_COLORMAPS), 1 + len(methods))
    median_rolls = {method: embed_median_roll(view, method) for method in methods}
    input_roll = median_rolls[methods[0]].sample
    marker_area = TOTAL_MARKER_AREA / len(input_roll.data)
    for row, (coordinate_name, colormap) in enumerate(COORDINATE_COLORMAPS.items()):
        style = {"cmap": colormap, "s": marker_area}
        ax = plot_roll(figure, grid[row, 0], input_roll.data, c=input_roll.target[:, row], **style)
        ax.set_title(f"Coloured by\n{coordinate_name}")
        for column, (method, roll) in enumerate(median_rolls.items(), start=1):
            ax = figure.add_subplot(grid[row, column], xticks=[], yticks=[])
            ax.scatter(*roll.coordinates.T, c=roll.sample.target[:, row], linewidths=0, **style)
            is_top_row = row == 0
            heading = get_method_title(method) if is_top_row else ""
            r2 = roll.scores[f"R² {coordinate_name}"]
            ax.set_title(f"{heading}\nR² = {r2:.2f}")
            if not is_top_row:
                ax.set_xlabel("axis 1")
            if column == 1:
                ax.set_ylabel("axis 2")


def plot_image_grid(dataset: Bunch, classes: Sequence[int], image_indices: Sequence[int]) -> None:
    """Plot a column for each of `classes`, with the images at `image_indices` within that class."""
    tile_rows = []
    for image_index in image_indices:
        tile_row = []
        for label in classes:
            image = dataset.data[dataset.target == label][image_index].reshape(dataset.image_shape)
            tile_row.append(np.pad(image, 1, constant_values=IMAGE_BORDER_GRAY_LEVEL))
        tile_rows.append(tile_row)
    mosaic = np.block(tile_rows)
    row_count, column_count = mosaic.shape
    figure_height = IMAGE_GRID_WIDTH_INCHES * row_count / column_count
    _, ax = plt.subplots(figsize=(IMAGE_GRID_WIDTH_INCHES, figure_height))
    ax.imshow(mosaic, cmap="gray", interpolation="nearest")
    ax.set_axis_off()

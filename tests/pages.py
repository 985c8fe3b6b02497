"""Helpers that run a page's code cells, optionally with changed values."""

import re

import matplotlib.pyplot as plt
import nbformat

from tools import NOTEBOOK_DIRECTORY

HIDDEN_CELL = re.compile(r"#\| (hide|echo: false|export\n)")

plt.switch_backend("agg")


def read_cell_sources(page_name, cell_type="code"):
    """Read the source of each cell of `cell_type`. `page_name` is as "guide/plot"."""
    cells = nbformat.read(NOTEBOOK_DIRECTORY / f"{page_name}.ipynb", as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == cell_type]


def read_visible_cells(page_name):
    """Read the source of each code cell that the site shows."""
    return [source for source in read_cell_sources(page_name) if not HIDDEN_CELL.match(source)]


def replace_assignments(source, values):
    """Replace the one line `name = ...` in `source`, for each name in the dict `values`."""
    for name, value in values.items():
        # In the replacement of `re.subn`, a backslash would start an escape.
        assignment = f"{name} = {value!r}".replace("\\", "\\\\")
        source, count = re.subn(rf"^{name} = .*", assignment, source, flags=re.MULTILINE)
        assert count == 1, f"Expected one assignment to {name}, found {count}."
    return source


def run_cells(cell_sources, namespace):
    """Execute `cell_sources` in `namespace`, and return the figures that they drew."""
    with plt.rc_context():
        for source in cell_sources:
            exec(source, namespace)
    figures = [plt.figure(number) for number in plt.get_fignums()]
    plt.close("all")
    return figures

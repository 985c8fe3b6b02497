"""JupyterLab's pre-save hook, so that a saved page differs only in its sources and outputs."""

from pathlib import Path

import nbformat
from jupyter_server.services.contents.filemanager import FileContentsManager

from tools import NOTEBOOK_DIRECTORY, pages

KERNELSPEC = {"display_name": "python3", "language": "python", "name": "python3"}


def restore_stored_outputs(code_cells: list[dict], stored: nbformat.NotebookNode) -> None:
    """Restore from `stored` the outputs that a missing data file kept `code_cells` from producing.

    These belong to a cell that raised `MissingDataError`, and to later cells with no output.
    """
    stored_outputs = {
        cell.source: cell.outputs for cell in stored.cells if cell.cell_type == "code"
    }
    was_interrupted = False
    for cell in code_cells:
        lacks_data = any(output.get("ename") == "MissingDataError" for output in cell["outputs"])
        if lacks_data:
            was_interrupted = True
        if lacks_data or (was_interrupted and not cell["outputs"]):
            cell["outputs"] = stored_outputs.get(cell["source"], cell["outputs"])


def clean_before_save(model: dict, path: str, contents_manager: FileContentsManager) -> None:
    """Remove execution counts and machine details from a page of the project, in `model`.

    Any other notebook is the user's own, and is saved unchanged.
    """
    file = Path(contents_manager.root_dir, path.strip("/")).resolve()
    if (
        model["type"] != "notebook"
        or not file.is_relative_to(NOTEBOOK_DIRECTORY)
        or not file.exists()
    ):
        return
    stored = nbformat.read(file, as_version=4)
    # JupyterLab always saves more metadata, so only the project's pages have this little.
    if stored.metadata != {"kernelspec": KERNELSPEC}:
        return
    notebook = model["content"]
    notebook["metadata"] = stored.metadata
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    restore_stored_outputs(code_cells, stored)
    for cell in code_cells:
        pages.clean_code_cell(cell)

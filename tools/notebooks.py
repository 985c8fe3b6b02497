"""Run notebooks, each in a new kernel. A notebook stops at a cell whose data file is missing."""

import argparse
import copy
import os
import re
import sys
import time
from collections import Counter
from pathlib import Path

import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tools import ROOT, list_notebooks, pages
from tools.kernels import WORKER_COUNT, ForkingKernelManager, limit_worker_threads
from tools.outcomes import Outcome, Status, print_outcome

SKIP_DIRECTIVE = re.compile(r"^#\s*\|\s*(eval:\s*false|notest)", re.MULTILINE)


def execute_cells(notebook: nbformat.NotebookNode, working_directory: Path) -> str | None:
    """Execute the cells of `notebook`, and replace their outputs in place.

    If a cell raises `MissingDataError`, return its message, and leave the outputs of that cell
    and the later ones unchanged.
    """
    client = NotebookClient(
        copy.deepcopy(notebook),
        kernel_name="python3",
        kernel_manager_class=ForkingKernelManager,
        record_timing=False,
        shutdown_kernel="immediate",  # A graceful shutdown takes as long as most notebooks.
        coalesce_streams=True,
        resources={"metadata": {"path": working_directory}},
        extra_arguments=["--log-level=ERROR"],
    )
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            if cell.cell_type != "code" or SKIP_DIRECTIVE.search(cell.source):
                continue
            try:
                cell.outputs = client.execute_cell(client.nb.cells[index], index).outputs
            except CellExecutionError as error:
                if error.ename == "MissingDataError":
                    return error.evalue
                raise
    return None


def run_notebook(path: Path, save_outputs: bool) -> Outcome:
    """Run the notebook at `path`. If it does not fail and `save_outputs` is set, overwrite it."""
    notebook = nbformat.read(path, as_version=4)
    start_time = time.perf_counter()
    try:
        missing_data_message = execute_cells(notebook, path.parent)
    except CellExecutionError as error:
        return Outcome(Status.FAILED, f"\n{error}")
    if save_outputs:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                pages.clean_code_cell(cell)
        nbformat.write(notebook, path)
    duration = f"{time.perf_counter() - start_time:.0f} s"
    if missing_data_message is not None:
        details = f"{duration}. Later outputs are left as stored. {missing_data_message}"
        return Outcome(Status.MISSING_DATA, details)
    return Outcome(Status.PASSED, duration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=list_notebooks())
    parser.add_argument("--save", action="store_true", help="keep the new outputs")
    arguments = parser.parse_args()
    limit_worker_threads()
    os.environ["LQLELAB_OFFLINE"] = "1"  # tools.studies downloads the data, once.
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # As in any kernel.

    parallel = Parallel(WORKER_COUNT, prefer="threads", return_as="generator")
    outcomes = parallel(delayed(run_notebook)(path, arguments.save) for path in arguments.paths)
    status_counts: Counter[Status] = Counter()
    for path, outcome in zip(arguments.paths, outcomes, strict=True):
        print_outcome(os.path.relpath(path, ROOT), outcome)
        status_counts[outcome.status] += 1
    print(", ".join(f"{count} {status}" for status, count in status_counts.items()))
    if Status.FAILED in status_counts:
        sys.exit(1)


if __name__ == "__main__":
    main()

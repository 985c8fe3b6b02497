"""Reproduce, check or open the project. Needs only Python 3.14 or later: the rest goes in .venv."""

from __future__ import annotations  # So that an older Python reaches the version check.

import argparse
import os
import shlex
import subprocess
import sys
import time
import venv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
SCRIPT_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
MIN_PYTHON_VERSION = (3, 14)
# Idle BLAS and OpenMP threads sleep, and do not spin on a core that another step needs.
PARALLEL_ENVIRONMENT = {"OPENBLAS_THREAD_TIMEOUT": "4", "OMP_WAIT_POLICY": "passive"}


class Parallel:
    """Sequences of steps that run concurrently. Each stops at its first failure."""

    def __init__(self, *sequences: list[str]) -> None:
        self.sequences = sequences


# A step is the arguments of `python -m`, in the virtual environment.
LINT_STEPS = ["ruff check", "ruff format --check"]
PYTEST_STEP = "pytest -n logical --maxprocesses=4 --dist=worksteal"
TASKS: dict[str, list[str | Parallel]] = {
    "reproduce": ["tools.studies --all", "tools.notebooks --save", "tools.site"],
    "check": [
        *LINT_STEPS,
        Parallel(
            [f"{PYTEST_STEP} -m 'not (project or slow or exhaustive)'"], ["tools.exports", "mypy"]
        ),
    ],
    "test": [
        *LINT_STEPS,
        Parallel(
            ["tools.notebooks", "tools.examples", f"{PYTEST_STEP} -m 'not (site or exhaustive)'"],
            ["tools.exports", "mypy", "tools.site", "tools.browser", "pytest -m site"],
        ),
    ],
    "benchmark": [
        "uv pip install --quiet --compile-bytecode --group benchmark",
        "benchmarks.run",
        "tools.notebooks --save nbs/performance/index.ipynb nbs/index.ipynb",
    ],
    "site": ["tools.site"],
    "lab": [
        "jupyterlab --ContentsManager.pre_save_hook=tools.lab.clean_before_save"
        " --LabApp.default_url=/lab/tree/nbs/index.ipynb"
    ],
}


def build_command(step: str) -> list[str]:
    return [str(SCRIPT_DIRECTORY / "python"), "-m", *shlex.split(step)]


def build_environment() -> dict[str, str]:
    """Return this process's environment variables, with the virtual environment activated."""
    search_path = f"{SCRIPT_DIRECTORY}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": search_path, "VIRTUAL_ENV": str(VENV_DIRECTORY)}
    # The output has Greek letters, which the default encoding of a pipe on Windows lacks.
    environment["PYTHONUTF8"] = "1"
    # Without bytecode files, each of hundreds of processes would compile the modules it imports.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    data_directory = environment.get("LQLELAB_DATA")
    if data_directory:
        # Each notebook runs in its own directory, so the path must be absolute.
        environment["LQLELAB_DATA"] = str(Path(data_directory).expanduser().resolve())
    return environment


def run_step(step: str, options: Sequence[str] = ()) -> None:
    """Run `step` with the extra `options`, and exit if it fails."""
    print(f"\n== {step}", flush=True)
    process = subprocess.run([*build_command(step), *options], cwd=ROOT, env=build_environment())
    if process.returncode != 0:
        sys.exit(f"Failed: {step}")


def run_until_failure(steps: list[str]) -> str | None:
    """Run `steps` in order, and return the first that fails, if any.

    Each step's output is printed when it ends, so that concurrent steps do not interleave.
    """
    for step in steps:
        start_time = time.monotonic()
        process = subprocess.run(
            build_command(step),
            cwd=ROOT,
            env=build_environment() | PARALLEL_ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        heading = f"\n== {step} ({time.monotonic() - start_time:.0f} s)\n"
        sys.stdout.buffer.write(heading.encode() + process.stdout)
        sys.stdout.buffer.flush()
        if process.returncode != 0:
            return step
    return None


def run_in_parallel(parallel: Parallel) -> None:
    """Run every sequence of `parallel` to its end or first failure, then exit if any failed."""
    descriptions = [", ".join(steps) for steps in parallel.sequences]
    print(f"\nIn parallel: {'; and '.join(descriptions)}", flush=True)
    with ThreadPoolExecutor() as executor:
        outcomes = list(executor.map(run_until_failure, parallel.sequences))
    failed_steps = [step for step in outcomes if step is not None]
    if failed_steps:
        sys.exit(f"Failed: {', '.join(failed_steps)}")


def install_environment() -> None:
    """Create the virtual environment if it is missing, and install the project into it."""
    if not any(SCRIPT_DIRECTORY.glob("pip*")):
        venv.create(VENV_DIRECTORY, with_pip=True)
    run_step("pip install --quiet --disable-pip-version-check uv")
    run_step("uv pip install --quiet --editable . --group dev")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for JupyterLab, as --port=9000")
    arguments = parser.parse_args()
    if arguments.options and arguments.task != "lab":
        parser.error(f"{arguments.task} takes no options")
    if sys.version_info < MIN_PYTHON_VERSION:
        sys.exit("lqlelab needs Python 3.14 or later.")
    install_environment()
    for step in TASKS[arguments.task]:
        if isinstance(step, Parallel):
            run_in_parallel(step)
        else:
            run_step(step, arguments.options)


if __name__ == "__main__":
    main()

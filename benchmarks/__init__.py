"""The benchmarks behind the performance page, and their inputs: `python tasks.py benchmark`."""

from pathlib import Path

RESULTS_DIRECTORY = Path(__file__).resolve().parents[1] / "nbs" / "performance"

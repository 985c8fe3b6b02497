"""Save and load the results in nbs/reproduction/results, and reject those of other settings."""

import gzip
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lqlelab.reproduction.plans import Plan, Trial, build_plan, get_extra_dimensions, list_trials
from lqlelab.reproduction.results import HIT_RATE_INDEX_COLUMNS, INTEGER_DTYPES, Results
from lqlelab.reproduction.runner import LIBRARY_VERSIONS
from lqlelab.reproduction.settings import read_settings

RESULTS_DIRECTORY = Path(__file__).resolve().parents[2] / "nbs/reproduction/results"


class StaleResultsError(RuntimeError):
    """The stored results, or those that a page has loaded, do not match the settings."""


class ResultPaths(NamedTuple):
    """The files of one study on one data set. `metadata` has the plan and library versions."""

    scores: Path
    hit_rates: Path
    metadata: Path


@dataclass(frozen=True)
class StoredResults:
    """The tables of one study on one data set, with indexes for repeated look-ups."""

    scores: pd.DataFrame
    hit_rates: pd.DataFrame

    @cached_property
    def score_index(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The scores by the name of the specification and the method."""
        return dict(iter(self.scores.groupby(["reading", "method"])))

    @cached_property
    def hit_rate_index(self) -> dict[tuple[str, str, str, str], np.ndarray]:
        """The hit rates by the values of `HIT_RATE_INDEX_COLUMNS`."""
        return dict(zip(self.hit_rates.index, self.hit_rates.to_numpy(), strict=True))


def _list_effective_trials(plan: Plan) -> list[Trial]:
    """List the trials of `plan`, without the values that only apply to other data sets."""
    return [
        trial | {"extra_dimensions": get_extra_dimensions(trial)} for trial in list_trials(plan)
    ]


def _format_metadata(plan: Plan) -> str:
    """Format `plan` and the library versions as JSON, with one setting on each line."""
    versions = json.dumps(LIBRARY_VERSIONS)
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in plan.items())
    return f'{{"versions": {versions},\n"settings": {{\n{lines}\n}}}}\n'


def _write_gzip_if_changed(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, since a notebook may be reading the file."""
    content = text.encode()
    if path.exists() and gzip.decompress(path.read_bytes()) == content:
        return
    temporary_path = path.with_suffix(f".{os.getpid()}")
    temporary_path.write_bytes(gzip.compress(content, mtime=0))
    temporary_path.replace(path)


class ResultStore:
    """The results in `directory`, and the settings at the time when the store was created.

    A page creates one store in its first cell, and takes both its captions and its numbers from
    it. `overlay_path` names an INI file whose values override those of settings.ini.
    """

    def __init__(self, directory: Path = RESULTS_DIRECTORY, overlay_path: Path | None = None):
        self.directory = directory
        self.overlay_path = overlay_path
        self.settings = read_settings(overlay_path)
        self._validated_results: dict[tuple[str, str], StoredResults] = {}

    def build_plan(self, study: str, dataset: str) -> Plan:
        return build_plan(study, dataset, self.settings)

    def get_paths(self, study: str, dataset: str) -> ResultPaths:
        study_directory = self.directory / study
        return ResultPaths(
            scores=study_directory / f"{dataset}.csv.gz",
            hit_rates=study_directory / f"{dataset}_hits.csv.gz",
            metadata=study_directory / f"{dataset}.json",
        )

    def find_settings_mismatch(self, study: str, dataset: str) -> str | None:
        """Return why the stored results do not belong to the settings, or None if they do."""
        metadata_path = self.get_paths(study, dataset).metadata
        if not metadata_path.exists():
            return "no results are stored"
        stored_plan = json.loads(metadata_path.read_bytes())["settings"]
        # The round trip converts tuples to lists, as in the stored plan.
        current_plan = json.loads(json.dumps(self.build_plan(study, dataset)))
        # Plans also hold the values of other data sets, which must not invalidate this one.
        if _list_effective_trials(stored_plan) != _list_effective_trials(current_plan):
            return "they were computed with other settings"
        return None

    def load_unvalidated(self, study: str, dataset: str) -> StoredResults:
        """Load the stored results, regardless of the settings that produced them."""
        paths = self.get_paths(study, dataset)
        hit_rates = pd.DataFrame()
        if paths.hit_rates.exists():
            # Copying consolidates thousands of columns into one block.
            hit_rates = pd.read_csv(paths.hit_rates, index_col=HIT_RATE_INDEX_COLUMNS).copy()
        return StoredResults(pd.read_csv(paths.scores, dtype=INTEGER_DTYPES), hit_rates)

    def load_results(self, study: str, dataset: str) -> StoredResults:
        """Load the results of `study` on `dataset`, or raise `StaleResultsError`.

        Stale results are not recomputed, so that a page never starts a long computation.
        """
        if read_settings(self.overlay_path) != self.settings:
            raise StaleResultsError(
                "settings.ini has changed since the first cell of this page ran. "
                "Rerun the page from its first cell, so that its captions and numbers agree."
            )
        if (study, dataset) not in self._validated_results:
            mismatch = self.find_settings_mismatch(study, dataset)
            if mismatch:
                raise StaleResultsError(
                    f"The results of {study} on {dataset} are stale: {mismatch}. "
                    f"Run `python -m tools.studies {study}`, or omit the name for all studies."
                )
            self._validated_results[study, dataset] = self.load_unvalidated(study, dataset)
        return self._validated_results[study, dataset]

    def save_results(self, study: str, dataset: str, results: Results) -> None:
        """Store `results` with their plan. The file of an unchanged table is not rewritten."""
        paths = self.get_paths(study, dataset)
        paths.metadata.parent.mkdir(parents=True, exist_ok=True)
        # The metadata is removed first and written last, so an interrupted save counts as stale.
        paths.metadata.unlink(missing_ok=True)
        self._validated_results.pop((study, dataset), None)
        scores_csv = results.scores.to_csv(index=False, lineterminator="\n")
        _write_gzip_if_changed(paths.scores, scores_csv)
        if len(results.hit_rates) > 0:
            hit_rates_csv = results.hit_rates.to_csv(float_format="%g", lineterminator="\n")
            _write_gzip_if_changed(paths.hit_rates, hit_rates_csv)
        else:
            paths.hit_rates.unlink(missing_ok=True)
        paths.metadata.write_bytes(_format_metadata(self.build_plan(study, dataset)).encode())

"""Select stored scores in the form that a paired comparison needs.

Every page and claim takes its scores from a `ScoreView`, which always includes the hit rates, so
that a comparison has the same confidence interval wherever it appears.
"""

from collections.abc import Container, Iterable

import pandas as pd

from lqlelab.evaluation.intervals import PairedScores
from lqlelab.evaluation.splits import DETERMINISTIC_SEED
from lqlelab.reproduction.plans import (
    PAPER_VARIANT,
    Specification,
    format_options,
    format_specification,
)
from lqlelab.reproduction.results import DEFAULT_HIT_RATE_NAME, format_hit_rate_name
from lqlelab.reproduction.schema import PRIMARY
from lqlelab.reproduction.svm import RANDOM_SPLITS_SUFFIX
from lqlelab.reproduction.tables import aggregate_cells, join_published_values
from studies.papers.store import ResultStore


class ScoreView:
    """The scores of `study` on `dataset` under `specification`, by default the primary one."""

    def __init__(
        self,
        store: ResultStore,
        study: str,
        dataset: str,
        specification: Specification | None = None,
    ) -> None:
        self.study = study
        self.dataset = dataset
        self.specification = specification or {}
        self.plan = store.build_plan(study, dataset)
        self._results = store.load_results(study, dataset)

    def select_rows(self, method: str, **filters: object) -> pd.DataFrame:
        """Select the scores of `method` whose columns have the values in `filters`."""
        specification_name = format_specification(self.specification, method, self.dataset)
        no_rows = self._results.scores.iloc[:0]
        rows = self._results.score_index.get((specification_name, method), no_rows)
        for column, value in filters.items():
            rows = rows[rows[column] == value]
        if rows.empty:
            filter_text = format_options(filters) or "any values"
            raise ValueError(
                f"This page needs {method} on {self.dataset} with {filter_text} and "
                f"reading={specification_name!r}, which [study {self.study}] of settings.ini does "
                "not run. Add it to the sweeps or readings of that study, and rerun the study."
            )
        return rows

    def average_rows(self, rows: pd.DataFrame) -> PairedScores:
        """Average `rows`, which must be of one method and variant, by seed and by test row."""
        run_key = (rows.reading.iloc[0], rows.variant.iloc[0], rows.method.iloc[0])
        names = [DEFAULT_HIT_RATE_NAME, *map(format_hit_rate_name, rows.n_components.unique())]
        index = self._results.hit_rate_index
        hit_rates = [index[*run_key, name] for name in names if (*run_key, name) in index]
        mean_by_row = None
        if hit_rates:
            mean_by_row = pd.Series(sum(hit_rates) / len(hit_rates))
        mean_by_seed = rows.value.groupby(rows.seed).mean()
        depends_on_basis = bool(rows.null_space.any())
        subsample_fraction = self.plan.get("subsample_share")
        return PairedScores(mean_by_seed, mean_by_row, depends_on_basis, subsample_fraction)

    def compute_score(
        self,
        method: str,
        variant: str = PAPER_VARIANT,
        dimensions: Container[int] | None = None,
        **filters: object,
    ) -> PairedScores:
        """Compute the score of `method`, averaged over `dimensions`, or by default over all."""
        rows = self.select_rows(method, variant=variant, **filters)
        if dimensions is not None:
            rows = rows[[d in dimensions for d in rows.n_components]]
        return self.average_rows(rows)

    def compute_variant_scores(self, method: str, **filters: object) -> dict[str, PairedScores]:
        """Compute the score of `method` in each variant, on random splits and not a fixed one."""
        rows = self.select_rows(method, **filters)
        random_split_rows = rows[rows.seed != DETERMINISTIC_SEED]
        return {
            variant.removesuffix(RANDOM_SPLITS_SUFFIX): self.average_rows(variant_rows)
            for variant, variant_rows in random_split_rows.groupby("variant", sort=False)
        }


def select_best_score(scores: Iterable[PairedScores]) -> PairedScores:
    """Select the first of `scores` with the highest estimate."""
    return max(scores, key=lambda score: score.estimate)


def load_cells(
    store: ResultStore, study: str, dataset: str, specification_name: str = PRIMARY
) -> pd.DataFrame:
    """Load the cells of the table of `study` on `dataset`, with the published values."""
    scores = store.load_results(study, dataset).scores
    cells = aggregate_cells(scores[scores.reading == specification_name])
    return join_published_values(cells, dataset)

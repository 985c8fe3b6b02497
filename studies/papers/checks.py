"""Verify stored results by recomputing a small, fixed sample of their trials."""

import zlib

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lqlelab.evaluation.splits import DETERMINISTIC_SEED
from lqlelab.reproduction.plans import Plan, Trial, list_trials
from lqlelab.reproduction.results import SCORE_KEY_COLUMNS, collect_results
from lqlelab.reproduction.runner import build_jobs, group_trials, run_job
from lqlelab.reproduction.svm import SEARCH_VARIANTS
from studies.checks import find_mismatches
from studies.papers.store import ResultStore

# Another CPU or BLAS rounds differently, which changes the class of a few test images.
ACCURACY_TOLERANCE = 0.005
# R², trustworthiness and J are continuous, so rounding affects only the last stored decimal.
CONTINUOUS_TOLERANCE = 0.0002
TOLERANCE_BY_PROTOCOL = {
    "knn": ACCURACY_TOLERANCE,
    "svm": ACCURACY_TOLERANCE,
    "practice": ACCURACY_TOLERANCE,
    "roll": CONTINUOUS_TOLERANCE,
    "separability": CONTINUOUS_TOLERANCE,
    "cost": np.inf,  # Timings are not repeatable, so only their presence is verified.
}
# `evaluate`, which the protocol "practice" calls, needs at least two splits.
PRACTICE_SPLIT_COUNT = 2
# The null space of other methods and data sets has a canonical basis, with one vector for each
# component of the graph. For these, the basis depends on rounding error.
ARBITRARY_BASIS_METHODS = ("HLLE", "ONPP")
ARBITRARY_BASIS_DATASETS = ("iris",)


def select_check_trials(plan: Plan) -> list[Trial]:
    """Select one trial of each method in `plan`.

    One method gets a fixed random choice of variant and specification, and the others their first.
    """
    trials = list_trials(plan)
    trials_by_method = {group[0]["method"]: group[0] for group in group_trials(trials, "method")}
    # A seed for each data set spreads the sample over more variants and specifications.
    rng = np.random.default_rng(zlib.crc32(plan["dataset"].encode()))
    random_trial = trials[rng.integers(len(trials))]
    trials_by_method[random_trial["method"]] = random_trial
    return list(trials_by_method.values())


def _restrict_search(trial: Trial, stored_scores: pd.DataFrame) -> Trial:
    """Restrict the grid of `trial` to the (d, k) in its `stored_scores` on the first split.

    A grid that contains the selected point of a larger one selects the same point.
    """
    has_fixed_split = trial.get("fixed_split", False)
    first_seed = DETERMINISTIC_SEED if has_fixed_split else 0
    rows = stored_scores[
        (stored_scores.method == trial["method"])
        & (stored_scores.reading == trial["reading"])
        & (stored_scores.seed == first_seed)
        & stored_scores.variant.isin(SEARCH_VARIANTS)
    ]
    # All dimensions share the fit at the largest one, so that one must stay.
    dimensions = {*rows.n_components, max(trial["d_grid"])}
    neighbor_counts = set(rows.n_neighbors.dropna())
    return trial | {
        "d_grid": [d for d in trial["d_grid"] if d in dimensions],
        # PCA stores no k.
        "k_grid": [k for k in trial["k_grid"] if k in neighbor_counts] or trial["k_grid"],
        "seeds": 0 if has_fixed_split else 1,
    }


def _reduce_trial(trial: Trial, stored_scores: pd.DataFrame) -> Trial:
    """Return a cheaper form of `trial` that yields a subset of its scores."""
    protocol = trial["protocol"]
    if protocol == "practice":
        return trial | {"seeds": PRACTICE_SPLIT_COUNT}
    if protocol == "svm" and trial["search"] and trial["method"] != "Raw":
        return _restrict_search(trial, stored_scores)
    if protocol == "knn" and not trial["average"]:
        return trial | {
            "seeds": 1,
            "dimensions": [min(trial["dimensions"]), max(trial["dimensions"])],
        }
    return trial | {"seeds": 1, "repeats": 1}


def recompute_sample(plan: Plan, stored_scores: pd.DataFrame) -> pd.DataFrame:
    """Recompute a sample of the `stored_scores` of `plan` on the first seed, without the cache."""
    trials = [_reduce_trial(trial, stored_scores) for trial in select_check_trials(plan)]
    records = []
    with threadpool_limits(1):
        for job in build_jobs(plan | {"seeds": 1}, trials):
            records.extend(run_job(job))
    return collect_results(records).scores


def drop_arbitrary_scores(scores: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Drop the `scores` of `dataset` that depend on a null-space basis set by rounding error."""
    if dataset in ARBITRARY_BASIS_DATASETS:
        return scores[~scores.null_space]
    return scores[~(scores.null_space & scores.method.isin(ARBITRARY_BASIS_METHODS))]


def _mask_search_selections(scores: pd.DataFrame) -> pd.DataFrame:
    """Mask the (d, k) that a search selected, since rounding error can break a tie differently."""
    scores = scores.copy()
    is_search = scores.variant.str.startswith(SEARCH_VARIANTS)
    scores.loc[is_search, ["n_components", "n_neighbors"]] = pd.NA
    return scores


def find_score_mismatches(store: ResultStore, study: str, dataset: str) -> list[str]:
    """Describe each recomputed score that differs from the stored one by over the tolerance."""
    plan = store.build_plan(study, dataset)
    stored = store.load_unvalidated(study, dataset).scores
    recomputed = drop_arbitrary_scores(recompute_sample(plan, stored), dataset)
    return find_mismatches(
        _mask_search_selections(stored),
        _mask_search_selections(recomputed)[[*SCORE_KEY_COLUMNS, "value"]],
        SCORE_KEY_COLUMNS,
        TOLERANCE_BY_PROTOCOL[plan["protocol"]],
    )

"""The paired differences that the claims test. Each takes a `ScoreView` and names of methods."""

from lqlelab.evaluation.intervals import PairedScores
from lqlelab.reproduction.plans import PAPER_VARIANT
from studies.papers.views import ScoreView, select_best_score


def compute_advantage(
    view: ScoreView, method: str, *baselines: str, **filters: object
) -> PairedScores:
    """Compute the score of `method` minus that of the best of `baselines`.

    `filters` are passed to `ScoreView.compute_score`.
    """
    baseline_scores = [view.compute_score(baseline, **filters) for baseline in baselines]
    return view.compute_score(method, **filters) - select_best_score(baseline_scores)


def compute_deficit(
    view: ScoreView, method: str, *baselines: str, **filters: object
) -> PairedScores:
    """Compute the score of the worst of `baselines` minus that of `method`."""
    baseline_scores = [view.compute_score(baseline, **filters) for baseline in baselines]
    worst_score = min(baseline_scores, key=lambda score: score.estimate)
    return worst_score - view.compute_score(method, **filters)


def compute_tuned_score(view: ScoreView, method: str, *, measure: str) -> PairedScores:
    """Compute `measure` for `method` at its best k and variant, such as a kernel width."""
    groups = view.select_rows(method, measure=measure).groupby(["variant", "n_neighbors"])
    best_key = groups.value.mean().idxmax()
    return view.average_rows(groups.get_group(best_key))


def compute_tuned_advantage(
    view: ScoreView, method: str, baseline: str, *, measure: str
) -> PairedScores:
    """Compute the tuned score of `method` minus that of `baseline`."""
    method_score = compute_tuned_score(view, method, measure=measure)
    return method_score - compute_tuned_score(view, baseline, measure=measure)


def _compute_peak_and_final_scores(
    view: ScoreView, method: str
) -> tuple[PairedScores, PairedScores]:
    """Compute the scores of `method` at its best dimension and at the largest one."""
    rows = view.select_rows(method, variant=PAPER_VARIANT)
    mean_by_dimension = rows.groupby("n_components").value.mean()
    peak_score = view.compute_score(method, n_components=mean_by_dimension.idxmax())
    final_score = view.compute_score(method, n_components=mean_by_dimension.index.max())
    return peak_score, final_score


def compute_change_from_peak(view: ScoreView, method: str) -> PairedScores:
    """Compute the accuracy at the largest dimension minus that at the best one."""
    peak_score, final_score = _compute_peak_and_final_scores(view, method)
    return final_score - peak_score


def compute_loss_from_peak(view: ScoreView, method: str) -> PairedScores:
    """Compute the accuracy at the best dimension minus that at the largest one."""
    peak_score, final_score = _compute_peak_and_final_scores(view, method)
    return peak_score - final_score


def compute_time_saving(view: ScoreView, method: str, baseline: str) -> PairedScores:
    """Compute the fraction of the running time of `baseline` that `method` saves."""
    time_ratios = view.compute_score(method).by_seed / view.compute_score(baseline).by_seed
    return PairedScores(1 - time_ratios)


def _compute_variation_over_k(view: ScoreView, method: str, measure: str) -> PairedScores:
    """Compute the coefficient of variation of `measure` over k, for each seed."""
    rows = view.select_rows(method, measure=measure, variant=PAPER_VARIANT)
    values_by_seed = rows.groupby("seed").value
    variation = values_by_seed.std() / values_by_seed.mean()
    subsample_fraction = view.plan.get("subsample_share")
    return PairedScores(variation, subsample_fraction=subsample_fraction)


def compute_variation_reduction(
    view: ScoreView, method: str, baseline: str, *, measure: str
) -> PairedScores:
    """Compute the coefficient of variation over k of `baseline` minus that of `method`."""
    baseline_variation = _compute_variation_over_k(view, baseline, measure)
    return baseline_variation - _compute_variation_over_k(view, method, measure)

"""Each statement of the papers as a paired difference, evaluated under every specification.

The LQLE paper's Tables 3 and 4 are swapped. So its statements about Table 3 are tested on COIL-20,
and those about Table 4 on Alphadigits. Throughout, `rule` is the settings' section [verdicts].
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lqlelab.evaluation.intervals import Interval, PairedScores, average_intervals
from lqlelab.reproduction.plans import (
    Specification,
    format_options,
    get_study_datasets,
    list_specifications,
    resolve_specification,
)
from lqlelab.reproduction.schema import Options
from lqlelab.reproduction.svm import TEST_SEARCH_VARIANT
from lqlelab.reproduction.verdicts import Finding, SpecificationKey
from studies.papers.comparisons import (
    compute_advantage,
    compute_change_from_peak,
    compute_deficit,
    compute_loss_from_peak,
    compute_time_saving,
    compute_tuned_advantage,
    compute_tuned_score,
    compute_variation_reduction,
)
from studies.papers.formatting import DATASET_TITLES
from studies.papers.store import ResultStore
from studies.papers.views import ScoreView

# Larger than any dimension in the papers' tables.
DIMENSION_LIMIT = 999
MEAN_OVER_DATASETS_TITLE = "the mean of the four sets"
RANKING_QUANTITY = "The accuracy that the text calls higher, minus the other"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """`statement` holds if a difference between `methods` exceeds `threshold` by `min_effect`.

    `compute_difference` takes a `ScoreView` of `study` and the `methods`, and `quantity` describes
    its result. A negative `threshold` limits a loss; `quantity` then describes the negated result.
    """

    number: int  # The claims page has the heading "Claim <number>", which other pages link to.
    statement: str
    quantity: str
    study: str
    methods: tuple[str, ...]
    min_effect: float
    threshold: float = 0.0
    compute_difference: Callable[..., PairedScores] = compute_advantage
    dataset: str | None = None  # None if the claim is about every data set of the study.
    averages_datasets: bool = False
    is_headline: bool = False  # Whether the home page and the README quote it.


def _make_specification_key(
    specification: Specification, methods: tuple[str, ...], dataset: str
) -> SpecificationKey:
    """Make a key from the settings of `specification` that affect any of `methods` on `dataset`."""
    overrides = {}
    for method in methods:
        overrides.update(resolve_specification(specification, method, dataset))
    return tuple(format_options({key: overrides[key]}) for key in specification if key in overrides)


def _compute_intervals(
    store: ResultStore, claim: Claim, dataset: str
) -> dict[SpecificationKey, Interval]:
    """Compute the interval of `claim` under each specification that is distinct for its methods."""
    confidence = store.settings["verdicts"]["confidence"]
    intervals = {}
    for specification in list_specifications(store.build_plan(claim.study, dataset)):
        key = _make_specification_key(specification, claim.methods, dataset)
        if key not in intervals:
            view = ScoreView(store, claim.study, dataset, specification)
            intervals[key] = claim.compute_difference(view, *claim.methods).compute_interval(
                confidence
            )
    return intervals


def evaluate_claim(store: ResultStore, claim: Claim) -> dict[str, Finding]:
    """Evaluate `claim` on the results in `store`, and return the findings by data set title."""
    datasets = get_study_datasets(store.settings)[claim.study]
    if claim.dataset is not None:
        datasets = (claim.dataset,)
    intervals_by_title = {
        DATASET_TITLES[dataset]: _compute_intervals(store, claim, dataset) for dataset in datasets
    }
    if claim.averages_datasets:
        dataset_intervals = list(intervals_by_title.values())
        mean_intervals = {
            key: average_intervals([intervals[key] for intervals in dataset_intervals])
            for key in dataset_intervals[0]
        }
        intervals_by_title = {MEAN_OVER_DATASETS_TITLE: mean_intervals}
    return {
        title: Finding(intervals, claim.min_effect, claim.threshold)
        for title, intervals in intervals_by_title.items()
    }


def define_lqle_claims(rule: Options) -> dict[str, Claim]:
    """Define the LQLE paper's claims about its method, by name."""
    return {
        "accuracy": Claim(
            number=1,
            statement="LQLE classifies better than LLE",
            quantity="Accuracy of LQLE minus LLE's, averaged over d",
            study="image_tables",
            methods=("LQLE", "LLE"),
            min_effect=rule["least_effect"],
            is_headline=True,
        ),
        "best_average": Claim(
            number=2,
            statement="LQLE has the best average of the four methods",
            quantity="Accuracy of LQLE minus its best rival's",
            study="image_tables",
            methods=("LQLE", "LLE", "WLLE", "ONPP"),
            min_effect=rule["least_effect"],
        ),
        "unrolling": Claim(
            number=3,
            statement="LQLE unrolls Swiss rolls better than LLE",
            quantity="R² of the worse axis, LQLE's minus LLE's",
            study="toy_rolls",
            methods=("LQLE", "LLE"),
            compute_difference=partial(compute_advantage, measure="R² worse axis"),
            min_effect=rule["least_effect"],
            is_headline=True,
        ),
        "stability": Claim(
            number=4,
            statement="LQLE is stable as the dimension grows",
            quantity="Accuracy lost from the best d to the largest",
            study="image_tables",
            methods=("LQLE",),
            compute_difference=compute_change_from_peak,
            min_effect=0,
            threshold=-rule["stable_loss"],
        ),
        "high_dimensions": Claim(
            number=5,
            statement="LQLE is ahead of LLE above d = 40",
            quantity="Accuracy of LQLE minus LLE's there",
            study="image_tables",
            methods=("LQLE", "LLE"),
            compute_difference=partial(compute_advantage, dimensions=range(41, DIMENSION_LIMIT)),
            min_effect=rule["least_effect"],
            dataset="coil20",
        ),
        "cost": Claim(
            number=6,
            statement="LQLE costs hardly more than LLE",
            quantity="How much longer LQLE takes, as a share of LLE's time",
            study="cost",
            methods=("LQLE", "LLE"),
            compute_difference=compute_time_saving,
            min_effect=0,
            threshold=-rule["added_time"],
        ),
    }


def define_baseline_claims(rule: Options) -> dict[str, Claim]:
    """Define the LQLE paper's claims about its baselines, by name."""
    return {
        "onpp_last_on_usps": Claim(
            number=7,
            statement="ONPP is last below d = 60",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("ONPP", "LLE", "WLLE", "LQLE"),
            compute_difference=partial(compute_deficit, dimensions=range(60)),
            min_effect=rule["least_effect"],
            dataset="usps",
        ),
        "lqle_over_wlle_on_usps": Claim(
            number=8,
            statement="LQLE beats WLLE below d = 15",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("LQLE", "WLLE"),
            compute_difference=partial(compute_advantage, dimensions=range(15)),
            min_effect=rule["least_effect"],
            dataset="usps",
        ),
        "wlle_over_lqle_on_usps": Claim(
            number=9,
            statement="WLLE beats LQLE above d = 15",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("WLLE", "LQLE"),
            compute_difference=partial(compute_advantage, dimensions=range(15, DIMENSION_LIMIT)),
            min_effect=rule["least_effect"],
            dataset="usps",
        ),
        "wlle_last_on_coil20": Claim(
            number=10,
            statement="WLLE is last below d = 60",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("WLLE", "LLE", "ONPP", "LQLE"),
            compute_difference=partial(compute_deficit, dimensions=range(60)),
            min_effect=rule["least_effect"],
            dataset="coil20",
        ),
        "onpp_behind_on_coil20": Claim(
            number=11,
            statement="ONPP trails LLE and LQLE below d = 10",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("ONPP", "LLE", "LQLE"),
            compute_difference=partial(compute_deficit, dimensions=range(10)),
            min_effect=rule["least_effect"],
            dataset="coil20",
        ),
        "wlle_first_on_alphadigits": Claim(
            number=12,
            statement="WLLE is first below d = 70",
            quantity=RANKING_QUANTITY,
            study="image_tables",
            methods=("WLLE", "LLE", "ONPP", "LQLE"),
            compute_difference=partial(compute_advantage, dimensions=range(70)),
            min_effect=rule["least_effect"],
            dataset="alphadigits",
        ),
        "wlle_instability": Claim(
            number=13,
            statement="WLLE is not stable as the dimension grows",
            quantity="Accuracy lost from the best d to the largest",
            study="image_tables",
            methods=("WLLE",),
            compute_difference=compute_loss_from_peak,
            min_effect=0,
            threshold=rule["stable_loss"],
            dataset="alphadigits",
        ),
    }


def define_iwlle_claims(rule: Options) -> dict[str, Claim]:
    """Define the IWLLE-LE paper's claims, by name."""
    return {
        "accuracy": Claim(
            number=14,
            statement="IWLLE-LE gains 2–8% over LLE",
            quantity="Accuracy of IWLLE-LE minus LLE's",
            study="svm_tables",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_advantage, variant=TEST_SEARCH_VARIANT),
            min_effect=rule["least_gain"],
            is_headline=True,
        ),
        "best_accuracy": Claim(
            number=15,
            statement="IWLLE-LE is the most accurate",
            quantity="Accuracy minus the better of LLE's and HLLE's",
            study="svm_tables",
            methods=("IWLLE", "LLE", "HLLE"),
            compute_difference=partial(compute_advantage, variant=TEST_SEARCH_VARIANT),
            min_effect=rule["least_effect"],
        ),
        "mean_gain_over_lle": Claim(
            number=16,
            statement="IWLLE-LE averages 4–6% over LLE",
            quantity="Mean accuracy minus LLE's",
            study="svm_tables",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_advantage, variant=TEST_SEARCH_VARIANT),
            min_effect=rule["least_mean_gain"],
            averages_datasets=True,
        ),
        "mean_gain_over_hlle": Claim(
            number=17,
            statement="IWLLE-LE averages 4–6% over HLLE (at the few dimensions possible)",
            quantity="Mean accuracy minus HLLE's",
            study="svm_tables",
            methods=("IWLLE", "HLLE"),
            compute_difference=partial(compute_advantage, variant=TEST_SEARCH_VARIANT),
            min_effect=rule["least_mean_gain"],
            averages_datasets=True,
        ),
        "trustworthiness_over_lle": Claim(
            number=18,
            statement="IWLLE-LE keeps neighbours on hard rolls better than LLE",
            quantity="Trustworthiness of IWLLE-LE minus the rival's",
            study="hard_rolls",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_tuned_advantage, measure="trustworthiness"),
            min_effect=rule["least_effect"],
        ),
        "unrolling_over_lle": Claim(
            number=19,
            statement="IWLLE-LE unrolls hard rolls better than LLE",
            quantity="R² of the worse axis, IWLLE-LE's minus the rival's",
            study="hard_rolls",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_tuned_advantage, measure="R² worse axis"),
            min_effect=rule["least_effect"],
            is_headline=True,
        ),
        "trustworthiness_over_eigenmaps": Claim(
            number=20,
            statement="IWLLE-LE keeps neighbours on hard rolls better than Laplacian eigenmaps",
            quantity="Trustworthiness of IWLLE-LE minus the rival's",
            study="hard_rolls",
            methods=("IWLLE", "LaplacianEigenmaps"),
            compute_difference=partial(compute_tuned_advantage, measure="trustworthiness"),
            min_effect=rule["least_effect"],
        ),
        "unrolling_over_eigenmaps": Claim(
            number=21,
            statement="IWLLE-LE unrolls hard rolls better than Laplacian eigenmaps",
            quantity="R² of the worse axis, IWLLE-LE's minus the rival's",
            study="hard_rolls",
            methods=("IWLLE", "LaplacianEigenmaps"),
            compute_difference=partial(compute_tuned_advantage, measure="R² worse axis"),
            min_effect=rule["least_effect"],
        ),
        "both_coordinates": Claim(
            number=22,
            statement="IWLLE-LE recovers both directions of hard rolls",
            quantity="R² of the worse axis, at the best k",
            study="hard_rolls",
            methods=("IWLLE",),
            compute_difference=partial(compute_tuned_score, measure="R² worse axis"),
            min_effect=0,
            threshold=rule["unrolled"],
        ),
        "separability": Claim(
            number=23,
            statement="IWLLE-LE separates classes best",
            quantity="Mean J minus the better of LLE's and HLLE's",
            study="separability",
            methods=("IWLLE", "LLE", "HLLE"),
            min_effect=rule["least_effect"],
        ),
        "separability_over_k": Claim(
            number=24,
            statement="IWLLE-LE's J depends less on k than LLE's",
            quantity="Coefficient of variation over k, LLE's minus IWLLE-LE's",
            study="separability",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_variation_reduction, measure="J"),
            min_effect=rule["least_effect"],
        ),
        "trustworthiness_over_k": Claim(
            number=25,
            statement="IWLLE-LE's trustworthiness depends less on k than LLE's",
            quantity="Coefficient of variation over k, LLE's minus IWLLE-LE's",
            study="hard_rolls",
            methods=("IWLLE", "LLE"),
            compute_difference=partial(compute_variation_reduction, measure="trustworthiness"),
            min_effect=rule["least_effect"],
        ),
    }


def list_claims(rule: Options) -> list[Claim]:
    """List the claims of both papers in the order of their numbers."""
    claim_groups = [
        define_lqle_claims(rule),
        define_baseline_claims(rule),
        define_iwlle_claims(rule),
    ]
    return [claim for claims in claim_groups for claim in claims.values()]

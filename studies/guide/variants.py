"""Compare LQLE with the methods that its paper argues against, under that paper's protocol."""

from collections.abc import Iterator, Sequence

from lqlelab import KLLE, LLE, LQLE, NPE, WLLE, evaluate
from studies.real_data import load_subset
from studies.study import ACCURACY_TOLERANCE, RESULTS_DIRECTORY, Row, Study

DATASETS = ("usps", "alphadigits", "coil20", "orl", "yale", "wine", "heart", "mice")
MAX_ROW_COUNT = 2000
COMPONENT_COUNTS = (2, 5, 10)
# The first is the baseline. `evaluate` fits copies of them.
MODELS = {
    "LQLE": LQLE(n_jobs=1),
    "LLE": LLE(n_jobs=1),
    "WLLE": WLLE(n_jobs=1),
    "KLLE, rbf": KLLE(n_jobs=1),
    "KLLE, quadratic": KLLE(kernel="poly", kernel_params={"degree": 2}, n_jobs=1),
    "LLE, rank order": LLE(neighbors="rank-order", n_jobs=1),
    "NPP": NPE(n_jobs=1),
}
SAMPLE_METHODS = ("LQLE", "KLLE, rbf", "LLE, rank order")


def compare_methods(name: str, methods: Sequence[str] = tuple(MODELS)) -> Iterator[Row]:
    """Yield each method's accuracy on the data set `name`, and its difference from LQLE's."""
    dataset = load_subset(name, MAX_ROW_COUNT)
    models = {method: MODELS[method] for method in methods}
    y = dataset.require_labels()
    result = evaluate(dataset.X, y, models, n_components=COMPONENT_COUNTS, verbose=False)
    for row in result.table.merge(result.comparisons, how="left").to_dict("records"):
        yield {"input": name, **row}


def compute_sample(name: str) -> Iterator[Row]:
    for row in compare_methods(name, SAMPLE_METHODS):
        yield {"input": name, "method": row["method"], "accuracy": row["accuracy"]}


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "variants.csv",
    key_columns=("input", "method"),
    parts=DATASETS,
    compute_part=compare_methods,
    cpu_seconds=75,
    compute_sample=compute_sample,
    tested_parts=("wine",),
    tolerance=ACCURACY_TOLERANCE,
)

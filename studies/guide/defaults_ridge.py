"""Compare `reg="auto"` with fixed ridges on real data, for the page on defaults."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from lqlelab import LQLE
from studies.real_data import Dataset, load_dataset
from studies.study import ACCURACY_TOLERANCE, RESULTS_DIRECTORY, Row, Study

COMPONENT_COUNTS = (2, 5, 10)
RIDGES = ("auto", 1e-3, 1e-2, 0.1, 1.0, 10.0)
FOLD_COUNT = 5
CLASSIFIER_NEIGHBOR_COUNT = 5
ALL_ROWS = slice(None)
USPS_ROWS = slice(3, None, 4)
# They do not overlap the images of the development inputs.
HELD_OUT_FASHION_ROWS = slice(50_000, 52_000)


class Input(NamedTuple):
    """A loader, and whether its data played no part in choosing the rule for `reg="auto"`."""

    load: Callable[[], Dataset]
    held_out: bool = False


def load_standardized(name: str) -> Dataset:
    return load_dataset(name).standardize(imputation="median")


def load_rows(name: str, rows: slice) -> Dataset:
    return load_dataset(name, rows.stop).select_rows(rows)


def load_pca_scores(name: str, n_components: int, rows: slice = ALL_ROWS) -> Dataset:
    dataset = load_rows(name, rows)
    return Dataset(PCA(n_components, random_state=0).fit_transform(dataset.X), dataset.y)


def load_usps_digits(*digits: int) -> Dataset:
    """Load every second image of the given USPS digits."""
    dataset = load_dataset("usps")
    row_indices = np.flatnonzero(np.isin(dataset.require_labels(), digits))
    return dataset.select_rows(row_indices[::2])


INPUTS = {
    "wine, scaled": Input(partial(load_standardized, "wine")),
    "iris, scaled": Input(partial(load_standardized, "iris")),
    "heart, scaled": Input(partial(load_standardized, "heart")),
    "mice, scaled": Input(partial(load_standardized, "mice")),
    "usps, 12 scores": Input(partial(load_pca_scores, "usps", 12, USPS_ROWS)),
    "usps, 40 scores": Input(partial(load_pca_scores, "usps", 40, USPS_ROWS)),
    "coil20, 20 scores": Input(partial(load_pca_scores, "coil20", 20)),
    "alphadigits, 20 scores": Input(partial(load_pca_scores, "alphadigits", 20)),
    "orl, 30 scores": Input(partial(load_pca_scores, "orl", 30)),
    "yale, 15 scores": Input(partial(load_pca_scores, "yale", 15)),
    "Fashion-MNIST, 8 scores": Input(partial(load_pca_scores, "fashion", 8, slice(1000))),
    "Fashion-MNIST, 20 scores": Input(partial(load_pca_scores, "fashion", 20, slice(3000))),
    "Fashion-MNIST, 50 scores": Input(partial(load_pca_scores, "fashion", 50, slice(6000))),
    "usps, images of 1 and 7": Input(partial(load_usps_digits, 1, 7)),
    "usps, images of 4 and 9": Input(partial(load_usps_digits, 4, 9), held_out=True),
    "Fashion-MNIST, images": Input(
        partial(load_rows, "fashion", HELD_OUT_FASHION_ROWS), held_out=True
    ),
    "Fashion-MNIST, 30 scores": Input(
        partial(load_pca_scores, "fashion", 30, HELD_OUT_FASHION_ROWS), held_out=True
    ),
    "breast cancer, scaled": Input(partial(load_standardized, "cancer"), held_out=True),
    "8 × 8 digits, 15 scores": Input(partial(load_pca_scores, "digits", 15), held_out=True),
}


def measure_ridges(
    name: str,
    component_counts: Sequence[int] = COMPONENT_COUNTS,
    ridges: Sequence[str | float] = RIDGES,
) -> Iterator[Row]:
    """Yield the cross-validated k-NN accuracy of LQLE for each dimension and ridge."""
    dataset = INPUTS[name].load()
    classifier = KNeighborsClassifier(CLASSIFIER_NEIGHBOR_COUNT)
    folds = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0)
    for n_components in component_counts:
        if n_components >= dataset.X.shape[1]:
            continue
        for reg in ridges:
            model = LQLE(n_components=n_components, reg=reg, n_jobs=1).fit(dataset.X)
            accuracies = cross_val_score(classifier, model.embedding_, dataset.y, cv=folds)
            yield {
                "input": name,
                "held_out": INPUTS[name].held_out,
                "n_components": n_components,
                "reg": str(reg),
                "fitted_reg": model.reg_,
                "accuracy": accuracies.mean(),
            }


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "defaults_ridge.csv",
    key_columns=("input", "n_components", "reg"),
    parts=tuple(INPUTS),
    compute_part=measure_ridges,
    cpu_seconds=100,
    compute_sample=partial(measure_ridges, component_counts=[2], ridges=["auto"]),
    tested_parts=("mice, scaled", "breast cancer, scaled", "8 × 8 digits, 15 scores"),
    tolerance=ACCURACY_TOLERANCE,
)

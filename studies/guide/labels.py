"""Measure supervised and semi-supervised fits on held-out rows, for the page on labels."""

import time
from collections.abc import Iterator
from itertools import islice

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from lqlelab import LQLE
from studies.real_data import Dataset, load_subset
from studies.study import ACCURACY_TOLERANCE, RESULTS_DIRECTORY, Row, Study

# The design of `supervision` was fixed on the development sets before any other was run.
DEVELOPMENT_DATASETS = ("fashion", "usps", "digits", "orl", "heart", "wine")
HELD_OUT_DATASETS = ("alphadigits", "coil20", "yale", "iris", "mice", "cancer")
MAX_ROW_COUNT = 5000
FOLD_COUNT = 5
CLASSIFIER_NEIGHBOR_COUNT = 8
SUPERVISION = 0.5
UNLABELED = -1
# Data sets with more rows than this are also fitted with only a fraction of their labels.
SEMI_SUPERVISED_ROW_THRESHOLD = 1500
SEMI_SUPERVISED_LABEL_FRACTION = 0.1
WARM_UP_ROW_COUNT = 300
KEY_COLUMNS = ("input", "method", "label_fraction", "fold")


def measure_folds(model: BaseEstimator, dataset: Dataset, label_fraction: float) -> Iterator[Row]:
    """Yield the test accuracy and CPU times of each fold.

    The model and the classifier see only `label_fraction` of the training labels.
    """
    X = dataset.X
    y = dataset.require_labels()
    folds = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0)
    for fold, (train, test) in enumerate(folds.split(X, y)):
        is_labeled = np.random.default_rng(fold).random(len(train)) < label_fraction
        fit_start = time.process_time()
        Y_train = model.fit_transform(X[train], np.where(is_labeled, y[train], UNLABELED))
        transform_start = time.process_time()
        Y_test = model.transform(X[test])
        transform_end = time.process_time()

        classifier = KNeighborsClassifier(CLASSIFIER_NEIGHBOR_COUNT)
        classifier.fit(Y_train[is_labeled], y[train][is_labeled])
        yield {
            "label_fraction": label_fraction,
            "fold": fold,
            "rows": len(X),
            "accuracy": classifier.score(Y_test, y[test]),
            "fit_seconds": transform_start - fit_start,
            "transform_seconds": transform_end - transform_start,
        }


def measure_models(
    name: str, models: dict[str, BaseEstimator], fold_count: int = FOLD_COUNT
) -> Iterator[Row]:
    """Yield the first `fold_count` folds of each model, at each fraction of labels."""
    dataset = load_subset(name, MAX_ROW_COUNT)
    label_fractions = [1.0]
    if len(dataset.X) > SEMI_SUPERVISED_ROW_THRESHOLD:
        label_fractions.append(SEMI_SUPERVISED_LABEL_FRACTION)
    for label_fraction in label_fractions:
        for method, model in models.items():
            for row in islice(measure_folds(model, dataset, label_fraction), fold_count):
                yield {"input": name, "method": method, **row}


def measure_shuffled_labels(name: str, model: BaseEstimator) -> Iterator[Row]:
    """Yield a negative control: with shuffled labels, accuracy should be at chance level."""
    dataset = load_subset(name, MAX_ROW_COUNT)
    shuffled_labels = np.random.default_rng(0).permutation(dataset.require_labels())
    majority_fraction = np.bincount(shuffled_labels).max() / len(shuffled_labels)
    for row in measure_folds(model, Dataset(dataset.X, shuffled_labels), label_fraction=1.0):
        yield {
            "input": name,
            "method": "random labels",
            **row,
            "majority_fraction": majority_fraction,
        }


def warm_up_models(models: dict[str, BaseEstimator]) -> None:
    """Compile or load the code of `models` before they are timed."""
    dataset = load_subset("digits", WARM_UP_ROW_COUNT)
    for model in models.values():
        model.fit(dataset.X, dataset.y)
        model.transform(dataset.X + 1)


def create_models() -> dict[str, BaseEstimator]:
    return {"no labels": LQLE(n_jobs=1), "supervised": LQLE(supervision=SUPERVISION, n_jobs=1)}


def compute_part(name: str) -> Iterator[Row]:
    models = create_models()
    warm_up_models(models)
    yield from measure_models(name, models)
    yield from measure_shuffled_labels(name, models["supervised"])


def compute_sample(name: str) -> Iterator[Row]:
    return measure_models(name, create_models(), fold_count=1)


def compute_peer_part(name: str) -> Iterator[Row]:
    from umap import UMAP

    models = {"supervised UMAP": UMAP(random_state=0)}
    warm_up_models(models)
    return measure_models(name, models)


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "labels_ours.csv",
    key_columns=KEY_COLUMNS,
    parts=DEVELOPMENT_DATASETS + HELD_OUT_DATASETS,
    compute_part=compute_part,
    cpu_seconds=85,
    compute_sample=compute_sample,
    tested_parts=("digits", "mice"),
    tolerance=ACCURACY_TOLERANCE,
    timing_columns=("fit_seconds", "transform_seconds"),
)
PEER_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "labels_peers.csv",
    key_columns=KEY_COLUMNS,
    parts=STUDY.parts,
    compute_part=compute_peer_part,
    cpu_seconds=300,
    required_modules=("umap",),
)

"""Measure `AutoEmbedding` and its peers on classes of images, under the LQLE paper's protocol."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from lqlelab import datasets
from lqlelab.evaluation.scoring import add_jitter
from lqlelab.evaluation.splits import draw_training_mask
from lqlelab.reproduction.plans import Plan, build_plan
from lqlelab.reproduction.samples import draw_sample
from lqlelab.reproduction.settings import read_settings
from studies.guide.peers import FIRST_SEED, compute_embedding
from studies.study import RESULTS_DIRECTORY, TSNE_ACCURACY_TOLERANCE, Row, Study

DATASETS = ("usps", "alphadigits", "coil20")
SEEDS = range(FIRST_SEED, FIRST_SEED + 3)
SAMPLE_COMPONENT_COUNTS = (2, 5)
KEY_COLUMNS = ("input", "method", "seed", "n_components")


def compute_accuracy(Y: np.ndarray, class_labels: np.ndarray, protocol: Plan, seed: int) -> float:
    """Return the k-NN accuracy in the embedding `Y`, averaged over the splits of `protocol`."""
    Y = add_jitter(Y, seed)
    train_count = round(protocol["train_share"] * len(Y))
    classifier = KNeighborsClassifier(protocol["voters"])
    accuracies = []
    for split in range(protocol["splits"]):
        is_train = draw_training_mask(class_labels, train_count, seed, split)
        classifier.fit(Y[is_train], class_labels[is_train])
        accuracies.append(classifier.score(Y[~is_train], class_labels[~is_train]))
    return float(np.mean(accuracies))


def measure_method(
    name: str, method: str, seed: int, component_counts: Sequence[int] | None = None
) -> Iterator[Row]:
    """Yield the accuracy on one subsample at each of `component_counts`, by default the paper's."""
    protocol = build_plan("image_tables", name, read_settings())
    subsample = draw_sample(datasets.load(name), protocol, seed)
    for n_components in component_counts or protocol["dimensions"]:
        Y = compute_embedding(method, subsample.data, n_components)
        yield {
            "input": name,
            "method": method,
            "seed": seed,
            "n_components": n_components,
            "accuracy": compute_accuracy(Y, subsample.target, protocol, seed),
        }


def compute_part(name: str) -> Iterator[Row]:
    for seed in SEEDS:
        yield from measure_method(name, "AutoEmbedding", seed)


def compute_sample(name: str) -> Iterator[Row]:
    return measure_method(name, "AutoEmbedding", FIRST_SEED, SAMPLE_COMPONENT_COUNTS)


def compute_peer_part(name: str) -> Iterator[Row]:
    for seed in SEEDS:
        yield from measure_method(name, "PCA", seed)
        if seed == FIRST_SEED:
            yield from measure_method(name, "UMAP", seed)


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "classes_ours.csv",
    key_columns=KEY_COLUMNS,
    parts=DATASETS,
    compute_part=compute_part,
    cpu_seconds=130,
    compute_sample=compute_sample,
    tested_parts=("alphadigits",),
    tolerance=TSNE_ACCURACY_TOLERANCE,
)
PEER_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "classes_peers.csv",
    key_columns=KEY_COLUMNS,
    parts=DATASETS,
    compute_part=compute_peer_part,
    cpu_seconds=200,
    required_modules=("umap",),
)

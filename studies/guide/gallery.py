"""Score and time 2-D embeddings of real data by `AutoEmbedding`, UMAP and openTSNE."""

import platform
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version
from typing import NamedTuple, Protocol

import numpy as np
from joblib import cpu_count
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import lqlelab
from lqlelab import AutoEmbedding, metrics
from studies.real_data import TABULAR_DATASETS, Dataset, load_dataset
from studies.study import RESULTS_DIRECTORY, TSNE_ACCURACY_TOLERANCE, NamedArray, Row, Study

OUR_METHOD = "AutoEmbedding"
PEER_PACKAGES = {"UMAP": "umap-learn", "openTSNE": "openTSNE"}

TRUSTWORTHINESS_NEIGHBOR_COUNT = 10
DISTANCE_SAMPLE_SIZE = 1000
ACCURACY_FOLD_COUNT = 10
TRANSFORM_FOLD_COUNT = 4  # A quarter of the rows is held out for `transform`.
# HDBSCAN's smallest cluster, as a fraction of the rows and as a count.
MIN_CLUSTER_FRACTION = 0.01
MIN_LARGE_CLUSTER_FRACTION = 0.03
MIN_CLUSTER_SIZE = 5
# At most this many rows are plotted or clustered. Larger inputs skip the test of `transform`.
MAX_PLOTTED_ROW_COUNT = 10_000
GRID_STEP_COUNT = 2000  # Stored coordinates are rounded to integers up to this.
# t-SNE is chaotic, and its global layout varies more than its neighbourhoods do.
TOLERANCE = {
    "trustworthiness": 0.005,
    "distance_correlation": 0.05,
    "accuracy": TSNE_ACCURACY_TOLERANCE,
}

WARM_UP_ROW_COUNTS = (300, 4200)  # UMAP compiles another search above 4,096 rows.
# Fits of fewer rows are short, so the fastest of several counts.
REPEATED_TIMING_ROW_LIMIT = 1000
TIMING_REPEAT_COUNT = 3
MAX_OPENTSNE_TIMED_ROW_COUNT = 2000


class Input(NamedTuple):
    """The `rows` of a data set of `studies.real_data`.

    `held_out` says whether it was first embedded after `AutoEmbedding`'s settings were fixed.
    """

    dataset_name: str
    kind: str
    held_out: bool = False
    rows: slice = slice(None)


class Transformer(Protocol):
    def transform(self, X: np.ndarray) -> np.ndarray: ...


INPUTS = {
    "Digits": Input("digits", "images"),
    "Fashion-MNIST": Input("fashion", "images", rows=slice(5000)),
    "COIL-20": Input("coil20", "video frames"),
    "Mice proteins": Input("mice", "table"),
    "Fermentation": Input("fermentation", "curves"),
    "Bible chapters": Input("bible", "text"),
    "USPS": Input("usps", "images", held_out=True, rows=slice(None, None, 3)),
    "ORL faces": Input("orl", "images", held_out=True),
    "Frey faces": Input("frey", "video frames", held_out=True),
    "Breast cancer": Input("cancer", "table", held_out=True),
    "Power demand": Input("power_demand", "curves", held_out=True),
    "Fortunes": Input("fortunes", "text", held_out=True),
    "All Fashion-MNIST": Input("fashion", "images"),
}
TIMED_INPUTS = {"Few Fashion-MNIST": Input("fashion", "images", rows=slice(300)), **INPUTS}
# One fit of all 70,000 images is too slow for a check, so the sample of the first 5,000 is used.
SAMPLE_SUBSTITUTES = {"All Fashion-MNIST": "Fashion-MNIST"}


def load_input(source: Input) -> Dataset:
    dataset = load_dataset(source.dataset_name, source.rows.stop).select_rows(source.rows)
    return dataset.standardize() if source.dataset_name in TABULAR_DATASETS else dataset


def fit_method(method: str, X: np.ndarray, use_all_cores: bool = False) -> Transformer:
    """Fit `method` with its defaults. With `use_all_cores` the peers are not seeded.

    A seed would limit UMAP to one core.
    """
    n_jobs = cpu_count() if use_all_cores else 1
    seed = None if use_all_cores else 0
    if method == "openTSNE":
        from openTSNE import TSNE

        return TSNE(n_jobs=n_jobs, random_state=seed).fit(X)
    if method == "UMAP":
        from umap import UMAP

        return UMAP(random_state=seed).fit(X)
    return AutoEmbedding(n_jobs=n_jobs).fit(X)


def get_embedding(model: Transformer) -> np.ndarray:
    """Return the embedding of the fitted rows. openTSNE's model is itself that array."""
    return np.array(getattr(model, "embedding_", model))


def sample_row_indices(row_count: int, sample_size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(row_count)[:sample_size])


def score_neighborhoods(dataset: Dataset, Y: np.ndarray) -> Row:
    """Score how well `Y` preserves neighbours, distances and, if there are any, classes."""
    indices = sample_row_indices(len(Y), DISTANCE_SAMPLE_SIZE)
    trustworthiness = metrics.trustworthiness(dataset.X, Y, TRUSTWORTHINESS_NEIGHBOR_COUNT)
    scores: Row = {
        "trustworthiness": float(trustworthiness),
        "distance_correlation": spearmanr(pdist(dataset.X[indices]), pdist(Y[indices])).statistic,
    }
    if dataset.y is not None:
        folds = StratifiedKFold(ACCURACY_FOLD_COUNT, shuffle=True, random_state=0)
        scores["accuracy"] = cross_val_score(KNeighborsClassifier(), Y, dataset.y, cv=folds).mean()
    return scores


def score_clusters(Y: np.ndarray, class_labels: np.ndarray, min_fraction: float) -> float:
    """Return the adjusted Rand index of the classes and of HDBSCAN's clusters in `Y`."""
    min_cluster_size = max(int(len(Y) * min_fraction), MIN_CLUSTER_SIZE)
    cluster_labels = HDBSCAN(min_cluster_size, copy=True).fit_predict(Y)
    return adjusted_rand_score(class_labels, cluster_labels)


def measure_transform_loss(method: str, X: np.ndarray, y: np.ndarray, Y: np.ndarray) -> float:
    """Return the accuracy of test rows in `Y`, less their accuracy when mapped by `transform`."""
    folds = StratifiedKFold(TRANSFORM_FOLD_COUNT, shuffle=True, random_state=0)
    train, test = next(folds.split(X, y))
    joint_accuracy = KNeighborsClassifier().fit(Y[train], y[train]).score(Y[test], y[test])

    model = fit_method(method, X[train])
    Y_test = np.array(model.transform(X[test]))
    Y_train = get_embedding(model)  # Read it now: openTSNE's `transform` shifts it.
    transform_accuracy = KNeighborsClassifier().fit(Y_train, y[train]).score(Y_test, y[test])
    return joint_accuracy - transform_accuracy


def round_to_grid(Y: np.ndarray) -> np.ndarray:
    """Return `Y` as small integers, which are precise enough to plot and compact to store."""
    grid_scale = GRID_STEP_COUNT / np.ptp(Y, axis=0).max()
    return ((Y - Y.min(axis=0)) * grid_scale).round().astype(np.int16)


def measure_method(name: str, method: str, dataset: Dataset) -> Iterator[Row | NamedArray]:
    """Yield the scores of `method` on the input `name`, and the arrays that the page plots."""
    X = dataset.X
    y = dataset.y
    is_ours = method == OUR_METHOD
    model = fit_method(method, X)
    Y = get_embedding(model)
    plotted = sample_row_indices(len(Y), MAX_PLOTTED_ROW_COUNT)
    row = {
        "input": name,
        "method": method,
        "version": lqlelab.__version__ if is_ours else version(PEER_PACKAGES[method]),
        "kind": INPUTS[name].kind,
        "held_out": INPUTS[name].held_out,
        "rows": len(X),
        "columns": X.shape[1],
        **score_neighborhoods(dataset, Y),
    }
    if y is not None:
        row["cluster_ari"] = score_clusters(Y[plotted], y[plotted], MIN_CLUSTER_FRACTION)
        row["large_cluster_ari"] = score_clusters(
            Y[plotted], y[plotted], MIN_LARGE_CLUSTER_FRACTION
        )
        if len(X) <= MAX_PLOTTED_ROW_COUNT:
            row["transform_loss"] = measure_transform_loss(method, X, y, Y)
    if isinstance(model, AutoEmbedding):
        row["chosen"] = model.best_params_["method"]
    yield row

    yield NamedArray(f"{name}, {method}", round_to_grid(Y)[plotted])
    if y is not None and is_ours:
        yield NamedArray(name, y[plotted].astype(np.int8))


def compute_part(name: str, methods: Sequence[str]) -> Iterator[Row | NamedArray]:
    dataset = load_input(INPUTS[name])
    for method in methods:
        yield from measure_method(name, method, dataset)


def compute_sample(name: str) -> Iterator[Row]:
    """Yield the scores of one fit, except those of clusters, which are too sensitive to compare."""
    name = SAMPLE_SUBSTITUTES.get(name, name)
    dataset = load_input(INPUTS[name])
    model = AutoEmbedding(n_jobs=1).fit(dataset.X)
    yield {
        "input": name,
        "method": OUR_METHOD,
        "chosen": model.best_params_["method"],
        **score_neighborhoods(dataset, get_embedding(model)),
    }


@cache
def warm_up_methods() -> None:
    """Compile or load the code of the timed methods, once in each process."""
    for method in (OUR_METHOD, "UMAP"):
        for row_count in WARM_UP_ROW_COUNTS:
            fit_method(method, load_dataset("fashion", row_count).X, use_all_cores=True)


def time_fit(method: str, X: np.ndarray) -> float:
    start = time.perf_counter()
    fit_method(method, X, use_all_cores=True)
    return time.perf_counter() - start


def compute_timing_part(name: str) -> Iterator[Row]:
    """Yield the wall seconds of a warm fit of each method on the input `name`."""
    X = load_input(TIMED_INPUTS[name]).X
    warm_up_methods()
    repeat_count = TIMING_REPEAT_COUNT if len(X) < REPEATED_TIMING_ROW_LIMIT else 1
    seconds = {}
    for method in (OUR_METHOD, "UMAP"):
        seconds[method] = min(time_fit(method, X) for _ in range(repeat_count))
    if len(X) <= MAX_OPENTSNE_TIMED_ROW_COUNT:
        seconds["openTSNE"] = time_fit("openTSNE", X)
    yield {
        "input": name,
        "rows": len(X),
        **seconds,
        "cores": cpu_count(),
        "processor": platform.machine(),
    }


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "gallery_ours.csv",
    key_columns=("input", "method"),
    # A part is stored before its substitute, or an interrupted run could leave it stale unnoticed.
    parts=(*SAMPLE_SUBSTITUTES, *(name for name in INPUTS if name not in SAMPLE_SUBSTITUTES)),
    compute_part=partial(compute_part, methods=[OUR_METHOD]),
    cpu_seconds=120,
    compute_sample=compute_sample,
    tested_parts=("Digits", "Breast cancer"),
    tolerance=TOLERANCE,
)
PEER_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "gallery_peers.csv",
    key_columns=("input", "method"),
    parts=tuple(INPUTS),
    compute_part=partial(compute_part, methods=list(PEER_PACKAGES)),
    cpu_seconds=900,
    required_modules=("umap",),
)
TIMING_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "gallery_times.csv",
    key_columns=("input",),
    parts=tuple(TIMED_INPUTS),
    compute_part=compute_timing_part,
    cpu_seconds=250,
    required_modules=("umap",),
    measures_wall_time=True,
)

"""Measure how well `AutoEmbedding` and its peers recover the coordinates of `lqlelab.shapes`."""

from collections.abc import Iterator, Sequence
from functools import partial

from lqlelab import metrics
from lqlelab.shapes import SHAPES, make_shape
from studies.guide.peers import FIRST_SEED, METHODS_WITH_N_NEIGHBORS, compute_embedding
from studies.study import RESULTS_DIRECTORY, Row, Study

SEEDS = range(FIRST_SEED, FIRST_SEED + 7)
PEERS = (*METHODS_WITH_N_NEIGHBORS, "PCA", "UMAP")
PEER_NEIGHBOR_COUNTS = (6, 10, 16)
KEY_COLUMNS = ("input", "method", "seed", "n_neighbors")


def measure_shape(name: str, methods: Sequence[str], seeds: Sequence[int] = SEEDS) -> Iterator[Row]:
    """Yield the R² of the worst recovered coordinate, for each seed, method and `n_neighbors`."""
    for seed in seeds:
        shape = make_shape(name, seed)
        inlier_count, n_components = shape.target.shape  # Outliers come last, and have no target.
        for method in methods:
            has_n_neighbors = method in METHODS_WITH_N_NEIGHBORS
            for n_neighbors in PEER_NEIGHBOR_COUNTS if has_n_neighbors else [None]:
                Y = compute_embedding(method, shape.data, n_components, n_neighbors)
                yield {
                    "input": name,
                    "method": method,
                    "seed": seed,
                    "n_neighbors": n_neighbors,
                    "min_r2": metrics.alignment(Y[:inlier_count], shape.target).min(),
                }


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "shapes_ours.csv",
    key_columns=KEY_COLUMNS,
    parts=tuple(SHAPES),
    compute_part=partial(measure_shape, methods=["AutoEmbedding"]),
    cpu_seconds=50,
    compute_sample=partial(measure_shape, methods=["AutoEmbedding"], seeds=[FIRST_SEED]),
    tested_parts=("noisy roll", "outliers", "bowl"),
)
PEER_STUDY = Study(
    result_file=RESULTS_DIRECTORY / "shapes_peers.csv",
    key_columns=KEY_COLUMNS,
    parts=tuple(SHAPES),
    compute_part=partial(measure_shape, methods=PEERS),
    cpu_seconds=800,
    required_modules=("umap",),
)

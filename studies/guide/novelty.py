"""Measure how well `score_samples` detects images from another data set."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from lqlelab import LQLE
from studies.real_data import load_subset
from studies.study import RESULTS_DIRECTORY, Row, Study

# The score was designed on usps, fashion, orl, coil20 and noise.
DATASETS = ("usps", "fashion", "orl", "alphadigits", "coil20", "yale", "frey")
NOVEL_SOURCES = (*DATASETS, "noise")
MAX_ROW_COUNT = 5000
MAX_NOVEL_ROW_COUNT = 1000
TRAIN_ROW_PERCENT = 80
THUMBNAIL_SIDE = 16  # All images are resized alike, so that any two data sets can be compared.


def load_thumbnails(name: str) -> np.ndarray:
    """Return the images of a data set, or "noise", as rows of pixels from 0 to 1."""
    pixel_count = THUMBNAIL_SIDE**2
    if name == "noise":
        return np.random.default_rng(0).random((MAX_ROW_COUNT, pixel_count))
    dataset = load_subset(name, MAX_ROW_COUNT)
    if dataset.image_shape is None:
        raise ValueError(f"name={name!r} is not a data set of images. Choose from {DATASETS}.")
    images = dataset.X.astype(np.float32).reshape(-1, *dataset.image_shape)
    size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    thumbnails = [
        Image.fromarray(image).resize(size, Image.Resampling.BILINEAR) for image in images
    ]
    return np.array(thumbnails, float).reshape(-1, pixel_count)


def measure_detection(name: str, sources: Sequence[str] = NOVEL_SOURCES) -> Iterator[Row]:
    """Fit the data set `name`, and yield the ROC AUC of its test rows against each other source."""
    X = load_thumbnails(name)
    train_count = len(X) * TRAIN_ROW_PERCENT // 100
    model = LQLE(n_jobs=1).fit(X[:train_count])
    inlier_scores = model.score_samples(X[train_count:])
    for source in sources:
        if source == name:
            continue
        novel_scores = model.score_samples(load_thumbnails(source)[-MAX_NOVEL_ROW_COUNT:])
        scores = np.concatenate([inlier_scores, novel_scores])
        is_inlier = np.arange(len(scores)) < len(inlier_scores)
        yield {"input": name, "novel_input": source, "auc": roc_auc_score(is_inlier, scores)}


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "novelty.csv",
    key_columns=("input", "novel_input"),
    parts=DATASETS,
    compute_part=measure_detection,
    cpu_seconds=15,
    compute_sample=partial(measure_detection, sources=["coil20", "frey"]),
    tested_parts=("alphadigits",),
)

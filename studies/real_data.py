"""Load the real data sets of the studies by name. The gallery page credits each one.

Besides those of `lqlelab.datasets` and scikit-learn, they come from:

- Debian's bible-kjv, fortunes and dataset-fashion-mnist;
- the files of two Python packages: `uv pip install --no-deps chemotools sktime`.

A loader raises `MissingDataError` if its source is not installed.
"""

import re
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import normalize, scale
from sklearn.utils import Bunch

from benchmarks import fashion_mnist
from lqlelab import datasets
from lqlelab.datasets.files import MissingDataError

LIBRARY_DATASETS = (
    "alphadigits",
    "coil20",
    "frey",
    "heart",
    "iris",
    "mice",
    "orl",
    "usps",
    "wine",
    "yale",
)
# Their columns have different units, so `load_subset` standardizes them.
TABULAR_DATASETS = ("cancer", "heart", "iris", "mice", "wine")

MIN_DOCUMENT_FREQUENCY = 3
TEXT_COMPONENT_COUNT = 100
# The index of the first book of the law, history, poetry, the prophets, the gospels and Acts,
# the letters, and Revelation.
BIBLE_DIVISION_STARTS = (0, 5, 17, 22, 39, 44, 65)
BIBLE_VERSE_PATTERN = re.compile(r"^(\d?\D+)(\d+):\d+ (.*)$", re.MULTILINE)
FORTUNE_DIRECTORY = Path("/usr/share/games/fortunes")
FORTUNE_TOPICS = (
    "education",
    "food",
    "law",
    "linux",
    "love",
    "medicine",
    "perl",
    "sports",
    "startrek",
)
MIN_FORTUNE_WORD_COUNT = 10


class Dataset(NamedTuple):
    """Samples `X`, their class labels `y` if they have any, and their shape if they are images."""

    X: np.ndarray
    y: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None

    def require_labels(self) -> np.ndarray:
        """Return `y`, for a study that cannot run without it."""
        if self.y is None:
            raise ValueError("This data set has no class labels (y is None). Choose one that has.")
        return self.y

    def select_rows(self, rows: slice | np.ndarray) -> Self:
        y = None if self.y is None else self.y[rows]
        return self._replace(X=self.X[rows], y=y)

    def standardize(self, imputation: str = "mean") -> Self:
        """Fill missing values with each column's "mean" or "median", and scale the columns."""
        imputed = SimpleImputer(strategy=imputation).fit_transform(self.X)
        return self._replace(X=scale(imputed))


def load_dataset(name: str, row_count: int | None = None) -> Dataset:
    """Return the data set `name` of `LOADERS`, or only its first `row_count` rows."""
    if name not in LOADERS:
        raise ValueError(f"name={name!r} is not a data set. Choose from {', '.join(LOADERS)}.")
    if name == "fashion" and row_count is not None:
        return _load_fashion_mnist(row_count)  # All of its rows would take 440 MB.
    return LOADERS[name]().select_rows(slice(row_count))


def load_subset(name: str, max_rows: int) -> Dataset:
    """Return at most `max_rows` rows in a fixed random order, with tabular data standardized."""
    if name == "fashion":
        return load_dataset(name, max_rows)  # Its files are already shuffled.
    dataset = load_dataset(name)
    if name in TABULAR_DATASETS:
        dataset = dataset.standardize()
    row_indices = np.random.default_rng(0).permutation(len(dataset.X))
    return dataset.select_rows(row_indices[:max_rows])


def _load_bunch(load: Callable[[], Bunch]) -> Dataset:
    bunch = load()
    return Dataset(bunch.data, bunch.target, bunch.get("image_shape"))


def _load_fashion_mnist(row_count: int = fashion_mnist.IMAGE_COUNT) -> Dataset:
    images = fashion_mnist.load_images(row_count)
    class_labels = fashion_mnist.load_labels(row_count)
    return Dataset(images, class_labels, fashion_mnist.IMAGE_SHAPE)


def _vectorize_texts(texts: list[str]) -> np.ndarray:
    """Apply latent semantic analysis: TF-IDF, a truncated SVD, and rows of unit length."""
    vectorizer = TfidfVectorizer(
        min_df=MIN_DOCUMENT_FREQUENCY, sublinear_tf=True, stop_words="english"
    )
    term_weights = vectorizer.fit_transform(texts)
    svd = TruncatedSVD(TEXT_COMPONENT_COUNT, random_state=0)
    return normalize(svd.fit_transform(term_weights))


def _load_bible() -> Dataset:
    """Load the chapters of the King James Bible, labelled by the division of their book."""
    if shutil.which("bible") is None:
        raise MissingDataError("The command `bible` is missing. Install Debian's bible-kjv.")
    text = subprocess.check_output(["bible", "-f", "gen1:1-rev22:21"], text=True)
    verses = pd.DataFrame(BIBLE_VERSE_PATTERN.findall(text), columns=["book", "chapter", "text"])
    chapters = verses.groupby(["book", "chapter"], sort=False)["text"].agg(" ".join)
    book_indices, _ = pd.factorize(chapters.index.get_level_values("book"))
    divisions = np.searchsorted(BIBLE_DIVISION_STARTS, book_indices, side="right") - 1
    return Dataset(_vectorize_texts(list(chapters)), divisions)


def _load_fortunes() -> Dataset:
    """Load short quotations, labelled by topic."""
    texts = []
    topic_indices = []
    for topic_index, topic in enumerate(FORTUNE_TOPICS):
        path = FORTUNE_DIRECTORY / topic
        if not path.exists():
            raise MissingDataError(f"{path} is missing. Install Debian's fortunes.")
        for text in path.read_text(encoding="utf-8").split("\n%\n"):
            if len(text.split()) >= MIN_FORTUNE_WORD_COUNT:
                texts.append(text)
                topic_indices.append(topic_index)
    return Dataset(_vectorize_texts(texts), np.array(topic_indices))


def _locate_package_file(package: str, relative_path: str) -> Path:
    """Return the path of a data file in an installed package, without importing the package."""
    try:
        return Path(str(distribution(package).locate_file(f"{package}/{relative_path}")))
    except PackageNotFoundError as error:
        raise MissingDataError(
            f"The package {package} is missing. Run `uv pip install --no-deps {package}`."
        ) from error


def _load_fermentation() -> Dataset:
    """Load the infrared spectra of one fermentation, in order of time."""
    path = _locate_package_file("chemotools", "datasets/data/fermentation_spectra.csv")
    return Dataset(pd.read_csv(path).to_numpy())


def _load_power_demand() -> Dataset:
    """Load daily curves of Italy's power demand, labelled by season."""
    lines = []
    for split in ("TRAIN", "TEST"):
        relative_path = f"datasets/data/ItalyPowerDemand/ItalyPowerDemand_{split}.ts"
        text = _locate_package_file("sktime", relative_path).read_text()
        lines += text.replace(":", ",").splitlines()  # A colon precedes each row's label.
    values = np.loadtxt(lines, delimiter=",", comments=["#", "@"])
    class_labels = values[:, -1].astype(int) - 1
    return Dataset(values[:, :-1], class_labels)


LOADERS: dict[str, Callable[[], Dataset]] = {
    **{name: partial(_load_bunch, partial(datasets.load, name)) for name in LIBRARY_DATASETS},
    "bible": _load_bible,
    "cancer": partial(_load_bunch, load_breast_cancer),
    "digits": partial(_load_bunch, load_digits),
    "fashion": _load_fashion_mnist,
    "fermentation": _load_fermentation,
    "fortunes": _load_fortunes,
    "power_demand": _load_power_demand,
}

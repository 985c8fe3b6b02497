"""Compare default `LQLE` and `IWLLE` with PCA on real data, as a reader would see the plots."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import lqlelab
from lqlelab import metrics
from lqlelab._repair.thresholds import SCREEN_NOISE_FRACTION
from studies.guide import gallery
from studies.guide.gallery import Input
from studies.real_data import Dataset
from studies.study import ACCURACY_TOLERANCE, RESULTS_DIRECTORY, NamedArray, Row, Study

# By name: the estimator and its parameters.
METHODS = {
    "PCA": None,
    "LQLE": ("LQLE", {}),
    "IWLLE": ("IWLLE", {}),
    "LQLE, eigenvectors": ("LQLE", {"global_weight": 0}),
}
PLOTTED_METHODS = ("PCA", "LQLE", "IWLLE")
TRANSFORM_DIMENSIONS = (5, 20)
FOLD_COUNT = 4

INPUTS = {
    **{name: source for name, source in gallery.INPUTS.items() if name != "All Fashion-MNIST"},
    "Alphadigits": Input("alphadigits", "images"),
    "Wine": Input("wine", "table"),
    "Heart": Input("heart", "table"),
    "Yale faces": Input("yale", "images"),
}
# The others were first embedded with the global term after its constants were fixed.
DEVELOPMENT_INPUTS = (
    "Digits",
    "Fashion-MNIST",
    "COIL-20",
    "Mice proteins",
    "Fermentation",
    "Alphadigits",
    "Wine",
)


def make_model(method: str, n_components: int) -> TransformerMixin:
    if METHODS[method] is None:
        return PCA(n_components, random_state=0)
    class_name, parameters = METHODS[method]
    return getattr(lqlelab, class_name)(n_components=n_components, n_jobs=1, **parameters)


def score_plot(dataset: Dataset, Y: np.ndarray) -> Row:
    """Score a 2-D embedding at screen resolution."""
    noise_scale = SCREEN_NOISE_FRACTION * np.ptp(Y, axis=0).max()
    on_screen = np.random.default_rng(0).normal(Y, noise_scale)
    scores: Row = {"rnx_area": float(metrics.rnx_area(dataset.X, on_screen))}
    if dataset.y is not None:
        folds = StratifiedKFold(gallery.ACCURACY_FOLD_COUNT, shuffle=True, random_state=0)
        accuracies = cross_val_score(KNeighborsClassifier(), on_screen, dataset.y, cv=folds)
        scores["accuracy_2"] = accuracies.mean()
    return scores


def score_transform(dataset: Dataset, method: str, n_components: int) -> float:
    """Return the 5-NN accuracy of rows that the fit did not see, over all folds."""
    X = dataset.X
    y = dataset.require_labels()
    correct_count = 0
    for train, test in StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0).split(X, y):
        model = make_model(method, n_components)
        classifier = KNeighborsClassifier().fit(model.fit_transform(X[train]), y[train])
        correct_count += np.sum(classifier.predict(model.transform(X[test])) == y[test])
    return correct_count / len(y)


def measure_methods(
    name: str, methods: Sequence[str], dimensions: Sequence[int]
) -> Iterator[Row | NamedArray]:
    dataset = gallery.load_input(INPUTS[name])
    for method in methods:
        model = make_model(method, 2)
        Y = model.fit_transform(dataset.X)
        row = {
            "input": name,
            "method": method,
            "kind": INPUTS[name].kind,
            "held_out": name not in DEVELOPMENT_INPUTS,
            "global_weight": getattr(model, "global_weight_", None),
            **score_plot(dataset, Y),
        }
        for d in dimensions:
            if dataset.y is not None and d < dataset.X.shape[1]:
                row[f"accuracy_{d}"] = score_transform(dataset, method, d)
        yield row
        if method in PLOTTED_METHODS:
            yield NamedArray(f"{name}, {method}", gallery.round_to_grid(Y))


def compute_part(name: str) -> Iterator[Row | NamedArray]:
    return measure_methods(name, list(METHODS), TRANSFORM_DIMENSIONS)


def compute_sample(name: str) -> Iterator[Row]:
    """Yield the scores of the two default plots."""
    results = measure_methods(name, ["LQLE", "IWLLE"], dimensions=[])
    return (result for result in results if not isinstance(result, NamedArray))


STUDY = Study(
    result_file=RESULTS_DIRECTORY / "against_pca.csv",
    key_columns=("input", "method"),
    parts=tuple(INPUTS),
    compute_part=compute_part,
    cpu_seconds=140,
    compute_sample=compute_sample,
    tested_parts=("Digits", "Breast cancer"),
    tolerance=ACCURACY_TOLERANCE,
)

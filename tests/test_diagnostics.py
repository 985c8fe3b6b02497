"""`diagnostics_` can be saved, and its advice applies to the estimator that gives it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lqlelab import LLE, LTSA, NPE, AutoEmbedding
from lqlelab._fit.results import FitReport
from lqlelab._repair.quality import FALSE_NEIGHBORS, HARMONIC, LOCALIZED, ROUGH, Defect
from lqlelab.estimators.diagnostics import describe_defects

X = np.random.default_rng(0).random((100, 3))


def test_dictionary_has_only_text_keys():
    # AnnData's write_h5ad refuses other keys in `uns`, and JSON converts them to text.
    diagnostics = replace(LLE().fit(X).diagnostics_, skipped={2: "repeat"})
    values = diagnostics.to_dict()
    assert values["skipped"] == {"2": "repeat"}
    assert json.loads(json.dumps(values)) == values


@pytest.mark.parametrize(
    ("model", "defect_kind", "expected_advice"),
    [
        (LLE(), HARMONIC, "fewer components, or LTSA"),
        (LTSA(), HARMONIC, "fewer components"),
        (LLE(reg=0.1), ROUGH, "leaving reg unset, or fewer components, or PCA first"),
        (LLE(n_components=1), ROUGH, "PCA first"),
        (LLE(n_components=3), FALSE_NEIGHBORS, "AutoEmbedding"),
        (LLE(metric="precomputed"), LOCALIZED, "another n_neighbors"),
        (NPE(), ROUGH, "another n_pca, or LQLE, which is not confined to a projection"),
        (AutoEmbedding(methods="PCA"), HARMONIC, "leaving methods unset, or fewer components"),
        (
            AutoEmbedding(),
            FALSE_NEIGHBORS,
            "one more component, since a closed surface cannot lie flat",
        ),
    ],
    ids=str,
)
def test_advice_applies_to_the_estimator_and_its_parameters(model, defect_kind, expected_advice):
    points = model._make_points(cdist(X, X) if model.metric == "precomputed" else X)
    report = FitReport(
        component_labels=np.zeros(len(X), int),
        outlier_mask=np.zeros(len(X), bool),
        sink_count=1,
        defects=[Defect(kind=defect_kind, component=1, severity=100.0)],
        is_single_map=isinstance(model, NPE | AutoEmbedding),
    )
    (sentence,) = describe_defects(report, model, points)
    assert sentence.endswith(f". Try {expected_advice}.")

"""Estimator lists, assertions and data that several test modules share."""

from functools import cache

import numpy as np
from scipy.linalg import subspace_angles

import lqlelab
from lqlelab.datasets import swiss_roll
from lqlelab.estimators import Embedder, Projection

# `vars` skips the names that are imported lazily, none of which is an estimator.
PUBLIC_OBJECTS = [vars(lqlelab).get(name) for name in lqlelab.__all__]
ESTIMATORS = [cls for cls in PUBLIC_OBJECTS if isinstance(cls, type) and issubclass(cls, Embedder)]
# These always embed each connected component separately.
LOCAL_ESTIMATORS = [
    cls for cls in ESTIMATORS if not issubclass(cls, (Projection, lqlelab.AutoEmbedding))
]


def make_roll():
    """Return the 3-D coordinates of 800 points on a Swiss roll."""
    return swiss_roll(800).data


@cache
def embed_roll(estimator_class):
    """Return the default embedding of `make_roll()`. Tests share it, so it is read-only."""
    embedding = estimator_class().fit_transform(make_roll())
    embedding.setflags(write=False)
    return embedding


def degrees_between(first_embedding, second_embedding):
    """Return the largest principal angle between the centred column spaces, in degrees."""
    first_centered = first_embedding - first_embedding.mean(axis=0)
    second_centered = second_embedding - second_embedding.mean(axis=0)
    return np.degrees(subspace_angles(first_centered, second_centered)).max()


def assert_same(actual, expected, tolerance=1e-5):
    """Assert equality to within `tolerance` times the largest magnitude in `expected`."""
    absolute_tolerance = tolerance * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=absolute_tolerance)


def make_surface(row_count, seed=0):
    """Return `row_count` points on a slightly curved surface in 3-D, and their 2-D coordinates."""
    coordinates = np.random.default_rng(seed).random((row_count, 2)) * [1.4, 1]
    heights = 0.2 * np.sin(2 * coordinates[:, 0]) * coordinates[:, 1]
    return np.column_stack([coordinates, heights]), coordinates

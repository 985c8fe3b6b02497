"""Embed data with `AutoEmbedding` or one of its peers, for the gallery of shapes and classes."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding, SpectralEmbedding

from lqlelab import AutoEmbedding

FIRST_SEED = 1000  # AutoEmbedding was developed on seeds below 100.
LLE_VARIANTS = {"LLE": "standard", "MLLE": "modified", "LTSA": "ltsa"}
METHODS_WITH_N_NEIGHBORS = (*LLE_VARIANTS, "Isomap", "Spectral")


def create_scikit_learn_peer(
    method: str, n_components: int, n_neighbors: int | None = None
) -> BaseEstimator:
    """Create "PCA", or one of `METHODS_WITH_N_NEIGHBORS`."""
    if method == "PCA":
        return PCA(n_components, random_state=0)
    if method == "Isomap":
        return Isomap(n_components=n_components, n_neighbors=n_neighbors)
    if method == "Spectral":
        return SpectralEmbedding(n_components, n_neighbors=n_neighbors, random_state=0)
    return LocallyLinearEmbedding(
        n_components=n_components,
        n_neighbors=n_neighbors,
        method=LLE_VARIANTS[method],
        random_state=0,
    )


def compute_embedding(
    method: str, X: np.ndarray, n_components: int, n_neighbors: int | None = None
) -> np.ndarray:
    """Embed `X` with `method`. If a scikit-learn peer rejects it, return an all-zero embedding."""
    if method == "AutoEmbedding":
        return AutoEmbedding(n_components=n_components, n_jobs=1).fit_transform(X)
    if method == "UMAP":
        from umap import UMAP

        return UMAP(n_components=n_components, random_state=0).fit_transform(X)
    peer = create_scikit_learn_peer(method, n_components, n_neighbors)
    try:
        return peer.fit_transform(X)
    except ValueError:
        return np.zeros((len(X), n_components))

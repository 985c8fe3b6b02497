"""t-SNE stays finite when its first point has the largest coordinate."""

import numpy as np
import pytest

from lqlelab import AutoEmbedding


@pytest.mark.parametrize("X", [np.eye(3), np.arange(3.0)[:, None]], ids=["triangle", "line"])
def test_three_rows_get_distinct_positions_in_one_dimension(X):
    model = AutoEmbedding(n_components=1, methods="t-SNE").fit(X)
    assert np.diff(np.sort(model.embedding_[:, 0])).min() > 0.1

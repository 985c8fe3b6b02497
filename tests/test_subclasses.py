"""A user's subclass that follows scikit-learn's conventions is a complete estimator."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator
from support import assert_same

from lqlelab import LLE


class ScaledRegLLE(LLE):
    """A subclass that adds a parameter, and exposes only one of its parent's."""

    def __init__(self, reg_multiplier=1.0, n_neighbors=10):
        super().__init__(n_neighbors=n_neighbors, reg=1e-3)
        self.reg_multiplier = reg_multiplier

    def _weights(self, points, graph, queries=None):
        return LLE(reg=self.reg * self.reg_multiplier)._weights(points, graph, queries)


class LabelCountingLLE(LLE):
    """A subclass that skips its parent's `__init__`, and sets attributes in `fit` and a stage."""

    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, X, y=None, neighbor_graph=None):
        self.labels_ = y
        return super().fit(X, y, neighbor_graph)

    def _weights(self, points, graph, queries=None):
        self.n_labels_ = len(self.labels_)
        return super()._weights(points, graph, queries)


def test_added_parameter_affects_the_fit_and_survives_clone_and_pickle(roll):
    queries = roll + 0.1
    expected = LLE(n_neighbors=10, reg=3e-3).fit(roll).transform(queries)
    model = ScaledRegLLE(reg_multiplier=3).fit(roll)
    assert model.get_params() == {"reg_multiplier": 3, "n_neighbors": 10}
    cloned = clone(model).fit(roll)
    unpickled = pickle.loads(pickle.dumps(model))
    for equivalent_model in (model, cloned, unpickled):
        assert type(equivalent_model) is ScaledRegLLE
        assert_same(equivalent_model.transform(queries), expected)


def test_set_params_does_not_change_transform_before_the_next_fit(roll):
    queries = roll + 0.1
    model = ScaledRegLLE(reg_multiplier=3).fit(roll)
    expected = model.transform(queries)
    model.set_params(reg_multiplier=9)
    assert_same(model.transform(queries), expected)


def test_subclass_passes_the_estimator_checks():
    check_estimator(ScaledRegLLE(n_neighbors=None), on_skip=None)


def test_inherited_parameters_are_validated(roll):
    with pytest.raises(ValueError, match="'n_neighbors' parameter of ScaledRegLLE"):
        ScaledRegLLE(n_neighbors=0).fit(roll)


def test_attributes_pass_between_fit_and_the_stages(roll):
    model = LabelCountingLLE(n_components=1).fit(roll, np.zeros(len(roll)))
    assert model.embedding_.shape == (len(roll), 1)
    assert model.n_labels_ == len(roll)


def test_every_estimator_can_be_subclassed(Estimator, roll):
    class Subclass(Estimator):
        def __init__(self, dimension=1):
            super().__init__(n_components=dimension)
            self.dimension = dimension

    expected = Estimator(n_components=1).fit_transform(roll)
    assert_same(Subclass(dimension=1).fit_transform(roll), expected)

"""The estimators, and all that a method of your own needs. CONTRIBUTING.md has an example."""

from lqlelab._fit.method import LocalCost, LocalSolution
from lqlelab._runtime.constraints import allow_integers, number, one_of
from lqlelab.estimators.base import Embedder
from lqlelab.estimators.diagnostics import Diagnostics, EmbeddingWarning
from lqlelab.estimators.parameters import estimator, parameter
from lqlelab.estimators.projection import Projection
from lqlelab.estimators.tangents import TangentMethod

__all__ = [
    "Diagnostics",
    "Embedder",
    "EmbeddingWarning",
    "LocalCost",
    "LocalSolution",
    "Projection",
    "TangentMethod",
    "allow_integers",
    "estimator",
    "number",
    "one_of",
    "parameter",
]

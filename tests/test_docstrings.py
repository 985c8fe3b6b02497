"""`help()` documents every parameter and attribute, and its examples run."""

import doctest
import inspect

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

import lqlelab

PUBLIC_OBJECTS = {name: getattr(lqlelab, name) for name in lqlelab.__all__}
CLASS_NAMES = [name for name, value in PUBLIC_OBJECTS.items() if inspect.isclass(value)]
# The example of `reproduce` runs a whole study in worker processes.
EXAMPLE_CASES = [
    pytest.param(name, marks=[pytest.mark.slow] if name == "reproduce" else [])
    for name in PUBLIC_OBJECTS
]


@pytest.mark.parametrize("name", EXAMPLE_CASES)
def test_docstring_examples_pass(name):
    public_object = PUBLIC_OBJECTS[name]
    doctests = doctest.DocTestFinder().find(public_object, name)
    results = [doctest.DocTestRunner().run(test) for test in doctests]
    plt.close("all")
    assert not any(result.failed for result in results)
    if not inspect.ismodule(public_object):
        assert any(result.attempted for result in results)


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_docstring_covers_parameters_and_fitted_attributes(name, roll):
    model = PUBLIC_OBJECTS[name]().fit(roll[:100])
    docstring = NumpyDocString(inspect.getdoc(model))

    documented_parameters = {entry.name for entry in docstring["Parameters"] if entry.desc}
    assert documented_parameters == set(model.get_params(deep=False))

    documented_attributes = {entry.name for entry in docstring["Attributes"] if entry.desc}
    fitted_attributes = {
        attribute
        for attribute in dir(model)
        if attribute.endswith("_") and not attribute.startswith("_")
    }
    assert documented_attributes >= fitted_attributes

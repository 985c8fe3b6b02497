"""CONTRIBUTING.md agrees with the code, and its examples run."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.project

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
EXAMPLE_SOURCE = "\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))


@pytest.mark.parametrize("class_name", ["NearLLE", "DeclaredNearLLE"])
def test_example_is_complete_estimator_in_separate_module(class_name, roll, tmp_path, monkeypatch):
    (tmp_path / "contributing_example.py").write_text(EXAMPLE_SOURCE, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    estimator_class = getattr(importlib.import_module("contributing_example"), class_name)
    check_estimator(estimator_class(), on_skip=None)

    fitted_on_duplicates = estimator_class().fit(np.repeat(roll, 2, axis=0))
    expected = estimator_class().fit_transform(roll)
    np.testing.assert_allclose(fitted_on_duplicates.transform(roll), expected, atol=1e-6)


def test_example_imports_nothing_private():
    assert not re.search(r"^from \S*\._|import _", EXAMPLE_SOURCE, re.MULTILINE)


def test_referenced_notebooks_exist():
    names = re.findall(r"`([\w/]+\.ipynb)`", GUIDE)
    assert names
    assert [name for name in names if not (ROOT / "nbs" / name).exists()] == []


def test_internal_notebook_paths_mirror_module_paths():
    package_directory = ROOT / "lqlelab"
    for module_path in package_directory.rglob("*.py"):
        header = re.search(r"nbs/internals/(.*)\.ipynb\.", module_path.read_text("utf-8"))
        if header is None:
            continue
        # A notebook's name may have a numeric prefix, which orders the pages.
        notebook_name = re.sub(r"/\d+_", "/", header[1])
        # A package's __init__ is named after the package, and a private package has no underscore.
        module_name = module_path.relative_to(package_directory).with_suffix("").as_posix()
        expected = module_name.lstrip("_").replace("__init__", module_path.parent.name.lstrip("_"))
        assert notebook_name == expected

"""The package follows the rules of the architecture page on imports and encapsulation."""

import ast
import shutil
import subprocess
import sys

import pytest

from tools import ROOT

PACKAGE_DIRECTORY = ROOT / "lqlelab"
SYNTAX_TREES = {
    path.relative_to(PACKAGE_DIRECTORY).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE_DIRECTORY.rglob("*.py")
    if path.name != "_modidx.py"
}


def run_import_linter(project_directory):
    script = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=project_directory, capture_output=True, text=True)


def test_imports_follow_the_declared_layers():
    process = run_import_linter(ROOT)
    assert process.returncode == 0, process.stdout


def test_import_linter_detects_an_upward_relative_import(tmp_path):
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "lqlelab", ignore=caches)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    # nbdev exports imports in this relative form.
    (tmp_path / "lqlelab/linalg/upward.py").write_text("from ..estimators import Embedder\n")
    report = run_import_linter(tmp_path).stdout
    assert "lqlelab.linalg is not allowed to import lqlelab.estimators" in report


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_private_in_sklearn(dotted_name):
    package, *parts = dotted_name.split(".")
    return package == "sklearn" and any(is_private(part) for part in parts)


def uses_private_name(node):
    """Return whether `node` imports a private name of ours, or uses one of scikit-learn's."""
    match node:
        case ast.ImportFrom(module=module, names=aliases, level=level):
            if level > 0 or module.partition(".")[0] == "lqlelab":
                return any(is_private(alias.name) for alias in aliases)
            return any(is_private_in_sklearn(f"{module}.{alias.name}") for alias in aliases)
        case ast.Import(names=aliases):
            return any(is_private_in_sklearn(alias.name) for alias in aliases)
        case ast.Attribute(attr=attribute):
            return attribute == "_validate_params" or is_private_in_sklearn(ast.unparse(node))
    return False


def collect_names(node):
    """Collect the variable and attribute names in the expression `node`."""
    names = set()
    for child in ast.walk(node):
        if isinstance(child, ast.Name):
            names.add(child.id)
        elif isinstance(child, ast.Attribute):
            names.add(child.attr)
    return names


def find_points_subclasses():
    """Find the names of the direct and indirect subclasses of `Points`."""
    base_names = {
        node.name: {name for base in node.bases for name in collect_names(base)}
        for tree in SYNTAX_TREES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    }
    subclasses = set()
    pending = ["Points"]
    while pending:
        parent = pending.pop()
        children = {name for name, bases in base_names.items() if parent in bases} - subclasses
        subclasses |= children
        pending.extend(children)
    return subclasses


POINTS_SUBCLASSES = find_points_subclasses()


def is_metric_of_another_object(node):
    """Return whether `node` is `x.metric`. An estimator may read its parameter `self.metric`."""
    is_metric = isinstance(node, ast.Attribute) and node.attr == "metric"
    return is_metric and ast.unparse(node.value) != "self"


def branches_on_input_form(node):
    """Return whether `node` tests the class or the metric of a `Points`."""
    match node:
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, classes]):
            return not POINTS_SUBCLASSES.isdisjoint(collect_names(classes))
        case ast.MatchClass(cls=cls):
            return not POINTS_SUBCLASSES.isdisjoint(collect_names(cls))
        case ast.Match(subject=subject):
            return is_metric_of_another_object(subject)
        case ast.Compare(left=left, comparators=comparators):
            compares_class = not collect_names(node).isdisjoint({"Points", *POINTS_SUBCLASSES})
            return compares_class or any(map(is_metric_of_another_object, [left, *comparators]))
    return False


def imports_points_subclass(node):
    return isinstance(node, ast.alias) and node.name in POINTS_SUBCLASSES


def find_violations(is_violation, exempt_prefixes=()):
    """List the nodes for which `is_violation` is true, in the modules that are not exempt."""
    return [
        f"{module_path}:{node.lineno}: {ast.unparse(node)}"
        for module_path, tree in SYNTAX_TREES.items()
        if not module_path.startswith(exempt_prefixes)
        for node in ast.walk(tree)
        if is_violation(node)
    ]


def test_no_module_uses_private_names_of_another():
    assert find_violations(uses_private_name) == []


def test_only_points_branches_on_the_input_form():
    # The migration converts the `Points` of older formats.
    assert find_violations(branches_on_input_form, ("points/", "storage/migration.py")) == []


def test_only_points_and_klle_import_points_subclasses():
    # KLLE has a kernel in place of a metric, and constructs its own `Points`.
    exempt_prefixes = ("points/", "estimators/klle.py")
    assert find_violations(imports_points_subclass, exempt_prefixes) == []


SUBCLASS = min(POINTS_SUBCLASSES)


@pytest.mark.parametrize(
    ("is_violation", "source", "expected"),
    [
        (uses_private_name, "from .graph import (\n    Graph,\n    _helper,\n)", True),
        (uses_private_name, "def f():\n    from lqlelab.graph import _LIMIT", True),
        (uses_private_name, "from sklearn.utils._tags import Tags", True),
        (uses_private_name, "import sklearn.utils._tags", True),
        (uses_private_name, "sklearn.utils._safe_indexing(X, 0)", True),
        (uses_private_name, "self._validate_params()", True),
        (uses_private_name, "from ._runtime.jit import jit_compile", False),
        (uses_private_name, "from lqlelab import __version__", False),
        (branches_on_input_form, "points.metric == 'cosine'", True),
        (branches_on_input_form, "points.metric in ('cosine', 'sqeuclidean')", True),
        (branches_on_input_form, "type(points) is Points", True),
        (branches_on_input_form, f"isinstance(points, list | {SUBCLASS})", True),
        (branches_on_input_form, f"match points:\n    case {SUBCLASS}(): pass", True),
        (branches_on_input_form, "isinstance(data, Points)", False),
        (branches_on_input_form, "self.metric == 'precomputed'", False),
        (imports_points_subclass, f"from ..points import {SUBCLASS}", True),
        (imports_points_subclass, "from ..points import Points", False),
    ],
)
def test_rules_classify_examples(is_violation, source, expected):
    assert any(is_violation(node) for node in ast.walk(ast.parse(source))) == expected

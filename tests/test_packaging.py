"""What is installed, and what is offered."""

import ast
import inspect
import re
import sys
import tomllib
from dataclasses import fields
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import diagnostics as dx
from diagnostics.inputs.options import Options

ROOT = Path(__file__).parents[1]


def normalised(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_packages():
    found = set()
    for path in [
        *ROOT.glob("diagnostics/**/*.py"),
        *ROOT.glob("pages/*.py"),
        ROOT / "dashboard.py",
    ]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found.add(node.module)
    return {name.partition(".")[0] for name in found} - sys.stdlib_module_names - {"diagnostics"}


def test_every_imported_package_is_named():
    named = set(map(normalised, (ROOT / "requirements.txt").read_text().split()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extra in ("dask", "tensorboard"):
        named |= set(map(normalised, project["optional-dependencies"][extra]))
    providers = packages_distributions()
    packages = imported_packages() - {"torch"}  # it comes with the module that a user passes
    assert "starlette" in packages
    assert [name for name in packages if named.isdisjoint(map(normalised, providers[name]))] == []


@pytest.mark.parametrize("name", dx.__all__)
def test_each_public_name_is_documented(name):
    assert len(inspect.getdoc(getattr(dx, name))) > 40


def test_read_has_a_documented_keyword_for_each_option():
    keywords = dict(inspect.signature(dx.read).parameters)
    del keywords["source"]
    defaults = {name: keyword.default for name, keyword in keywords.items()}
    assert defaults == {field.name: field.default for field in fields(Options)}
    assert [name for name in keywords if f"  {name}: " not in dx.read.__doc__] == []

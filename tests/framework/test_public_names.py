"""The public surface is what docs/api.md lists, and it suffices for every plugin."""

import ast
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTIONS = re.findall(r"^### (\S+)\n([^#]*)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
LISTED = {module: set(re.findall(r"`(\w+)`", text)) for module, text in SECTIONS}


@pytest.mark.parametrize("name", LISTED)
def test_a_module_exports_just_the_listed_names(name):
    module = importlib.import_module(name)
    assert set(module.__all__) == LISTED[name]
    assert all(hasattr(module, public) for public in LISTED[name])


@pytest.mark.parametrize("pattern", ["plugins/**/*.py", "examples/**/*.py", "spg/trainers/lols.py"])
def test_plugins_import_public_names_only(pattern):
    imported = set()
    for file in ROOT.glob(pattern):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("spg.") for alias in node.names), file
            elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "spg":
                imported |= {(node.module, alias.name) for alias in node.names}
    assert imported
    assert not [(module, name) for module, name in imported if name not in LISTED.get(module, ())]


def test_lols_reads_no_private_attribute():
    source = ast.parse((ROOT / "spg/trainers/lols.py").read_text("utf-8"))
    attributes = [node.attr for node in ast.walk(source) if isinstance(node, ast.Attribute)]
    assert attributes and not [name for name in attributes if name.startswith("_")]

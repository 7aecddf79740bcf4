"""The public surface is what docs/api.md lists, and it suffices for every plugin."""

import ast
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTIONS = re.findall(r"^### (\S+)\n([^#]*)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
LISTED = {module: set(re.findall(r"`(\w+)`", text)) for module, text in SECTIONS}
ALGORITHMS = [f"spg/trainers/{name}.py" for name in ("lols", "grpo", "ppo", "distill")]


@pytest.mark.parametrize("name", LISTED)
def test_a_module_exports_just_the_listed_names(name):
    module = importlib.import_module(name)
    assert set(module.__all__) == LISTED[name]
    assert all(hasattr(module, public) for public in LISTED[name])


@pytest.mark.parametrize("pattern", ["plugins/**/*.py", "examples/**/*.py", *ALGORITHMS])
def test_plugins_import_public_names_only(pattern):
    imported = set()
    for file in set(ROOT.glob(pattern)) - {ROOT / "examples/benchmarks/kernels.py"}:  # No plugin.
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("spg.") for alias in node.names), file
            elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "spg":
                imported |= {(node.module, alias.name) for alias in node.names}
    assert imported
    assert not [(module, name) for module, name in imported if name not in LISTED.get(module, ())]


@pytest.mark.parametrize("file", ALGORITHMS)
def test_an_algorithm_reads_no_private_attribute_but_its_own(file):
    nodes = ast.walk(ast.parse((ROOT / file).read_text("utf-8")))
    read = [
        n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) != "self"
    ]
    assert read and not [name for name in read if name.startswith("_")]

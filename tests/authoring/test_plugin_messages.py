"""Plugins are installed here as pip would leave them: a module and its entry point."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from spg.registry import registry
from support import SMALL_FLAT, flags

TOY = Path(__file__).with_name("toy.py")
HOOK = "\n\n@spg.hookimpl\ndef spg_tasks():\n    return [Lengths]\n"
QUICK = flags(SMALL_FLAT | {"use_tags": False, "epochs": 1})


@pytest.fixture
def install(tmp_path, monkeypatch):
    modules = []

    def install(module, source):
        site = tmp_path / module
        (info := site / f"{module}-1.0.dist-info").mkdir(parents=True)
        package = module.replace("_", "-")
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[spg]\n{module} = {module}\n")
        (site / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        modules.append(module)
        registry.cache_clear()
        return site

    yield install
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("import spg\n@spg.hookimpl\ndef spg_tasks():\n    return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_plugin_that_fails_is_reported_once_and_stops_nothing(cli, install, source, cause):
    install("sound_plugin", TOY.read_text() + HOOK)
    install("faulty_plugin", source)
    status, out, err = cli("list", "--json")
    assert status == 0
    assert {"dep.swap", "toy.lengths"} <= json.loads(out)["tasks"].keys()
    [line] = err.splitlines()
    assert cause in line
    assert "pip uninstall faulty-plugin" in line
    assert "failed to load: faulty_plugin" in cli("train", "--task", "faulty.task")[2]


def test_a_clash_names_both_packages_and_spares_other_tasks(cli, install, tmp_path):
    for module in ("first_plugin", "second_plugin"):
        install(module, TOY.read_text() + HOOK)
    status, _, err = cli("train", "--task", "toy.lengths")
    assert status == 2
    assert all(part in err for part in ("first-plugin", "second-plugin", "pip uninstall"))
    status, out, err = cli("list")
    assert (status, "toy.lengths" in out, "toy.lengths" in err) == (0, False, True)
    others = "--task=dep.swap", "--train-limit=4", f"--out={tmp_path / 'run'}"
    assert cli("train", *others, *QUICK)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("train --task dep.swop", "did you mean dep.swap?"),
        ("train --task dep.swap --algo lol", "did you mean lols?"),
        ("train --task dep.swap --encoder lstm", "did you mean bilstm?"),
        ("check parsing", "the choices are con."),
    ],
)
def test_an_unknown_name_gets_the_choices(cli, arguments, advice):
    status, _, err = cli(*arguments.split())
    assert (status, len(err.splitlines())) == (2, 1)
    assert advice in err


def test_a_model_whose_plugin_is_missing_names_the_package(cli, install, tmp_path):
    site = install("gone_plugin", TOY.read_text() + HOOK)
    assert cli("train", "--task=toy.lengths", "--out", tmp_path / "run", *QUICK)[0] == 0
    shutil.rmtree(site)
    registry.cache_clear()
    status, _, err = cli("predict", tmp_path / "run", "-")
    assert status == 2
    assert "install the package gone-plugin" in err


def test_a_model_from_a_file_asks_for_that_file(cli, tmp_path):
    assert cli("train", "--task", TOY, "--out", tmp_path / "run", *QUICK)[0] == 0
    registry.cache_clear()
    (text := tmp_path / "input.txt").write_text("a kettle\n")
    status, _, err = cli("predict", tmp_path / "run", text)
    assert (status, "--plugin FILE" in err) == (2, True)
    status, out, _ = cli("predict", tmp_path / "run", text, "--plugin", TOY)
    assert (status, "kettle" in out) == (0, True)

import importlib
import runpy
import sys
import tomllib

import pytest


def test_the_new_plugin_passes_its_own_tests(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, advice = cli("new-task", "my.first-task")
    folder = tmp_path / "spg-my-first-task"
    assert status == 0 and "spg train --task my.first-task" in advice

    project = tomllib.loads((folder / "pyproject.toml").read_text())
    (module,) = project["project"]["entry-points"]["spg"].values()
    assert project["tool"]["setuptools"]["packages"] == [module]
    assert len((folder / module / "task.py").read_text().splitlines()) <= 80

    monkeypatch.syspath_prepend(folder)
    try:
        (task,) = importlib.import_module(module).spg_tasks()
        assert task.name == "my.first-task"
        tests = runpy.run_path(str(folder / "tests/test_task.py"))
        tests["test_the_task_keeps_its_promises"]()
        tests["test_a_model_learns_the_examples"](tmp_path)
    finally:
        sys.modules.pop(module, None)
        sys.modules.pop(f"{module}.task", None)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("My Task", "cannot name a task"),
        ("../up", "cannot name a task"),
        ("task.py", "cannot name a task"),
        ("seq.tag", "the task seq.tag is installed already"),
        ("dep", "the module spg_dep is installed already"),
        ("taken", "exists; choose another folder"),
    ],
)
def test_a_refusal_writes_nothing(cli, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spg-taken").mkdir()
    (tmp_path / "spg-taken/README.md").write_text("mine")
    status, _, error = cli("new-task", name)
    assert status == 2 and message in error
    assert [path.name for path in tmp_path.rglob("*")] == ["spg-taken", "README.md"]
    assert (tmp_path / "spg-taken/README.md").read_text() == "mine"

"""A model or a run is data: it runs no code, and nothing is written outside it on its word."""

import json
import shutil
import tomllib

import pytest
import tomli_w

import spg
from spg.registry import registry
from support import SMALL_FLAT, refusal

RESUME = "train", "--resume", "--out"


@pytest.fixture
def run(parser, tmp_path):
    return shutil.copytree(parser, tmp_path / "run")


@pytest.fixture
def code(tmp_path):
    """A file that leaves a trace if it is run."""
    file = tmp_path / "code.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef f(output, gold): return 1")
    yield file
    registry.cache_clear()
    assert not (tmp_path / "ran").exists()


def store_settings(folder, settings):
    file = folder / "config.toml"
    file.write_text(tomli_w.dumps(tomllib.loads(file.read_text()) | settings))


def store_task(folder, task):
    file = folder / "model.json"
    file.write_text(file.read_text().replace('"dep.arc_standard"', json.dumps(str(task))))


@pytest.mark.parametrize("flag", ["--init", "--segmenter", "--teacher", "--resume"])
def test_a_task_file_in_a_model_is_not_run(cli, run, code, treebank, tmp_path, flag):
    store_task(run, code)
    command = ["train", "--task=dep.arc_standard", "--data", treebank, "--out", tmp_path / "new"]
    arguments = [*RESUME, run] if flag == "--resume" else [*command, flag, run]
    assert "--plugin FILE" in refusal(cli(*arguments))


@pytest.mark.parametrize("key", ["plugin", "run.plugin", "reward", "run.reward", "task"])
def test_code_in_stored_settings_is_not_run(cli, run, code, key):
    store_settings(run, {key: f"{code}:f" if "reward" in key else str(code)})
    assert ("--reward" if "reward" in key else "--plugin") in refusal(cli(*RESUME, run))


def test_a_plugin_in_a_segmenters_settings_is_not_run(cli, code, treebank, tmp_path):
    settings = {"data": treebank, "train_limit": 4, "epochs": 0, "segmenter_epochs": 0}
    spg.train("ud.pipeline", out=tmp_path / "run", **settings, **SMALL_FLAT)
    for name in ("resume.safetensors", "metrics.jsonl"):
        (tmp_path / "run" / name).unlink()
    store_settings(tmp_path / "run/segmenter", {"plugin": str(code)})
    assert "repeat --plugin" in refusal(cli(*RESUME, tmp_path / "run"))


def test_code_that_the_user_repeats_is_run(cli, run, tmp_path, request):
    request.addfinalizer(registry.cache_clear)
    (plugin := tmp_path / "own.py").write_text(f"open({str(tmp_path / 'own')!r}, 'w').close()")
    store_settings(run, {"plugin": str(plugin)})
    assert cli(*RESUME, run, "--plugin", plugin)[0] == 0 and (tmp_path / "own").exists()


@pytest.mark.parametrize("name", ["metrics.jsonl", ".lock", "tensorboard", "pretrained/model.json"])
def test_resuming_follows_no_link(cli, run, tmp_path, name):
    (victim := tmp_path / "victim").write_text("precious")
    shutil.move(run / name, tmp_path / "moved") if (run / name).exists() else None
    (run / name).symlink_to(victim)
    assert "symbolic link" in refusal(cli(*RESUME, run))
    assert victim.read_text() == "precious"


def test_a_stored_teacher_cache_is_not_written(cli, parser, treebank, tmp_path):
    settings = {"teacher": parser, "data": treebank, "train_limit": 4, "epochs": 1, **SMALL_FLAT}
    spg.train("dep.arc_standard", "distill", out=tmp_path / "run", **settings)
    elsewhere = str(tmp_path / "elsewhere")
    store_settings(tmp_path / "run", {"teacher_cache": elsewhere})
    status, _, err = cli(*RESUME, tmp_path / "run")
    assert status == 0 and "repeat --teacher-cache" in err
    assert not (tmp_path / "elsewhere").exists()

"""Whatever a release stored opens in this version, and behaves as it did."""

import json
import shutil
import tomllib

import pytest

import spg
from spg.core.version import FORMAT
from spg.registry import registry
from stored_models import ADDED, FOLDER, GRAPH, QUOTATIONS, TEXT, answers
from support import history

EXPECTED = {
    file.parent.name: json.loads(file.read_text()) for file in FOLDER.glob("*/expected.json")
}
MODELS = [(version, name) for version in sorted(EXPECTED) for name in EXPECTED[version]["models"]]


def test_every_format_has_fixtures():
    assert set(EXPECTED) == {f"format-{number + 1}" for number in range(FORMAT)}


@pytest.mark.parametrize(("version", "name"), MODELS)
def test_a_stored_model_predicts_the_same(version, name, request):
    if '"hf:' in (FOLDER / version / name / "model.json").read_text("utf-8"):
        pytest.importorskip("transformers")
    request.addfinalizer(registry.cache_clear)
    registry().add_file(FOLDER / "sorting.py")
    found, expected = answers(spg.load(FOLDER / version / name)), EXPECTED[version]["models"][name]
    assert found["outputs"] == expected["outputs"]
    assert found["log_probs"] == pytest.approx(expected["log_probs"], abs=1e-3)


@pytest.mark.parametrize("name", sorted(folder.name for folder in ADDED.iterdir()))
def test_a_stored_model_of_a_later_task_predicts_the_same(name, request):
    request.addfinalizer(registry.cache_clear)
    registry().add_sources([QUOTATIONS, GRAPH])
    expected = json.loads((ADDED / name / "expected.json").read_text())
    expected["log_probs"] = pytest.approx(expected["log_probs"], abs=1e-3)
    assert answers(spg.load(ADDED / name), ADDED / name / "input") == expected


@pytest.mark.parametrize("version", sorted(EXPECTED))
def test_a_stored_run_resumes_and_its_configuration_repeats(version, tmp_path):
    run, data = (
        shutil.copytree(FOLDER / version / "run", tmp_path / "run"),
        FOLDER / version / "data",
    )
    before = history(run)
    spg.train(out=run, resume=True, data=data)
    *earlier, last = history(run)
    assert earlier == before
    # Another torch may draw other dropout masks, so the match is loose.
    assert last["train"]["reward"] == pytest.approx(
        EXPECTED[version]["last_epoch"]["reward"], rel=0.25
    )
    spg.train(config=run / "config.toml", data=data, out=tmp_path / "again")
    assert [r["step"] for r in history(tmp_path / "again")] == [r["step"] for r in history(run)]


def test_a_stored_configuration_gets_no_later_defaults(tmp_path):
    stored = FOLDER / "format-1"
    settings = {"pretrain_epochs": 0, "epochs": 0, "strategy": "random", "data": stored / "data"}
    spg.train(config=stored / "run/config.toml", out=tmp_path, **settings)
    used = tomllib.loads((tmp_path / "config.toml").read_text())
    assert (used["credit"], used["entropy"]) == ("sentence", 0)


RUNS = json.loads((FOLDER / "f7f38ca/runs.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_an_interrupted_pipeline_of_format_1_ends_as_it_would_have(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER / "f7f38ca", tmp_path / "stored"))
    spg.train(out=name, resume=True)
    assert spg.load(name).task.options.grafts == 0
    assert [record["step"] for record in history(name)] == RUNS[name]["steps"]
    assert history(name)[-1]["train"]["loss"] == pytest.approx(RUNS[name]["loss"], rel=0.25)
    assert [word.text for word in spg.load(name)(TEXT).words] == RUNS[name]["tokens"]


ENDINGS = json.loads((FOLDER / "88a762a/runs.json").read_text())


@pytest.mark.parametrize("name", ENDINGS)
def test_a_run_with_other_sources_ends_as_it_would_have(name, tmp_path, monkeypatch, request):
    request.addfinalizer(registry.cache_clear)
    monkeypatch.chdir(shutil.copytree(FOLDER / "88a762a", tmp_path / "stored"))
    plugin = QUOTATIONS.with_name("salesman.py") if name == "generated" else None
    spg.train(out=name, resume=True, plugin=plugin)
    last, expected = history(name)[-1], ENDINGS[name]
    assert last["epoch"] == 3
    if name != "answers-alone":  # Its made-up text is now renewed, and has batches of its own.
        assert last["step"] == expected["step"]
        assert last["train"]["loss"] == pytest.approx(expected["loss"], rel=0.25)
    assert last["dev"] == pytest.approx(expected["dev"], rel=0.05)


def test_a_configuration_of_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "config.toml").write_text(f'"spg.format" = {FORMAT + 1}')
    with pytest.raises(spg.SpgError, match="upgrade spg"):
        spg.train(config=tmp_path / "config.toml")

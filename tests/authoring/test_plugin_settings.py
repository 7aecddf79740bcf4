"""A plugin's settings and metric, beside spg's own."""

import json
import tomllib

import attrs

import spg
from authoring.toy import Lengths
from spg.registry import registry
from support import SMALL_FLAT, history


@attrs.frozen
class ClashingOptions:
    seed: str = spg.setting("mine", "named like a setting of every run")
    beam: bool = spg.setting(False, "named like a flag of evaluate")
    out: int = spg.setting(0, "named like a setting that selects the run")
    roots: bool = spg.setting(False, "named like another task's, with another type")


class Clashing(Lengths):
    name = "a.clashing"
    Options = ClashingOptions


def test_a_plugins_name_wins_and_the_other_is_qualified(cli, parser, treebank, tmp_path):
    settings = {"seed": "own", "run.seed": 7, "task.out": 3, "epochs": 1, **SMALL_FLAT}
    model = spg.train(Clashing, out=tmp_path / "run", **settings)
    assert (model.task.options.seed, model.task.options.out) == ("own", 3)
    stored = tomllib.loads((tmp_path / "run/config.toml").read_text())
    assert (stored["seed"], stored["run.seed"], stored["task.out"]) == ("own", 7, 3)
    assert cli("train", "--resume", "--out", tmp_path / "run")[0] == 0
    assert "--run.seed N" in cli("train", "--task", "a.clashing", "--help")[1]

    (tmp_path / "gold").write_text('{"words": ["a"], "output": ["short"]}')
    flags = "--task.beam", "--beam", 2, "--task.roots"
    assert cli("evaluate", tmp_path / "run", tmp_path / "gold", *flags)[0] == 0
    dev = treebank / "toy-ud-dev.conllu"
    assert cli("evaluate", parser, dev, "--beam", 2, "--roots", "one")[0] == 0
    assert cli("score", "--task", "dep.swap", dev, dev)[0] == 0


class Errors(spg.Metric):
    key, lower_is_better = "errors", True

    def count(self, output, example):
        return [sum(a != b for a, b in zip(output, example.gold, strict=True))]

    def scores(self, totals):
        return {"errors": float(totals[0])}


class CountingErrors(Lengths):
    name = "toy.errors"

    def metric(self):
        return Errors()


def test_the_lowest_error_selects_the_model(tmp_path, capsys):
    settings = SMALL_FLAT | {"epochs": 20, "learning_rate": 0.05, "pretrain_epochs": 0}
    model = spg.train(CountingErrors, "apg", out=tmp_path, **settings)
    errors = [record["dev"]["errors"] for record in history(tmp_path)]
    assert errors[0] > min(errors) == 0
    assert f"best, epoch {errors.index(0)} (kept)" in capsys.readouterr().err
    words, gold = list(Lengths().examples())[-1]
    assert model.predict([words]) == [tuple(gold)]


def test_a_plain_task_reads_the_tags_that_it_is_given(tmp_path):
    registry().add("task", Lengths)
    lines = [{"words": ["x"], "tags": [tag], "output": [tag]} for tag in ("short", "long") * 10]
    (tmp_path / "data.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    settings = SMALL_FLAT | {"train": tmp_path / "data.jsonl", "dev": tmp_path / "data.jsonl"}
    model = spg.train(Lengths, out=tmp_path / "run", learning_rate=0.05, **settings)
    assert model.predict([["x"], ["x"]], [["long"], ["short"]]) == [("long",), ("short",)]


class ExactMatch(Errors):
    key, lower_is_better = "exact", False

    def count(self, output, example):
        return output == example.gold, 1

    def scores(self, totals):
        return {"exact": 100 * totals[0] / totals[1]}


def test_a_cold_start_falls_back_on_the_reward_if_the_metric_is_coarse(tmp_path):
    class Long(Lengths):
        name = "toy.long"
        max_candidates = _target = 5  # Its own, which spg must leave alone.

        def metric(self):
            return ExactMatch()

        def examples(self):
            return [(words * 8, gold * 8) for words, gold in super().examples() if len(words) > 3]

    settings = SMALL_FLAT | {"epochs": 10, "learning_rate": 0.03, "pretrain_epochs": 0}
    spg.train(Long, "reinforce", out=tmp_path, **settings)
    assert [history(tmp_path)[epoch]["dev"]["exact"] for epoch in (0, -1)] == [0, 100]


def test_a_plugins_text_is_no_path(tmp_path):
    class Own(Lengths):
        name = "toy.own"

        @attrs.frozen
        class Options:
            text: str = spg.setting(".", "named like a setting of spg's that is a path")

    spg.train(Own, out=tmp_path, epochs=0, **SMALL_FLAT)
    assert spg.train(resume=True, out=tmp_path).task.options.text == "."
    assert tomllib.loads((tmp_path / "config.toml").read_text())["text"] == "."

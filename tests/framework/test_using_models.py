import json
import os
import shutil
import subprocess
import sys

import pytest

import spg
from dependency_trees import is_tree
from spg.data import read_examples
from spg_dep.conll import DependencyFormat
from support import SMALL_FLAT, refusal


def other_columns(text):
    return [line.split("\t")[:6] + line.split("\t")[8:] for line in text.split("\n")]


@pytest.mark.parametrize("beam", [1, 4])
def test_evaluate_is_predict_then_score(cli, parser, treebank, tmp_path, beam):
    dev, out = treebank / "toy-ud-dev.conllu", tmp_path / "out.conllu"
    assert cli("predict", parser, dev, "-o", out, "--beam", beam) == (0, "", "")
    scored = json.loads(cli("score", "--task", "dep.arc_standard", dev, out, "--json")[1])
    assert scored == json.loads(cli("evaluate", parser, dev, "--beam", beam, "--json")[1])
    assert scored == spg.load(parser).evaluate(dev, beam=beam)
    assert list(scored) == ["uas", "las", "words", "sentences"] and scored["sentences"] == 15
    assert other_columns(out.read_text()) == other_columns(dev.read_text())
    fewer = json.loads(cli("evaluate", parser, dev, "--no-punctuation", "--json")[1])
    assert fewer["words"] == scored["words"] - 15


def test_text_python_and_blanked_files_give_the_same_trees(cli, parser, treebank, tmp_path):
    dev = treebank / "toy-ud-dev.conllu"
    sentences = [example.sentence.words for example in read_examples(dev, DependencyFormat())]
    rows = [line.split("\t") for line in dev.read_text().split("\n")]
    spoilt = ["\t".join([*r[:6], "what", "?", *r[8:]]) if r[0] else "" for r in rows]
    (tmp_path / "spoilt").write_text("\n".join(spoilt))
    (tmp_path / "text").write_text("".join(" ".join(words) + "\n" for words in sentences))
    model = spg.load(parser)
    expected = model.predict(sentences)
    assert expected == [model.predict([words])[0] for words in sentences]
    for source in (dev, tmp_path / "spoilt", tmp_path / "text"):
        assert cli("predict", parser, source, "-o", tmp_path / "out")[0] == 0
        assert [e.gold for e in read_examples(tmp_path / "out", DependencyFormat())] == expected


def test_nbest_lists_are_distinct_and_ranked(cli, parser, tmp_path):
    model, words = spg.load(parser), ["the", "baker", "found", "a", "map", "with", "a", "lid", "."]
    ranked, single = model.nbest([words, ["Go"]], 12)
    trees, log_probs = zip(*ranked, strict=True)
    assert len(set(trees)) == 12 and all(is_tree(tree.heads) for tree in trees)
    assert list(log_probs) == sorted(log_probs, reverse=True) and log_probs[0] < 0
    assert [log_prob for _, log_prob in single] == [0]

    (tmp_path / "text").write_text(" ".join(words))
    out = cli("predict", parser, tmp_path / "text", "--nbest", 12)[1]
    assert out.startswith(f"# rank = 1\n# log_prob = {log_probs[0]:.4f}\n# sent_id = 1\n")
    (tmp_path / "out").write_text(out)
    assert tuple(e.gold for e in read_examples(tmp_path / "out", DependencyFormat())) == trees


def test_a_model_that_needs_tags_says_so(cli, treebank, tmp_path):
    model = spg.train("dep.swap", data=treebank, out=tmp_path / "run", epochs=1, **SMALL_FLAT)
    (tmp_path / "text").write_text("\nNo tags here\n")
    message = refusal(cli("predict", tmp_path / "run", tmp_path / "text"))
    assert "text:2: the model needs part-of-speech tags" in message
    assert is_tree(model.predict([["Unseen", "wörds"]], [["NEW", "TAGS"]])[0].heads)


@pytest.mark.parametrize(
    "sentences",
    [["A sentence"], [[]], [["a", 3]], [["w"] * 10_001], [None], [{"words": ["a"]}], [{"a"}]],
)
def test_python_input_is_checked(parser, sentences):
    with pytest.raises(spg.SpgError, match=r"<sentences>:1: (a|the) sentence"):
        spg.load(parser).predict(sentences)


@pytest.mark.parametrize("wrong", [None, {"words": ["a"]}, 3])
def test_input_of_the_wrong_type_is_told_what_is_accepted(parser, wrong):
    model = spg.load(parser)
    for call, accepted in (
        (model.predict, "a list of sentences"),
        (lambda tags: model.predict([["a"]], tags or 1), "a list for each sentence"),
        (model.predict_file, "a path"),
        (model.evaluate, "a path"),
        (spg.load, "a path"),
        (lambda source: spg.trace(model, source), "a path"),
        (lambda task: spg.score(task, "a", "b"), "a task is a name"),
        (lambda gold: spg.score("dep.swap", gold, gold), "a path"),
    ):
        with pytest.raises(spg.SpgError, match=accepted):
            call(wrong)


def test_prediction_imports_nothing_of_training(parser):
    code = (
        f"import sys, spg.cli; spg.cli.main(['predict', {str(parser)!r}, '-']); print(*sys.modules)"
    )
    words = subprocess.check_output([sys.executable, "-c", code], text=True, input="Go").split()
    assert "spg.model.model" in words
    assert not {"spg.training", "spg.trainers", "spg.reporting", "spg.settings"} & set(words)


def test_trace_survives_a_console_without_the_words_characters(parser):
    command, narrow = (
        [sys.executable, "-m", "spg", "trace", parser, "-"],
        {"PYTHONIOENCODING": "cp1252"},
    )
    shown = subprocess.check_output(command, input="猫 sleeps".encode(), env=os.environ | narrow)
    assert shown.startswith(rb"\u732b sleeps")


def test_a_model_can_be_moved_and_needs_only_two_files(parser, tmp_path):
    for name in ("model.json", "model.safetensors"):
        shutil.copy(parser / name, tmp_path)
    words = [["the", "otter", "slept", "."]]
    assert spg.load(tmp_path).predict(words) == spg.load(parser).predict(words)


def test_list_names_what_is_installed(cli):
    listed = json.loads(cli("list", "--json")[1])
    assert list(listed) == ["tasks", "algorithms", "encoders"]
    assert {"bilstm", "chen-manning"} <= set(listed["encoders"])
    assert "dynamic-oracle" in listed["tasks"]["dep.arc_eager"]["algorithms"]
    assert "dynamic-oracle" not in listed["tasks"]["dep.swap"]["algorithms"]


@pytest.mark.parametrize("command", ["frobnicate", "predict", "score a b", "predict nowhere -"])
def test_a_wrong_command_line_gets_one_line(cli, command):
    assert refusal(cli(*command.split()))


def test_help_imports_nothing_heavy():
    code = "import sys, spg.cli; spg.cli.main(['--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "spg.cli" in modules and not {"torch", "numpy", "numba"} & set(modules)

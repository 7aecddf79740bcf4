"""Prediction streams, and never damages a file."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import spg
from dependency_trees import is_tree
from spg.data import read_examples
from spg.data.batching import prediction_batches
from spg.registry import find_task
from spg_dep import DependencyTree
from spg_dep.conll import DependencyFormat
from support import FILES, refusal


def test_an_endless_stream_yields_in_order(parser, monkeypatch):
    monkeypatch.setattr("spg.model.decoding._WINDOW_WORDS", 200)
    numbers = itertools.count()
    stream = (spg.Example(spg.Sentence([str(n)] * (1 + n * 7 % 11))) for n in numbers)
    pairs = list(itertools.islice(spg.load(parser).annotate(stream), 100))
    assert [example.sentence.words[0] for example, _ in pairs] == [str(n) for n in range(100)]
    assert all(len(tree.heads) == len(example.sentence) for example, tree in pairs)
    assert next(numbers) < 150


def test_a_very_long_sentence_parses_among_short_ones(cli, parser, tmp_path):
    (tmp_path / "in").write_text("a b\n" + "the old map near " * 500 + "\nc\n")
    assert cli("predict", parser, tmp_path / "in", "-o", tmp_path / "out")[0] == 0
    trees = [example.gold for example in read_examples(tmp_path / "out", DependencyFormat())]
    assert [len(tree.heads) for tree in trees] == [2, 2000, 1]
    assert is_tree(trees[1].heads) and trees[1].heads.count(0) == 1


def test_long_sentences_share_a_batch_but_pad_no_short_ones():
    lengths = np.array([2000] * 10 + [5] * 30 + [1900] * 10)
    batches = prediction_batches(lengths, 8000)
    assert [set(lengths[batch]) for batch in batches] == [{5}, {1900, 2000}]
    assert sorted(np.concatenate(batches)) == list(range(50))
    assert max(map(len, prediction_batches(np.full(100, 2000), 8000))) == 28


@pytest.mark.parametrize("row", ["w ", "{}\tw\t_\t_\t_\t_\t_\t_\t_\t_\n"])
@pytest.mark.parametrize("words", [10_001, 50_000])
def test_a_sentence_past_the_limit_is_refused(cli, parser, tmp_path, row, words):
    (tmp_path / "in").write_text("".join(map(row.format, range(1, words + 1))))
    message = refusal(cli("predict", parser, tmp_path / "in"))
    assert "in:1: the sentence has more than 10,000 words" in message


def test_the_input_is_never_the_output(cli, parser, tmp_path):
    (tmp_path / "in").write_text("a b\n")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for source, output in (("in", "in"), ("in", "link"), (".", "in")):
        result = cli("predict", parser, tmp_path / source, "-o", tmp_path / output)
        assert "would replace the input" in refusal(result)
    assert (tmp_path / "in").read_text() == "a b\n"


def test_a_failure_leaves_the_old_output(cli, parser, tmp_path, monkeypatch):
    monkeypatch.setattr("spg.model.decoding._WINDOW_WORDS", 1)
    (tmp_path / "out").write_text("old")
    refusal(cli("predict", parser, FILES / "08_bad_nine_columns.conllu", "-o", tmp_path / "out"))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_an_output_that_cannot_be_written_is_named(cli, parser, tmp_path):
    output = tmp_path / "absent" / "out"
    result = cli("predict", parser, FILES / "04_headless.conllu", "-o", output)
    assert f"{output}: No such file" in refusal(result)


def test_pipes_carry_utf8_in_any_locale_and_may_close(parser, tmp_path):
    (tmp_path / "in").write_text("žluťoučký kůň\n" * 20_000, encoding="utf-8")
    with (tmp_path / "in").open("rb") as source:
        process = subprocess.Popen(
            [sys.executable, "-m", "spg", "predict", parser, "-"],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "ascii"},
        )
    head = [process.stdout.readline().decode() for _ in range(3)]
    assert head[2].startswith("1\tžluťoučký\t")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_words_cannot_drive_the_terminal(cli, parser, tmp_path):
    (tmp_path / "in").write_text("# sent_id = \x1b[2J[red]x\n1\tbroken\trow\n")
    message = refusal(cli("predict", parser, tmp_path / "in"))
    assert r"\x1b[2J[red]x" in message and "\x1b" not in message


def test_a_picture_marks_errors_and_takes_any_word():
    gold = DependencyTree((2, 0, 2), ("a", "root", "$b_{"))
    example = spg.Example(spg.Sentence(["<b>", "two\nlines", "語" * 500]), gold)

    def colours(tree):
        picture = find_task("dep.swap")().draw(example, tree)
        return {colour for _, colour in picture.getcolors(1 << 20)}

    red = (0xD6, 0x27, 0x28)
    assert red in colours(DependencyTree((3, 0, 2), gold.labels)) and red not in colours(gold)

"""The files of tests/fixtures/files, each with its right result."""

import pytest

import spg
from spg.data import read_examples
from spg_dep.conll import DependencyFormat
from support import FILES, SMALL_BILSTM, flags, refusal

FORMAT = DependencyFormat()
OVERFIT = "--epochs 40 --learning-rate 0.02 --dropout 0 --hidden-dropout 0".split()


def case(number):
    (file,) = FILES.glob(f"{number:02}_*")
    return file


@pytest.fixture
def train(cli, treebank, tmp_path):
    def run(file, *more, task="dep.arc_standard"):
        data = ["--train", file, "--dev", treebank / "toy-ud-dev.conllu", "--out", tmp_path / "run"]
        return cli("train", "--task", task, *data, "--epochs", 1, *flags(SMALL_BILSTM), *more)

    return run


@pytest.mark.parametrize(
    ("number", "lengths"),
    [
        (1, [8]),
        (2, [3, 3]),
        (3, [3, 1]),
        (4, [3, 1]),
        (5, [2, 3]),
        (6, [5]),
        (9, [2, 3]),
        (12, [6, 4, 1]),
    ],
)
def test_prediction_gives_each_sentence_one_root(cli, parser, tmp_path, number, lengths):
    assert cli("predict", parser, case(number), "-o", tmp_path / "out")[0] == 0
    trees = [example.gold for example in read_examples(tmp_path / "out", FORMAT)]
    assert [(len(tree.heads), tree.heads.count(0)) for tree in trees] == [(n, 1) for n in lengths]
    written = (tmp_path / "out").read_bytes()
    assert written.endswith(b"\n\n") and b"\r" not in written and b"\xef\xbb\xbf" not in written


@pytest.mark.parametrize("number", [1, 2, 3, 6, 7])
def test_reading_then_writing_changes_no_byte(number):
    written = "".join(FORMAT.write(e, e.gold) for e in read_examples(case(number), FORMAT))
    assert written.encode() == case(number).read_bytes()


def test_odd_words_stay_as_they_are(cli, parser):
    def words(number):
        return [
            w for e in read_examples(case(number), FORMAT, gold=False) for w in e.sentence.words
        ]

    assert words(2) == ["12 500", "bees", "left", "3\xa0000", "sand\u2028wasps", "stayed"]
    assert words(3) == ["#", "follows", "_", "#drizzle"]
    assert "\tpot(s)\t" in cli("predict", parser, case(12))[1]


@pytest.mark.parametrize(
    ("number", "message"),
    [
        (4, ":2: HEAD is missing"),
        (8, ":6: expected 10 tab-separated columns, found 9 (sentence h2"),
        (9, ":6: the heads form a cycle, 1→2→1 (sentence i2, from line 5)"),
    ],
)
def test_bad_gold_is_located(cli, train, parser, number, message):
    assert f"{case(number)}{message}" in refusal(train(case(number)))
    assert f"{case(number)}{message}" in refusal(cli("evaluate", parser, case(number)))


def test_skip_invalid_counts_what_it_skips(cli, train, parser):
    for status, _, err in (
        train(case(8), "--skip-invalid"),
        cli("predict", parser, case(8), "--skip-invalid"),
    ):
        assert status == 0
        assert f"1 of 2 sentences were malformed and skipped (first at {case(8)}:6: expected" in err


def test_several_roots_are_skipped_or_allowed(train, tmp_path):
    assert spg.score("dep.arc_standard", case(6), case(6))["las"] == 100
    status, _, err = train(case(6))
    assert status == 2 and "1 of 1 sentences have several roots" in err and f"{case(6)}:4)" in err
    assert (
        train(case(6), *OVERFIT, "--roots", "many", "--dev", case(6), task="dep.arc_eager")[0] == 0
    )
    assert spg.load(tmp_path / "run").evaluate(case(6))["las"] == 100


def test_a_crossing_of_the_root_arc_is_lifted_but_scored_as_it_is(train, tmp_path):
    status, _, err = train(case(7), *OVERFIT, "--dev", case(7))
    assert status == 0 and "1 of 2 sentences are non-projective and were projectivised" in err
    scores = spg.load(tmp_path / "run").evaluate(case(7))
    assert (scores["words"], scores["las"]) == (8, 100 * 7 / 8)

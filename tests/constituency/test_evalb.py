import numpy as np
import pytest

from constituency.forestry import tree
from spg import InputError, SpgError
from spg.data import read_examples
from spg_con.evalb import BracketF1, rules_of
from spg_con.penn import PennFormat
from spg_con.tasks import SpanTask, TreeOptions


def counts(gold, predicted, rules="collins"):
    """Matched, gold and predicted."""
    return BracketF1(rules_of(rules)).count(tree(predicted).gold, tree(gold))[:3]


def test_every_sentence_has_the_counts_that_evalb_printed(corpora):
    folder, metric = corpora.parent / "cases/scoring", SpanTask().metric()
    gold = read_examples(folder / "gold.mrg", PennFormat())
    predicted = read_examples(folder / "predicted.mrg", PennFormat())
    ours = [metric.count(p.gold, g) for g, p in zip(gold, predicted, strict=True)]
    rows = (folder / "evalb-output.txt").read_text().splitlines()[3:603]
    assert [count[:3] for count in ours] == [tuple(map(int, row.split()[5:8])) for row in rows]
    scores = metric.scores(np.sum(ours, 0))
    rounded = [round(scores[key], 2) for key in ("recall", "precision", "f1", "exact_match")]
    assert rounded == [86.93, 87.12, 87.02, 10.0]


def test_punctuation_is_deleted_and_leaves_duplicates():
    gold = "(NP (NP (NN a)) (PRN (, ,)))"
    assert counts(gold, "(NP (NN a) (, ,))") == (1, 2, 1)
    assert counts(gold, "(NP (NN a) (, ,))", "spmrl") == (1, 3, 1)


def test_gold_tags_decide_what_is_deleted():
    assert counts("(S (NP (NN a)) (. .))", "(S (NP (XX a) (XX .)))") == (2, 2, 2)


def test_particles_are_adverbs_for_collins_only():
    pair = "(VP (VB give) (PRT (RP up)))", "(VP (VB give) (ADVP (RP up)))"
    assert (counts(*pair), counts(*pair, "spmrl")) == ((2, 2, 2), (1, 2, 2))


def test_spmrl_cuts_labels_at_a_hash():
    assert counts("(NP#1 (N a))", "(NP#2 (N a))", "SPMRL") == (1, 1, 1)


def test_wrappers_and_the_order_of_a_chain_do_not_count():
    assert counts("( (S (VP (VB go))))", "(ROOT (VP (S (VB go))))") == (2, 2, 2)


@pytest.mark.parametrize(
    ("gold", "predicted", "f1"),
    [("(TOP (UH a))", "(TOP (UH a))", 100), ("(TOP (UH a))", "(S (UH a))", 0)],
)
def test_no_brackets_is_no_division_by_zero(gold, predicted, f1):
    metric = SpanTask().metric()
    scores = metric.scores(metric.count(tree(predicted).gold, tree(gold)))
    assert scores["f1"] == scores["precision"] == scores["recall"] == f1


def test_a_parameter_file_is_kept_in_the_options(tmp_path):
    path = tmp_path / "chinese.prm"
    path.write_text(
        "## Comment\nDEBUG 0\nLABELED 1\nDELETE_LABEL PU\nDELETE_LABEL #\nDELETE_LABEL X\n"
        "EQ_LABEL A B\r\nEQ_LABEL C B\n"
    )
    options = TreeOptions(evalb=str(path))
    path.unlink()
    pair = "(A (X (N a)) (. .) (PU !) (# #))", "(D (C (N a) (. .)) (PU !) (# #))"
    assert counts(*pair, TreeOptions(evalb=options.evalb).evalb) == (1, 1, 2)


def test_unlabelled_scoring():
    assert counts("(S (NP (N a)) (V b))", "(X (Y (N a)) (Z (V b)))", "LABELED 0\n") == (2, 2, 3)


@pytest.mark.parametrize("line", ["DELETE TOP", "EQ_LABEL A", "LABELED yes"])
def test_a_bad_parameter_is_located(tmp_path, line):
    (tmp_path / "bad.prm").write_text(f"DEBUG 0\n{line}\n")
    with pytest.raises(InputError, match=r"bad\.prm:2"):
        TreeOptions(evalb=str(tmp_path / "bad.prm"))


def test_unknown_rules_are_refused():
    with pytest.raises(SpgError, match="collins, spmrl or"):
        TreeOptions(evalb="colins")

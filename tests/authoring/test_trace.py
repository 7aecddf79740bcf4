import io
import math

import pytest

import spg
from spg.data import read_examples


def test_a_trace_agrees_with_prediction_and_with_the_wrong_arcs(parser, treebank):
    model, file = spg.load(parser), treebank / "toy-ud-dev.conllu"
    wrong = 0
    for number, example in enumerate(read_examples(file, model.task.format()), 1):
        trace = spg.trace(model, file, sentence=number, top=1)
        [tree], gold = model.predict([example.sentence.words]), example.gold
        arcs = zip(tree.heads, tree.labels, gold.heads, gold.labels, strict=True)
        right = sum(arc[:2] == arc[2:] for arc in arcs)
        assert trace.output == model.task.format().write(example, tree)
        assert (trace.reward, trace.best_reward) == (right, len(gold.heads))
        assert all(step.candidates[-1].cost == 0 for step in trace.steps)
        if trace.reachable:
            assert sum(step.candidates[0].cost for step in trace.steps) == len(gold.heads) - right
            assert ("decision error" in str(trace)) == (right < len(gold.heads))
            wrong += len(gold.heads) - right
    assert wrong


def test_the_probabilities_of_all_legal_actions_add_up_to_one(parser, treebank):
    for step in spg.trace(parser, treebank / "toy-ud-dev.conllu", top=1000).steps:
        probabilities = [candidate.probability for candidate in step.candidates]
        assert probabilities == sorted(probabilities, reverse=True)
        assert math.isclose(sum(probabilities), 1, rel_tol=1e-4)


def test_text_is_traced_without_costs(cli, parser, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"the \x1botter slept\n")))
    status, out, err = cli("trace", parser, "-")
    assert status == 0
    assert "  1  [ROOT] [the \\x1botter slept]\n     > SHIFT" in out
    assert "cost" not in out
    assert "reward" not in out
    assert "no gold" in err


def test_a_sentence_without_heads_is_traced_and_the_reason_given(cli, parser, tmp_path):
    (file := tmp_path / "bare.conllu").write_text("1\tslept" + "\t_" * 8 + "\n\n")
    status, out, err = cli("trace", parser, file)
    assert (status, "RIGHT(root)" in out, "HEAD is missing" in err) == (0, True, True)


@pytest.mark.parametrize(
    ("flag", "message"), [("--sentence=16", "holds 15 sentences"), ("--top=0", "at least 1")]
)
def test_mistakes_get_one_line(cli, parser, treebank, flag, message):
    status, _, err = cli("trace", parser, treebank / "toy-ud-dev.conllu", flag)
    assert (status, message in err) == (2, True)

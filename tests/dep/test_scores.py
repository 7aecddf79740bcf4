import random

import numpy as np
import pytest

import spg
from dependency_trees import build, example_of
from spg.data import read_examples
from spg.rollout import Walk, roll_out, sample
from spg_dep import DependencyTree
from spg_dep.conll import DependencyFormat
from spg_dep.scores import AttachmentScores


def test_scores_agree_with_udeval(corpora, tmp_path):
    from udtools import udeval

    gold, predicted = corpora / "en_ewt/en_ewt-ud-dev.conllu", tmp_path / "predicted.conllu"
    rng, file_format = random.Random(0), DependencyFormat()
    with predicted.open("w", encoding="utf-8") as stream:
        for example in read_examples(gold, file_format):
            true = example.gold.heads
            heads = [true[h - 1] if h and true[h - 1] and rng.random() < 0.3 else h for h in true]
            labels = [rng.choice([x, x, x, "obl", "obl:a", x + ":b"]) for x in example.gold.labels]
            stream.write(file_format.write(example, DependencyTree(heads, labels)))
    official = udeval.evaluate(*(udeval.load_conllu_file(str(f)) for f in (gold, predicted)))
    scores = spg.score("dep.arc_standard", gold, predicted)
    assert scores["las"] < scores["uas"] < 95
    assert scores["uas"] == pytest.approx(100 * official["UAS"].f1)
    assert scores["las"] == pytest.approx(100 * official["LAS"].f1)
    assert (scores["words"], scores["sentences"]) == (official["LAS"].gold_total, 2001)


@pytest.mark.parametrize(
    ("punctuation", "subtypes", "counts"),
    [(True, False, (3, 3, 4)), (True, True, (3, 2, 4)), (False, False, (3, 3, 3))],
)
@pytest.mark.parametrize("tags", [["N", "V", "N", "PUNCT"], None])
def test_punctuation_and_subtypes_are_options(punctuation, subtypes, counts, tags):
    gold = DependencyTree((2, 0, 2, 2), ("nsubj", "root", "obl:tmod", "punct"))
    output = DependencyTree((2, 0, 2, 3), ("nsubj", "root", "obl", "punct"))
    example = spg.Example(spg.Sentence(["It", "rained", "today", "!"], tags), gold)
    assert AttachmentScores(punctuation, subtypes).count(output, example) == counts


@pytest.mark.parametrize("punctuation", [True, False])
@pytest.mark.parametrize("subtypes", [True, False])
def test_the_reward_counts_the_arcs_that_the_metric_counts(punctuation, subtypes):
    crossing = example_of([3, 0, 2, 1], ["a:x", "root", "a", "b"])
    tagged = spg.Sentence(crossing.sentence.words, ["X", "X", "X", "PUNCT"])
    examples = [spg.Example(tagged, crossing.gold), example_of([0, 1], ["root", "a:y"])]
    options = {"punctuation": punctuation, "subtypes": subtypes, "reward_subtypes": subtypes}
    task, mdp = build("dep.arc_standard", examples, **options)
    sentences, walkers = [example.sentence for example in examples], np.repeat([0, 1], 100)
    final = roll_out(mdp, sentences, Walk(walkers, sample(np.arange(200)))).final
    pairs = zip(mdp.output(final, sentences), walkers, strict=True)
    counts = [task.metric().count(output, examples[number]) for output, number in pairs]
    assert task.reward(mdp)(final, examples).tolist() == [count[1] for count in counts]
    assert task.reward(mdp).maximum(examples).tolist() == [counts[0][2], counts[-1][2]]

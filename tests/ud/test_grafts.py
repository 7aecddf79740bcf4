"""Exchanging subtrees between the training sentences."""

from collections import Counter

import numpy as np
import pytest

import spg
from spg.data import ConllColumn, ConllRows
from spg_dep import DependencyTree
from spg_dep.tree import find_cycle
from spg_ud.grafts import Grafts
from spg_ud.sample import treebank_sample
from support import SMALL_BILSTM, weights


def example(text, heads):
    words, labels = zip(*(pair.split("/") for pair in text.split()), strict=True)
    rows = [[str(n), word, *"________"] for n, word in enumerate(words, 1)]
    tree = DependencyTree(heads, labels)
    return spg.Example(spg.Sentence(words), tree, source=ConllRows(rows, rows, []))


def drawn(examples, share, times=60):
    grafts, rng = Grafts(examples, share), np.random.default_rng(0)
    return [grafts(rng) for _ in range(times)]


def test_a_subtree_gives_way_to_one_of_its_kind():
    first = example("See/root the/det owl/obj now/advmod", (0, 3, 1, 1))
    second = example("Feed/root it/obj", (0, 1))
    found = {(e.sentence.words, e.gold.heads) for own in drawn([first, second], 1) for e in own}
    assert found == {
        (("See", "the", "owl", "now"), (0, 3, 1, 1)),
        (("See", "it", "now"), (0, 1, 1)),
        (("Feed", "the", "owl"), (0, 3, 1)),
        (("Feed", "it"), (0, 1)),
    }


@pytest.mark.parametrize("heads", [(0, 4, 1, 1), (0, -1, 1, 1)], ids=["gap", "no head"])
def test_an_unsure_or_broken_subtree_stays(heads):
    examples = [example("a/root b/x c/y d/obj", heads), example("e/root f/obj", (0, 1))]
    assert all(own == examples for own in drawn(examples, 1))


def test_grafted_sentences_are_trees_with_the_corpuss_annotation():
    def annotation(example):
        columns = map(example.source.column, (ConllColumn.LEMMA, ConllColumn.UPOS))
        return zip(example.sentence.words, example.gold.labels, *columns, strict=True)

    examples = treebank_sample()
    known = {word for example in examples for word in annotation(example)}
    [new] = drawn(examples, 0.3, times=1)
    assert Counter(a == b for a, b in zip(new, examples, strict=True))[False] > 200
    for own in new:
        assert own.gold.heads.count(0) == 1 and not find_cycle(own.gold.heads)
        assert known.issuperset(annotation(own))


def test_the_seed_decides_the_grafts(pipeline, tmp_path):
    def trained(name, grafts):
        settings = {"segmenter": pipeline / "segmenter", "train_limit": 30, "epochs": 1}
        spg.train("ud.pipeline", out=tmp_path / name, grafts=grafts, **SMALL_BILSTM, **settings)
        return weights(tmp_path / name)

    assert trained("a", 0.2) == trained("b", 0.2) != trained("c", 0)

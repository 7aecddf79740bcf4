"""The coreference scores, against scorch and against worked examples."""

import random
from itertools import permutations

import numpy as np
import pytest
from scorch import scores as scorch

from spg import Example, Sentence
from spg_sem.coref.clusters import grouped
from spg_sem.coref.scores import CorefScores, best_matching, conll_f1


def scored(*documents):
    metric = CorefScores()
    counts = [metric.count(output, Example(Sentence(["w"]), gold)) for output, gold in documents]
    return metric.scores(np.sum(counts, axis=0).tolist())


def clusters(text):
    """A letter is a mention."""
    words = text.split()
    return grouped(((ord(c), ord(c) + 1), n) for n, word in enumerate(words) for c in word)


def random_clusters(rng):
    words = rng.sample(range(40), rng.randint(0, 40))
    entities = rng.randint(1, 20)
    return grouped(((word, word + 1), rng.randrange(entities)) for word in words)


@pytest.mark.parametrize("singletons", [True, False])
def test_a_corpus_scores_as_scorch_scores_its_documents_together(singletons):
    rng = random.Random(0)
    for _ in range(150):
        documents = [(random_clusters(rng), random_clusters(rng)) for _ in range(rng.randint(1, 3))]
        if not singletons:
            documents = [(out, tuple(c for c in gold if len(c) > 1)) for out, gold in documents]
        response, key = (
            [{(n, *span) for span in c} for n, pair in enumerate(documents) for c in pair[side]]
            for side in (0, 1)
        )
        if set().union(*key).isdisjoint(set().union(*response)):  # scorch divides by zero.
            assert set(scored(*documents).values()) == {0}
            continue
        expected = {
            name: 100 * getattr(scorch, name)(key, response)[2]
            for name in ("muc", "b_cubed", "ceaf_e")
        }
        expected["conll_f1"] = 100 * scorch.conll2012(key, response)
        assert scored(*documents) == pytest.approx(expected)
        if len(documents) == 1:
            assert 100 * conll_f1(*documents[0]) == pytest.approx(expected["conll_f1"])


def test_a_worked_example_with_a_missed_and_two_invented_mentions():
    scores = scored((clusters("ab cd fghi"), clusters("abc defg")))
    assert scores["muc"] == pytest.approx(40)
    assert scores["b_cubed"] == pytest.approx(200 / (12 / 5 + 2))
    assert scores["ceaf_e"] == pytest.approx(200 * (4 / 5 + 1 / 2) / 5)


def test_predicted_singletons_count_even_if_gold_has_none():
    scores = scored((clusters("ab cd e f"), clusters("ab cd")))
    assert list(scores.values())[:3] == pytest.approx([100, 80, 200 / 3])


def test_the_matching_is_the_best_of_all():
    rng = random.Random(0)
    for _ in range(200):
        weights = [
            {column: rng.randint(1, 6) / 7 for column in rng.sample(range(5), rng.randint(0, 5))}
            for _ in range(5)
        ]
        matching = best_matching(weights)
        best = max(
            sum(row.get(column, 0) for row, column in zip(weights, order, strict=True))
            for order in permutations(range(5))
        )
        assert len(set(matching.values())) == len(matching)
        assert sum(weights[row][column] for row, column in matching.items()) == pytest.approx(best)

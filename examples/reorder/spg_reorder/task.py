"""Restore the order of shuffled words."""

import math
import random
from collections import Counter

import spg


def ngrams(words, n):
    return Counter(zip(*(words[start:] for start in range(n)), strict=False))


class Reorder(spg.PlainTask):
    name = "reorder"
    summary = "restore the order of shuffled words, with BLEU as the reward"
    pointers = True

    def start(self, sentence):
        return ()  # The positions of the words placed so far.

    def finished(self, sentence, state):
        return len(state) == len(sentence)

    def legal(self, sentence, state):
        # Copies of a word are interchangeable, so only the last unused one is on offer.
        unused = {word: i for i, word in enumerate(sentence.words) if i not in state}
        return list(unused.values())

    def advance(self, sentence, state, action):
        return (*state, action)

    def output(self, sentence, state):
        return [sentence.words[i] for i in state]

    def observe(self, sentence, state):
        return (None, None, None, *state)[-3:]

    def features(self, sentence, state):
        return [min(len(sentence) - len(state), 5)]

    def score(self, output, gold):
        """Sentence BLEU in percent, with add-one smoothing. The words and the length are right."""
        precisions = [
            ((ngrams(output, n) & ngrams(gold, n)).total() + 1) / (max(len(gold) - n + 1, 0) + 1)
            for n in (2, 3, 4)
        ]
        return 100 * math.prod(precisions) ** (1 / 4)

    def gold_actions(self, sentence, gold):
        positions = {}
        for i, word in enumerate(sentence.words):
            positions.setdefault(word, []).append(i)
        return [positions[word].pop() for word in gold]

    def examples(self):
        rng = random.Random(0)
        parts = ["the a", "old tiny wise", "fox judge owl", "saw fed", "the my", "cat dog", ". !"]
        for _ in range(300):
            words = [rng.choice(part.split()) for part in parts if rng.random() < 0.8] or ["."]
            yield rng.sample(words, len(words)), words

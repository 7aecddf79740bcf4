"""Restore the order of shuffled words."""

import math
import random
from collections import Counter
from collections.abc import Iterator

import spg

State = tuple[int, ...]
Words = tuple[str, ...]


class Reorder(spg.PlainTask):
    name = "reorder"
    summary = "restore the order of shuffled words, with BLEU as the reward"
    pointers = True

    def start(self, sentence: spg.Sentence) -> State:
        return ()

    def finished(self, sentence: spg.Sentence, state: State) -> bool:
        return len(state) == len(sentence)

    def legal(self, sentence: spg.Sentence, state: State) -> list[int]:
        # Copies of a word are interchangeable, so only the last unused one is on offer.
        unused = {word: i for i, word in enumerate(sentence.words) if i not in state}
        return list(unused.values())

    def advance(self, sentence: spg.Sentence, state: State, action: int) -> State:
        return (*state, action)

    def output(self, sentence: spg.Sentence, state: State) -> Words:
        return tuple(sentence.words[i] for i in state)

    def observe(self, sentence: spg.Sentence, state: State) -> tuple[int | None, ...]:
        return (None, None, None, *state)[-3:]

    def features(self, sentence: spg.Sentence, state: State) -> list[int]:
        return [min(len(sentence) - len(state), 5)]

    def score(self, output: Words, gold: Words) -> float:
        """Sentence BLEU in percent, with add-one smoothing. The words and the length are right."""
        precisions = []
        for n in (2, 3, 4):
            mine, right = (
                Counter(words[i : i + n] for i in range(len(words) - n + 1))
                for words in (output, gold)
            )
            precisions.append(((mine & right).total() + 1) / (right.total() + 1))
        return 100 * math.prod(precisions) ** (1 / 4)

    def gold_actions(self, sentence: spg.Sentence, gold: Words) -> list[int]:
        positions: dict[str, list[int]] = {}
        for i, word in enumerate(sentence.words):
            positions.setdefault(word, []).append(i)
        return [positions[word].pop() for word in gold]

    def examples(self) -> Iterator[tuple[list[str], list[str]]]:
        rng = random.Random(0)
        parts = ["the a", "old tiny wise", "fox judge owl", "saw fed", "the my", "cat dog", ". !"]
        for _ in range(300):
            words = [rng.choice(part.split()) for part in parts if rng.random() < 0.8] or ["."]
            yield rng.sample(words, len(words)), words

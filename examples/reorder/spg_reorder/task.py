"""Restore the order of shuffled words."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations

import spg

State = tuple[int, ...]
Words = tuple[str, ...]


class Reorder(spg.PlainTask):
    name = "reorder"
    summary = "restore the order of shuffled words"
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
        """The percentage of word pairs that are in the right order."""
        places = self.places(gold)
        ranks = [places[word].pop(0) for word in output]
        pairs = [first < second for first, second in combinations(ranks, 2)]
        return 100 * sum(pairs) / len(pairs) if pairs else 100

    def places(self, words: Sequence[str]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for i, word in enumerate(words):
            places.setdefault(word, []).append(i)
        return places

    def gold_actions(self, sentence: spg.Sentence, gold: Words) -> list[int]:
        places = self.places(sentence.words)
        return [places[word].pop() for word in gold]

    def examples(self) -> Iterator[tuple[list[str], list[str]]]:
        rng = random.Random(0)
        parts = ["the a", "old tiny wise", "fox judge owl", "saw fed", "the my", "cat dog", ". !"]
        for _ in range(300):
            words = [rng.choice(part.split()) for part in parts if rng.random() < 0.8] or ["."]
            yield rng.sample(words, len(words)), words

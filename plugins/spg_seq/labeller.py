"""The MDP of the taggers: label the words from left to right."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from attrs import define

from spg import MDP, Bools, Example, Ints, Origins, Sentence, State, padded

NONE, UNSEEN, OPEN = -1, -2, -3
"""No label yet, gold that no action builds, and gold that is not annotated."""
HISTORY = 2
"""How many of its last labels the policy sees."""


@define(eq=False)
class Labelling(State):
    """`position` counts the labelled words. `recent` holds the last labels, latest first.

    `choices[row, word]` tells the legal actions, where they depend on the word.
    """

    length: Ints
    position: Ints
    labels: Ints
    recent: Ints
    choices: Any


class Tagger(MDP[Labelling]):
    """The policy sees the next word, and `window` words on each side of it."""

    fallback = 0
    """The oracle's action where gold has none."""

    def __init__(self, labels: Sequence[str], window: int) -> None:
        self.labels = list(labels)
        self._numbers = {label: number for number, label in enumerate(labels)} | {None: OPEN}
        self.token_slots = 2 * window + 1
        self.policy_sizes = self.token_slots, [len(labels)] * HISTORY, len(labels)
        self._offsets = 1 + np.arange(-window, window + 1)  # The encoder's first word is 1.

    def start(self, sentences: Sequence[Sentence]) -> Labelling:
        length, rows = np.array([len(sentence) for sentence in sentences]), len(sentences)
        return Labelling(
            example=np.arange(rows),
            length=length,
            position=np.zeros(rows, np.int64),
            labels=np.full((rows, length.max()), NONE, np.int32),
            recent=np.full((rows, HISTORY), NONE),
            choices=self.choices(sentences),
        )

    def choices(self, sentences: Sequence[Sentence]) -> Any:
        return np.empty((len(sentences), 0))

    def finished(self, state: Labelling) -> Bools:
        return state.position == state.length

    def legal(self, state: Labelling) -> Bools:
        return np.ones((len(state), len(self.labels)), bool)

    def advance(self, state: Labelling, actions: Ints) -> None:
        state.labels[np.arange(len(state)), state.position] = actions
        state.recent[:, 1:] = state.recent[:, :-1]
        state.recent[:, 0] = actions
        state.position += 1

    def observe(self, state: Labelling) -> Ints:
        words = np.maximum(state.position[:, None] + self._offsets, 0)
        return np.concatenate([np.minimum(words, state.length[:, None] + 1), state.recent], axis=1)

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Any]:
        rows = zip(np.array(self.labels, object)[state.labels].tolist(), state.length, strict=True)
        return [tuple(row[:length]) for row, length in rows]

    def actions_for(self, example: Example) -> Sequence[int]:
        return [self._numbers.get(tag, UNSEEN) for tag in example.gold]

    def numbered(self, examples: Sequence[Example]) -> Ints:
        """[examples, words]: the gold actions."""
        return padded([self.actions_for(example) for example in examples], UNSEEN)

    def describe(self, state: Labelling, row: int, sentence: Sentence) -> str:
        position = state.position[row]
        shown = range(max(0, position - 3), position)
        done = [f"{sentence.words[word]}/{self.labels[state.labels[row, word]]}" for word in shown]
        ahead = [f"[{word}]" for word in sentence.words[position : position + 1]]
        return " ".join([*done, *ahead, *sentence.words[position + 1 : position + 4]])

    def action_name(self, state: Labelling, row: int, action: int) -> str:
        return self.labels[action]

    def action_origins(self, old: Self) -> Origins:
        return Origins.by_name(self.labels, old.labels, lambda _: 0)  # It is always legal.

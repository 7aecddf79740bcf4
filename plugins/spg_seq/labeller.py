"""The MDP of the taggers: label the words from left to right."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from attrs import define

from spg import MDP, Bools, Example, Ints, Origins, Sentence, State, compiled, padded

NONE, UNSEEN, OPEN = -1, -2, -3
"""No label yet, gold that no action builds, and gold that is not annotated."""
HISTORY = 2
"""How many of its last labels the policy sees."""


@define(eq=False)
class Labelling(State):
    """`position` counts the labelled words.

    `choices[row, word]` tells the legal actions, where they depend on the word.
    """

    length: Ints
    position: Ints
    labels: Ints
    choices: Any

    def last(self) -> Ints:
        """[rows]: the latest label. At the start, the index wraps around to a `NONE`."""
        return picked(self.labels, self.position - 1)


class Tagger(MDP[Labelling]):
    """The policy sees the next word, and `window` words on each side of it."""

    fallback = 0
    """The oracle's action where gold has none."""

    def __init__(self, labels: Sequence[str], window: int) -> None:
        self.labels = list(labels)
        self._numbers = {label: number for number, label in enumerate(labels)} | {None: OPEN}
        self.policy_sizes = 2 * window + 1, [len(labels)] * HISTORY, len(labels)
        self._offsets = np.arange(-window, window + 1)

    def start(self, sentences: Sequence[Sentence]) -> Labelling:
        length, rows = np.array([len(sentence) for sentence in sentences]), len(sentences)
        return Labelling(
            example=np.arange(rows),
            length=length,
            position=np.zeros(rows, np.int64),
            labels=np.full((rows, length.max()), NONE, np.int32),
            choices=self.choices(sentences),
        )

    def choices(self, sentences: Sequence[Sentence]) -> Any:
        return np.empty((len(sentences), 0))

    def finished(self, state: Labelling) -> Bools:
        return state.position == state.length

    def legal(self, state: Labelling) -> Bools:
        return np.ones((len(state), len(self.labels)), bool)

    def advance(self, state: Labelling, actions: Ints) -> None:
        _advance(state.labels, state.position, actions)

    def observe(self, state: Labelling) -> Ints:
        return observed(state.position, state.length, self._offsets, state.labels, state.position)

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


@compiled
def _advance(labels: Ints, position: Ints, actions: Ints) -> None:
    for row, action in enumerate(actions):
        labels[row, position[row]] = action
        position[row] += 1


@compiled
def observed(position: Ints, length: Ints, offsets: Ints, written: Ints, count: Ints) -> Ints:
    """The words at these offsets from the next, then the latest of the `count` symbols written."""
    observation = np.full((len(position), len(offsets) + HISTORY), NONE)
    for row in range(len(position)):
        for slot, offset in enumerate(offsets):  # The encoder's first word is 1.
            observation[row, slot] = min(max(position[row] + 1 + offset, 0), length[row] + 1)
        for age in range(min(HISTORY, count[row])):
            observation[row, len(offsets) + age] = written[row, count[row] - 1 - age]
    return observation


@compiled
def picked(table: Ints, places: Ints) -> Ints:
    """Each row's entry at its own place. Indexing with two arrays takes several times as long."""
    found = np.empty(len(places), np.int64)
    for row, place in enumerate(places):
        found[row] = table[row, place]
    return found

"""The MDP: edit actions over a pointer into the input (Makarov & Clematide 2018)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import define

from spg import MDP, Bools, Ints, Origins, Sentence, State, compiled, padded
from spg_seq.labeller import HISTORY, NONE, observed, picked
from spg_seq.transduce.symbols import SPACE, Symbols, visible

END, DELETE, COPY, SUBSTITUTE, INSERT = range(5)
"""The last two are for symbol 0. For symbol s, add 2 * s."""


@define(eq=False)
class Editing(State):
    """`position` counts the symbols that were read, and `count` those that were written."""

    source: Ints
    length: Ints
    position: Ints
    written: Ints
    count: Ints
    ended: Bools


class Editor(MDP[Editing]):
    """An output has 1 to `cap` symbols, and does not begin with a space.

    Symbols are numbered as in the alphabet, whose first is no space. Any other can only be copied,
    and is numbered by its place in the input.
    """

    def __init__(self, inventory: Mapping[str, Any], window: int) -> None:
        self.alphabet = alphabet = list(inventory["symbols"])
        self.edit_costs = inventory["alignment"]["costs"]  # For the oracle.
        self.names = ["END", "DELETE", "COPY"]
        self.names += [f"{kind}({visible(s)})" for s in alphabet for kind in ("SUB", "INSERT")]
        self.policy_sizes = 2 * window + 1, [len(alphabet)] * HISTORY, len(self.names)
        self._stretch, self._slack = inventory["stretch"], inventory["slack"]
        self._known = [*alphabet, SPACE]
        self._numbers = {SPACE: len(alphabet)} | {s: n for n, s in enumerate(alphabet)}
        # The history reads the first slot, so that is the pointer's.
        self._offsets = np.array(sorted(range(-window, window + 1), key=abs))

    def cap(self, length: Any) -> Any:
        """The longest output for an input of this length, or for each of an array."""
        return self._stretch * length + self._slack

    def numbered(self, symbols: Sequence[str], words: Symbols) -> list[int]:
        """A symbol that is neither in the alphabet nor in the input is `NONE`."""
        numbers, first = self._numbers, len(self._known)
        return [
            numbers[s] if s in numbers else first + words.index(s) if s in words else NONE
            for s in symbols
        ]

    def start(self, sentences: Sequence[Sentence]) -> Editing:
        length, rows = np.array([len(sentence) for sentence in sentences]), len(sentences)
        source = padded([[*self.numbered(s.words, s.words), NONE] for s in sentences])
        return Editing(
            example=np.arange(rows),
            source=source.astype(np.int32),
            length=length,
            position=np.zeros(rows, np.int64),
            written=np.full((rows, self.cap(length).max() + 1), NONE, np.int32),
            count=np.zeros(rows, np.int64),
            ended=np.zeros(rows, bool),
        )

    def finished(self, state: Editing) -> Bools:
        return state.ended.copy()

    def legal(self, state: Editing) -> Bools:
        return _legal(
            self.pointed_at(state),
            state.count,
            self.cap(state.length),
            len(self.alphabet),
            self._numbers[SPACE],
        )

    def pointed_at(self, state: Editing) -> Ints:
        """[rows]: the next input symbol, or `NONE` after the last."""
        return picked(state.source, state.position)

    def advance(self, state: Editing, actions: Ints) -> None:
        symbol = np.where(actions == COPY, self.pointed_at(state), (actions - SUBSTITUTE) // 2)
        state.written[np.arange(len(state)), state.count] = np.where(writes(actions), symbol, NONE)
        state.count += writes(actions)
        state.position += reads(actions)
        state.ended |= actions == END

    def observe(self, state: Editing) -> Ints:
        known = np.where(state.written < len(self.alphabet), state.written, NONE)
        return observed(state.position, state.length, self._offsets, known, state.count)

    def output(self, state: Editing, sentences: Sequence[Sentence]) -> list[Symbols]:
        rows = zip(
            state.example.tolist(), state.written.tolist(), state.count.tolist(), strict=True
        )
        return [self._spelled(row[:count], sentences[number]) for number, row, count in rows]

    def step_limit(self, words: int) -> int:
        return words + self.cap(words) + 1

    def describe(self, state: Editing, row: int, sentence: Sentence) -> str:
        words, position = list(map(visible, sentence.words)), state.position[row]
        written = self._spelled(state.written[row, : state.count[row]].tolist(), sentence)
        pointer = f"[{''.join(words[position : position + 1])}]"
        read = [*words[:position], pointer, *words[position + 1 :]]
        return " ".join([*read, "->", *map(visible, written)])

    def action_name(self, state: Editing, row: int, action: int) -> str:
        return self.names[action]

    def action_origins(self, old: Self) -> Origins:
        return Origins.by_name(self.names, old.names, lambda _: INSERT)  # Legal if any writing is.

    def _spelled(self, numbers: Sequence[int], sentence: Sentence) -> Symbols:
        known, first = self._known, len(self._known)
        return tuple(known[n] if n < first else sentence.words[n - first] for n in numbers)


def reads(actions: Ints) -> Bools:
    return (actions % 2 == 1) | (actions == COPY)


def writes(actions: Ints) -> Bools:
    return actions >= COPY


@compiled
def _legal(pointed_at: Ints, count: Ints, cap: Ints, symbols: int, space: int) -> Bools:
    legal = np.zeros((len(count), SUBSTITUTE + 2 * symbols), np.bool_)
    for row, current in enumerate(pointed_at):
        legal[row, DELETE] = current != NONE
        legal[row, END] = current == NONE and count[row] > 0
        if count[row] == cap[row]:
            continue
        legal[row, COPY] = current != NONE and (current != space or count[row] > 0)
        for symbol in range(symbols):
            if symbol != space or count[row] > 0:
                legal[row, SUBSTITUTE + 2 * symbol] = current != NONE and current != symbol
                legal[row, INSERT + 2 * symbol] = True
    return legal

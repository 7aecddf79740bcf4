"""The top-down system of Stern, Andreas & Klein (2017), and their exact dynamic oracle.

A span is labelled and then split in two, and the left part is finished before the right. The
actions are the symbols, then a split at each fencepost.
"""

from collections.abc import Sequence

import numpy as np
from attrs import define

from spg import Bools, Floats, Ints, Sentence, compiled
from spg_con.systems.base import BracketState, empty_rows, excerpt
from spg_con.systems.chains import (
    NO_LABEL,
    WIDTH_CLASS,
    ChainMDP,
    ChainOracle,
    GoldSpans,
    label_costs,
)
from spg_con.trees import Brackets


@define(eq=False)
class TopDownState(BracketState):
    """`fenceposts[row, :depth + 1]` descends from n. The current span lies between its last two."""

    fenceposts: Ints
    depth: Ints
    labelled: Bools


class TopDownMDP(ChainMDP[TopDownState]):
    """An observation is the current span's start and end, the class of its width, and whether it
    has been labelled."""

    def start(self, sentences: Sequence[Sentence]) -> TopDownState:
        example, words, built, count = empty_rows(sentences, 2)
        fenceposts = np.zeros((len(words), words.max() + 1), np.int32)
        fenceposts[:, 0] = words
        labelled = np.zeros(len(words), bool)
        return TopDownState(example, words, built, count, fenceposts, count + 1, labelled)

    def finished(self, state: TopDownState) -> Bools:
        return state.depth == 0

    def legal(self, state: TopDownState) -> Bools:
        return _legal(state.arrays, len(self.symbols), self.rootless)

    def advance(self, state: TopDownState, actions: Ints) -> None:
        _advance(state.arrays, actions, len(self.symbols))

    def observe(self, state: TopDownState) -> Ints:
        return _observe(state.fenceposts, state.depth, state.labelled)

    def describe(self, state: TopDownState, row: int, sentence: Sentence) -> str:
        start, end = self.observe(state)[row, :2].tolist()
        return f"({start}, {end}) [{excerpt(sentence, start, end)}]"

    def action_name(self, state: TopDownState, row: int, action: int) -> str:
        if action < len(self.symbols):
            return self.label_name(action)
        return f"SPLIT({action - len(self.symbols)})"


@compiled
def _legal(state: TopDownState, symbols: int, rootless: bool) -> Bools:
    fenceposts, depth = state.fenceposts, state.depth
    legal = np.zeros((len(depth), symbols + fenceposts.shape[1]), np.bool_)
    for row, top in enumerate(depth):
        start, end = fenceposts[row, top], fenceposts[row, max(top - 1, 0)]
        if state.labelled[row]:
            legal[row, symbols + start + 1 : symbols + end] = True
        else:
            legal[row, :symbols] = True
            legal[row, NO_LABEL] = rootless or end - start < fenceposts[row, 0]
    return legal


@compiled
def _advance(state: TopDownState, actions: Ints, symbols: int) -> None:
    fenceposts, depth = state.fenceposts, state.depth
    for row, action in enumerate(actions):
        top = depth[row]
        start, end = fenceposts[row, top], fenceposts[row, top - 1]
        if action >= symbols:
            fenceposts[row, top], fenceposts[row, top + 1] = action - symbols, start
            depth[row] += 1
        elif end - start == 1:
            depth[row] -= 1
        if NO_LABEL < action < symbols:
            span = state.built[row, state.count[row]]
            span[0], span[1], span[2] = action, start, end
            state.count[row] += 1
        state.labelled[row] = action < symbols and end - start > 1


@compiled
def _observe(fenceposts: Ints, depth: Ints, labelled: Bools) -> Ints:
    observation = np.empty((len(depth), 4), np.int64)
    for row, top in enumerate(depth):
        start, end = fenceposts[row, top], fenceposts[row, max(top - 1, 0)]
        seen = observation[row]
        seen[0], seen[1], seen[2], seen[3] = start, end, WIDTH_CLASS[end - start], labelled[row]
    return observation


class TopDownOracle(ChainOracle[TopDownState]):
    def gold_path(self, gold: Brackets, words: int) -> list[int] | None:
        """Each split cuts off the leftmost child."""
        if (symbols := self.gold_symbols(gold, words)) is None:
            return None
        ends: dict[int, list[int]] = {}
        for start, end in symbols:
            ends.setdefault(start, []).append(end)
        actions, pending = [], [(0, words)]
        while pending:
            start, end = pending.pop()
            actions.append(symbols.get((start, end), NO_LABEL))
            if end - start > 1:
                split = next((e for e in ends.get(start, ()) if e < end), start + 1)
                actions.append(len(self.mdp.symbols) + split)
                pending += (split, end), (start, split)
        return actions

    def costs(self, state: TopDownState, targets: GoldSpans) -> Floats:
        return _costs(state.arrays, *targets, self.mdp.rootless)


@compiled
def _costs(
    state: TopDownState, spans: Ints, offsets: Ints, errors: Ints, settled: Ints, rootless: bool
) -> Floats:
    example, fenceposts = state.example, state.fenceposts
    symbols = errors.shape[1]
    costs = np.zeros((len(example), symbols + fenceposts.shape[1]), np.float32)
    for row, top in enumerate(state.depth):
        gold = spans[offsets[example[row]] : offsets[example[row] + 1]]
        i, j = fenceposts[row, top], fenceposts[row, max(top - 1, 0)]
        if not state.labelled[row]:
            must_label = j - i == fenceposts[row, 0] and not rootless
            label_costs(costs[row, :symbols], gold, errors, settled[example[row]], i, j, must_label)
            continue
        for span in gold:
            start, end, worth = span[0], span[1], span[3]
            if i <= start and end <= j and end - start < j - i:
                for split in range(start + 1, end):
                    costs[row, symbols + split] += worth
    return costs

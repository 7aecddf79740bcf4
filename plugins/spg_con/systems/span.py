"""The span-based system of Cross & Huang (2016), and their exact dynamic oracle.

The stack holds adjacent spans. A structural action puts a new span on top; the next one labels it.
"""

from collections.abc import Sequence
from itertools import pairwise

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

SHIFT, COMBINE, FIRST_LABEL = range(3)


@define(eq=False)
class SpanState(BracketState):
    """The `depth` spans on the stack lie between `fenceposts[row, :depth + 1]`."""

    fenceposts: Ints
    depth: Ints
    steps: Ints


class SpanMDP(ChainMDP[SpanState]):
    """An observation is the three fenceposts that bound the top two spans, the classes of their
    widths, and whether a label is due."""

    def start(self, sentences: Sequence[Sentence]) -> SpanState:
        example, words, built, count = empty_rows(sentences, 2)
        fenceposts = np.zeros((len(words), words.max() + 1), np.int32)
        return SpanState(example, words, built, count, fenceposts, count.copy(), count.copy())

    def finished(self, state: SpanState) -> Bools:
        return state.steps == 4 * state.words - 2

    def legal(self, state: SpanState) -> Bools:
        return _legal(state.arrays, FIRST_LABEL + len(self.symbols), self.rootless)

    def advance(self, state: SpanState, actions: Ints) -> None:
        _advance(state.arrays, actions)

    def observe(self, state: SpanState) -> Ints:
        return _observe(state.fenceposts, state.depth, state.steps)

    def describe(self, state: SpanState, row: int, sentence: Sentence) -> str:
        fenceposts = state.fenceposts[row, : state.depth[row] + 1].tolist()
        stack = " ".join(f"[{excerpt(sentence, *span)}]" for span in pairwise(fenceposts))
        return f"{stack} | {excerpt(sentence, fenceposts[-1], len(sentence))}".strip()

    def action_name(self, state: SpanState, row: int, action: int) -> str:
        if action < FIRST_LABEL:
            return ("SHIFT", "COMBINE")[action]
        return self.label_name(action - FIRST_LABEL)


@compiled
def _legal(state: SpanState, actions: int, rootless: bool) -> Bools:
    words, depth = state.words, state.depth
    legal = np.zeros((len(words), actions), np.bool_)
    for row in range(len(words)):
        words_left = state.fenceposts[row, depth[row]] < words[row]
        if state.steps[row] % 2:
            legal[row, FIRST_LABEL:] = True
            legal[row, FIRST_LABEL + NO_LABEL] = rootless or words_left or depth[row] > 1
        else:
            legal[row, SHIFT] = words_left
            legal[row, COMBINE] = depth[row] > 1
    return legal


@compiled
def _advance(state: SpanState, actions: Ints) -> None:
    fenceposts, depth = state.fenceposts, state.depth
    for row, action in enumerate(actions):
        top = depth[row]
        if action == SHIFT:
            fenceposts[row, top + 1] = fenceposts[row, top] + 1
            depth[row] += 1
        elif action == COMBINE:
            fenceposts[row, top - 1] = fenceposts[row, top]
            depth[row] -= 1
        elif action != FIRST_LABEL + NO_LABEL:
            span = state.built[row, state.count[row]]
            span[0] = action - FIRST_LABEL
            span[1], span[2] = fenceposts[row, top - 1], fenceposts[row, top]
            state.count[row] += 1
        state.steps[row] += 1


@compiled
def _observe(fenceposts: Ints, depth: Ints, steps: Ints) -> Ints:
    observation = np.empty((len(depth), 6), np.int64)
    for row, top in enumerate(depth):
        seen = observation[row]
        for column in range(3):
            seen[column] = fenceposts[row, max(top - 2 + column, 0)]
        seen[3], seen[4] = WIDTH_CLASS[seen[1] - seen[0]], WIDTH_CLASS[seen[2] - seen[1]]
        seen[5] = steps[row] % 2
    return observation


class SpanOracle(ChainOracle[SpanState]):
    def gold_path(self, gold: Brackets, words: int) -> list[int] | None:
        """Siblings are combined from left to right."""
        if (symbols := self.gold_symbols(gold, words)) is None:
            return None
        furthest_end = dict(reversed(symbols.keys()))
        actions, fenceposts = [], [0]
        for _ in range(2 * words - 1):
            if len(fenceposts) < 3 or furthest_end.get(fenceposts[-2], 0) > fenceposts[-1]:
                actions.append(SHIFT)
                fenceposts.append(fenceposts[-1] + 1)
            else:
                actions.append(COMBINE)
                del fenceposts[-2]
            actions.append(FIRST_LABEL + symbols.get((fenceposts[-2], fenceposts[-1]), NO_LABEL))
        return actions

    def costs(self, state: SpanState, targets: GoldSpans) -> Floats:
        return _costs(state.arrays, *targets, self.mdp.rootless)


@compiled
def _costs(
    state: SpanState, spans: Ints, offsets: Ints, errors: Ints, settled: Ints, rootless: bool
) -> Floats:
    example, fenceposts = state.example, state.fenceposts
    costs = np.zeros((len(example), FIRST_LABEL + errors.shape[1]), np.float32)
    for row, top in enumerate(state.depth):
        gold = spans[offsets[example[row]] : offsets[example[row] + 1]]
        i, j = fenceposts[row, max(top - 1, 0)], fenceposts[row, top]
        if state.steps[row] % 2:
            must_label = j - i == state.words[row] and not rootless
            label_costs(
                costs[row, FIRST_LABEL:], gold, errors, settled[example[row]], i, j, must_label
            )
        elif top > 1:
            for span in gold:
                start, end, worth = span[0], span[1], span[3]
                if start == i and end > j:
                    costs[row, COMBINE] += worth
                elif end == j:
                    for fencepost in fenceposts[row, : top - 1]:
                        costs[row, SHIFT] += worth * (fencepost == start)
    return costs

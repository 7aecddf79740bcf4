"""The in-order system of Liu & Zhang (2017). A phrase opens after its first child is finished."""

import numpy as np

from spg import Bools, Ints, compiled
from spg_con.systems.stack import FINISH, FIRST_OPEN, REDUCE, SHIFT, StackMDP, StackState
from spg_con.trees import Brackets, chains


class InOrderMDP(StackMDP):
    """At most `cap` phrases cover the same span; `run` counts those over the last finished item."""

    adopts_first_child = True

    @staticmethod
    def cap_for(gold: Brackets) -> int:
        return max(map(len, chains(gold).values()), default=0)

    def phrases_per_word(self) -> int:
        return 2 * self.cap

    def opens_per_word(self) -> int:
        return 1

    def finished(self, state: StackState) -> Bools:
        return state.previous == FINISH

    def legal(self, state: StackState) -> Bools:
        rows = state.words, state.depth, state.shifted, state.previous, state.run
        return _legal(*rows, self.actions, self.cap, self.rootless)

    def advance(self, state: StackState, actions: Ints) -> None:
        stack = state.opened, state.depth, state.shifted, state.item, state.previous, state.run
        _advance(*stack, state.built, state.count, actions)


@compiled
def _legal(
    words: Ints,
    depth: Ints,
    shifted: Ints,
    previous: Ints,
    run: Ints,
    actions: int,
    cap: int,
    rootless: bool,
) -> Bools:
    legal = np.zeros((len(words), actions), np.bool_)
    for row, top in enumerate(depth):
        words_left, just_opened = shifted[row] < words[row], previous[row] >= FIRST_OPEN
        chain_is_full = run[row] >= cap
        legal[row, SHIFT] = words_left and (top > 0 or shifted[row] == 0 or rootless)
        legal[row, REDUCE] = top > 0 and not (just_opened and chain_is_full)
        legal[row, FINISH] = not words_left and top == 0 and (run[row] > 0 or rootless)
        if shifted[row] > 0 and not just_opened:
            legal[row, FIRST_OPEN:] = words_left or not chain_is_full
    return legal


@compiled
def _advance(
    opened: Ints,
    depth: Ints,
    shifted: Ints,
    item: Ints,
    previous: Ints,
    run: Ints,
    built: Ints,
    count: Ints,
    actions: Ints,
) -> None:
    for row, action in enumerate(actions):
        if action == SHIFT:
            item[row], run[row] = shifted[row], 0
            shifted[row] += 1
        elif action == REDUCE:
            depth[row] -= 1
            phrase, span = opened[row, depth[row]], built[row, count[row]]
            span[0], span[1], span[2] = phrase[0], phrase[1], shifted[row]
            item[row], run[row] = phrase[1], run[row] + 1 if previous[row] >= FIRST_OPEN else 1
            count[row] += 1
        elif action >= FIRST_OPEN:
            phrase = opened[row, depth[row]]
            phrase[0], phrase[1] = action - FIRST_OPEN, item[row]
            depth[row] += 1
        previous[row] = action

"""The in-order system of Liu & Zhang (2017). A phrase opens after its first child is finished."""

import numpy as np

from spg import Bools, compiled
from spg_con.systems.stack import FINISH, FIRST_OPEN, REDUCE, SHIFT, StackMDP, StackState
from spg_con.trees import Brackets, chains


class InOrderMDP(StackMDP):
    """At most `cap` phrases cover the same span; `run` counts those over the last finished item."""

    adopts_first_child = True

    @staticmethod
    def cap_for(gold: Brackets) -> int:
        return max(map(len, chains(gold).values()), default=0)

    def finished(self, state: StackState) -> Bools:
        return state.previous == FINISH

    def legal(self, state: StackState) -> Bools:
        return _legal(state.arrays, self.actions, self.cap, self.rootless)


@compiled
def _legal(state: StackState, actions: int, cap: int, rootless: bool) -> Bools:
    words, shifted, previous, run = state.words, state.shifted, state.previous, state.run
    legal = np.zeros((len(words), actions), np.bool_)
    for row, top in enumerate(state.depth):
        words_left, just_opened = shifted[row] < words[row], previous[row] >= FIRST_OPEN
        chain_is_full = run[row] >= cap
        legal[row, SHIFT] = words_left and (top > 0 or shifted[row] == 0 or rootless)
        legal[row, REDUCE] = top > 0 and not (just_opened and chain_is_full)
        legal[row, FINISH] = not words_left and top == 0 and (run[row] > 0 or rootless)
        if shifted[row] > 0 and not just_opened:
            legal[row, FIRST_OPEN:] = words_left or not chain_is_full
    return legal

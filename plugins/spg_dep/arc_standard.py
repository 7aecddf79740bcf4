"""Arc-standard (Nivre 2004), and the same with SWAP for crossing arcs (Nivre 2009)."""

from typing import ClassVar

import numpy as np

from spg import Bools, Ints, compiled
from spg_dep.system import Configuration, TransitionSystem, attach

SHIFT, SWAP = 0, 1


class ArcStandard(TransitionSystem):
    moves: ClassVar[tuple[str, ...]] = ("SHIFT",)
    root_on_stack = True

    def legal(self, state: Configuration) -> Bools:
        return _legal(state.arrays, self.on_word, self.on_root, self.first_left, self.many_roots)

    def advance(self, state: Configuration, actions: Ints) -> None:
        _advance(state.arrays, actions, self.first_left, self.first_right)


class Swap(ArcStandard):
    moves = ("SHIFT", "SWAP")


@compiled
def _legal(
    state: Configuration, on_word: Bools, on_root: Bools, first_left: int, many_roots: bool
) -> Bools:
    stack, depth, buffered = state.stack, state.depth, state.buffered
    labels = len(on_word)
    legal = np.zeros((len(stack), first_left + 2 * labels), np.bool_)
    for row in range(len(stack)):
        legal[row, SHIFT] = buffered[row] > 0
        if depth[row] > 2:
            for label in range(labels):
                legal[row, first_left + label] = on_word[label]
                legal[row, first_left + labels + label] = on_word[label]
            if first_left > SWAP:
                legal[row, SWAP] = stack[row, depth[row] - 2] < stack[row, depth[row] - 1]
        elif depth[row] == 2 and (many_roots or buffered[row] == 0):
            for label in range(labels):
                legal[row, first_left + labels + label] = on_root[label]
    return legal


@compiled
def _advance(state: Configuration, actions: Ints, first_left: int, first_right: int) -> None:
    stack, depth, buffer, buffered = state.stack, state.depth, state.buffer, state.buffered
    head, label, children = state.head, state.label, state.children
    for row, action in enumerate(actions):
        if action == SHIFT:
            buffered[row] -= 1
            stack[row, depth[row]] = buffer[row, buffered[row]]
            depth[row] += 1
            continue
        depth[row] -= 1
        top, second = stack[row, depth[row]], stack[row, depth[row] - 1]
        if action >= first_right:
            attach(head[row], label[row], children[row], second, top, action - first_right)
            continue
        stack[row, depth[row] - 1] = top
        if action >= first_left:
            attach(head[row], label[row], children[row], top, second, action - first_left)
        else:
            buffer[row, buffered[row]] = second
            buffered[row] += 1

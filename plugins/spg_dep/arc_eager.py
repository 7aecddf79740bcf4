"""Arc-eager with UNSHIFT, which always builds one tree (Nivre & Fernández-González 2014).

ROOT is not on the stack. Once the buffer is empty, the RIGHT actions stand for ROOT(label), which
makes the top word a root.
"""

import numpy as np

from spg import Bools, Ints, compiled
from spg_dep.system import NONE, Configuration, TransitionSystem, attach

SHIFT, REDUCE, UNSHIFT, FIRST_LEFT = range(4)


class ArcEager(TransitionSystem):
    moves = ("SHIFT", "REDUCE", "UNSHIFT")
    root_on_stack = False

    def legal(self, state: Configuration) -> Bools:
        return _legal(state.arrays, self.on_word, self.on_root, self.many_roots)

    def advance(self, state: Configuration, actions: Ints) -> None:
        _advance(state.arrays, actions, self.first_right)


@compiled
def _legal(state: Configuration, on_word: Bools, on_root: Bools, many_roots: bool) -> Bools:
    stack, depth, buffered = state.stack, state.depth, state.buffered
    labels = len(on_word)
    legal = np.zeros((len(stack), FIRST_LEFT + 2 * labels), np.bool_)
    for row in range(len(stack)):
        legal[row, SHIFT] = buffered[row] > 0 and (not state.emptied[row] or depth[row] == 0)
        if depth[row] == 0:
            continue
        headless = state.head[row, stack[row, depth[row] - 1]] == NONE
        legal[row, REDUCE] = not headless
        if buffered[row] > 0:
            for label in range(labels):
                legal[row, FIRST_LEFT + label] = headless and on_word[label]
                legal[row, FIRST_LEFT + labels + label] = on_word[label]
        elif headless:
            legal[row, UNSHIFT] = depth[row] > 1
            if many_roots or depth[row] == 1:
                for label in range(labels):
                    legal[row, FIRST_LEFT + labels + label] = on_root[label]
    return legal


@compiled
def _advance(state: Configuration, actions: Ints, first_right: int) -> None:
    stack, depth, buffer, buffered = state.stack, state.depth, state.buffer, state.buffered
    head, label, children = state.head, state.label, state.children
    for row, action in enumerate(actions):
        top = stack[row, depth[row] - 1]
        front = buffer[row, buffered[row] - 1]
        if action == SHIFT or (action >= first_right and buffered[row] > 0):
            if action != SHIFT:
                attach(head[row], label[row], children[row], top, front, action - first_right)
            stack[row, depth[row]] = front
            depth[row] += 1
            buffered[row] -= 1
            state.emptied[row] |= buffered[row] == 0
            continue
        depth[row] -= 1
        if action >= first_right:
            head[row, top], label[row, top] = 0, action - first_right
        elif action >= FIRST_LEFT:
            attach(head[row], label[row], children[row], front, top, action - FIRST_LEFT)
        elif action == UNSHIFT:
            buffer[row, 0], buffered[row] = top, 1

"""An exact dynamic oracle for the in-order system, under its cap on unary chains.

Call a bracket's gain +1 if it is gold and -1 if it is false, or 0 if that is not settled. The
Hamming loss is the number of gold brackets less the total gain, so an action's cost is the drop in
the best gain still to be had.

With j words shifted, the gold brackets that start at j or later can all be built. Any other new
bracket starts on the spine: where an open phrase or the last finished item starts. Brackets at a
later start end no later than those at an earlier one, so a dynamic program can go down the stack
and choose where each open phrase closes. The only ends worth trying are those that cross no gold
bracket to the right of j.
"""

import numpy as np

from spg import Bools, Floats, Ints, compiled
from spg_con.systems.stack import (
    FINISH,
    FIRST_OPEN,
    REDUCE,
    SHIFT,
    GoldBrackets,
    StackOracle,
    StackState,
)

_FINISHED, _NOT_GOLD = -1, -2  # In place of a label: an item that is not open; any false label.
_IMPOSSIBLE = -(1 << 30)
Goal = tuple[Ints, Ints, Ints, int, int, bool]
"""Gold's brackets, where each start's begin, `settled`, the length, the cap, `rootless`."""


class InOrderOracle(StackOracle):
    def costs(self, state: StackState, targets: GoldBrackets) -> Floats:
        mdp = self.mdp
        return _costs(state.arrays, mdp.legal(state), targets, mdp.cap, mdp.rootless)


@compiled
def _costs(
    state: StackState, legal: Bools, known: GoldBrackets, cap: int, rootless: bool
) -> Floats:
    (gold, first, settled, _), previous, run = known, state.previous, state.run
    costs = np.zeros(legal.shape, np.float32)
    gains, labels = np.empty(legal.shape[1], np.int64), np.empty(cap + 1, np.int64)
    for row, j in enumerate(state.shifted):
        if previous[row] == FINISH:
            continue
        starts, i = first[state.example[row]], state.item[row]
        phrases = state.opened[row, : state.depth[row]]
        before = settled[state.example[row]]
        goal = gold, starts, before, state.words[row], cap, rootless
        for index in range(run[row]):
            labels[index] = state.built[row, state.count[row] - run[row] + index, 0]
        chain = labels[: run[row]]

        gains[:] = _IMPOSSIBLE
        if legal[row, FINISH]:
            gains[FINISH] = 0
        if legal[row, SHIFT]:
            gains[SHIFT] = _best_gain(goal, phrases, _FINISHED, j, j + 1, chain[:0])
            # The other actions leave out the brackets at j, which they can all still build.
            gains[SHIFT] -= _best_gain(goal, phrases[:0], _FINISHED, j, j + 1, chain[:0])
        if legal.shape[1] > FIRST_OPEN and legal[row, FIRST_OPEN]:
            gains[FIRST_OPEN:] = _best_gain(goal, phrases, _NOT_GOLD, i, j, chain)
            for label in gold[starts[i] : starts[i + 1], 0]:
                gains[FIRST_OPEN + label] = _best_gain(goal, phrases, label, i, j, chain)
        if legal[row, REDUCE]:
            label, i = phrases[-1, 0], phrases[-1, 1]
            height = run[row] if previous[row] >= FIRST_OPEN else 0
            is_gold = _unbuilt(gold[starts[i] : starts[i + 1]], j, labels[:height], label)[1]
            labels[height] = label
            future = _best_gain(goal, phrases[:-1], _FINISHED, i, j, labels[: height + 1])
            gains[REDUCE] = future + (1 if is_gold else -int(before[i] < before[j]))
        costs[row] = (gains.max() - gains) * legal[row]
    return costs


@compiled
def _best_gain(
    goal: Goal, phrases: Ints, top_label: int, top_start: int, j: int, chain: Ints
) -> int:
    """The best gain from brackets that start on the spine: `phrases`, and one more level on top.

    `chain` holds the labels already built over (top_start, j).
    """
    gold, starts, settled, words, cap, rootless = goal
    ends, size = np.empty(words - j + 1, np.int64), 1
    ends[0] = end = j
    while end < words:
        ends[size] = end = gold[starts[end], 1] if starts[end] < starts[end + 1] else end + 1
        size += 1

    best = np.zeros(size, np.int64)  # With all levels so far closed no later than each end.
    for level in range(len(phrases), -1, -1):
        on_top = level == len(phrases)
        label = top_label if on_top else phrases[level, 0]
        start = top_start if on_top else phrases[level, 1]
        from_start = gold[starts[start] : starts[start + 1]]
        closed = 0 if label == _FINISHED else _IMPOSSIBLE
        for index in range(size):
            present = chain if on_top and index == 0 else chain[:0]
            unbuilt, fits = _unbuilt(from_start, ends[index], present, label)
            room, penalty = cap - len(present), int(settled[start] < settled[ends[index]])
            # Either the level was closed before this end, and new phrases take what is gold here,
            lacks_root = ends[index] - start == words and not (unbuilt or len(present) or rootless)
            closed += -penalty if lacks_root else min(unbuilt, room)
            # or its open phrase closes here, and a false one takes up a place in the chain.
            if label != _FINISHED and room > 0:
                gain = min(unbuilt, room) if fits else min(unbuilt, room - 1) - penalty
                closed = max(closed, best[index] + gain)
            best[index] = closed
    return best[-1]


@compiled
def _unbuilt(from_start: Ints, end: int, present: Ints, label: int) -> tuple[int, bool]:
    """How many gold brackets over one span are not `present` yet, and whether one has `label`."""
    unbuilt, fits = 0, False
    for index in range(len(from_start)):
        if from_start[index, 1] != end:
            continue
        own, spare = from_start[index, 0], 0
        for other in present:
            spare += other == own
        for earlier in range(index):
            spare -= from_start[earlier, 0] == own and from_start[earlier, 1] == end
        if spare <= 0:
            unbuilt += 1
            fits |= own == label
    return unbuilt, fits

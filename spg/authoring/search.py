"""Exhaustive search: every action's true cost, from the losses of all the outputs below it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spg.authoring.faults import blaming
from spg.authoring.harness import Episode, Harness
from spg.authoring.mdp_checks import dead_end
from spg.core.arrays import Floats, Ints
from spg.core.example import Example
from spg.rollout.costs import losses


class Level(NamedTuple):
    """The states at one depth. `rows` and `actions` lead to each state of the next level."""

    loss: Floats
    rows: Ints
    actions: Ints
    claimed: Floats


class Mismatch(NamedTuple):
    prefix: list[int]
    action: int
    claimed: float
    true: float


def search(
    harness: Harness, example: Example, prefix: Sequence[int], budget: int
) -> list[Level] | None:
    """The whole tree below `prefix`, or None if it has more than `budget` states.

    States are opaque and cannot be merged, so this is the tree of action sequences.
    """
    mdp, oracle = harness.mdp, harness.dynamic_oracle
    assert oracle is not None
    states: list[tuple[Any, Ints]] = []
    levels: list[Level] = []
    with blaming(example):
        state = harness.state_after(example, prefix)
        # The tree is grown before it is judged, so that one that is too large costs little.
        while True:
            finished = mdp.finished(state)
            legal = mdp.legal(state) & ~finished[:, None]
            if len(stuck := np.flatnonzero(~finished & ~legal.any(axis=1))):
                raise dead_end(Episode(example, [*prefix, *_path(levels, stuck[0])]))
            rows, actions = np.nonzero(legal)
            states.append((state, np.flatnonzero(finished)))
            levels.append(Level(np.full(len(state), np.inf), rows, actions, np.empty(len(rows))))
            if (budget := budget - len(rows)) < 0:
                return None
            if not len(rows):
                break
            state = state.take(rows)
            mdp.advance(state, actions)

        targets = oracle.targets([example])
        for level, (state, ended) in zip(levels, states, strict=True):
            if len(level.rows):
                level.claimed[:] = oracle.costs(state, targets)[level.rows, level.actions]
            if len(ended):
                final = state.take(ended)
                level.loss[ended] = losses(mdp, oracle, harness.reward, final, [example])
    for level, below in zip(levels[-2::-1], levels[::-1], strict=False):
        np.minimum.at(level.loss, level.rows, below.loss)
    return levels


def last_mismatch(levels: Sequence[Level], tolerance: float) -> Mismatch | None:
    """The wrong cost that is nearest to the end, and so the easiest to work out by hand."""
    for depth in reversed(range(len(levels) - 1)):
        level = levels[depth]
        true = levels[depth + 1].loss - level.loss[level.rows]
        if len(wrong := np.flatnonzero(~(np.abs(level.claimed - true) <= tolerance))):
            edge = wrong[0]
            prefix = _path(levels[:depth], level.rows[edge])
            return Mismatch(prefix, int(level.actions[edge]), level.claimed[edge], true[edge])
    return None


def _path(levels: Sequence[Level], row: int) -> list[int]:
    """The actions that lead to a row of the level after these."""
    actions = []
    for level in reversed(levels):
        actions.append(int(level.actions[row]))
        row = level.rows[row]
    return actions[::-1]

"""Exhaustive search: every action's true cost, from the losses of all the outputs below it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spg.authoring.faults import Fault, blaming
from spg.authoring.gold_checks import TOLERANCE
from spg.authoring.harness import Episode, Harness
from spg.authoring.mdp_checks import dead_end
from spg.core.arrays import Ints
from spg.core.example import Example
from spg.rollout.costs import losses

EXACTNESS = (
    "an action's cost is the least loss that is achievable after it, less the least before it; "
    "the loss is the oracle's `loss`, or else the reward's shortfall. If the costs are only "
    "estimates, declare the oracle dynamic, not exact"
)


class Level(NamedTuple):
    """The states at one depth. `rows` and `actions` lead to each state of the next level."""

    state: Any
    rows: Ints
    actions: Ints


def compare_costs(harness: Harness, example: Example, prefix: list[int], budget: int) -> int | None:
    """Hold the oracle to the true costs below `prefix`. Returns their number, if within budget.

    The fault shown is the one nearest to the end, and so the easiest to work out by hand.
    """
    mdp, oracle = harness.mdp, harness.dynamic_oracle
    assert oracle is not None
    with blaming(example):
        if (levels := _tree(harness, example, prefix, budget)) is None:
            return None
        targets, below = oracle.targets([example]), np.empty(0)
        for depth, (state, rows, actions) in reversed(list(enumerate(levels))):
            loss = np.full(len(state), np.inf)
            if len(ended := np.flatnonzero(mdp.finished(state))):
                loss[ended] = losses(mdp, oracle, harness.reward, state.take(ended), [example])
            np.minimum.at(loss, rows, below)
            true, below = below - loss[rows], loss
            claimed = oracle.costs(state, targets)[rows, actions] if len(rows) else true
            for edge in np.flatnonzero(~(np.abs(claimed - true) <= TOLERANCE)):
                name = mdp.action_name(state, int(rows[edge]), int(actions[edge]))
                claim = f"the oracle says that {name} costs {claimed[edge]:g}"
                path = prefix + _path(levels[:depth], rows[edge])
                raise Fault(f"{claim}; it costs {true[edge]:g}", EXACTNESS, example, path)
    return sum(len(level.rows) for level in levels)


def _tree(harness: Harness, example: Example, prefix: list[int], budget: int) -> list[Level] | None:
    """The whole tree below `prefix`, or None if it has more than `budget` states.

    States are opaque and cannot be merged, so this is the tree of action sequences.
    """
    mdp, state = harness.mdp, harness.state_after(example, prefix)
    levels: list[Level] = []
    while True:
        finished = mdp.finished(state)
        legal = mdp.legal(state) & ~finished[:, None]
        if len(stuck := np.flatnonzero(~finished & ~legal.any(axis=1))):
            raise dead_end(Episode(example, prefix + _path(levels, stuck[0])))
        rows, actions = np.nonzero(legal)
        levels.append(Level(state, rows, actions))
        if not len(rows):
            return levels
        if (budget := budget - len(rows)) < 0:
            return None
        state = state.take(rows)
        mdp.advance(state, actions)


def _path(levels: Sequence[Level], row: int) -> list[int]:
    """The actions that lead to a row of the level after these."""
    actions = []
    for level in reversed(levels):
        actions.append(int(level.actions[row]))
        row = level.rows[row]
    return actions[::-1]

"""Rollouts that stay within partial annotation."""

import numpy as np

from spg.core.arrays import Bools, Ints
from spg.core.oracle import Guide
from spg.rollout.loop import Chooser, Frontier


class Guided(Chooser):
    """Keeps another chooser to the actions that a guide allows, which `allowed` records.

    Where gold leaves a choice, later states show the policy its own, as they will in prediction.
    """

    def __init__(self, chooser: Chooser, guide: Guide, correction: Guide | None = None) -> None:
        self._chooser, self._guide, self._correction = chooser, guide, correction
        self.allowed: list[Bools] = []

    def choose(self, frontier: Frontier) -> tuple[Ints, Ints]:
        allowed = frontier.legal & self._guide(frontier.state, frontier.step)
        stuck = ~allowed.any(axis=1)  # Gold asks for what the MDP cannot build.
        allowed[stuck] = frontier.legal[stuck]
        if self._correction and frontier.log_probs.size:
            own = np.where(frontier.legal, frontier.log_probs, -np.inf).argmax(axis=1)
            overruled = ~allowed[np.arange(len(own)), own] & ~frontier.finished
            if (rows := np.flatnonzero(overruled)).size:
                direct = allowed[rows] & self._correction(frontier.state.take(rows), frontier.step)
                allowed[rows] = np.where(direct.any(axis=1, keepdims=True), direct, allowed[rows])
        self.allowed.append(allowed)
        return self._chooser.choose(frontier.narrowed(allowed))

    def leaves(self) -> Ints:
        return self._chooser.leaves()

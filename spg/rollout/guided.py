"""Rollouts that stay within partial annotation."""

from spg.core.arrays import Bools, Ints
from spg.core.oracle import Guide
from spg.rollout.loop import Chooser, Frontier


class Guided(Chooser):
    """Keeps another chooser to the actions that a guide allows, which `allowed` records.

    Where gold leaves a choice, later states show the policy its own, as they will in prediction.
    """

    def __init__(self, chooser: Chooser, guide: Guide) -> None:
        self._chooser, self._guide = chooser, guide
        self.allowed: list[Bools] = []

    def choose(self, frontier: Frontier) -> tuple[Ints, Ints]:
        allowed = frontier.legal & self._guide(frontier.state, frontier.step)
        stuck = ~allowed.any(axis=1)  # Gold asks for what the MDP cannot build.
        allowed[stuck] = frontier.legal[stuck]
        self.allowed.append(allowed)
        return self._chooser.choose(frontier.narrowed(allowed))

    def leaves(self) -> Ints:
        return self._chooser.leaves()

"""Systematic search: no finished trajectory is visited twice."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from spg.core.arrays import Ints
from spg.rollout.beam import Distinct
from spg.rollout.loop import Frontier


class Search(Distinct):
    """Up to `limit` trajectories of each of `examples`, and none of the batch's others.

    That enumerates a small space. In a larger one, the policy's likelier trajectories come first.
    """

    def __init__(self, seeds: Ints, limit: int, examples: Sequence[int]) -> None:
        super().__init__(seeds, limit)
        self._examples = examples

    def choose(self, frontier: Frontier) -> tuple[Ints, Ints]:
        if not frontier.step:
            wanted = np.isin(frontier.state.example, self._examples)
            legal, finished = frontier.legal & wanted[:, None], frontier.finished & wanted
            frontier = evolve(frontier, legal=legal, finished=finished)
        return super().choose(frontier)

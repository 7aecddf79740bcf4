"""Agreement with constraints, as a reward and as a score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spg.core.arrays import Floats
from spg.core.example import Example
from spg.core.mdp import MDP, S
from spg.core.reward import Metric, Reward
from spg.core.task import Task


def agreements(task: Task, example: Example, output: Any) -> list[bool]:
    constraint = example.constraint
    return constraint.agreements(set(task.parts(example.sentence, output))) if constraint else []


class Agreement(Reward[S]):
    """The number of answers that an output agrees with."""

    def __init__(self, task: Task, mdp: MDP[S]) -> None:
        self._task, self._mdp = task, mdp

    def __call__(self, state: S, examples: Sequence[Example]) -> Floats:
        return np.array([sum(row) for row in self.by_answer(state, examples)], float)

    def by_answer(self, state: S, examples: Sequence[Example]) -> list[list[bool]]:
        outputs = self._mdp.output(state, [example.sentence for example in examples])
        pairs = zip(state.example.tolist(), outputs, strict=True)
        return [agreements(self._task, examples[number], output) for number, output in pairs]


class AgreementScore(Metric):
    key = "agreement"

    def __init__(self, task: Task) -> None:
        self._task = task

    def merit(self, scores: Mapping[str, float]) -> float:
        """A few answers are too noisy to choose an epoch by, so all count as equal."""
        return 0.0

    def count(self, output: Any, example: Example) -> Sequence[float]:
        found = agreements(self._task, example, output)
        return sum(found), len(found)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        return {"agreement": 100 * totals[0] / max(totals[1], 1), "answers": int(totals[1])}

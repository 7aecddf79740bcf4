"""Experts that know the gold output."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, ClassVar, Generic

from spg.core.arrays import Bools, Floats, Ints
from spg.core.example import Example
from spg.core.mdp import S
from spg.core.optional import optional
from spg.core.parts import Constraint

Guide = Callable[[Any, int], Bools]
"""Given states and their step, [rows, actions]: the actions that agree with what gold knows."""


class OracleKind(IntEnum):
    """The best oracle that a task has, or the least that an algorithm needs."""

    NONE = 0
    STATIC = 1
    DYNAMIC = 2
    EXACT = 3

    def __str__(self) -> str:
        return ("no", "a static", "a dynamic", "an exact dynamic")[self] + " oracle"


class Oracle(ABC):
    """A static oracle: it knows one way to build each gold output."""

    @abstractmethod
    def path(self, example: Example) -> Sequence[int] | Ints:
        """The actions that build gold, or the nearest output that the MDP can build."""

    def reachable(self, example: Example) -> bool:
        """Whether the MDP can build this gold output exactly."""
        return True

    def constraint(self, example: Example) -> Constraint | None:
        """The example's own constraint, or what gold with gaps comes to. None for whole gold."""
        return example.constraint

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        """None, unless some of these have a constraint. Supervision and `--keep` follow it."""
        return None

    def correction(self, examples: Sequence[Example]) -> Guide | None:
        """The actions to prefer among the guide's, where it forbids the policy's first choice."""
        return None

    @optional
    def completed(self, output: Any, example: Example) -> Any:
        """An output with all the given parts, if `Task.assemble` cannot join them with its own."""
        raise NotImplementedError


class DynamicOracle(Oracle, Generic[S]):
    """An oracle that can also advise after a mistake."""

    heeds_constraints: ClassVar[bool] = False
    """Whether its costs do. The actions that cost nothing are then its guide."""

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        if not (self.heeds_constraints and any(map(self.constraint, examples))):
            return None
        targets = self.targets(examples)
        return lambda state, _: self.costs(state, targets) == 0

    def targets(self, examples: Sequence[Example]) -> Any:
        """A batch's gold in the form that `costs` reads. It is called once for each rollout."""
        return examples

    @abstractmethod
    def costs(self, state: S, targets: Any) -> Floats:
        """[rows, actions]: how far each action raises the least loss that is still achievable.

        Optimal actions cost 0. The entries of illegal actions and finished rows are ignored.
        """

    def loss(self, output: Any, example: Example) -> float | None:
        """The loss that the costs measure, or None if that is the reward's shortfall.

        Override it when they differ: a bracket oracle counts errors, while the reward is an F1.
        """
        return None

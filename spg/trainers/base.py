"""What an algorithm implements (Trainer) and what it is given (Batch)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from attrs import define, field
from torch import Tensor

from spg.core.arrays import Floats, Ints
from spg.core.example import Example
from spg.core.mdp import MDP
from spg.core.oracle import DynamicOracle, Oracle, OracleKind
from spg.core.policy import Policy
from spg.core.reward import Reward
from spg.core.settings import NoOptions
from spg.rollout.loop import Chooser, Rollout, roll_out
from spg.rollout.noise import spawn
from spg.rollout.scoring import masked, step_scorer
from spg.rollout.walk import Partial, Walk
from spg.trainers.losses import optimal_set_loss

Item = TypeVar("Item")


@define(eq=False)
class Problem:
    """What stays the same from batch to batch."""

    examples: Sequence[Example]
    mdp: MDP
    policy: Policy
    reward: Reward
    oracle: Oracle | None
    _paths: dict[int, Ints] = field(init=False, factory=dict)

    def gold_path(self, number: int) -> Ints:
        assert self.oracle is not None, "the algorithm must declare that it needs an oracle"
        if number not in self._paths:
            self._paths[number] = np.asarray(self.oracle.path(self.examples[number]), np.int32)
        return self._paths[number]


class Batch:
    """Examples that were encoded once, and all that an algorithm may ask about them.

    `ids` are the examples' positions in the training set. Elsewhere an "example" is a position in
    this batch.
    """

    def __init__(
        self,
        problem: Problem,
        ids: Ints,
        encoding: Any,
        seed: int,
        gather: Callable[[list[Any]], list[Any]] = list,
    ) -> None:
        self.ids = ids
        self.logged: dict[str, float] = {}
        self._problem = problem
        self._examples = [problem.examples[number] for number in ids]
        self._encoding = encoding
        self._seed = seed
        self._gather = gather
        self._draws = 0

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_dynamic_oracle(self) -> bool:
        return isinstance(self._problem.oracle, DynamicOracle)

    def seeds(self, each: int = 1) -> Ints:
        """[examples * each] fresh seeds, grouped by example. Batching does not affect them."""
        self._draws += 1
        streams = spawn(spawn(np.array([self._seed]), np.array([self._draws])), self.ids)
        return spawn(streams, np.arange(each))

    def gold_paths(self) -> list[Ints]:
        return [self._problem.gold_path(number) for number in self.ids.tolist()]

    def gold_loss(self) -> Tensor:
        """The negative log-likelihood of the gold paths, or of their annotated parts."""
        assert self._problem.oracle is not None, (
            "the algorithm must declare that it needs an oracle"
        )
        paths, examples = self.gold_paths(), np.arange(len(self))
        tables = list(map(self._problem.oracle.alternatives, self._examples))
        if all(table is None for table in tables):
            return -self.log_probs(self.roll_out(Walk(examples, scripts=paths))).sum()
        rule = Partial(paths, tables)
        rollout = self.roll_out(Walk(examples, rule))
        logits = self.logits(rollout)
        right = np.concatenate(rule.allowed)[rollout.visits.undecided]
        return optimal_set_loss(logits, torch.from_numpy(right).to(logits.device)).sum()

    @torch.no_grad()
    def roll_out(self, chooser: Chooser, *, costs: bool = False) -> Rollout:
        """Run the chooser. With `costs`, the dynamic oracle is consulted at every state."""
        sentences = [example.sentence for example in self._examples]
        scorer = step_scorer(self._problem.policy, self._encoding) if chooser.needs_policy else None
        return roll_out(
            self._problem.mdp, sentences, chooser, scorer, self._costs if costs else None
        )

    def logits(self, rollout: Rollout) -> Tensor:
        """[undecided nodes, actions], with gradients. Illegal actions get a huge negative logit."""
        policy, visits = self._problem.policy, rollout.visits
        logits = masked(policy.score(self._encoding, visits, policy.memory(self._encoding)), visits)
        if len(logits):
            # About 200 states estimate the mean well enough, for a fraction of the work.
            some = logits.detach()[:: 1 + len(logits) // 200].log_softmax(dim=1)
            self.log("entropy", -(some.exp() * some).sum(dim=1).mean().item())
        return logits

    def log_probs(self, rollout: Rollout) -> Tensor:
        """[trajectories], with gradients: the sum of each one's action log-probabilities."""
        log_probs = self.logits(rollout).log_softmax(dim=1)
        row = np.full(len(rollout.visits.example), -1)
        row[rollout.visits.undecided] = np.arange(len(log_probs))
        trajectory, node, action = rollout.steps
        chosen = np.stack([trajectory, row[node] * log_probs.shape[1] + action])[:, row[node] >= 0]
        trajectories, entries = torch.from_numpy(chosen).to(log_probs.device)
        terms = log_probs.flatten().index_select(0, entries)
        return log_probs.new_zeros(len(rollout)).index_add(0, trajectories, terms)

    def rewards(self, rollout: Rollout) -> Floats:
        """[trajectories]."""
        _, first, inverse = np.unique(rollout.leaves, return_index=True, return_inverse=True)
        rewards = self._problem.reward(rollout.final.take(first), self._examples)
        return np.asarray(rewards, np.float64)[inverse]

    def best_rewards(self) -> Floats:
        """[examples]: the most that each can earn."""
        return np.asarray(self._problem.reward.maximum(self._examples), np.float64)

    def gather(self, items: list[Item]) -> list[Item]:
        """Every worker's items, in the order of the global batch. All workers must call it."""
        return self._gather(items)

    def log(self, name: str, value: float) -> None:
        """Report a number to TensorBoard and the run's metrics."""
        self.logged[name] = float(value)

    def _costs(self, state: Any) -> Floats:
        return self._dynamic_oracle.costs(state, self._targets)

    @cached_property
    def _targets(self) -> Any:
        return self._dynamic_oracle.targets(self._examples)

    @property
    def _dynamic_oracle(self) -> DynamicOracle:
        oracle = self._problem.oracle
        assert isinstance(oracle, DynamicOracle), "costs need a dynamic oracle"
        return oracle


class Trainer(ABC):
    name: ClassVar[str]
    summary: ClassVar[str] = ""
    Options: ClassVar[type] = NoOptions
    pretrains: ClassVar[bool] = False
    """Whether a run first trains with supervision, if the task has an oracle."""

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    def needs(self) -> OracleKind:
        """The least oracle that works with these options."""
        return OracleKind.NONE

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The sum, not the mean, over the batch's examples."""

    def state(self) -> dict[str, np.ndarray]:
        """Whatever is carried from batch to batch, so that a run can resume."""
        return {}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:  # noqa: B027
        """Take back what `state` returned."""

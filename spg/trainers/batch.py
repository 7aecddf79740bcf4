"""What an algorithm is given: a batch of examples, and all that it may ask about them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from attrs import define, evolve, field
from torch import Tensor

from spg.core.agreement import Agreement
from spg.core.arrays import Bools, Floats, Ints
from spg.core.completion import Completer
from spg.core.example import Example
from spg.core.mdp import MDP, State
from spg.core.optional import has
from spg.core.oracle import DynamicOracle, Guide, Oracle
from spg.core.parts import Constraint
from spg.core.policy import Policy
from spg.core.reward import Metric, Reward, outputs_of
from spg.rollout import Rule
from spg.rollout.baselines import following
from spg.rollout.costs import cost_function
from spg.rollout.guided import Guided
from spg.rollout.loop import Chooser, CostFunction, Rollout, roll_out
from spg.rollout.noise import spawn
from spg.rollout.scoring import masked, step_scorer
from spg.rollout.teacher import Taught, TeacherView
from spg.rollout.walk import Walk, greedy
from spg.trainers.losses import group_mean, optimal_set_loss

Item = TypeVar("Item")

_BACKGROUND = 100
"""A sample's counts are added to this many times the batch's, so its share is nearly linear."""


@define(eq=False)
class Problem:
    """One source's examples for one head, and what judges them. Its ids begin at `first`.

    `teachers` gives the teachers' views of the examples with the given ids. It `is_rewarded` if
    the user named the reward.
    """

    examples: Sequence[Example]
    mdp: MDP
    policy: Policy
    reward: Reward
    oracle: Oracle | None
    metric: Metric
    first: int = 0
    teachers: Callable[[Ints], Sequence[TeacherView]] | None = None
    complete: Completer | None = None
    is_rewarded: bool = False
    is_annotated: bool = True
    is_fresh: bool = False
    _paths: dict[int, Ints] = field(init=False, factory=dict)

    def gold_path(self, number: int) -> Ints:
        assert self.oracle is not None, "the algorithm must declare that it needs an oracle"
        if (path := self._paths.get(number)) is None:
            path = np.asarray(self.oracle.path(self.examples[number - self.first]), np.int32)
            if self.is_annotated:  # A text may be larger than memory.
                self._paths[number] = path
        return path


class Batch:
    """An "example" here is a position in this batch; `ids` are those in the training set.

    The batch is encoded once for each update, always with the same dropout masks. `reference` gives
    the frozen starting policy and its encoding, with those masks too. `progress` is the share of
    the phase that is done.
    """

    def __init__(
        self,
        problem: Problem,
        ids: Ints,
        encode: Callable[[], Any],
        seed: int,
        gather: Callable[[list[Any]], list[Any]] = list,
        reference: Callable[[], tuple[Policy, Any]] | None = None,
        progress: float = 0.0,
    ) -> None:
        self.ids, self.progress = ids, progress
        self.logged: dict[str, float] = {}
        self._problem = problem
        self._examples = [problem.examples[number] for number in (ids - problem.first).tolist()]
        self._reward = problem.reward
        self._encode, self._encoding = encode, encode()
        self._reference = reference and cache(reference)
        self._scored: tuple[Any, Tensor] | None = None
        self._seed = seed
        self._gather = gather
        self._draws = self.episodes = 0

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def lengths(self) -> Ints:
        """[examples]: the number of words."""
        return np.array([len(example.sentence) for example in self._examples])

    @property
    def is_annotated(self) -> bool:
        """Whether gold is the corpus's own, and not from a teacher or feedback. No batch mixes."""
        return self._problem.is_annotated

    @property
    def is_fresh(self) -> bool:
        """Whether the examples were generated for this epoch, and will never come again."""
        return self._problem.is_fresh

    @property
    def has_oracle(self) -> bool:
        return self._problem.oracle is not None

    @property
    def has_dynamic_oracle(self) -> bool:
        return isinstance(self._problem.oracle, DynamicOracle)

    @property
    def heuristic(self) -> Rule | None:
        """The task's rule of thumb, if it has one."""
        return following(self._problem.mdp) if self._problem.mdp.has_heuristic else None

    def seeds(self, each: int = 1) -> Ints:
        """[examples * each] fresh seeds, grouped by example. Batching does not affect them."""
        self._draws += 1
        streams = spawn(spawn(np.array([self._seed]), np.array([self._draws])), self.ids)
        return spawn(streams, np.arange(each))

    def gather(self, items: list[Item]) -> list[Item]:
        """Every worker's items, in the order of the global batch. All workers must call it."""
        return self._gather(items)

    def log(self, name: str, value: float) -> None:
        """Report a number to TensorBoard and the run's metrics."""
        self.logged[name] = float(value)

    def term(self, name: str, loss: Tensor) -> Tensor:
        """The same loss, which TensorBoard shows for each word as `loss/NAME`."""
        self.log(f"loss/{name}", loss.item() / self.lengths.sum())
        return loss

    def expire(self) -> None:
        """The training loop calls this after each update, since the weights have changed."""
        self._encoding = self._scored = None

    # Trajectories.

    def gold_paths(self) -> list[Ints]:
        return [self._problem.gold_path(number) for number in self.ids.tolist()]

    @property
    def own_search(self) -> Callable[[int, int], Iterable[Sequence[int]]] | None:
        """`Reward.search`, given an example's position, if the task has written it."""
        reward = self._problem.reward
        if not has(reward, "search"):
            return None
        return lambda example, limit: reward.search(self._examples[example], limit)

    def roll_out(
        self,
        chooser: Chooser,
        *,
        costs: bool = False,
        teacher: bool = False,
        keep_states: bool = True,
    ) -> Rollout:
        """Run the chooser. With `costs`, the dynamic oracle is consulted at every state.

        With `teacher`, an action's cost is instead its negative log-probability under the teachers.
        Without `keep_states`, the result is small but cannot be scored by the policy.
        """
        problem, sentences = self._problem, [example.sentence for example in self._examples]
        encoding = self._encoded()
        with torch.no_grad():
            scorer = step_scorer(problem.policy, encoding) if chooser.needs_policy else None
            if teacher:
                assert problem.teachers, "the algorithm must declare that it needs a teacher"
                taught = Taught(chooser, problem.mdp, sentences, problem.teachers(self.ids))
                rollout = taught.roll_out(scorer)
            else:
                oracle = self._costs if costs else None
                rollout = roll_out(
                    problem.mdp, sentences, chooser, scorer, oracle, keep_states=keep_states
                )
        if len(rollout) > self.episodes:
            self.episodes = len(rollout)
            self.log("episode_length", len(rollout.steps[0]) / len(rollout))
        return rollout

    # The policy. All of these have gradients, unless they say otherwise.

    def logits(self, rollout: Rollout) -> Tensor:
        """[undecided nodes, actions]. Illegal actions get a huge negative logit."""
        visits = rollout.visits
        if self._scored and self._scored[0] is visits:
            return self._scored[1]
        logits = _logits(self._problem.policy, self._encoded(), rollout)
        if logits.requires_grad:
            self._scored = visits, logits
        if len(logits):
            # About 200 states estimate the mean well enough, for a fraction of the work.
            some = logits.detach()[:: 1 + len(logits) // 200].log_softmax(dim=1)
            self.log("entropy", -(some.exp() * some).sum(dim=1).mean().item())
        return logits

    def log_probs(self, rollout: Rollout) -> Tensor:
        """[trajectories]: the sum of each one's action log-probabilities."""
        terms = self.step_log_probs(rollout)
        trajectories = torch.from_numpy(rollout.decisions.trajectory).to(terms.device)
        return terms.new_zeros(len(rollout)).index_add(0, trajectories, terms)

    def step_log_probs(self, rollout: Rollout) -> Tensor:
        """[decisions]: the log-probability of the action taken at each of `rollout.decisions`."""
        log_probs, steps = self.logits(rollout).log_softmax(dim=1), rollout.decisions
        return _rows(log_probs.flatten(), steps.row * log_probs.shape[1] + steps.action)

    def step_entropies(self, rollout: Rollout) -> Tensor:
        """[decisions]."""
        log_probs = self.logits(rollout).log_softmax(dim=1)
        return _rows(-(log_probs.exp() * log_probs).sum(dim=1), rollout.decisions.row)

    def step_divergences(self, rollout: Rollout, forward: bool = False) -> Tensor:
        """[decisions]: KL(policy ‖ the frozen copy of its start), or if `forward` the other way."""
        both = self.logits(rollout), self.reference_logits(rollout)
        p, q = (logits.log_softmax(dim=1) for logits in (both[::-1] if forward else both))
        return _rows((p.exp() * (p - q)).sum(dim=1), rollout.decisions.row)

    @torch.no_grad()
    def reference_logits(self, rollout: Rollout) -> Tensor:
        """`logits` of the frozen copy, without gradients."""
        assert self._reference, "the algorithm must declare that it needs a reference"
        return _logits(*self._reference(), rollout)

    def state_vectors(self, rollout: Rollout) -> Tensor | None:
        """[decisions, hidden], without gradients: the policy's hidden layer, if it shows one."""
        encoding = self._encoded()
        with torch.no_grad():
            vectors = self._problem.policy.state_vectors(encoding, rollout.visits)
        return None if vectors is None else _rows(vectors, rollout.decisions.row)

    def gold_loss(self) -> Tensor:
        """The negative log-likelihood of the gold paths, or of their annotated parts."""
        oracle = self._problem.oracle
        if oracle is None or self._guide is None:
            paths = self._known_paths()
            if not paths:
                return next(self._problem.policy.parameters()).new_zeros(())
            return -self.log_probs(self.roll_out(Walk([*paths], scripts=[*paths.values()]))).sum()
        walk = Walk(np.arange(len(self)), greedy)
        chooser = Guided(walk, self._guide, oracle.correction(self._examples))
        rollout = self.roll_out(chooser)
        logits = self.logits(rollout)
        right = np.concatenate(chooser.allowed)[rollout.visits.undecided]
        return optimal_set_loss(logits, torch.from_numpy(right).to(logits.device)).sum()

    def _known_paths(self) -> dict[int, Any]:
        """Without a guide, the policy's own output fills the gaps around the accepted parts."""
        problem, paths = self._problem, {}
        if problem.oracle and problem.complete and any(map(_has_gaps, self._examples)):
            final = self.roll_out(Walk(np.arange(len(self)), greedy), keep_states=False).final
            for row, (example, output) in enumerate(outputs_of(problem.mdp, final, self._examples)):
                if _has_gaps(example):
                    filled = evolve(example, gold=problem.complete(output, example))
                    paths[row] = problem.oracle.path(filled)
        for row, example in enumerate(self._examples):
            if example.gold is not None and row not in paths:
                paths[row] = problem.gold_path(int(self.ids[row]))
        return dict(sorted(paths.items()))

    # Rewards.

    def rewards(self, rollout: Rollout) -> Floats:
        """[trajectories]. It logs the share of examples whose rewards differ, as `contrast`."""
        final, inverse = _distinct_ends(rollout)
        terms = self._reward.terms(final, self._examples)
        for name in terms.keys() - {""}:
            self.log(f"reward/{name}", terms[name][inverse].mean())
        rewards = sum(terms.values(), np.zeros(len(final)))
        if len(rollout) > len(self):
            outcomes = np.unique(np.stack([final.example, rewards]), axis=1)[0].astype(int)
            self.log("contrast", (np.bincount(outcomes, minlength=len(self)) > 1).mean())
            gaps = rewards[inverse] - group_mean(rewards[inverse], rollout.example)
            self.log("reward_spread", np.sqrt(np.mean(gaps**2)))
        return rewards[inverse]

    def agreements(self, rollout: Rollout) -> list[Bools]:
        """For each example, [its trajectories, answers]. It leaves out what `gold_loss` teaches."""
        assert isinstance(self._reward, Agreement), "the algorithm must declare needs_feedback"
        rows = self._reward.by_answer(rollout.final, self._examples)
        bounds, found = np.searchsorted(rollout.example, range(len(self) + 1)), []
        for example, start, end in zip(self._examples, bounds, bounds[1:], strict=False):
            is_taught = self._guide or (self.has_oracle and example.gold is not None)
            known = example.constraint or Constraint()
            untaught = len(known.rejected) + len(known.wrong_outputs) if is_taught else None
            found.append(np.array(rows[start:end], bool)[:, :untaught])
        return found

    def best_rewards(self) -> Floats:
        """[examples]: the most that each can earn, or 0 if the reward cannot say."""
        return np.asarray(self._reward.maximum(self._examples), np.float64)

    def metric_shares(self, rollout: Rollout) -> Floats:
        """[trajectories]: how far each moves the corpus score of the whole batch's samples.

        All workers must call it.
        """
        metric, (final, inverse) = self._problem.metric, _distinct_ends(rollout)
        pairs = outputs_of(self._problem.mdp, final, self._examples)
        counts = np.array([metric.count(output, example) for example, output in pairs], float)
        background = _BACKGROUND * np.sum(self.gather([counts[inverse].sum(axis=0)]), axis=0)
        merits = [metric.merit(metric.scores(row)) for row in (background + counts).tolist()]
        return np.array(merits)[inverse] - metric.merit(metric.scores(background.tolist()))

    def loss_so_far(self) -> Callable[[State], Floats] | None:
        """See `Reward.loss_so_far`."""
        return self._reward.loss_so_far(self._examples)

    def _encoded(self) -> Any:
        if self._encoding is None:
            with torch.enable_grad():
                self._encoding = self._encode()
        return self._encoding

    @cached_property
    def _guide(self) -> Guide | None:
        return self._problem.oracle.guide(self._examples) if self._problem.oracle else None

    @cached_property
    def _costs(self) -> CostFunction:
        oracle = self._problem.oracle
        assert isinstance(oracle, DynamicOracle), "costs need a dynamic oracle"
        return cost_function(oracle, self._examples)


def _has_gaps(example: Example) -> bool:
    known = example.constraint
    return bool(known and known.accepted and len(known.settled) < len(example.sentence))


def _logits(policy: Policy, encoding: Any, rollout: Rollout) -> Tensor:
    return masked(policy.score(encoding, rollout.visits, policy.memory(encoding)), rollout.visits)


def _rows(values: Tensor, rows: Ints) -> Tensor:
    return values.index_select(0, torch.from_numpy(rows).to(values.device))


def _distinct_ends(rollout: Rollout) -> tuple[State, Ints]:
    _, first, inverse = np.unique(rollout.leaves, return_index=True, return_inverse=True)
    return rollout.final.take(first), inverse

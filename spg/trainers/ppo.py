"""Proximal Policy Optimisation (Schulman et al. 2017, arxiv.org/abs/1707.06347)."""

from collections.abc import Iterator

import numpy as np
import torch
from attrs import frozen
from torch import Tensor, nn

from spg import Batch, Floats, Ints, setting
from spg.rollout import Frontier, Rollout, Walk, sample
from spg.trainers import PolicyGradient, PolicyGradientOptions, clipped_loss, generalised_advantages

_FACTS, _CRITIC_WIDTH = 4, 64


@frozen
class PPOOptions(PolicyGradientOptions):
    updates: int = setting(2, "gradient steps on each batch of samples", minimum=1, maximum=100)
    epsilon: float = setting(0.2, "how far from 1 a step's ratio is clipped", minimum=0)
    gae_lambda: float = setting(
        0.95, "GAE's lambda; 1 trusts the critic least", minimum=0, maximum=1
    )
    value_weight: float = setting(0.05, "the weight of the critic's squared error", minimum=0)


class PPO(PolicyGradient):
    name = "ppo"
    summary = "clipped updates, with each step's advantage from a critic"
    Options = PPOOptions
    options: PPOOptions

    def own_network(self, hidden: int) -> nn.Module:
        self.hidden = hidden
        layers = nn.Linear(hidden + _FACTS, _CRITIC_WIDTH), nn.Tanh(), nn.Linear(_CRITIC_WIDTH, 1)
        self.critic = nn.Sequential(*layers, nn.Flatten(0))
        return self.critic

    def update_losses(self, batch: Batch) -> Iterator[Tensor]:
        options, k = self.options, self.options.samples
        rollout, rewards, errors = self._sample(batch)
        sampled = batch.step_log_probs(rollout).detach()
        states = self._states(batch, rollout, errors)
        values = self.critic(states).detach().double().cpu().numpy()
        trajectory = rollout.decisions.trajectory
        advantages = generalised_advantages(rewards, values, trajectory, options.gae_lambda)
        returns = generalised_advantages(rewards, np.zeros_like(values), trajectory, 1.0)
        if len(returns) and returns.var():
            batch.log("explained_variance", 1 - (returns - values).var() / returns.var())

        for _ in range(options.updates):
            log_probs = batch.step_log_probs(rollout)
            loss = clipped_loss(batch, log_probs, sampled, advantages / k, options.epsilon)
            misfit = (self.critic(states) - states.new_tensor(returns)).square().sum() / k
            yield self.regularised(loss, batch, rollout) + options.value_weight * misfit

    def _sample(self, batch: Batch) -> tuple[Rollout, Floats, Floats]:
        """k trajectories for each sentence; each decision's reward, and the errors before it."""
        k, seen = self.options.samples, []
        loss_so_far = batch.loss_so_far() if self.options.credit == "sentence" else None
        draw = sample(batch.seeds(k))

        def rule(frontier: Frontier, rows: Ints) -> Ints:
            seen.append(
                loss_so_far(frontier.state) if loss_so_far else np.zeros(len(frontier.state))
            )
            return draw(frontier, rows)

        # With the reward at the end, only an oracle can tell the critic what is already lost.
        advised = not loss_so_far and batch.has_dynamic_oracle
        rollout = batch.roll_out(Walk(np.repeat(range(len(batch)), k), rule), costs=advised)
        trajectory, node, _, action = rollout.decisions
        shortfalls = -self.rewards(batch, rollout)
        if self.options.credit == "sentence":
            shortfalls += batch.best_rewards()[rollout.example]

        before = np.concatenate(seen)[node]
        is_last = np.diff(trajectory, append=-1) != 0
        rewards = before - np.where(is_last, shortfalls[trajectory], np.roll(before, -1))
        if rollout.costs is not None:
            totals = np.cumsum(np.append(0, rollout.costs[node, action]))[:-1]
            before = totals - totals[np.searchsorted(trajectory, trajectory)]
        return rollout, rewards, before

    def _states(self, batch: Batch, rollout: Rollout, errors: Floats) -> Tensor:
        """What the critic reads. Unlike the policy, it may see what depends on gold."""
        trajectory = rollout.decisions.trajectory
        words = batch.lengths[rollout.example[trajectory]]
        step = np.arange(len(trajectory)) - np.searchsorted(trajectory, trajectory)
        entropies = batch.step_entropies(rollout).detach()
        facts = entropies.new_tensor(np.stack([np.log(words), step / words, np.log1p(errors)], 1))
        if (hidden := batch.state_vectors(rollout)) is None:
            hidden = facts.new_zeros(len(facts), self.hidden)
        hidden = nn.functional.normalize(hidden, dim=1)
        return torch.cat([hidden, facts, entropies[:, None]], dim=1)

"""Losses, weights and baselines as pure functions. `group[t]` is trajectory t's example."""

import numpy as np
import torch
from torch import Tensor

from spg.core.arrays import Floats, Ints, compiled
from spg.rollout.loop import ILLEGAL


def policy_gradient_loss(
    log_probs: Tensor, weights: Floats, rewards: Floats, baselines: Floats
) -> Tensor:
    """-Σ w (r - b) log p, with w and b held constant. All arguments are [trajectories]."""
    return -torch.dot(torch.from_numpy(weights * (rewards - baselines)).to(log_probs), log_probs)


def optimal_set_loss(logits: Tensor, optimal: Tensor, margin: float = 0.0) -> Tensor:
    """[states]: -log of the total probability of the optimal actions.

    `logits` and `optimal` are [states, actions]. The margin is added to every other action's logit.
    """
    everything = torch.where(optimal, logits, logits + margin) if margin else logits
    return everything.logsumexp(dim=1) - logits.masked_fill(~optimal, ILLEGAL).logsumexp(dim=1)


def group_sum(values: Floats, group: Ints) -> Floats:
    """[trajectories]: the sum of the values in each one's group."""
    return np.bincount(group, values).astype(float, copy=False)[group]


def group_mean(values: Floats, group: Ints) -> Floats:
    """[trajectories]: the mean of the values in each one's group."""
    return group_sum(values, group) / np.bincount(group)[group]


@compiled
def generalised_advantages(
    rewards: Floats, values: Floats, trajectory: Ints, decay: float
) -> Floats:
    """GAE with no discount and λ = `decay` (arxiv.org/abs/1506.02438). Arrays are [decisions]."""
    advantages = rewards - values
    for step in range(len(rewards) - 2, -1, -1):
        if trajectory[step + 1] == trajectory[step]:
            advantages[step] += values[step + 1] + decay * advantages[step + 1]
    return advantages


def tempered_weights(log_probs: Floats, group: Ints, alpha: float) -> Floats:
    """[trajectories]: p to the power alpha, normalised within each group."""
    top = np.full(group.max() + 1, -np.inf)
    np.fmax.at(top, group, log_probs)
    weights = np.exp(alpha * (log_probs - top[group]))
    return weights / group_sum(weights, group)


def leave_one_out(rewards: Floats, group: Ints) -> Floats:
    """[trajectories]: the mean reward of the other members of each one's group, or 0."""
    return (group_sum(rewards, group) - rewards) / np.maximum(np.bincount(group)[group] - 1, 1)


def running_moments(moments: Floats, rewards: Floats) -> tuple[Floats, Floats, Floats]:
    """Feed rewards one by one to Welford's (count, mean, sum of squared deviations).

    Returns the new moments, and the mean and the sample deviation just after each reward.
    """
    count, mean, squares = moments.tolist()
    means, deviations = [], []
    for reward in rewards.tolist():
        count += 1
        surprise = reward - mean
        mean += surprise / count
        squares += surprise * (reward - mean)
        means.append(mean)
        deviations.append((squares / (count - 1)) ** 0.5 if count > 1 else 0.0)
    return np.array([count, mean, squares]), np.array(means), np.array(deviations)

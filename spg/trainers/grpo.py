"""Group Relative Policy Optimisation (Shao et al. 2024, arxiv.org/abs/2402.03300)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from attrs import frozen
from torch import Tensor

from spg.core.errors import SpgError
from spg.core.settings import setting
from spg.rollout import Walk, sample
from spg.trainers.batch import Batch
from spg.trainers.losses import group_mean
from spg.trainers.policy_gradient import PolicyGradient, PolicyGradientOptions, clipped_loss


@frozen
class GRPOOptions(PolicyGradientOptions):
    standardise: bool = setting(True, "divide each advantage by its group's deviation")
    updates: int = setting(1, "gradient steps on each batch of samples", minimum=1, maximum=100)
    epsilon: float = setting(0.2, "how far from 1 a step's ratio is clipped", minimum=0)

    def __attrs_post_init__(self) -> None:
        if self.samples < 2:
            raise SpgError("grpo compares a sentence's samples, so it needs --samples 2 or more")


class GRPO(PolicyGradient):
    name = "grpo"
    summary = "clipped updates, with each sample judged against its sentence's others"
    Options = GRPOOptions
    options: GRPOOptions

    def cold_start_defaults(self) -> Mapping[str, Any]:
        return {**super().cold_start_defaults(), "standardise": False}

    def update_losses(self, batch: Batch) -> Iterator[Tensor]:
        options, k = self.options, self.options.samples
        rollout = batch.roll_out(Walk(np.repeat(range(len(batch)), k), sample(batch.seeds(k))))
        rewards = self.rewards(batch, rollout)
        advantages = rewards - group_mean(rewards, rollout.example)
        if options.standardise:
            advantages /= np.sqrt(group_mean(advantages**2, rollout.example)) + 1e-6
        # Steps are summed. The paper's mean over them would weigh short trajectories up.
        advantages = advantages[rollout.decisions.trajectory] / k

        sampled = batch.step_log_probs(rollout).detach()
        for _ in range(options.updates):
            log_probs = batch.step_log_probs(rollout)
            loss = clipped_loss(batch, log_probs, sampled, advantages, options.epsilon)
            yield self.regularised(loss, batch, rollout)

"""Imitation with exploration (Goldberg & Nivre 2012)."""

import numpy as np
import torch
from attrs import frozen
from torch import Tensor

from spg.core.oracle import OracleKind
from spg.core.settings import MAX_SAMPLES, setting
from spg.rollout import expert
from spg.trainers.base import Trainer
from spg.trainers.batch import Batch
from spg.trainers.candidates import walkers
from spg.trainers.losses import optimal_set_loss


@frozen
class DynamicOracleOptions:
    exploration: float = setting(
        1.0,
        "chance that a step is sampled from the policy, not the likeliest optimal action",
        minimum=0,
        maximum=1,
    )
    margin: bool = setting(False, "softmax margin: add 1 to non-optimal logits, in the loss only")
    samples: int = setting(1, "trajectories for each sentence", minimum=1, maximum=MAX_SAMPLES)
    gold: bool = setting(False, "make one of the trajectories the static oracle's")


class DynamicOracleTrainer(Trainer):
    name = "dynamic-oracle"
    summary = "follow the policy, and raise the optimal actions' probability at each state"
    Options = DynamicOracleOptions
    options: DynamicOracleOptions

    def needs(self) -> OracleKind:
        return OracleKind.DYNAMIC

    def loss(self, batch: Batch) -> Tensor:
        options = self.options
        rule = expert(batch.seeds(options.samples), options.exploration)
        rollout = batch.roll_out(walkers(batch, options.samples, rule, options.gold), costs=True)
        assert rollout.costs is not None
        batch.log("reward", batch.rewards(rollout).mean())

        nodes = rollout.visits.undecided
        costs = rollout.costs[nodes]
        passes = np.bincount(rollout.steps[1], minlength=len(rollout.costs))[nodes]
        logits = batch.logits(rollout)
        optimal = torch.from_numpy(costs <= costs.min(axis=1, keepdims=True)).to(logits.device)
        losses = optimal_set_loss(logits, optimal, float(options.margin))
        return torch.dot(torch.from_numpy(passes / options.samples).to(losses), losses)

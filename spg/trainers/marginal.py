"""The buffer as gold of which only one trajectory need be right."""

import numpy as np
import torch
from torch import Tensor

from spg.core.arrays import Floats, Ints
from spg.rollout import Rollout
from spg.trainers.batch import Batch
from spg.trainers.buffer import Buffer, replayed
from spg.trainers.buffered import Buffered
from spg.trainers.losses import tempered_weights


class MML(Buffered):
    """Maximum marginal likelihood (Guu et al. 2017, arxiv.org/abs/1704.07926)."""

    name = "mml"
    summary = "raise the total probability of each example's best trajectories so far"

    def buffer_loss(
        self, batch: Batch, buffers: list[Buffer], samples: Rollout, rewards: Floats
    ) -> Tensor:
        if not any(buffer.paths for buffer in buffers):
            return torch.zeros(())
        rollout, _ = replayed(batch, buffers)
        log_probs = batch.log_probs(rollout)
        weights = self.weights(log_probs.detach().cpu().double().numpy(), rollout.example)
        return -log_probs.new_tensor(weights) @ log_probs

    def weights(self, log_probs: Floats, example: Ints) -> Floats:
        """[trajectories]. Each one's share of its buffer gives the gradient of log π(B)."""
        return tempered_weights(log_probs, example, 1.0)


class HardEM(MML):
    """Min et al. 2019, arxiv.org/abs/1909.04849."""

    name = "hard-em"
    summary = "raise the probability of the likeliest of each example's best trajectories so far"

    def weights(self, log_probs: Floats, example: Ints) -> Floats:
        order = np.lexsort((-log_probs, example))
        likeliest = order[np.unique(example[order], return_index=True)[1]]
        return np.bincount(likeliest, minlength=len(example)).astype(float)

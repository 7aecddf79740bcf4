"""Memory Augmented Policy Optimisation (Liang et al. 2018, arxiv.org/abs/1807.02322)."""

import numpy as np
from attrs import frozen
from torch import Tensor

from spg.core.arrays import Floats
from spg.core.settings import MAX_SAMPLES, setting
from spg.rollout import Rollout
from spg.trainers.batch import Batch
from spg.trainers.buffer import Buffer, packed, replayed
from spg.trainers.buffered import Buffered, BufferOptions
from spg.trainers.losses import leave_one_out, policy_gradient_loss, tempered_weights
from spg.trainers.policy_gradient import deviation


@frozen
class MAPOOptions(BufferOptions):
    samples: int = setting(8, "k, the samples for each sentence", minimum=2, maximum=MAX_SAMPLES)
    buffer_weight: float = setting(
        0.1, "the least weight of a buffer, however improbable it is", minimum=0, maximum=1
    )


class MAPO(Buffered):
    name = "mapo"
    summary = "the expected reward: exact over the best trajectories so far, and sampled elsewhere"
    Options = MAPOOptions
    options: MAPOOptions

    def buffer_loss(
        self, batch: Batch, buffers: list[Buffer], samples: Rollout, rewards: Floats
    ) -> Tensor:
        k, least = self.options.samples, self.options.buffer_weight
        buffers = [buffer.first(self.options.buffer) for buffer in buffers]
        pairs = zip(samples.example, samples.actions(), strict=True)
        # Rejecting those in the buffer leaves the others with a total weight of 1 - π(B).
        outside = np.array([packed(path) not in buffers[n].paths for n, path in pairs]) / k
        means, baselines = rewards.reshape(-1, k).mean(1), leave_one_out(rewards, samples.example)
        best = [max(b.paths.values(), default=means[n]) for n, b in enumerate(buffers)]
        scale = deviation(batch, np.array(best), means)

        exact: Tensor | float = 0.0
        if any(buffer.paths for buffer in buffers):
            kept, earned = replayed(batch, buffers)
            log_probs = batch.log_probs(kept)
            constants = log_probs.detach().cpu().double().numpy()
            mass = np.bincount(kept.example, np.exp(constants), len(batch))
            raise_by = np.array([bool(b.paths) for b in buffers]) * np.maximum(least - mass, 0)
            weights = (mass + raise_by)[kept.example] * tempered_weights(constants, kept.example, 1)
            exact = policy_gradient_loss(log_probs, weights, earned, means[kept.example])
            outside *= 1 - (raise_by / np.maximum(1 - mass, 1e-9))[samples.example]
        sampled = policy_gradient_loss(batch.log_probs(samples), outside, rewards, baselines)
        return (exact + sampled) / scale

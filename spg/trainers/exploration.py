"""Keeping a policy from settling on one output before it has learned to read its input."""

import numpy as np
import torch
from torch import Tensor

from spg.core.arrays import Ints
from spg.rollout import Rollout
from spg.trainers.batch import Batch


def variety(batch: Batch, rollout: Rollout) -> float:
    """The entropy of all the batch's actions at a step, as a share of a uniform policy's own.

    It is 0 if every example gets the same output. It stays high for a policy that is sure of a
    different output for each, which needs no more exploration. All workers must call it.
    """
    trajectory, node, _, action = rollout.decisions
    step = np.arange(len(trajectory)) - np.searchsorted(trajectory, trajectory)
    own = np.stack([step, action, rollout.visits.legal.sum(axis=1)[node]])
    step, action, choices = np.hstack(batch.gather([own]))
    if not len(step):
        return 1.0
    entropy = np.log(_counts(step) / _counts(step * (action.max() + 1) + action)).sum()
    # A few samples cannot show the entropy of many actions.
    share = float(entropy / max(np.log(np.minimum(choices, _counts(step))).sum(), 1e-9))
    batch.log("variety", share)
    return share


def barriers(batch: Batch, rollout: Rollout) -> Tensor:
    """[decisions]: KL(uniform ‖ policy), over the legal actions.

    Unlike the entropy, it still pulls on an action whose probability is nearly 0.
    """
    log_probs, visits = batch.logits(rollout).log_softmax(dim=1), rollout.visits
    legal = log_probs.new_tensor(visits.legal[visits.undecided])
    divergences = -(legal * log_probs).sum(dim=1) / legal.sum(dim=1) - legal.sum(dim=1).log()
    return divergences[torch.from_numpy(rollout.decisions.row)]


def _counts(values: Ints) -> Ints:
    """How often each of them occurs."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]

"""From a policy's logits to log-probabilities, masked alike for sampling and for losses."""

from typing import Any

import torch
from torch import Tensor

from spg.core.arrays import Floats
from spg.core.policy import Policy, Visits
from spg.rollout.loop import ILLEGAL, Scorer


def masked(logits: Tensor, visits: Visits) -> Tensor:
    legal = torch.from_numpy(visits.legal[visits.undecided]).to(logits.device)
    return torch.where(legal, _checked(logits, visits), ILLEGAL)


def step_scorer(policy: Policy, encoding: Any, normalise: bool = True) -> Scorer:
    """Scores one rollout step by step. Call it with gradients off.

    Without `normalise` it gives the bare logits, which are enough to choose greedily.
    """
    memory = policy.memory(encoding)

    def scorer(visits: Visits) -> Floats:
        # Masking after the transfer saves sending the mask to the device.
        logits = policy.score(encoding, visits, memory).cpu()
        if normalise:
            return masked(logits, visits).log_softmax(dim=1).numpy()
        return _checked(logits, visits).contiguous().numpy()

    return scorer


def _checked(logits: Tensor, visits: Visits) -> Tensor:
    if logits.shape != (expected := (len(visits.undecided), visits.legal.shape[1])):
        raise ValueError(f"the policy's logits have the shape {(*logits.shape,)}, not {expected}")
    return logits.float()

"""From a policy's logits to log-probabilities, masked alike for sampling and for losses."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from spg.core.arrays import Bools, Floats, Ints, compiled
from spg.core.policy import Policy, Visits
from spg.rollout.loop import Scorer

ILLEGAL = -1e9
"""An illegal action's logit. It is finite, so that its probability times its log is 0."""


def masked(logits: Tensor, visits: Visits) -> Tensor:
    logits = logits.float()
    if logits.device.type != "cpu":
        illegal = torch.from_numpy(~visits.legal[visits.undecided]).to(logits.device)
        return logits.masked_fill(illegal, ILLEGAL)
    if logits.requires_grad:
        return _Masked.apply(logits, visits)
    return _filled(logits, visits, ILLEGAL)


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
        return _matrix(logits.float(), visits)

    return scorer


class _Masked(torch.autograd.Function):
    """On the CPU, `masked_fill` takes three times as long as the softmax that follows it."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, visits: Visits) -> Tensor:
        ctx.visits = visits
        return _filled(logits.detach(), visits, ILLEGAL)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _filled(gradient, ctx.visits, 0.0), None


def _matrix(values: Tensor, visits: Visits) -> Floats:
    if values.shape != (expected := (len(visits.undecided), visits.legal.shape[1])):
        raise ValueError(f"the policy's logits have the shape {(*values.shape,)}, not {expected}")
    return values.contiguous().numpy()


def _filled(values: Tensor, visits: Visits, fill: float) -> Tensor:
    matrix = _matrix(values, visits)
    return torch.from_numpy(_where_legal(matrix, visits.legal, visits.undecided, np.float32(fill)))


@compiled
def _where_legal(values: Floats, legal: Bools, rows: Ints, fill: np.float32) -> Floats:
    result = np.empty_like(values)
    for number, row in enumerate(rows):
        source, allowed, target = values[number], legal[row], result[number]
        for action in range(len(target)):
            value = source[action]
            target[action] = value if allowed[action] else fill
    return result

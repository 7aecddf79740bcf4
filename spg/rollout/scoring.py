"""From a policy's logits to log-probabilities, masked alike for sampling and for losses."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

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
    # The MDP needs each step's scores before it can go on, so a GPU would be waited for every time.
    if not all(weights.is_cpu for weights in policy.parameters()):
        policy, encoding = copied_to_cpu(policy, encoding)
    memory = policy.memory(encoding)

    def scorer(visits: Visits) -> Floats:
        logits = policy.score(encoding, visits, memory).cpu()
        if normalise:
            return masked(logits, visits).log_softmax(dim=1).numpy()
        return _checked(logits, visits).contiguous().numpy()

    return scorer


def copied_to_cpu(policy: Policy, encoding: Any) -> tuple[Policy, Any]:
    """Without gradients. An encoding may be any object, with tensors at any depth."""
    moved = {id(weights): weights.detach().cpu() for weights in policy.parameters()}
    with _CopyingToCpu():
        return deepcopy((policy, encoding), moved)


class _CopyingToCpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__:
            return args[0].detach().cpu()
        return func(*args, **(kwargs or {}))


def _checked(logits: Tensor, visits: Visits) -> Tensor:
    if logits.shape != (expected := (len(visits.undecided), visits.legal.shape[1])):
        raise ValueError(f"the policy's logits have the shape {(*logits.shape,)}, not {expected}")
    return logits.float()

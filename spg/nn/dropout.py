"""Dropout by masks, which a policy can draw once and apply both to sample and to score."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def dropout_mask(shape: Sequence[int], rate: float, device: torch.device) -> Tensor:
    """A mask to multiply by, drawn from torch's seed."""
    if device.type != "cpu":
        return torch.rand(shape, device=device).ge_(rate).div_(1 - rate)
    # Sixteen of numpy's random bits take a tenth of the time of one of torch's floats.
    size, generator = math.prod(shape), np.random.SFC64(int(torch.randint(2**62, ())))
    kept = generator.random_raw(size // 4 + 1).view(np.uint16)[:size] >= int(rate * 2**16)
    return torch.from_numpy(kept * np.float32(1 / (1 - rate))).view(*shape)


def dropped(vectors: Tensor, rate: float) -> Tensor:
    if not rate:
        return vectors
    return vectors * dropout_mask(vectors.shape, rate, vectors.device).to(vectors.dtype)

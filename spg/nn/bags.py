"""Sums of table rows, the inner loop of feed-forward policies."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from spg.core.arrays import Floats, Ints, compiled


def sum_bags(table: Tensor, bags: Tensor) -> Tensor:
    """[bags, width]: the sum of `table`'s rows for each row of `bags`."""
    if table.device.type != "cpu":
        return torch.nn.functional.embedding_bag(bags, table, mode="sum")
    if torch.is_grad_enabled() and table.requires_grad:
        return _SumBags.apply(table, bags)
    return torch.from_numpy(_gather(table.detach().numpy(), bags.numpy()))


class _SumBags(torch.autograd.Function):
    """On the CPU, `embedding_bag` sorts its indices on the way back, which costs more than this."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, bags: Tensor) -> Tensor:
        ctx.bags, ctx.height = bags.numpy(), len(table)
        return torch.from_numpy(_gather(table.detach().numpy(), ctx.bags))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(_scatter(gradient.contiguous().numpy(), ctx.bags, ctx.height)), None


@compiled
def _gather(table: Floats, bags: Ints) -> Floats:
    sums = np.zeros((len(bags), table.shape[1]), table.dtype)
    for bag in range(len(bags)):
        total = sums[bag]
        for row in bags[bag]:
            if row >= len(table):
                raise IndexError("an observation's symbol is out of range")
            addend = table[row]
            for unit in range(len(total)):
                total[unit] += addend[unit]
    return sums


@compiled
def _scatter(gradient: Floats, bags: Ints, height: int) -> Floats:
    table = np.zeros((height, gradient.shape[1]), gradient.dtype)
    for bag in range(len(bags)):
        addend = gradient[bag]
        for row in bags[bag]:
            total = table[row]
            for unit in range(len(total)):
                total[unit] += addend[unit]
    return table

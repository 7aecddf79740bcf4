"""An LSTM whose steps form a forest: any earlier state can be continued, any number of times.

That covers a stack LSTM, where a push continues the state beneath it, and a prefix tree of action
histories. All steps at the same depth are computed together.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.arrays import Ints, compiled
from spg.nn.table import Table


class ForestLSTM(nn.Module):
    """A state is the hidden vector followed by the cell, so it has `2 * width` entries.

    With several `groups`, this is that many independent LSTMs side by side, each with its share of
    the inputs and of the units.
    """

    input_mask: Tensor
    recurrent_mask: Tensor

    def __init__(self, input_width: int, width: int, groups: int = 1) -> None:
        super().__init__()
        self.width = width
        self.groups = groups
        bound = (width / groups) ** -0.5
        # The gates are in the order output, input, forget, candidate.
        self.input = nn.Parameter(torch.empty(input_width, 4 * width).uniform_(-bound, bound))
        self.recurrent = nn.Parameter(torch.empty(width, 4 * width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.tensor([0.0, 0.0, 1.0, 0.0]).repeat_interleave(width))
        for name, height in ("input_mask", input_width), ("recurrent_mask", width):
            source, target = (torch.arange(size) * groups // size for size in (height, width))
            mask = (source[:, None] == target).repeat(1, 4).float()
            self.register_buffer(name, mask, persistent=False)

    def forward(self, inputs: Tensor, parents: Ints, seeds: Tensor) -> Tensor:
        """The state after each input, [steps, 2 * width].

        `parents` names the state that each step continues, counting the seeds and then the steps.
        A parent comes before its children.
        """
        weights: tuple[Tensor, Tensor] = self.input, self.recurrent
        if self.groups > 1:
            weights = self.input * self.input_mask, self.recurrent * self.recurrent_mask
        gates = torch.addmm(self.bias, inputs, weights[0])
        indices, bounds = _levels(parents, len(seeds))
        schedule = torch.from_numpy(indices).to(gates.device), bounds.tolist()
        if torch.is_grad_enabled():
            return _Forest.apply(gates, weights[1], seeds, *schedule)
        return _run(gates, weights[1], seeds, *schedule)[0]

    def grow(self, states: Table, inputs: Tensor, parents: Ints) -> Tensor:
        """Append steps to a table of states. A parent is a row of it, perhaps one of the new."""
        old, renumbered = _split_parents(parents, len(states))
        new = self.forward(inputs, renumbered, states.read(old))
        states.append(new)
        return new


def _run(
    gates: Tensor, recurrent: Tensor, seeds: Tensor, indices: Tensor, bounds: list[int]
) -> tuple[Tensor, Tensor, Tensor]:
    """The result; and, in the order of the levels, all states and the activated gates."""
    order, rank, parents = indices
    width, first = len(recurrent), len(seeds)
    gates = gates.index_select(0, order)
    states = seeds.new_empty((first + len(gates), 2 * width))
    states[:first] = seeds
    for start, end in pairwise(bounds):
        hidden, cell = states.index_select(0, parents[start:end]).chunk(2, 1)
        level = gates[start:end].addmm_(hidden, recurrent)
        level[:, : 3 * width].sigmoid_()
        output, admit, keep, candidate = level.chunk(4, 1)
        new_hidden, new_cell = states[first + start : first + end].chunk(2, 1)
        torch.addcmul(keep * cell, admit, candidate.tanh_(), out=new_cell)
        torch.mul(output, new_cell.tanh(), out=new_hidden)
    return states[first:].index_select(0, rank), states, gates


class _Forest(torch.autograd.Function):
    """Autograd would record a dozen operations and a weight gradient for every level."""

    @staticmethod
    def forward(
        ctx: Any,
        gates: Tensor,
        recurrent: Tensor,
        seeds: Tensor,
        indices: Tensor,
        bounds: list[int],
    ) -> Tensor:
        result, states, gates = _run(gates, recurrent, seeds, indices, bounds)
        ctx.save_for_backward(recurrent, states, gates, indices)
        ctx.bounds = bounds
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        recurrent, states, gates, (order, rank, parents) = ctx.saved_tensors
        width, first = len(recurrent), len(states) - len(gates)
        output, admit, keep, candidate = gates.chunk(4, 1)
        hidden, cell = states.index_select(0, parents).chunk(2, 1)
        squashed = states[first:, width:].tanh()

        # Local derivatives: of the hidden vector by the output gate, of the cell by the others.
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        d_gates[:, 3 * width :] = 1 - candidate.square()
        for part, factor in zip(
            d_gates.chunk(4, 1), (squashed, candidate, cell, admit), strict=True
        ):
            part.mul_(factor)
        hidden_by_cell = output * (1 - squashed.square())

        d_states = torch.cat([gradient.new_zeros((first, 2 * width)), gradient[order]])
        transposed = recurrent.T.contiguous()
        for start, end in reversed(list(pairwise(ctx.bounds))):
            d_hidden, d_cell = d_states[first + start : first + end].chunk(2, 1)
            d_cell.addcmul_(d_hidden, hidden_by_cell[start:end])
            level = d_gates[start:end].mul_(torch.cat([d_hidden, d_cell, d_cell, d_cell], 1))
            d_parents = torch.cat([level @ transposed, d_cell * keep[start:end]], 1)
            d_states.index_add_(0, parents[start:end], d_parents)
        return d_gates.index_select(0, rank), hidden.T @ d_gates, d_states[:first], None, None


@compiled
def _levels(parents: Ints, seeds: int) -> tuple[Ints, Ints]:
    """Sort steps by depth. Returns their order, its inverse and their renumbered parents as three
    rows, and where each depth begins."""
    depth = np.zeros(len(parents), np.int64)
    bounds = np.zeros(len(parents) + 2, np.int64)
    levels = 0
    for step, parent in enumerate(parents):
        if parent < 0 or parent >= seeds + step:
            raise IndexError("a step's parent must be a seed or an earlier step")
        if parent >= seeds:
            depth[step] = depth[parent - seeds] + 1
        bounds[depth[step] + 1] += 1
        levels = max(levels, depth[step] + 1)
    bounds = np.cumsum(bounds[: levels + 1])
    indices, free = np.empty((3, len(parents)), np.int64), bounds.copy()
    for step, parent in enumerate(parents):
        place = free[depth[step]]
        free[depth[step]] += 1
        indices[0, place], indices[1, step] = step, place
        indices[2, place] = parent if parent < seeds else seeds + indices[1, parent - seeds]
    return indices, bounds


@compiled
def _split_parents(parents: Ints, rows: int) -> tuple[Ints, Ints]:
    """The parents among a table's `rows`, and all parents renumbered with those as the seeds."""
    old = parents[parents < rows]
    renumbered, seed = np.empty(len(parents), np.int64), 0
    for step, parent in enumerate(parents):
        renumbered[step] = seed if parent < rows else len(old) + parent - rows
        seed += parent < rows
    return old, renumbered

"""A BiLSTM's forward pass for prediction on the CPU, where it is faster than torch's.

It computes no padding, and projects each distinct token of the first layer once.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from spg.core.policy import TokenVectors

Product = Callable[[Tensor], Tensor]
MakeProduct = Callable[[Tensor, Tensor | None], Product]


class Cell(NamedTuple):
    """An LSTM's two matrix products."""

    project: Product
    recur: Product
    width: int


def float_product(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(linear, weight=weight, bias=bias)


def cell_of(lstm: nn.Module, make: MakeProduct) -> Cell:
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    # tanh(x) = 2 sigmoid(2x) - 1, and sigmoid is four times as fast. So the candidate's weights
    # and the cell are doubled.
    width = hidden_weight.shape[1]
    scale = torch.tensor([1.0, 1.0, 2.0, 1.0]).repeat_interleave(width)
    project = make(input_weight * scale[:, None], (input_bias + hidden_bias) * scale)
    return Cell(project, make(hidden_weight * scale[:, None], None), width)


def packed_bilstm(layers: Iterable[tuple[Cell, Cell]], tokens: TokenVectors) -> TokenVectors:
    """A layer is a forward and a backward cell.

    The result's rows go step by step, and within a step from the longest sentence down.
    """
    order = np.argsort(-tokens.lengths, kind="stable")
    last = tokens.lengths[order] + 1
    step, rank = np.nonzero(np.arange(last[0] + 1)[:, None] <= last)
    bounds = np.searchsorted(step, np.arange(last[0] + 2))
    ahead, behind = np.arange(len(step)), bounds[last[rank] - step] + rank

    states, rows = tokens.vectors, tokens.index[order[rank], step]
    for pair in layers:
        inputs, states = states, states.new_empty(len(step), 2 * pair[0].width)
        for lstm, half, visits in zip(pair, states.chunk(2, 1), (ahead, behind), strict=True):
            hidden = _run(lstm, inputs, torch.from_numpy(rows[visits]), bounds.tolist())
            half.index_copy_(0, torch.from_numpy(visits), hidden)
        rows = ahead

    position = np.minimum(np.arange(tokens.index.shape[1]), tokens.lengths[:, None] + 1)
    return TokenVectors(states, bounds[position] + np.argsort(order)[:, None], tokens.lengths)


def _run(lstm: Cell, inputs: Tensor, rows: Tensor, bounds: list[int]) -> Tensor:
    """The hidden state after each of `inputs[rows]`. Step t reads from `bounds[t]` to the next."""
    project, recur, width = lstm
    projected = project(inputs) if len(inputs) < len(rows) else None
    result = inputs.new_empty(len(rows), width)
    hidden, cell = inputs.new_zeros(2, bounds[1], width)
    for start, end in pairwise(bounds):
        if projected is None:
            gates = project(inputs.index_select(0, rows[start:end]))
        else:
            gates = projected.index_select(0, rows[start:end])
        gates.add_(recur(hidden[: end - start])).sigmoid_()
        admit, keep, candidate, output = gates.chunk(4, 1)
        cell = cell[: end - start].mul_(keep).addcmul_(admit, candidate.sub_(0.5), value=4)
        hidden = torch.sigmoid(cell, out=result[start:end]).sub_(0.5).mul_(output).mul_(2)
    return result

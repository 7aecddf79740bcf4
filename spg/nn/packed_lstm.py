"""A BiLSTM's forward pass for prediction on the CPU, where it is faster than torch's.

It computes no padding, and projects each distinct token of the first layer once.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from spg.core.policy import TokenVectors


def packed_bilstm(layers: Iterable[tuple[Any, Any]], tokens: TokenVectors) -> TokenVectors:
    """A layer is a forward and a backward `nn.LSTM`.

    The result's rows go step by step, and within a step from the longest sentence down.
    """
    order = np.argsort(-tokens.lengths, kind="stable")
    last = tokens.lengths[order] + 1
    step, rank = np.nonzero(np.arange(last[0] + 1)[:, None] <= last)
    bounds = np.searchsorted(step, np.arange(last[0] + 2))
    ahead, behind = np.arange(len(step)), bounds[last[rank] - step] + rank

    states, rows = tokens.vectors, tokens.index[order[rank], step]
    for pair in layers:
        inputs, states = states, states.new_empty(len(step), 2 * pair[0].hidden_size)
        for lstm, half, visits in zip(pair, states.chunk(2, 1), (ahead, behind), strict=True):
            hidden = _run(lstm, inputs, torch.from_numpy(rows[visits]), bounds.tolist())
            half.index_copy_(0, torch.from_numpy(visits), hidden)
        rows = ahead

    position = np.minimum(np.arange(tokens.index.shape[1]), tokens.lengths[:, None] + 1)
    return TokenVectors(states, bounds[position] + np.argsort(order)[:, None], tokens.lengths)


def _run(lstm: nn.LSTM, inputs: Tensor, rows: Tensor, bounds: list[int]) -> Tensor:
    """The hidden state after each of `inputs[rows]`. Step t reads from `bounds[t]` to the next."""
    width = lstm.hidden_size
    # tanh(x) = 2 sigmoid(2x) - 1, and sigmoid is four times as fast. So the candidate's weights
    # and the cell are doubled.
    scale = torch.tensor([1.0, 1.0, 2.0, 1.0]).repeat_interleave(width)
    *weights, input_bias, hidden_bias = lstm.parameters()
    project, recur = (weight * scale[:, None] for weight in weights)
    bias = (input_bias + hidden_bias) * scale
    projected = linear(inputs, project, bias) if len(inputs) < len(rows) else None

    result = inputs.new_empty(len(rows), width)
    hidden, cell = inputs.new_zeros(2, bounds[1], width)
    for start, end in pairwise(bounds):
        if projected is None:
            gates = linear(inputs.index_select(0, rows[start:end]), project, bias)
        else:
            gates = projected.index_select(0, rows[start:end])
        gates.add_(linear(hidden[: end - start], recur)).sigmoid_()
        admit, keep, candidate, output = gates.chunk(4, 1)
        cell = cell[: end - start].mul_(keep).addcmul_(admit, candidate.sub_(0.5), value=4)
        hidden = torch.sigmoid(cell, out=result[start:end]).sub_(0.5).mul_(output).mul_(2)
    return result

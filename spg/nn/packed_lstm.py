"""A BiLSTM's forward pass for prediction on the CPU, where it is faster than torch's.

It computes no padding, projects each distinct token of the first layer once, and takes a step's
gates in one pass.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.arrays import Floats, Ints, compiled, compiled_sums
from spg.core.policy import TokenVectors
from spg.nn.products import linear, multiply_rows

Product = Callable[[Tensor], Tensor]
MakeProduct = Callable[[Tensor, Tensor | None], Product]

_FEW_SENTENCES = 4
"""For so few, one kernel takes all the steps sooner than torch could be called for each."""


class Cell(NamedTuple):
    """An LSTM's two matrix products. `weights` are those of `recur`, if it is in float32."""

    project: Product
    recur: Product
    width: int
    weights: Floats | None


def float_product(weight: Tensor, bias: Tensor | None) -> Product:
    return partial(linear, weight=weight, bias=bias)


def cell_of(lstm: nn.Module, make: MakeProduct) -> Cell:
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    products = make(input_weight, input_bias + hidden_bias), make(hidden_weight, None)
    weights = hidden_weight.detach().numpy() if make is float_product else None
    return Cell(*products, hidden_weight.shape[1], weights)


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
        for lstm, first, visits in zip(pair, (0, pair[0].width), (ahead, behind), strict=True):
            _run(lstm, inputs, rows[visits], bounds, states.numpy(), visits, first)
        rows = ahead

    position = np.minimum(np.arange(tokens.index.shape[1]), tokens.lengths[:, None] + 1)
    return TokenVectors(states, bounds[position] + np.argsort(order)[:, None], tokens.lengths)


def _run(
    lstm: Cell,
    inputs: Tensor,
    rows: Ints,
    bounds: Ints,
    states: Floats,
    visits: Ints,
    first: int,
) -> None:
    """Write the state after each of `inputs[rows]` to `states[visits, first:]`.

    Step t reads from `bounds[t]` to the next.
    """
    project, recur, width, weights = lstm
    projected = project(inputs).numpy()
    hidden, cell = np.zeros((2, bounds[1], width), np.float32)
    if weights is not None and len(hidden) <= _FEW_SENTENCES:
        _steps(weights, bounds, projected, rows, cell, hidden, states, visits, first)
        return
    for start, end in pairwise(bounds.tolist()):
        gates = recur(torch.from_numpy(hidden[: end - start])).numpy()
        _step(gates, projected, rows[start:end], cell, hidden, states, visits[start:end], first)


@compiled
def _steps(
    weights: Floats,
    bounds: Ints,
    projected: Floats,
    read: Ints,
    cells: Floats,
    hiddens: Floats,
    states: Floats,
    visits: Ints,
    first: int,
) -> None:
    gates, units = np.empty((len(cells), len(weights)), np.float32), np.arange(len(weights))
    for step in range(len(bounds) - 1):
        start, end = bounds[step], bounds[step + 1]
        for row in range(end - start):
            multiply_rows(weights, units, hiddens[row], gates[row])
        own = gates[: end - start]
        _step(own, projected, read[start:end], cells, hiddens, states, visits[start:end], first)


@compiled_sums
def _step(
    gates: Floats,
    projected: Floats,
    read: Ints,
    cells: Floats,
    hiddens: Floats,
    states: Floats,
    visits: Ints,
    first: int,
) -> None:
    """As separate operations of torch, this takes three to ten times as long."""
    width, half = cells.shape[1], np.float32(0.5)
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so with halved gates one function serves all four.
    scales = np.full(4 * width, half)
    scales[2 * width : 3 * width] = 1
    for row in range(len(gates)):
        gate, addend, cell, hidden = gates[row], projected[read[row]], cells[row], hiddens[row]
        for unit in range(4 * width):
            gate[unit] = _tanh((gate[unit] + addend[unit]) * scales[unit])
        keep, candidate, output = gate[width:], gate[2 * width :], gate[3 * width :]
        for unit in range(width):
            kept = (half * keep[unit] + half) * cell[unit]
            cell[unit] = kept + (half * gate[unit] + half) * candidate[unit]
        state = states[visits[row], first:]
        for unit in range(width):
            hidden[unit] = state[unit] = (half * output[unit] + half) * _tanh(cell[unit])


@compiled_sums
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-6. Unlike the library's tanh, it vectorises."""
    f = np.float32
    x = min(max(x, f(-7.6)), f(7.6))
    s = x * x
    top = ((((s + f(2145)) * s + f(675675)) * s + f(64324260)) * s + f(1964187225)) * s
    bottom = (((f(66) * s + f(45045)) * s + f(7567560)) * s + f(413513100)) * s + f(6547290750)
    return np.divide(x * (top + f(13749310575)), bottom * s + f(13749310575))

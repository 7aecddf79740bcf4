"""A bidirectional LSTM over token vectors."""

import numpy as np
import torch
from torch import nn

from spg.core.policy import TokenVectors
from spg.nn.dropout import dropped
from spg.nn.packed_lstm import Cell, MakeProduct, cell_of, float_product, packed_bilstm
from spg.nn.products import derived, predicts_on_cpu


class BiLSTM(nn.Module):
    """A token's new vector is its forward state, then its backward state."""

    def __init__(self, inputs: int, units: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.width, self.dropout = 2 * units, dropout
        widths = [inputs] + [self.width] * (layers - 1)
        self.forwards = nn.ModuleList(_lstm(width, units) for width in widths)
        self.backwards = nn.ModuleList(_lstm(width, units) for width in widths)
        self._fixed: list[tuple[Cell, Cell]] = []

    def fix_products(self, make: MakeProduct) -> None:
        """Predict through products that are made from the weights as they are now."""
        self._fixed = self._cells(make)

    def _cells(self, make: MakeProduct = float_product) -> list[tuple[Cell, Cell]]:
        pairs = zip(self.forwards, self.backwards, strict=True)
        return [(cell_of(ahead, make), cell_of(behind, make)) for ahead, behind in pairs]

    def forward(self, tokens: TokenVectors) -> TokenVectors:
        if predicts_on_cpu(self, tokens.vectors):
            return packed_bilstm(self._fixed or derived(self, self._cells), tokens)
        count, steps = tokens.index.shape
        # torch's packed sequences are slow on the CPU. Reversing each sentence in place keeps its
        # padding behind it in both directions, where it affects nothing.
        step, last = np.arange(steps)[:, None], tokens.lengths + 1
        mirrored = np.where(step <= last, last - step, step) * count + np.arange(count)
        rows = torch.from_numpy(np.stack([tokens.index.T.ravel(), mirrored.ravel()]))
        by_step, mirror = rows.to(tokens.vectors.device)

        states = tokens.vectors.index_select(0, by_step)
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            ahead = forward(states.view(steps, count, -1))[0].flatten(0, 1)
            behind = backward(states.index_select(0, mirror).view(steps, count, -1))[0]
            states = torch.cat([ahead, behind.flatten(0, 1).index_select(0, mirror)], dim=1)
            states = dropped(states, self.dropout * self.training)

        index = (np.minimum(step, last) * count + np.arange(count)).T
        return TokenVectors(states, np.ascontiguousarray(index), tokens.lengths)


def _lstm(inputs: int, units: int) -> nn.LSTM:
    lstm = nn.LSTM(inputs, units)
    for name, parameter in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        else:
            nn.init.zeros_(parameter)
    return lstm

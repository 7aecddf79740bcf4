"""A feed-forward policy over a few slots, each holding a token or a small symbol.

Its first layer is linear in the slots. Each token is projected once for each slot, and a state's
hidden layer is then a sum of gathered rows, which all samples of a sentence share.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from attrs import define
from torch import Tensor, nn

from spg.core.arrays import Ints, compiled
from spg.core.policy import Policy, TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.bags import sum_bags

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "cube": lambda hidden: hidden.pow(3),
}
_SYMBOL_WIDTH = 32


def dropout_mask(shape: Sequence[int], rate: float, device: torch.device) -> Tensor:
    """A mask to multiply by. Unlike `nn.Dropout`, it can be applied twice."""
    return torch.rand(shape, device=device).ge_(rate).div_(1 - rate)


def dropped(vectors: Tensor, rate: float) -> Tensor:
    """Dropout. On the CPU this is faster than torch's own."""
    if not rate:
        return vectors
    return vectors * dropout_mask(vectors.shape, rate, vectors.device).to(vectors.dtype)


@define(eq=False)
class SlotEncoding:
    """`table` has a row for each vector and slot, then the rows of empty slots and symbols."""

    table: Tensor
    index: Ints
    first_symbol_row: int
    masks: Tensor | None


class SlotLayer(nn.Module):
    """A hidden layer over observations whose columns are token positions, then symbols.

    `symbols` gives the number of values that each symbol column can take. In any column, -1 means
    empty.
    """

    def __init__(
        self, token_width: int, token_slots: int, symbols: Sequence[int], options: PolicyOptions
    ) -> None:
        super().__init__()
        self.options = options
        self.token_slots = token_slots
        self.activation = _ACTIVATIONS[options.activation]
        self.project = nn.Linear(token_width, token_slots * options.hidden, bias=False)
        self.bias = nn.Parameter(torch.zeros(options.hidden))
        self.empty = nn.Parameter(torch.zeros(token_slots, options.hidden))
        # Columns with equally many values are taken to hold the same kind of symbol.
        self.symbols = nn.ParameterDict(
            {str(size): torch.randn(size + 1, _SYMBOL_WIDTH) for size in sorted(set(symbols))}
        )
        self.project_symbols = nn.Parameter(
            torch.empty(len(symbols), _SYMBOL_WIDTH, options.hidden)
        )
        bound = (token_slots * token_width + len(symbols) * _SYMBOL_WIDTH) ** -0.5
        nn.init.uniform_(self.project.weight, -bound, bound)
        nn.init.uniform_(self.project_symbols, -bound, bound)

        self._sizes = list(symbols)
        heights = [1] * token_slots + [size + 1 for size in symbols]
        self._empty_rows = np.cumsum([1, *heights[:-1]], dtype=np.int64)  # Row 0 is the bias.

    def encode(self, tokens: TokenVectors) -> SlotEncoding:
        projected = self.project(tokens.vectors).view(-1, self.options.hidden)
        with torch.autocast(projected.device.type, enabled=False):
            symbol_rows = [
                self.symbols[str(size)] @ weights
                for size, weights in zip(self._sizes, self.project_symbols.unbind(), strict=True)
            ]
            table = torch.cat([projected.float(), self.bias[None], self.empty, *symbol_rows])
        masks = None
        if self.training and self.options.hidden_dropout:
            shape = tokens.index.size, self.options.hidden
            masks = dropout_mask(shape, self.options.hidden_dropout, table.device)
        return SlotEncoding(table, tokens.index, len(projected), masks)

    def forward(
        self, encoding: SlotEncoding, example: Ints, observation: Ints, extra: Tensor | None = None
    ) -> Tensor:
        """[rows, hidden], after the activation and dropout. `extra` is added before them."""
        rows = _table_rows(
            encoding.index,
            example,
            observation,
            self.token_slots,
            encoding.first_symbol_row,
            self._empty_rows,
        )
        bags = torch.from_numpy(rows).to(encoding.table.device)
        total = sum_bags(encoding.table, bags[:, :-1])
        hidden = self.activation(total if extra is None else total + extra)
        if encoding.masks is None:
            return hidden
        return hidden * encoding.masks.index_select(0, bags[:, -1])


class SlotPolicy(Policy[SlotEncoding]):
    """A `SlotLayer` and a logit for each of a fixed set of actions."""

    def __init__(
        self,
        token_width: int,
        token_slots: int,
        symbols: Sequence[int],
        actions: int,
        options: PolicyOptions,
    ) -> None:
        super().__init__()
        self.slots = SlotLayer(token_width, token_slots, symbols, options)
        self.output = nn.Linear(options.hidden, actions)

    def encode(self, tokens: TokenVectors) -> SlotEncoding:
        return self.slots.encode(tokens)

    def score(self, encoding: SlotEncoding, visits: Visits, memory: None) -> Tensor:
        rows = visits.undecided
        return self.output(self.slots(encoding, visits.example[rows], visits.observation[rows]))


@compiled
def _table_rows(
    index: Ints,
    example: Ints,
    observation: Ints,
    token_slots: int,
    first_symbol_row: int,
    empty_rows: Ints,
) -> Ints:
    """For each state, the table row of each column, that of the bias, and its dropout mask's."""
    columns, positions = len(empty_rows), index.shape[1]
    if observation.shape[1] != columns:
        raise IndexError("an observation needs one column for each slot of the policy")
    rows = np.empty((len(example), columns + 2), np.int64)
    for row, sentence in enumerate(example):
        signature = 0
        for column in range(columns):
            value = max(observation[row, column], -1)
            if column < token_slots and value >= positions:
                raise IndexError("an observation points past the end of its sentence")
            if column < token_slots and value >= 0:
                rows[row, column] = index[sentence, value] * token_slots + column
            else:
                rows[row, column] = first_symbol_row + empty_rows[column] + value + 1
            signature += (value + 1) * (2 * column + 1)
        rows[row, columns] = first_symbol_row
        # The mask depends on the state alone, so sampling and rescoring see the same network.
        rows[row, columns + 1] = sentence * positions + signature % positions
    return rows

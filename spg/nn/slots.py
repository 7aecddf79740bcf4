"""A hidden layer over a few slots, each holding a token or a small symbol.

It is linear in the slots. Each token is projected once for each slot, and a state's
hidden layer is then a sum of gathered rows, which all samples of a sentence share.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
import torch
from attrs import define
from torch import Tensor, nn

from spg.core.arrays import Bools, Ints, compiled
from spg.core.growth import Origins
from spg.core.policy import Likeliest, TokenVectors
from spg.core.settings import PolicyOptions
from spg.nn.bags import sum_bags, table_rows
from spg.nn.dropout import dropout_mask
from spg.nn.likeliest import from_bags, from_logits
from spg.nn.products import Linear, derived, predicts_on_cpu

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "cube": lambda hidden: hidden.pow(3),
}
_SYMBOL_WIDTH = 32
_MANY = 16
"""From so many rows and legal actions on, one matrix product beats scoring them one by one."""


@define(eq=False)
class SlotEncoding:
    """`tokens` has a row for each vector and slot; `symbols` has the bias, then each column's."""

    tokens: Tensor
    symbols: Tensor
    index: Ints
    masks: Tensor | None
    history: Tensor | None = None


class SlotLayer(nn.Module):
    """A hidden layer over observations whose columns are token positions, then symbols.

    `symbols` gives the number of values that each symbol column can take. In any column, -1 means
    empty, and adds nothing.
    """

    def __init__(
        self, token_width: int, token_slots: int, symbols: Sequence[int], options: PolicyOptions
    ) -> None:
        super().__init__()
        self.options = options
        self.token_slots, self.columns = token_slots, token_slots + len(symbols)
        self.activation = _ACTIVATIONS[options.activation]
        self.project = Linear(token_width, token_slots * options.hidden, bias=False)
        self.bias = nn.Parameter(torch.zeros(options.hidden))
        # Columns with equally many values are taken to hold the same kind of symbol.
        self.symbols = nn.ParameterDict(
            {str(size): torch.randn(size, _SYMBOL_WIDTH) for size in sorted(set(symbols))}
        )
        self.project_symbols = nn.Parameter(
            torch.empty(len(symbols), _SYMBOL_WIDTH, options.hidden)
        )
        bound = (token_slots * token_width + len(symbols) * _SYMBOL_WIDTH) ** -0.5
        nn.init.uniform_(self.project.weight, -bound, bound)
        nn.init.uniform_(self.project_symbols, -bound, bound)

        self._sizes = list(symbols)
        self._first_rows = np.cumsum([1, *symbols], dtype=np.int64)

    def resized(self, old: Self, origins: Origins) -> dict[str, Tensor]:
        """The symbol tables of a layer that had fewer symbols. The new ones add nothing yet."""
        if len(set(zip(self._sizes, old._sizes, strict=True))) > len(set(self._sizes)):
            raise RuntimeError("two kinds of symbol now have equally many values, and so one table")
        return {
            f"symbols.{size}": nn.functional.pad(old.symbols[str(was)], (0, 0, 0, size - was))
            for size, was in zip(self._sizes, old._sizes, strict=True)
        }

    def encode(self, tokens: TokenVectors) -> SlotEncoding:
        projected = self.project(tokens.vectors).view(-1, self.options.hidden).float()
        is_fixed = predicts_on_cpu(self, projected)
        symbols = derived(self, self._symbol_rows) if is_fixed else self._symbol_rows()
        masks = None
        if self.training and self.options.hidden_dropout:
            shape = tokens.index.size, self.options.hidden
            masks = dropout_mask(shape, self.options.hidden_dropout, projected.device)
        return SlotEncoding(projected, symbols, tokens.index, masks)

    def forward(
        self, encoding: SlotEncoding, example: Ints, observation: Ints, extra: Tensor | None = None
    ) -> Tensor:
        """[rows, hidden], after the activation and dropout. `extra` is added before them."""
        return self._hidden(encoding, self._bags(encoding, example, observation), extra)

    def logits(
        self, encoding: SlotEncoding, example: Ints, observation: Ints, output: nn.Module
    ) -> Tensor:
        """`output(self(encoding, example, observation))`, computed once for states that look alike.

        Samples that part at one action mostly see the same slots again a few steps later.
        """
        bags, inverse = _distinct_rows(self._bags(encoding, example, observation))
        logits = output(self._hidden(encoding, bags, None))
        if len(bags) == len(inverse):
            return logits
        return logits.index_select(0, torch.from_numpy(inverse).to(logits.device))

    def likeliest(
        self, encoding: SlotEncoding, output: nn.Linear, first: int = 0
    ) -> Likeliest | None:
        """The best of `logits`, whose first column is that of the action `first`."""
        if self.options.activation != "relu" or not predicts_on_cpu(self, encoding.tokens):
            return None
        tensors = encoding.tokens, encoding.symbols, output.weight, output.bias
        tokens, symbols, weights, bias = (tensor.detach().numpy() for tensor in tensors)
        places, actions = (encoding.index, self.token_slots, self._first_rows, first), len(bias)
        one_by_one = partial(from_bags, tokens, symbols, weights, bias, *places)

        def choose(example: Ints, observation: Ints, legal: Bools) -> Ints:
            if legal.shape[1] < first + actions:
                raise ValueError(f"the policy has {actions} logits, which is more than its actions")
            if len(legal) < _MANY or np.count_nonzero(legal) < len(legal) * max(_MANY, actions / 4):
                return one_by_one(example, observation, legal)
            return from_logits(output(self(encoding, example, observation)).numpy(), legal, first)

        return choose

    def _symbol_rows(self) -> Tensor:
        with torch.autocast(self.bias.device.type, enabled=False):
            pairs = zip(self._sizes, self.project_symbols.unbind(), strict=True)
            return torch.cat([self.bias[None], *(self.symbols[str(n)] @ own for n, own in pairs)])

    def _bags(self, encoding: SlotEncoding, example: Ints, observation: Ints) -> Ints:
        return table_rows(encoding.index, example, observation, self.token_slots, self._first_rows)

    def _hidden(self, encoding: SlotEncoding, rows: Ints, extra: Tensor | None) -> Tensor:
        bags = torch.from_numpy(rows).to(encoding.tokens.device)
        total = sum_bags(encoding.tokens, encoding.symbols, bags[:, :-1], self.token_slots)
        hidden = self.activation(total if extra is None else total + extra)
        if encoding.masks is None:
            return hidden
        return hidden * encoding.masks.index_select(0, bags[:, -1])


@compiled
def _distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in the order of first occurrence, and each row's place among them."""
    distinct, inverse = np.empty_like(rows), np.empty(len(rows), np.int64)
    buckets, count = np.full(2 * len(rows) + 1, -1, np.int64), 0
    for row in range(len(rows)):
        code = 0
        for value in rows[row]:
            code = (code * 1_000_003 + value) & 0xFFFFFFFFFF
        bucket = code % len(buckets)
        while buckets[bucket] >= 0:
            known, same = distinct[buckets[bucket]], 0
            while same < len(known) and known[same] == rows[row, same]:
                same += 1
            if same == len(known):
                break
            bucket = (bucket + 1) % len(buckets)
        if buckets[bucket] < 0:
            buckets[bucket] = count
            for column in range(rows.shape[1]):
                distinct[count, column] = rows[row, column]
            count += 1
        inverse[row] = buckets[bucket]
    return distinct[:count], inverse

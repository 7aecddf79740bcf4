"""An append-only table of vectors, the memory of recurrent policies."""

from typing import Any

import torch
from attrs import define
from torch import Tensor

from spg.core.arrays import Ints


@define(eq=False)
class _Storage:
    values: Tensor
    gradient: Tensor | None = None


class Table:
    """Rows that can be appended and read in any order, with gradients.

    Each operation costs only as much as the rows that it touches. With `torch.cat` and indexing,
    every read would cost a gradient as large as the table.
    """

    def __init__(self, rows: Tensor) -> None:
        self._storage = _Storage(rows.new_empty((0, rows.shape[1])))
        self._size = 0
        # Every read depends on this token, and the token on every earlier append. Autograd thus
        # reaches an append only after all reads of its rows have added their gradients.
        self._token = rows.new_empty(0)
        self.append(rows)

    def __len__(self) -> int:
        return self._size

    def append(self, rows: Tensor) -> None:
        start, end, storage = self._size, self._size + len(rows), self._storage
        if end > len(storage.values):
            grown = storage.values.new_empty((max(end, 2 * start), rows.shape[1]))
            grown[:start] = storage.values[:start]
            storage.values = grown
        storage.values[start:end] = rows.detach()
        self._size = end
        if rows.requires_grad and torch.is_grad_enabled():
            self._token = _Append.apply(rows, self._token, storage, slice(start, end))

    def read(self, rows: Ints) -> Tensor:
        """[*rows.shape, width]"""
        index = torch.from_numpy(rows.ravel()).to(self._token.device)
        if self._token.requires_grad and torch.is_grad_enabled():
            values = _Read.apply(self._token, self._storage, index)
        else:
            values = self._storage.values.index_select(0, index)
        return values if rows.ndim == 1 else values.view(*rows.shape, values.shape[1])


class _Append(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, token: Tensor, storage: _Storage, place: slice) -> Tensor:
        ctx.storage, ctx.place = storage, place
        return token.new_empty(0)

    @staticmethod
    def backward(ctx: Any, token: Tensor) -> tuple[Tensor, Tensor, None, None]:
        collected = ctx.storage.gradient[ctx.place]
        gradient = collected.clone()
        collected.zero_()  # In case the graph is kept and walked again.
        return gradient, token, None, None


class _Read(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, storage: _Storage, index: Tensor) -> Tensor:
        ctx.storage, ctx.index = storage, index
        return storage.values.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        storage = ctx.storage
        if storage.gradient is None or len(storage.gradient) < len(storage.values):
            storage.gradient = torch.zeros_like(storage.values)
        storage.gradient.index_add_(0, ctx.index, gradient)
        return gradient.new_empty(0), None, None

"""An append-only table of vectors, the memory of recurrent policies."""

import torch
from torch import Tensor

from spg.core.arrays import Ints


class Table:
    """Rows that can be appended and read in any order, with gradients.

    Without gradients, an operation costs only as much as the rows that it touches. With them, it
    costs as much as the table, so read many rows at a time.
    """

    def __init__(self, rows: Tensor) -> None:
        self._values, self._size = rows.clone(), len(rows)

    def __len__(self) -> int:
        return self._size

    def append(self, rows: Tensor) -> None:
        start, self._size = self._size, self._size + len(rows)
        if torch.is_grad_enabled():
            self._values = torch.cat([self._values[:start], rows])
            return
        if self._size > len(self._values):
            self._values = torch.cat([self._values, rows.new_empty(self._size, rows.shape[1])])
        self._values[start : self._size] = rows

    def read(self, rows: Ints) -> Tensor:
        """[*rows.shape, width]"""
        index = torch.from_numpy(rows.ravel()).to(self._values.device)
        values = self._values.index_select(0, index)
        return values if rows.ndim == 1 else values.view(*rows.shape, values.shape[1])

"""Data-parallel training under torchrun. A lone process is a group of one."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from attrs import frozen
from torch import Tensor

from spg.console import log
from spg.core.arrays import Ints
from spg.core.errors import SpgError

Item = TypeVar("Item")


@frozen(slots=False)
class Workers:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader touches the run's folder, so the others need no shared disk."""
        return self.rank == 0

    def share(self, ids: Ints) -> Ints:
        """This worker's part of a batch. The parts, in order of rank, make up the whole."""
        return np.array_split(ids, self.size)[self.rank] if self.size > 1 else ids

    def gather(self, items: list[Item]) -> list[Item]:
        if self.size == 1:
            return items
        parts: list[Any] = [None] * self.size
        dist.all_gather_object(parts, items)
        return [item for part in parts for item in part]

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the workers, in one exchange."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            dist.all_reduce(flat, group=self._nccl if flat.is_cuda else None)
            for tensor, total in zip(
                tensors, flat.split([t.numel() for t in tensors]), strict=True
            ):
                tensor.copy_(total.view_as(tensor))

    @cached_property
    def _nccl(self) -> Any:
        """Made on first use, so that a run on the CPU needs no GPU library."""
        return dist.new_group(backend="nccl")

    def from_leader(self, action: Callable[[], Item]) -> Item:
        """The leader acts, and every worker gets its result or its error."""
        if self.size == 1:
            return action()
        outcome: list[Any] = [None, None]
        if self.leads:
            try:
                outcome[0] = action()
            except (SpgError, OSError) as error:
                outcome[1] = error
        dist.broadcast_object_list(outcome, src=0)
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]


@contextmanager
def joined_workers() -> Iterator[Workers]:
    """Join the group that torchrun set up, if there is one. Only its leader talks."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Workers()
        return
    starts = not dist.is_initialized()
    if starts:
        dist.init_process_group("gloo")
    level = log.level
    if dist.get_rank():
        log.setLevel(logging.ERROR)
    try:
        yield Workers(dist.get_rank(), dist.get_world_size())
    finally:
        log.setLevel(level)
        if starts:
            dist.destroy_process_group()

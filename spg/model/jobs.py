"""Mapping a function over a stream in forked processes, which share the loaded model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from spg.core.errors import SpgError
from spg.core.forks import forked

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_processes(
    function: Callable[[Any], Result],
    items: Iterable[Item],
    message: Callable[[Item], Any],
    jobs: int,
) -> Iterator[tuple[Item, Result]]:
    """Each item in order, with the function of its message. Few are under way at a time."""
    pending: deque[tuple[Item, Future[Result]]] = deque()
    try:
        with forked(function, jobs) as submit:
            for item in items:
                pending.append((item, submit(message(item))))
                if len(pending) > jobs + 1:
                    yield pending[0][0], pending.popleft()[1].result()
            while pending:
                yield pending[0][0], pending.popleft()[1].result()
    except BrokenProcessPool:
        raise SpgError("a worker was killed, perhaps for memory; try fewer --jobs") from None

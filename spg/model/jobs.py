"""Mapping a function over a stream in forked processes, which share the loaded model."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import torch

from spg.core.errors import SpgError

Item = TypeVar("Item")
Result = TypeVar("Result")

_function: Callable[[Any], Any]
"""A worker's. Forking hands it over without pickling the model."""


def in_processes(
    function: Callable[[Any], Result],
    items: Iterable[Item],
    message: Callable[[Item], Any],
    jobs: int,
) -> Iterator[tuple[Item, Result]]:
    """Each item in order, with the function of its message. Few are under way at a time."""
    if sys.platform != "linux":
        raise SpgError("--jobs needs Linux; elsewhere, split the input and run a process on each")
    lifeline = os.pipe()
    pool = ProcessPoolExecutor(
        jobs, multiprocessing.get_context("fork"), _start, (function, *lifeline)
    )
    pending: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for item in items:
            pending.append((item, pool.submit(_call, message(item))))
            if len(pending) > jobs:
                yield pending[0][0], pending.popleft()[1].result()
        while pending:
            yield pending[0][0], pending.popleft()[1].result()
    except BrokenProcessPool:
        raise SpgError("a worker was killed, perhaps for memory; try fewer --jobs") from None
    finally:
        for end in lifeline:
            os.close(end)
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any], listen: int, hold: int) -> None:
    """A worker ends at once when the parent lets go of the pipe, as it does even if killed."""
    global _function
    _function = function
    os.close(hold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    torch.set_num_threads(1)  # A pool of threads does not survive a fork.
    threading.Thread(target=lambda: os.read(listen, 1) or os._exit(0), daemon=True).start()


def _call(message: Any) -> Any:
    return _function(message)

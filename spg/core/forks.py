"""Calling a function in forked processes, which share all that the parent has loaded."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from spg.core.errors import SpgError

Submit = Callable[[Any], Future[Any]]

_FIRST_PROCESS = os.getpid()

_function: Callable[[Any], Any]
"""A worker's. Forking hands it over without pickling it."""


def is_forked() -> bool:
    """Whether this process was forked from one that had loaded spg, by spg or by its host."""
    return os.getpid() != _FIRST_PROCESS


@contextmanager
def forked(function: Callable[[Any], Any], jobs: int) -> Iterator[Submit]:
    """On leaving, the workers are killed, even in the middle of a call."""
    if sys.platform != "linux":
        raise SpgError("--jobs and --verify-timeout need Linux")
    lifeline, others = os.pipe(), set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(jobs, context, _start, (function, *lifeline))
    pool.submit(int)  # The first call starts them all.
    workers = set(multiprocessing.active_children()) - others
    try:
        yield lambda message: pool.submit(_call, message)
    finally:
        for worker in workers:
            worker.kill()
        for end in lifeline:
            os.close(end)
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any], listen: int, hold: int) -> None:
    """A worker ends when the parent lets go of the pipe, as it does even if it is killed."""
    global _function
    _function = function
    os.close(hold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # A pool of threads does not survive a fork.
    threading.Thread(target=lambda: os.read(listen, 1) or os._exit(0), daemon=True).start()


def _call(message: Any) -> Any:
    return _function(message)

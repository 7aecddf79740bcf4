"""The process's signals, and tuning that a library should not impose on its host."""

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RETRY_SECONDS = 0.001
_SIGNALS = signal.valid_signals()

Handler = Callable[[int, FrameType | None], Any]


def tune_process() -> None:
    # Importing torch and reading a corpus make millions of objects, and hardly any garbage cycles.
    gc.set_threshold(2_000_000, 20, 20)
    # The collections at exit would walk all of torch's objects, for half a second.
    atexit.register(gc.freeze)
    # By default glibc returns each large tensor to the kernel, and faults it in again next step.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    # oneDNN and torch keep a bfloat16 kernel for each of 1,024 shapes, which seldom come again.
    # They lie scattered among the tensors, so that the heap grows by gigabytes.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")


@contextmanager
def interruptible() -> Iterator[None]:
    """Treat SIGTERM, which schedulers send, as Ctrl-C. A host's own handler is left in charge."""
    is_unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    handlers = {signal.SIGTERM: signal.default_int_handler} if is_unhandled else {}
    with _handling(handlers), signals_between_kernels():
        yield


@contextmanager
def signals_between_kernels() -> Iterator[None]:
    """Let the signal handlers wait while numba runs. Any code that calls kernels needs this.

    A kernel calls into Python to return an array, and crashes if a handler raises an error there.
    """
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    with _handling({n: partial(_outside_numba, h) for n, h in handlers.items() if callable(h)}):
        yield


def _outside_numba(handler: Handler, number: int, frame: FrameType | None) -> None:
    if any(f.f_globals.get("__name__", "").startswith("numba.") for f, _ in walk_stack(frame)):
        threading.Timer(_RETRY_SECONDS, signal.raise_signal, [number]).start()
    else:
        handler(number, frame)


@contextmanager
def _handling(handlers: Mapping[Any, Handler]) -> Iterator[None]:
    """Only the main thread runs handlers, or may set them."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handler) for n, handler in handlers.items() if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) is handlers[number]:  # A handler may have set another.
                signal.signal(number, handler)

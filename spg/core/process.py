"""The process's signals, and tuning that a library should not impose on its host."""

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from traceback import walk_stack
from types import FrameType

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RETRY_SECONDS = 0.001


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
    """Treat SIGTERM, which schedulers send, as Ctrl-C. A host's own handlers are left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    usual = {signal.SIGTERM: signal.SIG_DFL, signal.SIGINT: signal.default_int_handler}
    with ExitStack() as cleanup:
        for number, handler in usual.items():
            if is_main and signal.getsignal(number) == handler:
                cleanup.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def _interrupt(number: int, frame: FrameType | None) -> None:
    # A kernel calls this module to return an array, and crashes if that raises. So come back later.
    if any(f.f_globals.get("__name__") == "numba.core.serialize" for f, _ in walk_stack(frame)):
        threading.Timer(_RETRY_SECONDS, signal.raise_signal, [number]).start()
    else:
        raise KeyboardInterrupt

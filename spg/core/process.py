"""Tuning that suits a process of spg's own, and that a library should not impose on its host."""

import atexit
import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    # Importing torch and reading a corpus make millions of objects, and hardly any garbage cycles.
    gc.set_threshold(2_000_000, 20, 20)
    # The collections at exit would walk all of torch's objects, for half a second.
    atexit.register(gc.freeze)
    # By default glibc returns each large tensor to the kernel, and faults it in again next step.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)

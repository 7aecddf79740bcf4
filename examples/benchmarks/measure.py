"""Timing a whole process on one thread."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(*command: str | Path, repeats: int = 1) -> Usage:
    """Wall time and peak memory of the quickest run, which is the least disturbed one."""
    return min(_once(list(map(str, command))) for _ in range(repeats))


def _once(command: list[str]) -> Usage:
    start = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1024)

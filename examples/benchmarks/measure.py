"""Timing a whole process on one thread."""

import os
import resource
import subprocess
import sys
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
    # A child's peak memory starts at its parent's, so this small script launches the command.
    launcher = [sys.executable, __file__, *command]
    result = subprocess.run(launcher, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE)
    if result.returncode:
        raise SystemExit(f"{' '.join(command)} ended with status {result.returncode}")
    return Usage(*map(float, result.stdout.split()))


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
    sys.exit(status)

"""Choosing the device and the arithmetic."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from spg.core.errors import SpgError


def choose_device(name: str) -> torch.device:
    """Under torchrun, "cuda" is the worker's own GPU."""
    if not re.fullmatch("auto|cpu|cuda(:[0-9]+)?", name):
        raise SpgError(f"--device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    if index >= (count := torch.cuda.device_count()):
        raise SpgError(
            f"--device {name} needs GPU {index}, but torch sees {count}; try --device cpu"
        )
    return torch.device("cuda", index)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # torch has no public test. Without these instructions bfloat16 is emulated, and slow.
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return bool(supported()) and torch.backends.mkldnn.is_available()


@contextmanager
def flushing_subnormals() -> Iterator[None]:
    """Round subnormal numbers to zero on this thread. Intel's processors are very slow at them."""
    was_flushing = sys.float_info.min / 2 == 0  # torch has no getter.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def set_threads(threads: int | None) -> None:
    if threads is not None:
        if threads < 1:
            raise SpgError(f"--threads must be at least 1, not {threads}")
        torch.set_num_threads(threads)

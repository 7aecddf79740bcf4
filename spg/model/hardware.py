"""Choosing the device and the arithmetic."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features  # type: ignore[import-untyped]
from torch.overrides import TorchFunctionMode

from spg.core.errors import SpgError
from spg.options import require_count


def choose_device(name: str) -> torch.device:
    """Under torchrun, "cuda" is the worker's own GPU."""
    if not re.fullmatch("auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise SpgError(f"--device must be auto, cpu, mps, cuda or cuda:N, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise SpgError("--device mps needs Apple's GPU, but torch sees none; try --device cpu")
        return torch.device("mps")
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    if index >= (count := torch.cuda.device_count()):
        raise SpgError(
            f"--device {name} needs GPU {index}, but torch sees {count}; try --device cpu"
        )
    return torch.device("cuda", index)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # Without these instructions bfloat16 is emulated, and slow.
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and get_host_cpu_features()["avx512bf16"] and _has_bfloat16_lstm(device)


@contextmanager
def mixed_precision(device: torch.device, enabled: bool) -> Iterator[None]:
    """Autocast to bfloat16. Recurrent layers stay in float32 where they cannot follow."""
    guard = _Float32Recurrence() if enabled and not _has_bfloat16_lstm(device) else nullcontext()
    with torch.autocast(device.type, torch.bfloat16, enabled), guard:
        yield


@cache
def _has_bfloat16_lstm(device: torch.device) -> bool:
    # Autocast gives cuDNN's recurrent layers float16, whatever was asked for, and their gradients
    # would underflow without a scaler. oneDNN's LSTM raises an error on some processors.
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    try:
        with torch.random.fork_rng(devices=[]), torch.autocast("cpu", torch.bfloat16):
            torch.nn.LSTM(1, 1)(torch.zeros(1, 1, 1))
    except RuntimeError:
        return False
    return True


class _Float32Recurrence(TorchFunctionMode):
    """It intercepts torch's functions, and so reaches the layers of every plugin."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func not in (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu):
            return func(*args, **(kwargs or {}))
        with torch.autocast(args[0].device.type, enabled=False):
            return func(*_in_float32(args), **(kwargs or {}))


def _in_float32(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_in_float32(item) for item in value]
    return value.float() if torch.is_tensor(value) and value.is_floating_point() else value


def set_learning(network: torch.nn.Module, *, dropout: bool) -> None:
    """Training mode, or else evaluation mode in which gradients can still be taken."""
    for layer in network.train(dropout).modules():
        if isinstance(layer, torch.nn.RNNBase) and not dropout:
            layer.train().dropout = 0.0  # cuDNN has no backward pass in evaluation mode.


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
        require_count("threads", threads)
        torch.set_num_threads(threads)

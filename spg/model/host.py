"""Keeping spg and the program that calls it out of each other's torch settings."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from spg.core.forks import is_forked

_TYPED_FIRST = torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn, torch.eye
_TYPED_BY_VALUE = torch.tensor, torch.as_tensor, torch.full, torch.arange, torch.linspace


@contextmanager
def own_arithmetic() -> Iterator[None]:
    """Compute in float32, whatever the host's default type and autocast are."""
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_dtype() != torch.float32:
            stack.enter_context(_Float32Factories())
        if is_forked() and (threads := torch.get_num_threads()) > 1:
            torch.set_num_threads(1)  # Or torch would wait for threads that were not forked.
            stack.callback(torch.set_num_threads, threads)
        yield


class _Float32Factories(TorchFunctionMode):
    """Unlike `torch.set_default_dtype`, it holds for this thread alone."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("dtype") is None and func in _TYPED_FIRST:
            return func(*args, **kwargs | {"dtype": torch.float32})
        result = func(*args, **kwargs)
        is_inferred = kwargs.get("dtype") is None and func in _TYPED_BY_VALUE
        return result.float() if is_inferred and result.is_floating_point() else result


@contextmanager
def own_randomness(device: torch.device | None = None) -> Iterator[None]:
    """Leave the host's generators, of the CPU and of this device, as they were."""
    with torch.random.fork_rng([device] if device and device.type == "cuda" else []):
        yield


def seed_generators(seed: int, device: torch.device) -> None:
    """Unlike `torch.manual_seed`, this leaves the other GPUs alone."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def bookmark_draws(device: torch.device) -> Callable[[], None]:
    """A function that takes the generators back to where they are now, to repeat dropout masks."""
    modules: list[Any] = [torch] if device.type == "cpu" else [torch, getattr(torch, device.type)]
    states = [module.get_rng_state() for module in modules]

    def rewind() -> None:
        for module, state in zip(modules, states, strict=True):
            module.set_rng_state(state)

    return rewind

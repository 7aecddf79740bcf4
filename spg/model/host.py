"""Keeping spg and the program that calls it out of each other's torch settings."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def own_arithmetic() -> Iterator[None]:
    """Compute in float32, whatever the host's default type and autocast are."""
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        yield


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

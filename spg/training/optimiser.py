"""One gradient step: the optimiser, the learning rate's schedule and clipping."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from spg.model.hardware import flushing_subnormals
from spg.model.network import Network
from spg.settings.run import RunOptions
from spg.training.soap import Soap
from spg.training.workers import Workers

_WARM_UP, _PLATEAU_END = 0.02, 0.4
"""Shares of a phase."""


def rate_factor(schedule: str, step: int, steps: int) -> float:
    if schedule == "constant":
        return 1.0
    return min(1.0, (step + 1) / (_WARM_UP * steps), (1 - step / steps) / (1 - _PLATEAU_END))


class Optimiser:
    def __init__(
        self, network: Network, own: nn.Module, run: RunOptions, peak_rate: float, workers: Workers
    ) -> None:
        """`own` is the trainer's network."""
        self._run, self._peak_rate, self._workers = run, peak_rate, workers
        self._losses, self.rate = torch.zeros(()), 0.0
        scaled: dict[float, list[Tensor]] = {}
        for name, parameter in (*network.named_parameters(), *own.named_parameters("own")):
            part, _, own_name = name.partition(".")
            if parameter.requires_grad:
                scale = network.encoder.rate_scale(own_name) if part == "encoder" else 1.0
                scaled.setdefault(scale, []).append(parameter)
        self._parameters = [parameter for group in scaled.values() for parameter in group]
        groups = [{"params": group, "scale": scale} for scale, group in scaled.items()]
        self._optimiser: torch.optim.Optimizer
        decay = run.weight_decay
        adam: dict[str, Any] = {"betas": (0.9, 0.98), "weight_decay": decay, "fused": True}
        if run.optimizer == "adamw":
            self._optimiser = torch.optim.AdamW(groups, **adam)
        elif run.optimizer == "soap":
            self._optimiser = Soap(groups, nn.ModuleList([network, own]), **adam)
        else:
            kind = torch.optim.Adagrad if run.optimizer == "adagrad" else torch.optim.SGD
            self._optimiser = kind(groups, weight_decay=decay)

    @flushing_subnormals()  # The gradients of improbable actions and trajectories are full of them.
    def add(self, loss: Tensor) -> None:
        """Add a loss's gradient to the next step."""
        if loss.requires_grad:
            loss.backward()
        self._losses = self._losses + loss.detach()

    @flushing_subnormals()
    def step(self, step: int, steps: int) -> float:
        """Returns the gradient's norm. If that is not finite, the weights are left alone."""
        loss, self._losses = self._losses, torch.zeros(())
        for parameter in self._parameters:
            if parameter.grad is None:  # Otherwise the update would depend on the sharding.
                parameter.grad = torch.zeros_like(parameter)
        self._workers.add_up([p.grad for p in self._parameters if p.grad is not None])

        norm = nn.utils.clip_grad_norm_(self._parameters, self._run.clip or math.inf)
        size = norm.item() if loss.isfinite() or self._workers.size > 1 else math.nan
        if math.isfinite(size):
            self.rate = self._peak_rate * rate_factor(self._run.schedule, step, steps)
            for group in self._optimiser.param_groups:
                group["lr"] = self.rate * group["scale"]
            self._optimiser.step()
            for parameter in self._parameters:  # A fused step does not say that it changed them.
                torch.autograd.graph.increment_version(parameter)
        self._optimiser.zero_grad()
        return size

    def state(self) -> dict[str, Tensor]:
        states = self._optimiser.state_dict()["state"].items()
        return {f"{number}.{key}": value for number, s in states for key, value in s.items()}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        states: dict[int, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            number, _, key = name.partition(".")
            states.setdefault(int(number), {})[key] = tensor.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": states})

"""Training on the user's own function of the output and the gold."""

import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.reward import FunctionReward, Metric
from spg.registry import import_file

RewardFunction = Callable[[Any, Any], float]


def reward_name(function: RewardFunction) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"


def find_reward(name: str) -> RewardFunction:
    """The function that `module:function` or `file.py:function` names."""
    home, _, attribute = name.rpartition(":")
    if not home or not attribute:
        raise SpgError(f"--reward must be MODULE:FUNCTION or FILE.py:FUNCTION, not {name!r}")
    function = getattr(
        import_file(home) if home.endswith(".py") else _import(home), attribute, None
    )
    if not callable(function):
        raise SpgError(f"--reward: {home} has no function {attribute}")
    try:
        inspect.signature(function).bind("output", "gold")
    except TypeError:
        raise SpgError(f"--reward: {attribute} must take two arguments, output and gold") from None
    return function


def _import(module: str) -> Any:
    sys.path.append(str(Path.cwd()))  # The `spg` script, unlike `python -m`, does not look here.
    try:
        return importlib.import_module(module)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise SpgError(f"--reward: cannot import {module} ({cause})") from error
    finally:
        sys.path.pop()


class WithMeanReward(Metric):
    """A task's scores, and the mean of the user's reward, which selects the best model."""

    key = "mean_reward"

    def __init__(self, metric: Metric, reward: FunctionReward) -> None:
        self._metric, self._reward = metric, reward

    def count(self, output: Any, example: Example) -> Sequence[float]:
        return self._reward.of(output, example), 1, *self._metric.count(output, example)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        return self._metric.scores(totals[2:]) | {self.key: totals[0] / totals[1]}

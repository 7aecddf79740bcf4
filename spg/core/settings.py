"""Declaring settings. Each becomes a flag, a TOML key and a keyword of `spg.train`."""

from collections.abc import Callable
from typing import Any, Literal

from attrs import field, frozen

MAX_WIDTH, MAX_LAYERS, MAX_SAMPLES = 8192, 16, 1024


def setting(
    default: Any,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    fixed: bool = False,
    converter: Callable[[Any], Any] | None = None,
) -> Any:
    """A field of an attrs class of options: a bool, int, float, str or Literal, or None.

    A `fixed` setting shapes the model, so it cannot change once the model exists. A `converter`
    gives the value that is stored, and must leave such a value as it is.
    """
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "fixed": fixed}
    return field(default=default, metadata=metadata, converter=converter)


def width(default: int, help: str, minimum: int = 1) -> Any:
    """The size of a layer."""
    return setting(default, help, minimum=minimum, maximum=MAX_WIDTH, fixed=True)


@frozen
class NoOptions:
    pass


@frozen
class PolicyOptions:
    hidden: int = width(200, "units in the policy's hidden layers")
    activation: Literal["relu", "cube", "tanh"] = setting(
        "relu", "the hidden layer's activation", fixed=True
    )
    hidden_dropout: float = setting(0.3, "dropout on the hidden layer", minimum=0, maximum=0.95)
    history: bool = setting(False, "give the policy a recurrent memory of its actions", fixed=True)

"""Optional methods. What a plugin can do follows from which of them it has."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def optional(method: Method) -> Method:
    """Marks a stand-in, as `abstractmethod` does, but one that a subclass may leave out."""
    method.is_stand_in = True  # type: ignore[attr-defined]
    return method


def has(part: Any, method: str) -> bool:
    """Whether a class, or its instance, has written an optional method."""
    return not getattr(getattr(part, method), "is_stand_in", False)

"""One form for a value, whether it came from Python or from JSON."""

from typing import Any

_CONTAINERS = frozenset({list, tuple, set, frozenset, dict})


def immutable(value: Any) -> Any:
    """The value with tuples for its lists and sets, so that outputs and gold compare equal."""
    kind = type(value)
    if kind not in _CONTAINERS:
        return value
    if kind is dict:
        return {key: immutable(item) for key, item in value.items()}
    if kind in (set, frozenset):
        try:
            value = sorted(value)
        except TypeError:
            value = sorted(value, key=repr)
    if _CONTAINERS.isdisjoint(map(type, value)):
        return tuple(value)
    return tuple(map(immutable, value))

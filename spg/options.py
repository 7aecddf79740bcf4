"""Checking raw values, from flags, TOML or Python, against classes of options."""

import difflib
import math
import os
import shlex
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import attrs

from spg.core.errors import SpgError

RESERVED = frozenset({"task", "algo", "encoder", "plugin", "config", "init", "resume", "out"})
"""These decide which plugins a run has, so no plugin can take them over."""
_ACCEPTED: dict[type, Any] = {int: Integral, float: Real, str: os.PathLike}


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def as_flags(settings: Mapping[str, Any]) -> str:
    """The settings as they are typed in a shell."""
    words = []
    for key, value in settings.items():
        if isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
            continue
        for each in value if isinstance(value, list | tuple) else [value]:
            words += flag(key), str(each)
    return shlex.join(words)


def fields_of(options: type) -> dict[str, Any]:
    return attrs.fields_dict(attrs.resolve_types(options))


def build(options: type, values: Mapping[str, Any]) -> Any:
    """An instance made from those of the values that the class has fields for."""
    fields = fields_of(options).items()
    return options(**{key: converted(field, values[key]) for key, field in fields if key in values})


def converted(field: Any, value: Any) -> Any:
    if value is None and type(None) in get_args(field.type):
        return None
    try:
        result = _typed(value, value_type(field))
    except (KeyError, ValueError, OverflowError):
        raise SpgError(f"{flag(field.name)} must be {expected(field)}, not {value!r}") from None
    low, high = field.metadata.get("minimum"), field.metadata.get("maximum")
    if low is not None and result < low:
        raise SpgError(f"{flag(field.name)} must be at least {low}, not {value}")
    if high is not None and result > high:
        raise SpgError(f"{flag(field.name)} must be at most {high}, not {value}")
    return result


def require_count(key: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> None:
    """For a function's argument that is no field of an options class."""
    if not (isinstance(value, Integral) and minimum <= int(value) <= maximum):
        bounds = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum:,}"
        raise SpgError(f"{flag(key)} must be a whole number, {bounds}, not {value!r}")


def value_type(field: Any) -> Any:
    """A field's type without its `| None`."""
    members = get_args(field.type)
    return members[0] if type(None) in members else field.type


def expected(field: Any) -> str:
    kind = value_type(field)
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(str, get_args(kind)))
    return {bool: "true or false", int: "a whole number", float: "a number"}.get(kind, "a text")


def setting_keys(owners: Mapping[str, type]) -> dict[str, tuple[str, str]]:
    """Each setting's key, with its owner and its name there.

    A name belongs to the first owner that has it. Another's is qualified, as in `run.seed`.
    """
    keys: dict[str, tuple[str, str]] = {}
    for owner, options in owners.items():
        for name in fields_of(options):
            taken = name in keys or (name in RESERVED and owner != "run")
            keys[f"{owner}.{name}" if taken else name] = owner, name
    return keys


def assigned(
    settings: Mapping[str, Any], owners: Mapping[str, type], strict: bool = True
) -> dict[str, dict[str, Any]]:
    """The settings of each owner. Unless `strict`, unknown ones are ignored."""
    keys = setting_keys(owners)
    known = keys | {".".join(place): place for place in keys.values()}
    values: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    for key, value in settings.items():
        if key in known:
            values[known[key][0]][known[key][1]] = value
        elif strict:
            close = difflib.get_close_matches(key, keys, n=1)
            advice = f"did you mean {flag(close[0])}?" if close else "--help lists the settings"
            raise SpgError(f"unknown setting {flag(key)}; {advice}")
    return values


def changed(options: Any, values: Mapping[str, Any]) -> Any:
    """A saved model's options with new values. Those that shaped the model may not change."""
    result = build(type(options), attrs.asdict(options) | dict(values))
    for key, field in fields_of(type(options)).items():
        old, new = getattr(options, key), getattr(result, key)
        if field.metadata.get("fixed") and old != new:
            built = f"without {flag(key)}" if old in ("", None) else f"with {flag(key)} {old}"
            raise SpgError(f"the model was built {built}, so it cannot be {new}")
    return result


def _typed(value: Any, kind: Any) -> Any:
    """Flags are strings. Any other value must have its type: "no" is not true, and 2.5 is not 2."""
    if get_origin(kind) is tuple:
        return tuple(
            _typed(v, str) for v in (value if isinstance(value, list | tuple) else [value])
        )
    if get_origin(kind) is Literal:
        return {str(choice): choice for choice in get_args(kind)}[str(value)]
    if kind is bool:
        return {"true": True, "false": False}[str(value).lower()]
    if isinstance(value, bool) or not isinstance(value, (str, _ACCEPTED[kind])):
        raise ValueError(value)
    if kind is float and not math.isfinite(float(value)):
        raise ValueError(value)
    return os.fspath(value) if kind is str else kind(value)

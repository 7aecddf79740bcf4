"""Functions, constants and programs, and how many calls it takes to make each type."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from attrs import Factory, field, frozen

from spg.core.errors import SpgError


@frozen(eq=False)
class Constant:
    """A value that an input offers to its programs. `type` is by default the value's class.

    The policy looks at the first and last of `words`, the positions that mention the value, at one
    more position, `context`, and at `symbols`, of which all constants have equally many. With
    `once`, a program should not use it twice, nor another such constant of the same words.
    """

    value: Any
    words: Sequence[int] = ()
    symbols: Sequence[Any] = ()
    context: int | None = None
    once: bool = False
    type: Any = field(default=Factory(lambda self: type(self.value), takes_self=True))

    def __repr__(self) -> str:
        return str(self.value)

    def excludes(self, other: "Constant") -> bool:
        if not (self.once and other.once):
            return False
        return other is self or not set(self.words).isdisjoint(other.words)


@frozen(eq=False)
class Function:
    name: str
    call: Callable[..., Any]
    parameters: tuple[Any, ...]
    type: Any

    def __repr__(self) -> str:
        return self.name

    def run(self, arguments: Sequence[Any]) -> Any:
        """None if the call fails."""
        try:
            value = self.call(*arguments)
        except Exception:
            return None
        return None if isinstance(value, float) and not math.isfinite(value) else value


@cache
def typed(call: Callable[..., Any]) -> Function:
    """A function with the types of its annotations. `-> T | None` makes a T, or fails."""
    name, hints = getattr(call, "__name__", repr(call)), get_type_hints(call)
    names = list(inspect.signature(call).parameters)
    if not names or not hints.keys() >= {*names, "return"}:
        raise SpgError(
            f"{name} needs at least one parameter, and a type for each and for its result, as in "
            "def add(a: float, b: float) -> float"
        )
    result = hints["return"]
    if get_origin(result) in (Union, UnionType):
        result = Union[*(option for option in get_args(result) if option is not NoneType)]
    return Function(name, call, tuple(hints[parameter] for parameter in names), result)


class Program(NamedTuple):
    """A constant, or a call. `head` has a `type`, and a call's also a `name`.

    `value` is what the program gives, or None if it fails.
    """

    head: Function | Constant
    arguments: tuple["Program", ...]
    value: Any

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.arguments))
        return f"{self.head}({listed})" if self.arguments else str(self.head)

    def heads(self) -> Iterator[Function | Constant]:
        yield self.head
        for argument in self.arguments:
            yield from argument.heads()


class Language:
    """What one input offers. `cues` has its functions, with the words that call for each."""

    def __init__(
        self,
        cues: Mapping[Function, Sequence[int]],
        constants: Iterable[Constant],
        result: Any,
        max_calls: int,
    ) -> None:
        self.cues, self.result, self.max_calls = cues, result, max_calls
        self.labels = {c: f"{number}={c}" for number, c in enumerate(constants, 1)}
        self.constants: dict[Any, list[Constant]] = {}
        for constant in self.labels:
            self.constants.setdefault(constant.type, []).append(constant)
        self.no_symbols = [None] * max((len(c.symbols) for c in self.labels), default=0)
        self.grammar = _grammar(tuple(cues), frozenset(self.constants))


class Grammar:
    """The fewest calls that make each type (`size`), or turn one into another (`distance`).

    A value is turned by passing it as a first argument.
    """

    def __init__(self, functions: Sequence[Function], constant_types: Iterable[Any]) -> None:
        self.functions, self.made = functions, {function.type for function in functions}
        self.size = defaultdict(lambda: math.inf, dict.fromkeys(constant_types, 0.0))
        for function in list(functions) * (len(self.made) + 1):
            calls = 1 + sum(self.size[parameter] for parameter in function.parameters)
            self.size[function.type] = min(self.size[function.type], calls)
        self._cost = {f: 1 + sum(self.size[p] for p in f.parameters[1:]) for f in functions}
        self.distances_to = cache(self._distances_to)
        self.extensions = cache(self._extensions)

    def _distances_to(self, wanted: Any) -> Mapping[Any, float]:
        distance = defaultdict(lambda: math.inf, {wanted: 0.0})
        for function in list(self.functions) * (len(self.made) + 1):
            first, calls = function.parameters[0], self._cost[function] + distance[function.type]
            distance[first] = min(distance[first], calls)
        return distance

    def _extensions(self, given: Any, wanted: Any, room: float) -> list[tuple[Function, float]]:
        """The functions that take `given` on toward `wanted`, with the calls that each spares."""
        distance = self.distances_to(wanted)
        fitting = [function for function in self.functions if function.parameters[0] == given]
        spare = [room - self._cost[function] - distance[function.type] for function in fitting]
        return [pair for pair in zip(fitting, spare, strict=True) if pair[1] >= 0]


_grammar = lru_cache(4096)(Grammar)

"""Finding the programs that give a right value, from the smallest parts up.

Parts of one size and value are tried together, so a function runs once for all of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, combinations, islice, product
from typing import Any, NamedTuple

from spg.programs.language import Constant, Function, Language, Program

MAX_RUNS, MAX_PROGRAMS = 50_000, 300
"""For each input: the calls that are run, and the right programs that are ranked."""
_CALL_COST, _UNMENTIONED_COST = 0.9, 0.2


class _Parts(NamedTuple):
    """The programs of one size that give `value`: for each head, the parts of its arguments."""

    value: Any
    ways: list[tuple[Function | Constant, tuple["_Parts", ...]]]


def best_programs(language: Language, judge: Callable[[Any], float]) -> list[Program]:
    """Those that earn the most, if that is above 0, with the most plausible first."""
    results = [parts for level in _levels(language) for parts in level[language.result].values()]
    rewards = [judge(parts.value) for parts in results]
    best = max(rewards, default=0)
    right = [parts for parts, reward in zip(results, rewards, strict=True) if reward == best > 0]
    programs = filter(_spends_once, islice(chain.from_iterable(map(_programs, right)), MAX_RUNS))
    return sorted(islice(programs, MAX_PROGRAMS), key=lambda p: -_plausibility(language, p))


def _levels(language: Language) -> list[dict[Any, dict[Any, _Parts]]]:
    """For each number of calls, the parts by type and value."""
    levels: list[dict[Any, dict[Any, _Parts]]] = [
        defaultdict(dict) for _ in range(language.max_calls + 1)
    ]
    for constant in language.labels:
        _add(levels[0][constant.type], constant.value, constant, ())
    runs = MAX_RUNS
    for size, function in product(range(1, len(levels)), language.cues):
        if size == language.max_calls and function.type != language.result:
            continue
        found, run = levels[size][function.type], function.run
        for sizes in _shares(size - 1, len(function.parameters)):
            pools = [levels[n][t].values() for n, t in zip(sizes, function.parameters, strict=True)]
            for arguments in islice(product(*pools), runs):
                runs -= 1
                if (value := run([argument.value for argument in arguments])) is not None:
                    _add(found, value, function, arguments)
    return levels


def _add(found: dict[Any, _Parts], value: Any, head: Any, arguments: tuple[_Parts, ...]) -> None:
    try:
        parts = found.setdefault(value, _Parts(value, []))
    except TypeError:  # Such as a list.
        parts = found.setdefault(repr(value), _Parts(value, []))
    parts.ways.append((head, arguments))


@cache
def _shares(calls: int, arguments: int) -> list[tuple[int, ...]]:
    return [s for s in product(range(calls + 1), repeat=arguments) if sum(s) == calls]


def _programs(parts: _Parts) -> Iterator[Program]:
    for head, arguments in parts.ways:
        for chosen in product(*(islice(_programs(part), MAX_PROGRAMS) for part in arguments)):
            yield Program(head, chosen, parts.value)


def _spends_once(program: Program) -> bool:
    spent = [head for head in program.heads() if isinstance(head, Constant) and head.once]
    return not any(one.excludes(other) for one, other in combinations(spent, 2))


def _plausibility(language: Language, program: Program) -> float:
    """A program that is right by accident tends to be long, and to ignore the input's words."""
    words: set[int] = set()
    cost = 0.0
    for head in program.heads():
        if isinstance(head, Function):
            words.update(language.cues[head][:1])
            cost += _CALL_COST
        else:
            words.update(head.words)
            cost += 0 if head.words else _UNMENTIONED_COST
    return len(words) - cost

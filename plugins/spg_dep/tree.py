"""Dependency trees. Words count from 1, and 0 is ROOT."""

from collections.abc import Sequence

from attrs import frozen

BLANK = "_"
"""A label that is not annotated. Any label is right for its arc."""
UNKNOWN = -1
"""A head that is not annotated."""


@frozen
class DependencyTree:
    """`heads[i]` and `labels[i]` belong to word i + 1."""

    heads: tuple[int, ...]
    labels: tuple[str, ...]


def find_cycle(heads: Sequence[int]) -> list[int]:
    """The words of a cycle, from its lowest; empty if there is none."""
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word > 0 and not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1]
        if word > 0 and reached_from[word] == start:
            cycle = [word]
            while heads[cycle[-1] - 1] != word:
                cycle.append(heads[cycle[-1] - 1])
            lowest = cycle.index(min(cycle))
            return cycle[lowest:] + cycle[:lowest]
    return []

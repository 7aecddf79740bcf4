"""Dependency trees. Words count from 1, and 0 is ROOT."""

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

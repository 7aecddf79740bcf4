"""The parts of outputs, and what may be known about them short of gold."""

from collections.abc import Hashable
from typing import NamedTuple

from attrs import frozen


class Part(NamedTuple):
    """A labelled piece of an output, over the words from `start` up to `end`, counted from 0.

    `anchor` is whatever else must be right, such as an arc's head.
    """

    label: str
    start: int
    end: int
    anchor: Hashable = None


@frozen
class Constraint:
    """The parts that an output must have. Partial annotation and `--keep` both come to this.

    A label or an anchor of "_" may be anything.
    """

    accepted: frozenset[Part] = frozenset()

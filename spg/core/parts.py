"""The parts of outputs, and what may be known about them short of gold."""

from collections.abc import Hashable, Set
from typing import NamedTuple

from attrs import frozen

WHOLE = "the whole output"
"""The slot of a part that is an entire output."""


class Part(NamedTuple):
    """A labelled piece of an output, over the words from `start` up to `end`, counted from 0.

    `anchor` is whatever else must be right, such as an arc's head: a number, or a tuple of them.
    """

    label: str
    start: int
    end: int
    anchor: Hashable = None


@frozen
class Constraint:
    """What is known of an output's parts. Partial annotation, `--keep` and feedback come to this.

    The output has the `accepted` parts, in which a label or an anchor of "_" may be anything. It
    has no other part that covers a `settled` word, and never all the parts of a `rejected` set.
    Nor is it one of the `wrong_outputs`, which are given by all their parts.
    """

    accepted: frozenset[Part] = frozenset()
    rejected: frozenset[frozenset[Part]] = frozenset()
    settled: frozenset[int] = frozenset()
    wrong_outputs: frozenset[frozenset[Part]] = frozenset()

    def agreements(self, parts: Set[Part]) -> list[bool]:
        """Whether an output with these parts agrees with each claim. The rejections come first."""
        found = [not parts >= rejected for rejected in self.rejected]
        found += [parts != wrong for wrong in self.wrong_outputs]
        found += [part in parts or _has_match(part, parts) for part in self.accepted]
        if self.settled:
            found.append(not any(map(self.settles, parts - self.accepted)))
        return found

    def settles(self, part: Part) -> bool:
        """Whether it is known if the output has this part."""
        return part in self.accepted or not self.settled.isdisjoint(range(part.start, part.end))


def _has_match(wanted: Part, parts: Set[Part]) -> bool:
    return "_" in wanted and any(
        all(own in ("_", other) for own, other in zip(wanted, part, strict=True)) for part in parts
    )

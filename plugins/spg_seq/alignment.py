"""Reading two cuttings of one text in step."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from os.path import commonprefix
from typing import Any, Self, TypeVar
from unicodedata import normalize

from attrs import define, field

from spg import Example, InputError


@define
class Stretch(ABC):
    """A run of examples. Places in it count the characters other than spaces, decomposed."""

    examples: list[Example] = field(factory=list)
    starts: list[int] = field(factory=list)
    text: list[str] = field(factory=list)
    size: int = 0

    @abstractmethod
    def add(self, example: Example, output: Any) -> None:
        """Take in the example's text with `span`, and keep what is to be scored."""

    def ends_like(self, other: Self) -> bool:
        """Whether nothing that follows can match anything in the two."""
        return self.size == other.size

    def span(self, form: str) -> tuple[int, int]:
        """Append a piece of text, and say where it lies."""
        self.text.append(squeezed(form))
        start, self.size = self.size, self.size + len(self.text[-1])
        return start, self.size

    def owner(self, place: int) -> int:
        """The number of the example that holds a place."""
        return bisect(self.starts, place) - 1


S = TypeVar("S", bound=Stretch)


def stretches(
    gold: Iterable[Example], predicted: Iterable[tuple[Example, Any]], new: Callable[[], S]
) -> Iterator[tuple[S, S]]:
    """The shortest runs of gold and of predicted examples that have the same text."""
    streams = ((example, example.gold) for example in gold), iter(predicted)
    pair = new(), new()
    while True:
        side = pair[1].size < pair[0].size
        item = next(streams[side], None)
        if is_last := item is None:
            item = next(streams[side := not side], None)
        if item:
            pair[side].examples.append(item[0])
            pair[side].starts.append(pair[side].size)
            pair[side].add(*item)
        if is_last or pair[0].ends_like(pair[1]):
            _refuse_other_text(*pair)
            yield pair
            pair = new(), new()
        if is_last:
            return


def squeezed(text: str) -> str:
    return "".join(normalize("NFD", text).split())


def _refuse_other_text(gold: Stretch, found: Stretch) -> None:
    true, own = "".join(gold.text), "".join(found.text)
    if true != own:
        at = len(commonprefix([true, own]))
        places = [side.examples[side.owner(at)].location for side in (found, gold) if side.examples]
        shown = (repr(text[at : at + 20]) if text[at:] else "nothing" for text in (own, true))
        cause = "the predicted text has {} where gold has {}".format(*shown)
        raise InputError(places[0], f"{cause}, at {places[-1]}")

"""Text with character offsets, as words with entities."""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import regex

from spg_seq.schemes import Entity

# In these scripts a name may end anywhere in a run of letters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?:[^\P{{L}}{_UNSPACED}]\p{{M}}*)++|\d+|(?!\s)\X")


class Fragment(NamedTuple):
    """An entity that leaves out `margins` characters of its first word, and of its last."""

    label: str
    start: int
    end: int
    margins: tuple[int, int]


class Tokenised:
    """A word is a run of letters, a run of digits, or any other character that is not a space.

    The words depend on the text alone, so two files of the same texts have the same words.
    """

    def __init__(self, text: str) -> None:
        found = list(_WORD.finditer(text))
        self.text, self.words = text, [word[0] for word in found]
        self._starts, self._ends = [word.start() for word in found], [word.end() for word in found]

    def entity(self, label: str, start: int, end: int) -> Any:
        """The `Entity` or `Fragment` at these offsets, less any spaces at its edges."""
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if not (0 <= start < end <= len(self.text) and first < last):
            cause = f"the offsets {start} and {end} enclose no word of the text"
            raise ValueError(f"{cause}, which has {len(self.text):,} characters")
        margins = max(start - self._starts[first], 0), max(self._ends[last - 1] - end, 0)
        return Fragment(label, first, last, margins) if any(margins) else Entity(label, first, last)

    def offsets(self, entity: Entity) -> tuple[int, int]:
        before, after = getattr(entity, "margins", (0, 0))
        return self._starts[entity.start] + before, self._ends[entity.end - 1] - after

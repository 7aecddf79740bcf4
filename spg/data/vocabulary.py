"""Numbering strings."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from spg.core.errors import SpgError

MAX_MARKS = 500
"""Unicode's normalisation sorts a run of combining marks in quadratic time."""
TOO_MANY_MARKS = f"a letter has more than {MAX_MARKS} combining marks, which is the limit"


def has_too_many_marks(text: str) -> bool:
    """So long a run covers one of the sampled places, and only their surroundings are read."""
    sampled = () if text.isascii() else range(MAX_MARKS, len(text), MAX_MARKS)
    return any(
        _marks(text[at : at + MAX_MARKS + 1]) + _marks(text[at - MAX_MARKS : at][::-1]) > MAX_MARKS
        for at in sampled
    )


def _marks(text: str) -> int:
    """How many combining marks the text begins with."""
    return len(list(takewhile(lambda point: unicodedata.category(point)[0] == "M", text)))


def composed(text: str) -> str:
    """One spelling for composed and decomposed accents."""
    if len(text) > MAX_MARKS and has_too_many_marks(text):
        raise SpgError(TOO_MANY_MARKS)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


class Vocabulary:
    """Numbers for an encoder's strings. The first three stand for unknown, start and end."""

    UNKNOWN, START, END = range(3)
    RESERVED = 3

    def __init__(self, items: Sequence[str]) -> None:
        self.items = list(items)
        self._numbers = {item: number for number, item in enumerate(items, self.RESERVED)}

    @staticmethod
    def ranked(items: Iterable[str], min_count: int = 1) -> list[str]:
        """The distinct items, commonest first, in an order that does not depend on the input's."""
        counts = Counter(items)
        kept = (item for item, count in counts.items() if count >= min_count)
        return sorted(kept, key=lambda item: (-counts[item], item))

    def __len__(self) -> int:
        return self.RESERVED + len(self.items)

    def numbers(self, items: Iterable[str]) -> list[int]:
        number, unknown = self._numbers.get, self.UNKNOWN
        return [number(item, unknown) for item in items]

"""Numbering strings."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence


def composed(text: str) -> str:
    """One spelling for composed and decomposed accents."""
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

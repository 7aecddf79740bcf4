"""Finding words in the text that they were cut from."""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from spg.core.example import Example
from spg.core.format import Line
from spg.data.reading import spelled

_NOT_SPACE = re.compile(r"[^\s\ufeff]|(?<=.)\ufeff", re.DOTALL)


def word_offsets(example: Example, text: str, position: int) -> tuple[list[int], list[int]]:
    """Where the words start and where they end in the text, from a position on."""
    starts, ends, start = [], [], position
    for piece in spelled(example):
        if piece is not None:
            start = position + text.startswith(" ", position)
            if text.startswith(piece, start):
                position = start + len(piece)
            else:
                start, position = _located(piece, text, position)
        starts.append(start)
        ends.append(position)
    return starts, ends


class Tape:
    """The part of a streamed text that has been read, but whose sentences are not yet written."""

    def __init__(self) -> None:
        self._text, self._offset, self._position = "", 0, 0
        self._pending: list[str] = []

    def recorded(self, lines: Iterable[Line]) -> Iterator[Line]:
        last = 1
        for line in lines:
            self._pending.append("\n" * (line.number - last) + line.text)
            last = line.number
            yield line

    def take(self, example: Example) -> tuple[str, int]:
        """The next example's text, and its offset in the whole."""
        if self._pending:
            self._text = self._text[self._position :] + "".join(self._pending)
            self._offset, self._position, self._pending = self._offset + self._position, 0, []
        starts, ends = word_offsets(example, self._text, self._position)
        start, self._position = starts[0], ends[-1]
        return self._text[start : self._position], self._offset + start


def _located(piece: str, text: str, position: int) -> tuple[int, int]:
    """Its accents may have been composed, but decomposed it is as long as its source."""
    missing, first = len(normalize("NFD", "".join(piece.split()))), None
    for match in _NOT_SPACE.finditer(text, position):
        if missing <= 0:
            break
        missing -= len(normalize("NFD", match[0]))
        first, position = match.start() if first is None else first, match.end()
    return position if first is None else first, position

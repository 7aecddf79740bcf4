"""Finding words in the text that they were cut from."""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from spg.core.example import Example
from spg.core.format import Line
from spg.data import ConllColumn, ConllRows
from spg.data.reading import SplitDocument

_NOT_SPACE = re.compile(r"[^\s\ufeff]|(?<=.)\ufeff", re.DOTALL)


def word_offsets(example: Example, text: str, position: int) -> list[tuple[int, int]]:
    """Where each word lies in the text, from a position on."""
    found = []
    for token, words in _tokens(example):
        for piece in words if "".join(words) == token else [token]:
            start, position = _located(piece, text, position)
            found += [(start, position)] * (1 if piece is not token else len(words))
    return found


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
        offsets = word_offsets(example, self._text, self._position)
        start, self._position = offsets[0][0], offsets[-1][1]
        return self._text[start : self._position], self._offset + start


def _tokens(example: Example) -> list[tuple[str, list[str]]]:
    source, form = example.source, ConllColumn.FORM
    if isinstance(source, SplitDocument):
        return [token for sentence in source.sentences for token in _tokens(sentence)]
    if isinstance(source, ConllRows):
        return [(cells[form], [word[form] for word in words]) for cells, words in source.tokens()]
    return [(word, [word]) for word in example.sentence.words]


def _located(piece: str, text: str, position: int) -> tuple[int, int]:
    """Its accents may have been composed, but decomposed it is as long as its source."""
    start = position + text.startswith(" ", position)
    if text.startswith(piece, start):
        return start, start + len(piece)
    missing, first = len(normalize("NFD", "".join(piece.split()))), None
    for match in _NOT_SPACE.finditer(text, position):
        if missing <= 0:
            break
        missing -= len(normalize("NFD", match[0]))
        first, position = match.start() if first is None else first, match.end()
    return position if first is None else first, position

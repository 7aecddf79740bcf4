"""Segmenting text of any length, in overlapping windows of characters."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spg import MAX_CUT_TOKENS, Example, Line, Location, Sentence
from spg.data import ConllColumn, ConllRows
from spg_seq.segment.characters import Token, Tokens, as_input, characters, forms
from spg_seq.segment.spacing import CONTEXT, runs_on

_CORE, _MARGIN = 320, 24
"""A window decides for its core, and sees a margin on each side of it."""
_SLICE = 5000
"""A line is taken in by this many code points at a time."""


class Core(NamedTuple):
    start: int
    end: int
    ends_paragraph: bool


def sentences(
    pieces: Iterable[tuple[Example, Tokens]], numbers: Iterator[object]
) -> Iterator[Example]:
    text: list[str] = []  # From the start of the sentence under way.
    tokens: list[Token] = []
    opens_paragraph = True
    for window, found in pieces:
        core = window.source
        shift = len(text) - core.start
        text += window.sentence.words[core.start : core.end]
        for end, words, ends_sentence in found:
            if core.start < end <= core.end:
                tokens.append(Token(end + shift, words))
                if ends_sentence or len(tokens) == MAX_CUT_TOKENS:
                    rows = ConllRows.of_tokens(forms(text, tokens), next(numbers), opens_paragraph)
                    sentence = Sentence(rows.column(ConllColumn.FORM))
                    yield Example(sentence, location=window.location, source=rows)
                    del text[: end + shift]
                    shift, tokens, opens_paragraph = -end, [], False
        opens_paragraph |= core.ends_paragraph


def windows(path: str, lines: Iterable[Line]) -> Iterator[Example]:
    text: list[str] = []
    start = last = 0  # `last` is the number of the last line that had text.
    for number, piece in _slices(lines):
        if number != last and piece.isspace():
            continue
        if text and number > last + 1:
            yield _last_window(text, start, Location(path, last))
            text, start = [], 0
        elif text and number > last:
            text[-1] = text[-1].rstrip() + " " * (not runs_on("".join(text[-CONTEXT:]), piece))
            piece = piece.lstrip()
        last = number
        if text and len(text[-1]) < _SLICE:  # The piece may continue the last character.
            piece = text.pop() + piece
        if found := characters(piece):
            found[-1] = found[-1] if piece[-1].isspace() else found[-1][:-1]
        text += found
        while len(text) - start > _CORE + _MARGIN:
            yield _window(text, start, start + _CORE, Location(path, number))
            start += _CORE
        del text[: max(0, start - _MARGIN)]
        start = min(start, _MARGIN)
    if text:
        yield _last_window(text, start, Location(path, last))


def _slices(lines: Iterable[Line]) -> Iterator[tuple[int, str]]:
    return ((n, text[at : at + _SLICE]) for n, text in lines for at in range(0, len(text), _SLICE))


def _last_window(text: list[str], start: int, location: Location) -> Example:
    return _window([*text[:-1], text[-1].rstrip() + " "], start, len(text), location)


def _window(text: list[str], start: int, end: int, location: Location) -> Example:
    first = max(0, start - _MARGIN)
    core = Core(start - first, end - first, end == len(text))
    return Example(as_input(text[first : end + _MARGIN]), location=location, source=core)

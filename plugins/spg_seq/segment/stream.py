"""Segmenting text of any length, in overlapping windows of characters."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from spg import Example, Line, Location, Sentence
from spg.data import ConllColumn
from spg_seq.segment.characters import Token, Tokens, as_input, characters
from spg_seq.segment.files import sentence_rows

MAX_TOKENS = 1000
"""A sentence that has not ended by then is cut."""
_CORE, _MARGIN = 320, 24
"""A window decides for its core, and sees a margin on each side of it."""


class _Core(NamedTuple):
    start: int
    end: int
    ends_paragraph: bool


def sentences(
    outputs: Iterable[tuple[Example, Tokens]], numbers: Iterator[int]
) -> Iterator[Example]:
    text: list[str] = []  # From the start of the sentence under way.
    tokens: list[Token] = []
    opens_paragraph = True
    for window, found in outputs:
        core = window.source
        shift = len(text) - core.start
        text += window.sentence.words[core.start : core.end]
        for end, words, ends_sentence in found:
            if core.start < end <= core.end:
                tokens.append(Token(end + shift, words))
                if ends_sentence or len(tokens) == MAX_TOKENS:
                    rows = sentence_rows(text, 0, tokens, str(next(numbers)), opens_paragraph)
                    sentence = Sentence(rows.column(ConllColumn.FORM))
                    yield Example(sentence, location=window.location, source=rows)
                    del text[: end + shift]
                    shift, tokens, opens_paragraph = -end, [], False
        opens_paragraph |= core.ends_paragraph


def windows(path: str, lines: Iterable[Line]) -> Iterator[Example]:
    for has_text, paragraph in groupby(lines, lambda line: bool(line.text.strip())):
        if not has_text:
            continue
        text: list[str] = []
        start = 0
        for line in paragraph:
            text += characters(line.text)
            while len(text) - start > _CORE + _MARGIN:
                yield _window(text, start, start + _CORE, Location(path, line.number))
                start += _CORE
            del text[: max(0, start - _MARGIN)]
            start = min(start, _MARGIN)
        yield _window(text, start, len(text), Location(path, line.number))


def _window(text: list[str], start: int, end: int, location: Location) -> Example:
    first = max(0, start - _MARGIN)
    core = _Core(start - first, end - first, end == len(text))
    return Example(as_input(text[first : end + _MARGIN]), location=location, source=core)

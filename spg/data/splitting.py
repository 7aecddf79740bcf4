"""Cutting raw text into sentences, with a trained segmenter or by a rule."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby, tee
from operator import attrgetter, itemgetter
from typing import Any
from unicodedata import normalize

from spg.core.errors import InputError, Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.extras import Offsets, Tokeniser
from spg.core.format import MAX_CUT_TOKENS, MAX_WORDS, Line
from spg.core.task import Segmenter
from spg.data.conll_rows import NO_SPACE, ConllColumn, ConllRows

Annotate = Callable[[Iterable[Example]], Iterator[tuple[Example, Any]]]

_CHUNK = 20_000
"""A rule is given about this many characters at a time."""
_SPACES = re.compile(r"\s+")


def split_text(
    task: Segmenter,
    annotate: Annotate,
    path: str,
    lines: Iterable[Line],
    numbers: Iterator[int],
    per_line: bool,
) -> Iterator[Example]:
    """With `per_line`, each line is a text of its own, and its sentences are joined again."""
    if not per_line:
        return task.sentences(annotate(task.pieces(path, lines)), numbers)
    by_line = groupby(lines, attrgetter("number"))
    owners, pieces = tee((n, piece) for n, line in by_line for piece in task.pieces(path, line))
    outputs = zip(map(itemgetter(0), owners), annotate(map(itemgetter(1), pieces)), strict=True)
    groups = groupby(outputs, itemgetter(0))
    cut = ((number, task.sentences(map(itemgetter(1), own), count(1))) for number, own in groups)
    return _whole_lines(path, cut, numbers)


def split_by_rule(
    tokeniser: Tokeniser, path: str, lines: Iterable[Line], numbers: Iterator[int], per_line: bool
) -> Iterator[Example]:
    """As for a segmenter, a blank line ends a sentence, and a single line break is a space."""
    if per_line:
        groups = groupby(lines, attrgetter("number"))
        cut = ((n, split_by_rule(tokeniser, path, own, count(1), False)) for n, own in groups)
        yield from _whole_lines(path, cut, numbers)
        return
    text, last, is_new = "", 0, True
    for number, piece in _slices(lines):
        ends = not piece or number > last + 1
        if ends or len(text) > _CHUNK:
            text = _SPACES.sub(" ", normalize("NFC", text + " " * (ends or number > last)))
            sentences = [part for sentence in tokeniser(text) for part in _limited(sentence)]
            rest = sentences[-1][0][0] if sentences else len(text)
            goes_on = not ends and 0 < len(text) - rest < _CHUNK
            for offsets in sentences[: len(sentences) - goes_on]:
                tokens = ((text[a : b + text.startswith(" ", b)], ()) for a, b in offsets)
                yield _example(tokens, Location(path, last), next(numbers), is_new)
                is_new = False
            text, is_new = text[rest:] if goes_on else "", is_new or ends
        text += " " * (number > last) + piece
        last = number


def library_tokeniser(name: str) -> Tokeniser:
    """spaCy's rules for tokens and sentences, which need none of its models."""
    if not (match := re.fullmatch("spacy:([a-z]{2,3})", str(name).lower())):
        raise SpgError(f"--tokenizer is spacy: and a language code, as in spacy:en, not {name!r}")
    try:
        import spacy
    except ImportError:
        raise SpgError("--tokenizer needs spaCy; pip install spacy") from None
    try:
        nlp = spacy.blank(match[1])
    except ImportError as error:
        cause = f"spaCy cannot tokenise {match[1]} ({str(error).splitlines()[0]})"
        raise SpgError(f"{cause}; spacy:xx suits most languages") from None
    nlp.add_pipe("sentencizer")
    return lambda text: [
        [(token.idx, token.idx + len(token)) for token in sentence if not token.is_space]
        for sentence in nlp(text).sents
    ]


def _slices(lines: Iterable[Line]) -> Iterator[tuple[int, str]]:
    """Pieces of the lines that have text, and then an empty one."""
    last = 0
    for number, text in lines:
        if text.strip() or number == last:
            yield from ((number, text[at : at + _CHUNK]) for at in range(0, len(text), _CHUNK))
            last = number
    yield last, ""


def _limited(offsets: Offsets) -> Iterator[Offsets]:
    return (offsets[at : at + MAX_CUT_TOKENS] for at in range(0, len(offsets), MAX_CUT_TOKENS))


def _whole_lines(
    path: str, lines: Iterable[tuple[int, Iterable[Example]]], numbers: Iterator[int]
) -> Iterator[Example]:
    last = -1
    for number, parts in lines:
        found = [token for part in parts for token in part.source.tokens()]
        if sum(len(words) for _, words in found) > MAX_WORDS:
            cause = f"the line has more than {MAX_WORDS:,} words, which is a sentence's limit"
            raise InputError(Location(path, number), f"{cause}; drop --sentence-per-line")
        if tokens := [_token(*token) for token in found]:
            yield _example(tokens, Location(path, number), next(numbers), number > last + 1)
            last = number


def _token(cells: list[str], words: list[list[str]]) -> tuple[str, list[str]]:
    text = cells[ConllColumn.FORM] + " " * (cells[ConllColumn.MISC] != NO_SPACE)
    return text, [word[ConllColumn.FORM] for word in words if word is not cells]


def _example(tokens: Iterable[Any], location: Location, name: int, is_new: bool) -> Example:
    source = ConllRows.of_tokens(tokens, name, is_new)
    return Example(Sentence(source.column(ConllColumn.FORM)), location=location, source=source)

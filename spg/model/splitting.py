"""Cutting raw text with a segmenter, which may be told that each line is one sentence."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby, tee
from operator import attrgetter, itemgetter
from typing import Any

from spg.core.errors import InputError, Location
from spg.core.example import Example, Sentence
from spg.core.format import MAX_WORDS, Line
from spg.core.task import Segmenter
from spg.data import ConllColumn, ConllRows

Annotate = Callable[[Iterable[Example]], Iterator[tuple[Example, Any]]]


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
        yield from task.sentences(annotate(task.pieces(path, lines)), numbers)
        return
    by_line = groupby(lines, attrgetter("number"))
    owners, pieces = tee((n, piece) for n, line in by_line for piece in task.pieces(path, line))
    outputs = zip(map(itemgetter(0), owners), annotate(map(itemgetter(1), pieces)), strict=True)
    last = -1
    for number, own in groupby(outputs, itemgetter(0)):
        parts = task.sentences(map(itemgetter(1), own), count(1))
        yield _joined(parts, Location(path, number), next(numbers), number > last + 1)
        last = number


def _joined(parts: Iterable[Example], location: Location, name: int, is_new: bool) -> Example:
    rows: list[list[str]] = []
    words: list[list[str]] = []
    text = ""
    for token, own in (token for part in parts for token in part.source.tokens()):
        first, last = len(words) + 1, len(words) + len(own)
        if last > MAX_WORDS:
            cause = f"the line has more than {MAX_WORDS:,} words, which is a sentence's limit"
            raise InputError(location, f"{cause}; drop --sentence-per-line")
        words += [[str(number), *cells[1:]] for number, cells in enumerate(own, first)]
        rows += [[f"{first}-{last}", *token[1:]]] * (token is not own[0]) + words[first - 1 :]
        text += token[ConllColumn.FORM] + " " * ("SpaceAfter=No" not in token[ConllColumn.MISC])
    comments = [["# newpar"]] * is_new + [[f"# sent_id = {name}"], [f"# text = {text.rstrip()}"]]
    source = ConllRows(comments + rows, words, [])
    return Example(Sentence(source.column(ConllColumn.FORM)), location=location, source=source)

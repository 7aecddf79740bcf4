"""Working out, from the start of a column file, what its columns are."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal

from attrs import evolve, frozen

from spg import ReadOptions
from spg.data import split_columns
from spg_seq.schemes import Scheme, detect, is_tag

Kind = Literal["blank", "document", "comment", "extra", "word"]

_DOCUMENT = re.compile(r'[ \t"]*-DOCSTART-(?![^\s,;"])')
_HASH = re.compile(r'[ \t"]*#')
_KEY_AND_VALUE = re.compile(r'[ \t"]*# +\w[\w. ]*=')
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_ID = re.compile(r"[0-9]{1,9}")
_CHUNK_TAGS = {"B-NP", "I-NP", "S-NP", "U-NP", "B-VP", "I-VP", "B-NC", "I-NC"}


@frozen
class Layout:
    """Columns count from 0. `entity` is None if there is no such column yet.

    `first_id` is the number of a sentence's first word, if the first column numbers the words.
    """

    options: ReadOptions
    width: int = 1
    word: int = 0
    entity: int | None = None
    first_id: int | None = None
    scheme: Scheme | None = None

    def kind(self, text: str, cells: Sequence[str], within_sentence: bool) -> Kind:
        if is_blank(text, cells):
            return "blank"
        if _DOCUMENT.match(text):
            return "document"
        if self.first_id is not None and _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            return "extra"
        if not _HASH.match(text):
            return "word"
        if self.first_id is not None or _KEY_AND_VALUE.match(text):
            return "comment"
        # "#" and hashtags are words too, so the line must also fail to fit the columns.
        fits = len(cells) == self.width and (
            self.entity is None or cells[0] != "#" or is_tag(cells[self.entity])
        )
        return "word" if fits or within_sentence else "comment"


def is_blank(text: str, cells: Sequence[str]) -> bool:
    return not text.strip() or not any(cells)


def word_id(cell: str) -> int | None:
    return int(cell) if _ID.fullmatch(cell) else None


def word_lines(texts: Iterable[str]) -> list[str]:
    """The lines that certainly are neither comments nor document marks; else all that may be."""
    texts = [text for text in texts if text.strip() and not _DOCUMENT.match(text)]
    certain = [text for text in texts if not _HASH.match(text)]
    return certain or [text for text in texts if not _KEY_AND_VALUE.match(text)]


def find_layout(
    head: Sequence[str], options: ReadOptions, word: int | None, entity: int | None
) -> Layout:
    """Each question is settled by a majority of the lines, so that a bad line stands out."""
    texts = word_lines(head)
    if options.separator == "auto" and _most("\t" not in text.strip() for text in texts):
        options = evolve(options, separator="spaces")
    rows = [c for text in texts if not is_blank(text, c := split_columns(text, options))]
    if not rows:
        return Layout(options)
    width = Counter(map(len, rows)).most_common(1)[0][0]
    tagged = [c for c in range(1, width) if _most(is_tag(row[c]) for row in rows if len(row) > c)]

    first_id = _first_id(rows) if width > 1 and tagged != [1] and word != 0 else None
    if word is None or width == 1:
        word = 0 if first_id is None else 1
    if entity is None:
        entity = _entity_column(rows, [column for column in tagged if column != word])
    elif entity >= width:
        entity = None
    layout = Layout(options, width, word, entity, first_id)
    return layout if entity is None else evolve(layout, scheme=_scheme(head, options, entity))


def _most(answers: Iterable[bool]) -> bool:
    counts = Counter(answers)
    return counts[True] >= max(counts[False], 1)


def _first_id(rows: Sequence[Sequence[str]]) -> int | None:
    ids = [word_id(row[0]) for row in rows]
    first = 0 if ids[0] == 0 else 1
    pairs = zip([None, *ids], ids, strict=False)
    counted = sum(
        now == first or (before is not None and now == before + 1) for before, now in pairs
    )
    return first if 2 * counted > len(ids) else None


def _entity_column(rows: Sequence[Sequence[str]], candidates: Sequence[int]) -> int | None:
    """The first, which is the outer layer of nested entities, unless it holds syntactic chunks."""
    for column in candidates:
        if _CHUNK_TAGS.isdisjoint(row[column] for row in rows if len(row) > column):
            return column
    return candidates[-1] if candidates else None


def _scheme(head: Sequence[str], options: ReadOptions, entity: int) -> Scheme | None:
    cells = ("".join(split_columns(text, options)[entity : entity + 1]) for text in head)
    return detect(list(tags) for are_tags, tags in groupby(cells, is_tag) if are_tags)

"""What the lines and columns of an entity file are."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from attrs import field, frozen

from spg import ReadOptions
from spg.data import split_columns
from spg_seq.schemes import Scheme, Spelling, is_tag, is_typed

Kind = Literal["blank", "document", "header", "comment", "extra", "word"]

LAYOUTS = (
    "columns with a word and its tag on each line, word|tag with a sentence on each line, "
    "or JSON with tokens and tags or with text and character offsets"
)
DOCUMENT = re.compile(r'[ \t"]*(O[ \t]+)?-DOCSTART-(?![^\s,;"|])')
NEW_SENTENCE = re.compile(r'[ \t"]*# +(text *=|(sent_id|id|newdoc|newpar|doc(ument)?_id)\b)')
_HASH = re.compile(r'[ \t"]*#')
_KEY_AND_VALUE = re.compile(r'[ \t"]*# +\w[\w. :-]*=')
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
ID = re.compile(r"[0-9]{1,9}")


@frozen
class Layout:
    """Columns count from 0. `entity` is None if there is no such column yet.

    `word_ids` is the column that numbers each sentence's words from `first_id`, and `sentence_ids`
    the one that names the sentence. `heading` is the header, after any titles above it. `bar`
    joins a word's cells where a line holds a whole sentence.
    """

    options: ReadOptions
    width: int = 1
    word: int = 0
    entity: int | None = None
    word_ids: int | None = None
    first_id: int = 1
    sentence_ids: int | None = None
    heading: Sequence[list[str]] = ()
    bar: str = ""
    scheme: Scheme | None = None
    spelling: Spelling = field(factory=Spelling)

    def __str__(self) -> str:
        scheme = (self.scheme or "").upper().replace("IOB1", "IO or IOB1")
        tags = f"{scheme} tags".lstrip()
        return f"words from column {self.word + 1} and {tags} from column {(self.entity or 0) + 1}"

    @property
    def spaced(self) -> bool:
        return self.options.separator == "spaces"

    def cells(self, text: str) -> list[str]:
        """Between spaces, the last column's type may have spaces too."""
        if self.bar:
            return text.rsplit(self.bar, self.width - 1)
        cells, last = split_columns(text, self.options), self.width - 1
        is_long = self.spaced and self.entity == last < len(cells) - 1
        if is_long and is_typed(cells[last]) and not any(map(is_tag, cells[last + 1 :])):
            return [*cells[:last], " ".join(cells[last:])]
        return cells

    def word_id(self, cells: Sequence[str]) -> int | None:
        cell = "" if self.word_ids is None else cell_at(cells, self.word_ids)
        return int(cell) if ID.fullmatch(cell) else None

    def kind(self, text: str, cells: list[str], within_sentence: bool) -> Kind:
        if not text.strip() or not any(cells):
            return "blank"
        if DOCUMENT.match(text):
            return "document"
        if cells in self.heading:
            return "header"
        if self.word_ids == 0 and _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
            return "extra"
        if _HASH.match(text) and self._is_comment(text, cells, within_sentence):
            return "comment"
        return "word"

    def _is_comment(self, text: str, cells: list[str], within_sentence: bool) -> bool:
        """A hash and a hashtag are words too."""
        if self.word_ids == 0 or _KEY_AND_VALUE.match(text):
            return True
        fits = len(cells) == self.width
        if self.entity is not None and self.spelling.read(cell_at(cells, self.entity)):
            return not fits and not within_sentence
        if within_sentence and not NEW_SENTENCE.match(text):  # Else it is refused as a broken word.
            return cells[0].startswith("# ") and not is_tag(text.split()[-1])
        is_prose = self.spaced and any(map(str.islower, text))
        return not fits or (cells[0].split(" ")[0] == "#" and (self.entity is not None or is_prose))


def cell_at(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def word_lines(texts: Iterable[str]) -> list[str]:
    """The lines that certainly are neither comments nor document marks; else all that may be."""
    texts = [text for text in texts if text.strip() and not DOCUMENT.match(text)]
    certain = [text for text in texts if not _HASH.match(text)]
    return certain or [text for text in texts if not _KEY_AND_VALUE.match(text)]

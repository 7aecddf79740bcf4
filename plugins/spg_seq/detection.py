"""Finding a column file's layout in its first lines, as docs/sequences.md states it.

A column has a role if the user or a header names it, or if it alone shows what the role needs.
Otherwise the file is refused.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import mode

from attrs import evolve, field, frozen

from spg import Block, ReadOptions
from spg.readers.head import Head, Header, row_texts
from spg.readers.prose import most
from spg.readers.tables import DOCSTART, NEW_SENTENCE, Layout
from spg_seq.schemes import GAPS, OUTSIDE, TAG, Scheme, Spelling, is_tag, is_typed

_TAG_AFTER_MARK = re.compile(r'([,;])"?(?:O|_|[BIESLUM]-[^,;"]+)"?(?:[,;]|$)')
_CHUNKS = {"B-NP", "I-NP", "S-NP", "U-NP", "B-VP", "I-VP", "B-NC", "I-NC"}
_PLACEHOLDERS = {*GAPS, "-", "0", "-X-"}
_OTHER = "(tag|label|ner?|entity|entities|bio|iob2?|class|gold|[ux]?pos|lemma|id)(s?[-_ ].*)?"
_HEADER = Header({"words": "word|token|form|text", "other": _OTHER}, value=TAG)
_WITH_TWO_LAYERS = {4: re.compile(r"#\s+\S+\s+\[[0-9-]+\]"), 5: NEW_SENTENCE}
"""By their width, a comment of GermEval's and of Universal NER's. The outer layer is third."""
_LAST_NUMBER = re.compile(r"[0-9]{1,9}$")

Column = list[str]


@frozen
class TagLayout(Layout):
    """`bar` joins a word's cells where a line holds a whole sentence."""

    tagging: Spelling = field(factory=Spelling)
    bar: str = ""

    def __str__(self) -> str:
        scheme = (self.tagging.scheme or "").upper().replace("IOB1", "IO or IOB1")
        words, tags = self.columns["words"] + 1, self.columns.get("entities", self.width) + 1
        return f"words in column {words} and " + f"{scheme} tags in column {tags}".lstrip()

    def cells(self, text: str) -> list[str]:
        """Between spaces, the last column's type may have spaces too."""
        cells, last = super().cells(text), self.width - 1
        is_long = self.spaced and self.columns.get("entities") == last < len(cells) - 1
        if is_long and is_typed(cells[last]) and not any(map(is_tag, cells[last + 1 :])):
            return [*cells[:last], " ".join(cells[last:])]
        return cells

    def is_word(self, cells: Sequence[str]) -> bool:
        if self.tagging.read(self.cell(cells, "entities")) or cells[0].split(" ")[0] != "#":
            return self.fits(cells)
        is_prose = self.spaced and any(map(str.islower, "".join(cells)))
        return self.fits(cells) and "entities" not in self.columns and not is_prose


def has_columns(head: Sequence[str]) -> bool:
    """Whether these lines show columns, and not a sentence on each line."""
    if any(DOCSTART.match(text) or NEW_SENTENCE.match(text) for text in head):
        return True
    texts = row_texts(head)
    rows = [text.split() for text in texts]
    if most("\t" in text.strip() or _TAG_AFTER_MARK.search(text) for text in texts):
        return True
    if len(widths := set(map(len, rows))) <= 1:
        words, *others = list(zip(*rows, strict=True)) or [()]
        # Five lines of text hardly have a word in capitals in one place, as parts of speech do.
        may_be_tagged = len(rows) >= 5 and not "".join(words).isupper()
        if widths <= {1} or any(
            set(column) <= {"_", "-X-"} or (may_be_tagged and most(map(str.isupper, column)))
            for column in others
        ):
            return True
    # Text may hold an "O" or a "B-12", but not in the same place on line after line.
    typed = {(len(row), c) for row in rows for c, cell in enumerate(row) if is_typed(cell)}
    places = Counter(
        (width, c)
        for row in rows
        for c, cell in enumerate(row)
        for width in {len(row), c + 1 if is_typed(cell) else len(row)}  # A type may have spaces.
        if (is_tag(cell) and cell != "I") or (cell in GAPS and (len(row), c) in typed)
        if (len(row), c) in typed or len(row) == 2 or (c and cell == "O")
    )
    return 2 * max(places.values(), default=0) > max(len(rows), 2)


def find_layout(
    lines: Block, options: ReadOptions, stored: Mapping[str, int], scheme: Scheme | None
) -> TagLayout:
    texts = row_texts(text for _, text in lines.lines)
    if options.separator == "auto" and not most("\t" in text.strip() for text in texts):
        options = evolve(options, separator="spaces")
    head = Head(lines, options, _HEADER)
    if not (rows := head.rows):
        return head.fitted(TagLayout("columns", {"words": 0}, 1))
    if "text" in options.named():
        raise head.error("--columns text= is for JSON; name words and entities")
    # A type may have spaces, and a stray space shifts the cells of its line.
    head.width = width = mode(map(len, [row for row in rows if "O" in row] or rows))
    if options.separator == "spaces":
        head.rows = [[] if any(map(is_tag, row[width:])) else row for row in rows]
    roles = _roles(head, [head.column(at) for at in range(width)], stored, scheme)
    layout = head.numbered(head.fitted(TagLayout("columns", roles, width)))
    if roles.get("entities", width) >= width:
        return layout
    needed = max(roles["words"], roles["entities"]) + 1
    if not layout.spaced and (needed < width or "id" in roles):  # Notes may be empty.
        layout = evolve(layout, width=needed, is_ragged=True)
    # Only now can the words that start with a hash be told from comments, so read again.
    read = (layout.read(text, within_sentence=False) for _, text in lines.lines)
    tags = [layout.cell(cells, "entities") * (kind == "word") for kind, cells in read]
    return evolve(layout, tagging=Spelling.of(tags))


def _roles(
    head: Head, columns: list[Column], stored: Mapping[str, int], scheme: Scheme | None
) -> dict[str, int]:
    named, width = head.named(["words"], stored), len(columns)
    usual = (at for at, name in enumerate(head.header[:width]) if _HEADER.role(name) == "words")
    word, entity = named.get("words", next(usual, None)), named.get("entities")
    tagged = [c for c in range(width) if width > 1 and c != word and _holds_tags(columns[c])]
    if scheme == "io" and not tagged and "O" in columns[-1] and width > 1:
        tagged = [width - 1]
    # In a short file, words such as "O" and "B-52" can pass for tags.
    if tagged[1:] and tagged[0] == 0 and (len(tagged) == width or not all(map(is_tag, columns[0]))):
        del tagged[0]
    if {**stored, **head.options.named()}.get("entities") == -1 and entity not in tagged:
        entity = None
    free = [c for c in range(width) if c not in tagged and c != entity] or [0]
    roles = {"words": (word := _word_column(head, columns, free) if word is None else word)}
    within = [row for row in range(len(head.rows)) if row not in head.starts]
    for at in free[: free.index(word) if word in free else 0]:
        numbers = _numbers(columns[at])
        if most(numbers[row] == numbers[row - 1] >= 0 for row in within):
            roles["sentence"] = at
        elif head.first_id(at) is not None:
            roles["id"] = at
    if entity is None and (tagged := [column for column in tagged if column != word]):
        entity = _entity_column(head, columns, tagged, roles.get("id") == 0)
    if entity is None or entity == word:
        _refuse_unsplit(head, columns, columns[word], bool(named))
        return roles
    return roles | {"entities": entity}


def _holds_tags(column: Column) -> bool:
    """A column that spells "outside" its own way still counts, so that no other takes its place."""
    values = set(column)
    tags = sum(is_tag(cell) or cell in _PLACEHOLDERS for cell in column)
    if any(map(is_typed, values)):
        return 2 * tags >= len(column)
    if values.isdisjoint(OUTSIDE):
        return all(map(is_tag, values)) and any(cell[0] in "Bb" for cell in values)
    return 2 * tags > len(column) or all(len(c) > 1 and c.isupper() for c in values - {*OUTSIDE})


def _entity_column(head: Head, columns: list[Column], tagged: list[int], has_ids: bool) -> int:
    """The only column of tags besides chunks, or the first in a corpus known to have two."""
    first, *others = [c for c in tagged if _CHUNKS.isdisjoint(columns[c])] or tagged
    comment = _WITH_TWO_LAYERS.get(len(columns)) if has_ids and [first, *others] == [2, 3] else None
    if comment and any(comment.match(text) for _, text in head.lines.lines):
        return first
    if others:
        a, b = first + 1, others[0] + 1
        cause = f"columns {a} and {b} both hold entity tags; choose with --columns entities={a} "
        cause += f"or entities={b}, or entities=-1 for the last of each file"
        raise head.error(cause)
    return first


def _numbers(column: Column) -> list[int]:
    """The number in each cell, such as the 7 of "s7", or -1. An empty cell repeats the last."""
    cells: Iterable[str] = accumulate(column, lambda above, cell: cell or above)
    return [int(found[0]) if (found := _LAST_NUMBER.search(cell[-9:])) else -1 for cell in cells]


def _word_column(head: Head, columns: Sequence[Column], free: Sequence[int]) -> int:
    """The first that holds no IDs. Numbers that count nothing may be words, or offsets."""
    for column, following in pairwise(free):
        numbers = _numbers(columns[column])
        if not most(now >= 0 for now in numbers):
            return column
        if not most(now in (1, old, old + 1) for old, now in pairwise([0, *numbers])):
            cause = f"the words may be the numbers in column {column + 1}, or in a later column; "
            raise head.error(f"{cause}choose as in --columns words={following + 1}")
    return free[-1]


def _refuse_unsplit(head: Head, columns: list[Column], words: Column, is_named: bool) -> None:
    """A file in which no tags were found may not have been split rightly."""
    marks = [match[1] for text in head.texts if (match := _TAG_AFTER_MARK.search(text))]
    name = "comma" if marks and mode(marks) == "," else "semicolon"
    if 2 * len(marks) >= len(head.texts) and head.options.separator != name:
        raise head.error(f"if {name}s separate the columns, pass --separator {name}")
    has_prose = any(most(cell.count(" ") > 1 for cell in column) for column in columns)
    if most(" " in word for word in words) or (has_prose and not is_named):
        raise head.error("a tab sets whole sentences in a column; keep only those, as with cut -f2")

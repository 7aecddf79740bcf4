"""Finding a column file's layout in its first lines, as docs/sequences.md states it.

A column has a role if the user or a header names it, or if it alone shows what the role needs.
Otherwise the file is refused.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile
from statistics import mode, multimode

from attrs import evolve

from spg import Block, InputError, ReadOptions
from spg.data import find_heading, most, named_columns
from spg_seq.layout import DOCUMENT, ID, NEW_SENTENCE, Layout, cell_at, word_lines
from spg_seq.schemes import GAPS, OUTSIDE, Scheme, Spelling, is_tag, is_typed

_TAG_AFTER_MARK = re.compile(r'([,;])"?(?:O|_|[BIESLUM]-[^,;"]+)"?(?:[,;]|$)')
_WITH_BAR = {"|": re.compile(r".+\|[^|]+"), "/": re.compile(r".+/(O|[_?]|[BIESLUM]-.+)")}
_CHUNKS = {"B-NP", "I-NP", "S-NP", "U-NP", "B-VP", "I-VP", "B-NC", "I-NC"}
_PLACEHOLDERS = {*GAPS, "-", "0", "-X-"}
_WORD_NAME = re.compile(r"(word|token|form|text)s?", re.IGNORECASE)
_OTHER_NAME = re.compile(
    r"(tag|label|ner?|entity|entities|bio|iob2?|class|gold|[ux]?pos|lemma|id)s?([-_ ].*)?",
    re.IGNORECASE,
)
_GERMEVAL_SOURCE = re.compile(r"#\s+\S+\s+\[[0-9-]+\]")
_LAST_NUMBER = re.compile(r"[0-9]{1,9}$")

Column = list[str]


def bar_of(head: Sequence[str]) -> str:
    """What joins each word to its tag in most lines, as in `Ada|B-PER won|O`, or else ""."""
    rows = [text.split() for text in word_lines(head)]
    for bar, pattern in _WITH_BAR.items():
        if most(all(bar in cell and pattern.fullmatch(cell) for cell in row) for row in rows):
            return bar
    return ""


def has_columns(head: Sequence[str]) -> bool:
    """Whether these lines show columns, and not a sentence on each line."""
    if any(DOCUMENT.match(text) or NEW_SENTENCE.match(text) for text in head):
        return True
    texts = word_lines(head)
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


def find_layout(head: Block, options: ReadOptions, scheme: Scheme | None, bar: str) -> Layout:
    texts = word_lines(text for _, text in head.lines)
    if bar or (options.separator == "auto" and not most("\t" in text.strip() for text in texts)):
        options = evolve(options, separator="spaces")
    bars = min(multimode(text.count(bar) for text in texts)) if bar else 0
    layout = Layout(options, bars + 1, bar=bar)
    top = takewhile(lambda cells: not any(map(is_tag, cells)), map(layout.cells, texts))
    layout = evolve(layout, heading=find_heading(top, options, _is_header))
    rows, starts = _word_rows(head, set(texts), layout)
    if not rows:
        return layout
    width = mode(map(len, [row for row in rows if "O" in row] or rows))  # A type may have spaces.
    layout = evolve(layout, width=width)
    if layout.spaced:  # A stray space shifts the cells of its line.
        rows = [[] if any(map(is_tag, row[width:])) else row for row in rows]
    columns = [[cell_at(row, column) for row in rows] for column in range(width)]

    word, entity = _named(head, layout)
    tagged = [c for c in range(width) if width > 1 and c != word and _holds_tags(columns[c])]
    if scheme == "io" and not tagged and "O" in columns[-1] and width > 1:
        tagged = [width - 1]
    # In a short file, words such as "O" and "B-52" can pass for tags.
    if tagged[1:] and tagged[0] == 0 and (len(tagged) == width or not all(map(is_tag, columns[0]))):
        del tagged[0]
    if options.named().get("entities") == -1 and entity not in tagged:
        entity = None
    free = [c for c in range(width) if c not in tagged and c != entity] or [0]
    if word is None:
        word = _word_column(head, columns, free)
    layout = evolve(layout, word=word)
    for column in free[: free.index(word) if word in free else 0]:
        layout = _with_ids(layout, column, columns[column], starts)
    if entity is None and (tagged := [column for column in tagged if column != word]):
        entity = _entity_column(head, columns, tagged, layout)
    if entity is None or entity == word:
        _refuse_unsplit(head, texts, columns, layout)
        return layout
    # Only now can the words that start with a hash be told from comments, so read again.
    layout = evolve(layout, entity=entity)
    cells = ((text, layout.cells(text)) for _, text in head.lines)
    tags = [cell_at(c, entity) * (layout.kind(text, c, False) == "word") for text, c in cells]
    spelling = Spelling.of(tags)
    return evolve(layout, scheme=spelling.scheme(tags), spelling=spelling)


def _is_header(cells: list[str]) -> bool:
    return any(map(_WORD_NAME.fullmatch, cells)) and any(map(_OTHER_NAME.fullmatch, cells))


def _word_rows(head: Block, texts: set[str], layout: Layout) -> tuple[list[list[str]], set[int]]:
    """The cells of each word's line, and which words follow a blank line."""
    if most(ID.fullmatch(layout.cells(text)[0]) for text in texts):
        layout = evolve(layout, word_ids=0)
    rows: list[list[str]] = []
    starts = {0}
    for _, text in head.lines:
        kind = layout.kind(text, cells := layout.cells(text), within_sentence=False)
        if kind in ("blank", "document", "header"):
            starts.add(len(rows))
        elif kind != "extra" and text in texts:
            rows.append(cells)
    return rows, starts - {len(rows)}


def _named(head: Block, layout: Layout) -> tuple[int | None, int | None]:
    """The columns of words and of entities that the user names. A header may name the first."""
    if "text" in layout.options.named():
        raise InputError(head.location, "--columns text= is for JSON; name words and entities")
    header = layout.heading[-1] if layout.heading else []
    named = named_columns(header, layout.width, layout.options, head.location)
    usual = (column for column, name in enumerate(header) if _WORD_NAME.fullmatch(name))
    word = named.get("words", next(usual, None))
    if word is not None and word >= layout.width:
        cause = f"the words are to be in column {word + 1}, but there are {layout.width}"
        raise InputError(head.location, f"{cause}; name another, as in --columns words=1")
    return word, named.get("entities")


def _holds_tags(column: Column) -> bool:
    """A column that spells "outside" its own way still counts, so that no other takes its place."""
    values = set(column)
    tags = sum(is_tag(cell) or cell in _PLACEHOLDERS for cell in column)
    if any(map(is_typed, values)):
        return 2 * tags >= len(column)
    if values.isdisjoint(OUTSIDE):
        return all(map(is_tag, values)) and any(cell[0] in "Bb" for cell in values)
    return 2 * tags > len(column) or all(len(c) > 1 and c.isupper() for c in values - {*OUTSIDE})


def _entity_column(head: Block, columns: list[Column], tagged: list[int], layout: Layout) -> int:
    """The only column of tags besides chunks, or the first in a corpus known to have two."""
    first, *others = [c for c in tagged if _CHUNKS.isdisjoint(columns[c])] or tagged
    if (layout.word_ids, first, others) == (0, 2, [3]):
        comment = {4: _GERMEVAL_SOURCE, 5: NEW_SENTENCE}.get(layout.width)  # Universal NER has 5.
        if comment and any(comment.match(text) for _, text in head.lines):
            return first
    if others:
        a, b = first + 1, others[0] + 1
        cause = f"columns {a} and {b} both hold entity tags; choose with --columns entities={a} "
        cause += f"or entities={b}, or entities=-1 for the last of each file"
        raise InputError(head.location, cause)
    return first


def _numbers(column: Column) -> list[int]:
    """The number in each cell, such as the 7 of "s7", or -1. An empty cell repeats the last."""
    cells: Iterable[str] = accumulate(column, lambda above, cell: cell or above)
    return [int(found[0]) if (found := _LAST_NUMBER.search(cell[-9:])) else -1 for cell in cells]


def _word_column(head: Block, columns: Sequence[Column], free: Sequence[int]) -> int:
    """The first that holds no IDs. Numbers that count nothing may be words, or offsets."""
    for column, following in pairwise(free):
        numbers = _numbers(columns[column])
        if not most(now >= 0 for now in numbers):
            return column
        if not most(now in (1, old, old + 1) for old, now in pairwise([0, *numbers])):
            cause = f"the words may be the numbers in column {column + 1}, or in a later column; "
            raise InputError(head.location, f"{cause}choose as in --columns words={following + 1}")
    return free[-1]


def _with_ids(layout: Layout, index: int, column: Column, starts: set[int]) -> Layout:
    """IDs that run on from one sentence to the next say nothing about where it ends."""
    numbers = _numbers(column)
    within = [i for i in range(1, len(numbers)) if i not in starts]
    if most(numbers[i] == numbers[i - 1] >= 0 for i in within):
        return evolve(layout, sentence_ids=index)
    first = 0 if numbers[0] == 0 else 1
    # A blank line after every word is double spacing.
    run_on = sum(numbers[i] != first for i in starts) if within else 1
    counts = most(now in (first, old + 1) for old, now in pairwise([first, *numbers]))
    if counts and numbers.count(first) > run_on and most(map(ID.fullmatch, column)):
        return evolve(layout, word_ids=index, first_id=first)
    return layout


def _refuse_unsplit(head: Block, texts: list[str], columns: list[Column], layout: Layout) -> None:
    """A file in which no tags were found may not have been split rightly."""
    marks = [match[1] for text in texts if (match := _TAG_AFTER_MARK.search(text))]
    name = "comma" if marks and mode(marks) == "," else "semicolon"
    if 2 * len(marks) >= len(texts) and layout.options.separator != name:
        raise InputError(head.location, f"if {name}s separate the columns, pass --separator {name}")
    has_prose = any(most(cell.count(" ") > 1 for cell in column) for column in columns)
    if most(" " in word for word in columns[layout.word]) or (
        has_prose and not layout.options.columns
    ):
        cause = "a tab sets whole sentences in a column; keep only the sentences, as with cut -f2"
        raise InputError(head.location, cause)

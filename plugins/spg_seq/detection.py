"""The rules that find an entity file's layout in its first lines, as docs/sequences.md states them.

What most lines have is the file's shape, and parsing refuses each line that departs from it. Two
columns that fit one role are never settled by counting: the file is refused.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import mode

from attrs import evolve

from spg import Block, Line, ReadOptions
from spg.data import split_columns
from spg_seq.layout import DOCUMENT, NEW_SENTENCE, Layout, cell_at, number, word_lines
from spg_seq.schemes import OUTSIDE, Spelling, decode, detect, is_tag, is_typed

log = logging.getLogger("spg")

LAST = -1

_TAG_AFTER_MARK = re.compile(r'([,;])"?(?:O|[BIESLUM]-[^,;"]+)"?(?:[,;]|$)')
_CHUNKS = {"B-NP", "I-NP", "S-NP", "U-NP", "B-VP", "I-VP", "B-NC", "I-NC"}
_PLACEHOLDERS = {"_", "-", "0", "-X-"}
_WORD_NAME = re.compile(r"(word|token|form|text)s?", re.IGNORECASE)
_OTHER_NAME = re.compile(
    r"(tag|label|ner?|entity|entities|bio|iob2?|class|gold|[ux]?pos|lemma|id)s?([-_ ].*)?",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(r"[0-9]{1,9}$")
_NUMBERED = re.compile(r'"?[0-9]+[\s",;]')
_MAX_TITLES = 5

Column = list[str]


def has_columns(head: Sequence[str]) -> bool:
    """Whether these lines are an entity file rather than a sentence on each line."""
    if any(DOCUMENT.match(text) or NEW_SENTENCE.match(text) for text in head):
        return True
    texts = word_lines(head)
    rows = [text.split() for text in texts]
    if _most("\t" in text.strip() or bool(_TAG_AFTER_MARK.search(text)) for text in texts):
        return True
    if len(widths := set(map(len, rows))) <= 1:
        words, *others = list(zip(*rows, strict=True)) or [()]
        # Five lines of text hardly end in a word in capitals each, as parts of speech do.
        may_be_tagged = len(rows) >= 5 and not "".join(words).isupper()
        if widths <= {1} or any(
            set(column) <= {"_", "-X-"} or (may_be_tagged and _most(map(str.isupper, column)))
            for column in others
        ):
            return True
    # Text may hold an "O" or a "B-12", but not in the same place on line after line.
    typed = {(len(row), c) for row in rows for c, cell in enumerate(row) if is_typed(cell)}
    places = Counter(
        (width, c)
        for row in rows
        for c, cell in enumerate(row)
        for width in ({len(row), c + 1} if is_typed(cell) else {len(row)})
        if is_tag(cell) and cell != "I"
        if (len(row), c) in typed or width == 2 or (c > 0 and cell.isupper())
    )
    return 2 * max(places.values(), default=0) > max(len(rows), 2)


def find_layout(
    head: Block, options: ReadOptions, word: int | None, entity: int | None, io: bool
) -> Layout:
    """`word` and `entity` are the columns that the user named, and `io` is `--scheme io`."""
    texts = word_lines(line.text for line in head.lines)
    if options.separator == "auto" and 2 * sum("\t" in t.strip() for t in texts) <= len(texts):
        options = evolve(options, separator="spaces")
    heading, word_rows, starts = _word_rows(head.lines, set(texts), options)
    if not word_rows:
        return Layout(options, heading=heading)
    lines, rows = list(word_rows), list(word_rows.values())
    width = mode(map(len, [row for row in rows if "O" in row] or rows))  # A type may have spaces.
    if options.separator == "spaces":  # A stray space shifts the cells of its line.
        rows = [[] if any(map(is_tag, row[width:])) else row for row in rows]
    rows = [row if len(row) == width or any(map(is_tag, row)) else [] for row in rows]  # Titles.
    columns = [[cell_at(row, column) for row in rows] for column in range(width)]
    if word is None and heading:
        word = next(c for c, name in enumerate(heading[-1]) if _WORD_NAME.fullmatch(name))

    tagged = _tag_columns(columns, word, io)
    named = entity
    if entity is not None and not 0 <= entity < width:
        entity = width - 1 if entity == LAST and width - 1 in tagged else None
    others = [column for column in range(width) if column != entity]
    free = [column for column in others if column not in tagged] or others[:1] or [0]

    place = Block(head.path, lines)
    if word is None or width == 1:
        word = _word_column(place, columns, free)
    layout = Layout(options, width, word, heading=heading)
    for column in free:
        if column < word:
            layout = _with_ids(layout, column, columns[column], starts)
    if entity is None and (tagged := [column for column in tagged if column != word]):
        entity = _entity_column(place, {c: columns[c] for c in tagged}, layout)
        if named is not None:
            log.warning(f"{head.path}: its tags are in column {entity + 1}, of {width} columns")
    if entity is None or entity == word:
        _refuse_other_formats(place, columns[word] if word < width else [], options)
        return layout
    return _with_tags(layout, entity, head.lines)


def _most(answers: Iterable[bool]) -> bool:
    counts = Counter(answers)
    return counts[True] > counts[False]


def _word_rows(
    head: Sequence[Line], texts: set[str], options: ReadOptions
) -> tuple[list[list[str]], dict[Line, list[str]], list[int]]:
    """The heading, the cells of each word's line, and which words follow a blank line."""
    heading: list[list[str]] = []
    for line in [line for line in head if line.text in texts][: _MAX_TITLES + 1]:
        heading.append(cells := split_columns(line.text, options))
        if any(map(_WORD_NAME.fullmatch, cells)) and any(map(_OTHER_NAME.fullmatch, cells)):
            break
    else:
        heading = []
    if any(is_tag(cell) for cells in heading for cell in cells):
        heading = []
    plain = Layout(options, heading=heading)
    if _most(bool(_NUMBERED.match(text)) for text in texts):
        plain = evolve(plain, word_ids=0)
    rows: dict[Line, list[str]] = {}
    starts = {0}
    for line in head:
        kind = plain.kind(line.text, cells := plain.cells(line.text), within_sentence=False)
        if kind in ("blank", "document", "header"):
            starts.add(len(rows))
        elif kind != "extra" and line.text in texts:
            rows[line] = cells
    return heading, rows, sorted(starts - {len(rows)})


def _tag_columns(columns: Sequence[Column], word: int | None, io: bool) -> list[int]:
    if len(columns) == 1:
        return []
    tagged = [c for c, column in enumerate(columns) if c != word and _holds_tags(column)]
    if io and not tagged and "O" in columns[-1]:
        return [len(columns) - 1]
    # In a short file, words such as "O" and "B-52" can pass for tags. Real tags outrank them.
    untagged = {c: sum(not is_tag(cell) for cell in columns[c]) for c in tagged}
    if any(not untagged[c] and _has_entities(columns[c]) for c in tagged):
        tagged = [c for c in tagged if 5 * untagged[c] <= len(columns[c]) or c == tagged[-1]]
    if len(tagged) < 2:
        return tagged
    rest = {cell for c, column in enumerate(columns) if c not in tagged for cell in column}
    no_words = word is None and all(cell.isdecimal() or cell in _PLACEHOLDERS for cell in rest)
    is_mixed = "O" in columns[0] and any(map(is_typed, columns[0]))
    return tagged[1:] if no_words or (tagged[0] == 0 and not is_mixed) else tagged


def _holds_tags(column: Column) -> bool:
    """A column that spells "outside" its own way still counts, so that no other takes its place."""
    values = Counter(column)
    tags = sum(count for cell, count in values.items() if is_tag(cell) or cell in _PLACEHOLDERS)
    if any(map(is_typed, values)):
        return 2 * tags >= len(column)
    if values.keys().isdisjoint(OUTSIDE):
        return all(map(is_tag, values)) and any(cell[0] in "Bb" for cell in values)
    types = values.keys() - OUTSIDE
    return 2 * tags > len(column) or all(len(cell) > 1 and cell.isupper() for cell in types)


def _has_entities(column: Column) -> bool:
    return _CHUNKS.isdisjoint(column) and any(map(is_typed, column))


def _tags(column: Column) -> list[str]:
    spelling = Spelling.of(column)
    return [spelling.read(cell) or "O" for cell in column]


def _numbers(column: Column) -> list[int]:
    """The number in each cell, such as the 7 of "s7". An empty cell repeats the one above."""
    found = {cell: int(m[0]) for cell in set(column) if (m := _LAST_NUMBER.search(cell[-9:]))}
    top = next(filter(None, column), "")
    cells = accumulate(column, lambda above, cell: cell or above, initial=top)
    return [found.get(cell, -1) for cell in cells][1:]


def _word_column(place: Block, columns: Sequence[Column], free: Sequence[int]) -> int:
    """The first that holds no IDs. Numbers that count nothing may be words, or offsets."""
    for column, following in pairwise(free):
        numbers = _numbers(columns[column])
        if not _most(now >= 0 for now in numbers):
            return column
        steps = list(pairwise(numbers)) or [(0, numbers[0])]
        counts = _most(now == before + 1 for before, now in steps)
        jumps = _most(now not in (0, 1, before, before + 1) for before, now in steps)
        if not counts and (jumps or -1 in numbers):
            raise place.error(
                place.location.line,
                f"the words may be the numbers in column {column + 1}, or in column "
                f"{following + 1} or later; choose with --word-column",
            )
    return free[-1]


def _with_ids(layout: Layout, index: int, column: Column, starts: Sequence[int]) -> Layout:
    """IDs that run on from one sentence to the next say nothing about where it ends."""
    numbers, after_blank = _numbers(column), set(starts)
    if not _most(now >= 0 for now in numbers):
        return layout
    within = [i for i in range(1, len(numbers)) if i not in after_blank]
    if _most(numbers[i] == numbers[i - 1] for i in within):
        return evolve(layout, sentence_ids=index)
    first = 0 if numbers[0] == 0 else 1
    # A blank line after every word is double spacing.
    run_on = sum(numbers[i] != first for i in starts) if within else 1
    counted = (now in (first, before + 1) for before, now in pairwise([first, *numbers]))
    if numbers.count(first) > run_on and _most(counted):
        plain = _most(number(cell) is not None for cell in column)
        return evolve(layout, word_ids=index, first_id=first) if plain else layout
    return layout


def _refuse_other_formats(place: Block, words: Column, options: ReadOptions) -> None:
    """A file in which no tags were found may not have been split rightly."""
    marks = [match[1] for _, text in place.lines if (match := _TAG_AFTER_MARK.search(text))]
    if 2 * len(marks) >= len(place.lines):
        name = "comma" if mode(marks) == "," else "semicolon"
        if options.separator != name:
            cause = f"if {name}s separate the columns, pass --separator {name}"
            raise place.error(place.location.line, cause)
    if _most(" " in word for word in words):
        cause = "a tab sets whole sentences in a column; keep only the sentences, as with cut -f2"
        raise place.error(place.location.line, cause)


def _with_tags(layout: Layout, entity: int, head: Sequence[Line]) -> Layout:
    """Only now can the words that start with a hash be told from comments, so read again."""
    layout = evolve(layout, entity=entity)
    rows = ((text, layout.cells(text)) for _, text in head)
    column = [
        cell_at(cells, entity) if layout.kind(text, cells, within_sentence=False) == "word" else ""
        for text, cells in rows
    ]
    spelling = Spelling.of(column)
    scheme = "io" if spelling.bare else detect([_tags(column)])
    return evolve(layout, scheme=scheme, spelling=spelling)


def _entity_column(place: Block, columns: dict[int, Column], layout: Layout) -> int:
    """The only column of tags, leaving aside chunks, inner layers and columns with no entities."""
    found = [c for c in columns if _CHUNKS.isdisjoint(columns[c])] or list(columns)
    if any(_has_entities(columns[c]) for c in found):
        found = [c for c in found if not Spelling.of(columns[c]).bare]
    first, *others = found
    outer = {i: e for e in decode(_tags(columns[first])) for i in range(e.start, e.end)}
    numbered = layout.word_ids is not None
    for other in others:
        entities = decode(_tags(columns[other]))
        inside = [(e, o) for e in entities if (o := outer.get(e.start)) and e.end <= o.end]
        is_inner = 2 * sum(e != o for e, o in inside) > len(entities)
        # Predictions can look the same, and conlleval's files have spaces and no IDs.
        if first and is_inner and (numbered or any(e[1:] != o[1:] for e, o in inside)):
            what = "an inner layer"
        elif first and not entities and (numbered or not layout.spaced or not outer):
            what = "no entities"
        else:
            raise place.error(
                place.location.line,
                f"columns {first + 1} and {other + 1} both hold entity tags; "
                f"choose with --entity-column {first + 1} or --entity-column {other + 1}",
            )
        log.warning(
            f"{place.path}: took the tags from column {first + 1}, as column {other + 1} holds "
            f"{what}; --entity-column chooses"
        )
    return first

"""Cutting a CoNLL file into sentences, and finding out what its columns are."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from spg.core.format import MAX_WORDS, Block, Line, ReadOptions
from spg.data.columns import is_blank, separator_advice, split_columns, split_on_blank_lines
from spg.data.conll_rows import NAMES, WIDTH

HEADER = re.compile(r'[ \t"]*#\s*global\.columns\s*=(.*)')
LEADING_ID = re.compile(r'[ \t"]*([0-9]{1,9})([-.][0-9]+)?')
COMMENT = re.compile(r'[ \t"]*#')
ROLES = {"words" if name == "FORM" else name.lower(): name for name in NAMES}
_TITLES = {*ROLES, "form", "word", "token", "tokens", "pos", "tag", "label"}
"""What a header row calls its columns."""
_MAX_LINES = 4 * MAX_WORDS
_ROW_STARTS = [f"{number}\t" for number in range(1, MAX_WORDS + 1)]


def conll_blocks(path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
    """A block's context is the names of its columns, and any header row above it."""
    if not options.columns:
        yield from _split_by_ids(path, lines, options, NAMES)
        return
    names, header, lines = _named_by_user(path, iter(lines), options)
    if "ID" in names:
        blocks = _split_by_ids(path, lines, options, names)
    else:
        blocks = split_on_blank_lines(path, lines, options)
    for block in blocks:
        yield Block(path, block.lines, (names, header))
        header = []


def _split_by_ids(
    path: str, lines: Iterable[Line], options: ReadOptions, names: tuple[str, ...]
) -> Iterator[Block]:
    """IDs decide where a sentence ends: editing adds blank lines, and joining drops them."""
    block: list[Line] = []
    words, gap, id_column = 0, False, names.index("ID")
    for line in lines:
        text = line.text
        if id_column and not HEADER.match(text):
            text = "\t".join(split_columns(text, options)[id_column:]) or text
        if not gap and 0 <= words < MAX_WORDS and text.startswith(_ROW_STARTS[words]):
            words += 1
            block.append(line)
            continue
        if not text or is_blank(text, options):
            gap = True
            continue
        if "global.columns" in text and not options.columns and (header := HEADER.match(text)):
            if words:
                yield Block(path, block, (names, ()))
                block, words = [], 0
            names = _column_names(header[1], Block(path, [line]))
            id_column = names.index("ID")
        if not words and text[0] == "#" and len(block) < _MAX_LINES:
            block.append(line)
            gap = False
            continue
        match = LEADING_ID.match(text)
        if words and _starts_sentence(text, match, words, gap):
            yield Block(path, block, (names, ()))
            block, words = [], 0
        if match and not match[2]:
            words = int(match[1])
        elif not match and not words and not COMMENT.match(text):
            words = -1  # Not a row. It is refused with the lines up to the next sentence.
        gap = False
        if len(block) < _MAX_LINES:
            block.append(line)
    if words or not all(COMMENT.match(line.text) for line in block):
        yield Block(path, block, (names, ()))


def _starts_sentence(text: str, match: re.Match[str] | None, words: int, gap: bool) -> bool:
    if match is None:
        return gap or bool(COMMENT.match(text))
    first, suffix = int(match[1]), match[2] or ""
    if suffix.startswith("."):
        return first == 0
    return first == 1 or (gap and first != words + 1)


def _column_names(text: str, header: Block) -> tuple[str, ...]:
    names = tuple(re.findall(r'[^\s,;"]+', text.upper()))
    if not {"ID", "FORM"} <= set(names) or len(set(names)) < len(names):
        cause = "global.columns must name each column once, with ID and FORM among them"
        raise header.error(header.location.line, cause)
    return names


def _named_by_user(
    path: str, lines: Iterator[Line], options: ReadOptions
) -> tuple[tuple[str, ...], list[str], Iterator[Line]]:
    """The names that `--columns` gives, any header row, and the lines but for it and its title."""
    head, places = list(islice(lines, _MAX_LINES)), options.named()
    filled = (line for line in head if not is_blank(line.text, options))
    rows = (line for line in filled if not COMMENT.match(line.text))
    table = {line: split_columns(line.text, options) for line in islice(rows, 5)}
    if not table:
        return NAMES, [], chain(head, lines)
    titles = {place.lower() for place in places.values() if isinstance(place, str)}

    def is_header(line: Line) -> bool:
        cells = {cell.lower() for cell in table[line]}
        return titles <= cells if titles else len(cells & _TITLES) > 1

    top = next(filter(is_header, table), None)
    header = table[top] if top else []
    first = next((line for line in table if not top or line.number > top.number), min(table))
    cells, error = table[first], Block(path, [first]).error
    names = dict(enumerate(f"COLUMN{number}" for number in range(1, len(cells) + 1)))
    if re.fullmatch("1(-[0-9]+)?", cells[0]):
        usual = NAMES if len(cells) == WIDTH else ("ID",)
        named = {ROLES[role] for role in places}
        names |= {column: name for column, name in enumerate(usual) if name not in named}
    columns = {title.lower(): column for column, title in enumerate(header)}
    for role, place in places.items():
        column = columns.get(place.lower(), len(cells)) if isinstance(place, str) else place
        if not -len(cells) <= column < len(cells) or (len(cells) == 1 and " " in cells[0]):
            cause = f"--columns finds no column for {role} among the {len(cells)} of this row"
            raise error(first.number, cause + separator_advice(first.text, len(cells) + 1))
        names[column % len(cells)] = ROLES[role]
    if not {"FORM", *map(ROLES.get, places)} <= set(names.values()):
        raise error(first.number, "--columns must name the words, and no column twice")
    if top:
        rest = chain((line for line in head if line.number > top.number), lines)
        return tuple(names.values()), header, (line for line in rest if line.text != top.text)
    return tuple(names.values()), header, chain(head, lines)

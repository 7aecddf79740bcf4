"""CoNLL-U and CoNLL-X, read without loss. A task says which columns hold its answers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import compress, repeat

from attrs import frozen

from spg.core.example import Example
from spg.core.format import MAX_WORDS, Block, Format, Line, ReadOptions
from spg.data.columns import is_blank, separator_advice, split_columns


class ConllColumn(IntEnum):
    ID = 0
    FORM = 1
    LEMMA = 2
    UPOS = 3
    XPOS = 4
    FEATS = 5
    HEAD = 6
    DEPREL = 7
    DEPS = 8
    MISC = 9


_WIDTH = len(ConllColumn)
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")
_LEADING_ID = re.compile(r'[ \t"]*([0-9]{1,9})([-.][0-9]+)?')
_COMMENT = re.compile(r'[ \t"]*#')
_QUOTED_CELL = re.compile(r'"[^\t]*"')
_MAX_LINES = 4 * MAX_WORDS
_IDS = [str(number) for number in range(1, MAX_WORDS + 1)]
_ROW_STARTS = [f"{number}\t" for number in _IDS]


@frozen
class ConllRows:
    """One sentence. `rows` holds the cells of every line, and `words` those that are words.

    Comments, multiword tokens and empty nodes are in `rows` only. `numbers` are the words' lines.
    """

    rows: list[list[str]]
    words: list[list[str]]
    numbers: list[int]

    def column(self, column: int) -> list[str]:
        return [cells[column] for cells in self.words]

    def optional_column(self, column: int) -> list[str] | None:
        values = self.column(column)
        return None if values.count("_") == len(values) else values


class ConllFormat(Format):
    """Subclasses write `parse` with `read_rows`, and `write` with `write_columns`."""

    suffixes: tuple[str, ...] = (".conllu", ".conllx", ".conll")

    def recognises(self, head: Sequence[str]) -> bool:
        # A row with the wrong separator or width counts, to be refused and not read as text.
        return any(
            re.match(r"# *(sent_id|text|global\.columns) *=|[0-9]+\t[^\t]*\t", text)
            or (_LEADING_ID.match(text) and _looks_like_cells(text))
            for text in head
        )

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        """IDs decide where a sentence ends: editing adds blank lines, and joining drops them."""
        block: list[Line] = []
        words, gap = 0, False
        for line in lines:
            text = line.text
            if not gap and 0 <= words < MAX_WORDS and text.startswith(_ROW_STARTS[words]):
                words += 1
                block.append(line)
                continue
            if not text or is_blank(text, options):
                gap = True
                continue
            if not words and text[0] == "#" and len(block) < _MAX_LINES:
                block.append(line)
                gap = False
                continue
            match = _LEADING_ID.match(text)
            if words and _starts_sentence(text, match, words, gap):
                yield Block(path, block)
                block, words = [], 0
            if match and not match[2]:
                words = int(match[1])
            elif not match and not words and not _COMMENT.match(text):
                words = -1  # Not a row. It is refused with the lines up to the next sentence.
            gap = False
            if len(block) < _MAX_LINES:
                block.append(line)
        if words or not all(_COMMENT.match(line.text) for line in block):
            yield Block(path, block)

    def read_rows(self, block: Block, options: ReadOptions) -> ConllRows:
        if options.separator == "auto" and (plain := _plain_rows(block)):
            return plain
        rows: list[list[str]] = []
        words: list[list[str]] = []
        numbers = []
        for number, text in block.lines:
            cells = split_columns(text, options)
            if len(cells) == _WIDTH and cells[0] == str(len(words) + 1) and all(cells):
                words.append(cells)
                numbers.append(number)
            elif _COMMENT.match(text):
                cells = [_comment(text, cells, options)]
            elif cause := _fault(text, cells, len(words) + 1, options):
                raise block.error(number, cause + self.naming(block))
            rows.append(cells)
        if not words:
            raise block.error(block.lines[0].number, "the sentence has no words")
        return ConllRows(rows, words, numbers)

    def write_columns(self, example: Example, columns: Mapping[int, Iterable[str]]) -> str:
        """The sentence as it was read, but for the given columns."""
        source = example.source
        if not isinstance(source, ConllRows):
            source = _rows_for(example)
        table: list[Iterable[str]] = list(zip(*source.words, strict=True))
        for column, values in columns.items():
            table[column] = values
        rows: list[Sequence[str]] = list(zip(*table, strict=True))
        others = len(source.rows) - len(rows)
        if source.rows[others] is source.words[0]:
            rows[:0] = source.rows[:others]
        else:
            remaining = iter(rows)
            rows = [next(remaining) if cells[0].isdecimal() else cells for cells in source.rows]
        return "\n".join(map("\t".join, rows)) + "\n\n"

    @staticmethod
    def naming(block: Block) -> str:
        """The sentence's name for an error message, if it has one."""
        for line in block.lines:
            if match := re.match(r"#\s*sent_id\s*=\s*(\S+)", line.text):
                return f" (sentence {match[1]}, from line {block.lines[0].number})"
        return ""


def _plain_rows(block: Block) -> ConllRows | None:
    """A quick way to read the usual sentence: comments, then rows with nothing to mend."""
    numbers, texts = zip(*block.lines, strict=True)
    comments = []
    for text in texts:
        if text[:1] != "#":
            break
        comments.append([text.rstrip("\t")])
    numbers, texts = numbers[len(comments) :], texts[len(comments) :]
    joined = "\t".join(texts)
    if " " in joined or _QUOTED_CELL.search(joined):
        return None
    rows = words = list(map(str.split, texts, repeat("\t")))
    if set(map(len, rows)) != {_WIDTH} or not all(map(all, rows)):
        return None
    if rows[-1][0] != str(len(rows)):
        is_word = [not _NOT_A_WORD.fullmatch(cells[0]) for cells in rows]
        words, numbers = list(compress(rows, is_word)), tuple(compress(numbers, is_word))
    if not words or [cells[0] for cells in words] != _IDS[: len(words)]:
        return None
    return ConllRows(comments + rows, words, list(numbers))


def _looks_like_cells(text: str) -> bool:
    cells = re.split(r"[\s,;]+", text.replace('"', ""))
    return len(cells) >= _WIDTH - 2 and cells.count("_") >= 2


def _starts_sentence(text: str, match: re.Match[str] | None, words: int, gap: bool) -> bool:
    if match is None:
        return gap or bool(_COMMENT.match(text))
    first, suffix = int(match[1]), match[2] or ""
    if suffix.startswith("."):
        return first == 0
    return first == 1 or (gap and first != words + 1)


def _comment(text: str, cells: list[str], options: ReadOptions) -> str:
    if text.startswith("#") and options.separator in ("auto", "spaces"):
        return text.rstrip("\t")
    if options.separator == "spaces":
        return text.lstrip(' \t"')
    delimiter = {"comma": ",", "semicolon": ";"}.get(options.separator, "\t")
    return delimiter.join(cells).lstrip(' \t"')


def _fault(text: str, cells: list[str], expected: int, options: ReadOptions) -> str | None:
    """Why a line is neither the next word, a multiword token nor an empty node."""
    if len(cells) != _WIDTH:
        if options.separator != "auto":
            return f"expected {_WIDTH} columns, found {len(cells)}"
        advice = separator_advice(text, _WIDTH) if len(cells) < _WIDTH else ""
        return f"expected {_WIDTH} tab-separated columns, found {len(cells)}{advice}"
    if "" in cells:
        return f"{ConllColumn(cells.index('')).name} is empty; write _ for a missing value"
    if _NOT_A_WORD.fullmatch(cells[0]):
        return None
    dated = re.search(r"[0-9][-/. ]+[^\W\d]{3}|[^\W\d]{3}[-/. ]+[0-9]|[0-9][-/.][0-9]", cells[0])
    advice = "; a spreadsheet may have turned a range such as 3-4 into a date" if dated else ""
    return f"expected ID {expected}, found {cells[0][:40]!r}{advice}"


def _rows_for(example: Example) -> ConllRows:
    sentence = example.sentence
    tags = sentence.tags or ["_"] * len(sentence)
    words = [
        [str(position), word, "_", tag, *["_"] * 6]
        for position, (word, tag) in enumerate(zip(sentence.words, tags, strict=True), 1)
    ]
    return ConllRows(words, words, [])

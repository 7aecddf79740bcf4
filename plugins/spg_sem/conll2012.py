"""The CoNLL-2012 layout, which holds both semantic roles and coreference.

A row is a word: its document, part, number, form, tag, parse, lemma, sense, word sense, speaker and
entities, then a column for each predicate, and last its coreference.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve, field, frozen

from spg import MAX_DOCUMENT_WORDS, MAX_WORDS, Block, Example, Format, Line, ReadOptions
from spg.data import join_columns, split_columns

NUMBER, WORD, TAG, LEMMA, SENSE, FIRST_ROLES = 2, 3, 4, 6, 7, 11
WIDTH = 12
"""The columns of a sentence without predicates."""

_BEGIN = re.compile(r'[ \t"]*# *begin document', re.IGNORECASE)
_COMMENT = re.compile(r'[ \t"]*#')
_BLANK = re.compile(r'[\s",;]*')
_ROW = re.compile(
    r"[^\t]+\t[0-9]+\t[0-9]+\t"  # With other separators, only the placeholders tell it from text.
    r'|\s*\S+?([ ,;"]+[0-9]+){2}[ ,;"].*[ ,;"][-_*][ ,;"]+[-_*(]'
)


class Row(NamedTuple):
    """The last cell is the coreference, even if the line leaves it empty, as LitBank's do."""

    line: int
    cells: list[str]


@frozen
class Table:
    """The rows of a sentence or a document, and all its `lines`, with comments and blank ones."""

    lines: Sequence[Line]
    sentences: list[list[Row]]
    options: ReadOptions = field(factory=ReadOptions)

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.sentences for row in rows]

    def column(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def tags(self) -> list[str] | None:
        tags = [row.cells[TAG] if len(row.cells) > TAG + 1 else "-" for row in self.rows]
        return None if set(tags) <= {"-", "_"} else tags

    def text(self, cells: Iterable[Sequence[str]]) -> str:
        """The lines as they were read, with these cells in place of each row's."""
        texts, remaining = dict(self.lines), iter(cells)
        for rows in self.sentences:
            new = [list(next(remaining)) for _ in rows]
            if self.options.separator in ("comma", "semicolon"):
                written = list(map(join_columns, new))
            elif new == [row.cells for row in rows]:
                continue
            else:
                written = list(
                    map(join_columns, new) if "\t" in texts[rows[0].line] else _aligned(new)
                )
            texts.update(zip((row.line for row in rows), written, strict=True))
        ending = "\n\n" if self.lines[-1].number == self.sentences[-1][-1].line else "\n"
        return "\n".join(texts.values()) + ending


class Conll2012Format(Format):
    """An example is a sentence, or a document if `reads_documents`.

    Subclasses write `parse` with `read_table`, and `write` with `table_of`.
    """

    suffixes: tuple[str, ...] = (".conll", "_gold_conll", ".gold_conll", "_conll")

    def recognises(self, head: Sequence[str]) -> bool:
        return any(_BEGIN.match(text) or _ROW.match(text) for text in head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        """An example keeps the lines after it, up to the next `#begin document` or row."""
        limit = MAX_DOCUMENT_WORDS if self.reads_documents else MAX_WORDS
        block: list[Line] = []
        words, document = 0, None
        for line, cells, starts_sentence in _scanned(lines, options):
            starts = starts_sentence and not (self.reads_documents and cells[:NUMBER] == document)
            if words and (starts or _BEGIN.match(line.text)):
                yield Block(path, block)
                block, words = [], 0
            if cells:
                words, document = words + 1, cells[:NUMBER]
            if words <= limit + 1:  # Enough to be refused as too long, in bounded memory.
                block.append(line)
        if words:
            yield Block(path, block)

    def read_table(self, block: Block, options: ReadOptions, min_width: int = WIDTH) -> Table:
        sentences: list[list[Row]] = []
        for line, cells, starts_sentence in _scanned(block.lines, options):
            if starts_sentence:
                sentences.append([])
            if cells:
                sentences[-1].append(Row(line.number, cells))
        texts = dict(block.lines)
        for rows in sentences:
            _restore_last_cells(rows, texts)
            _check(rows, block, min_width)
        return Table(block.lines, sentences, options)

    def table_of(self, example: Example) -> Table:
        """The table that was read, or for tokenised text a new one, as a document of its own."""
        if isinstance(example.source, Table):
            return example.source
        name, words = f"text-{example.location.line}", example.sentence.words
        tags = example.sentence.tags or ["-"] * len(words)
        texts, sentences = [f"#begin document ({name}); part 000"], []
        for start, end in example.sentence.bounds():
            rows = []
            for at in range(start, end):
                cells = [name, "0", str(at - start), words[at], tags[at], *"*----*-"]
                texts.append(join_columns(cells))
                rows.append(Row(len(texts), cells))
            sentences.append(rows)
            texts.append("")
        texts.append("#end document")
        return Table([Line(*line) for line in enumerate(texts, 1)], sentences)


def _scanned(lines: Iterable[Line], options: ReadOptions) -> Iterator[tuple[Line, list[str], bool]]:
    """Each line, its cells if it is a row, and whether it starts a sentence.

    The words' numbers decide that, as editing adds blank lines and joining files drops them.
    """
    spaces = evolve(options, separator="spaces")
    words, gap = 0, True
    for line in lines:
        if _COMMENT.match(line.text) or _BLANK.fullmatch(line.text):
            gap = True
            yield line, [], False
            continue
        cells = split_columns(line.text, options)
        if options.separator == "auto" and (len(cells) <= WORD + 1 or " " in cells[0]):
            cells = split_columns(line.text, spaces)
        number = cells[NUMBER] if len(cells) > NUMBER else ""
        starts = number == "0" or not words or (gap and number != str(words))
        words, gap = 1 if starts else words + 1, False
        yield line, cells, starts


def _restore_last_cells(rows: list[Row], texts: dict[int, str]) -> None:
    width = max(len(row.cells) for row in rows)
    for line, cells in rows:
        is_cut = len(cells) < width or texts[line].endswith("\t")
        if "*" in cells[-1] or (cells[-1] == "_" and is_cut):
            cells.append("")


def _check(rows: list[Row], block: Block, min_width: int) -> None:
    widths = [len(row.cells) for row in rows]
    usual = max(set(widths), key=lambda width: (widths.count(width), width))
    for expected, (line, cells) in enumerate(rows):
        if len(cells) < min_width:
            cause = f"expected at least {min_width} columns of the CoNLL-2012 layout, "
            cause += f"found {len(cells)}"
            for name, mark in (("comma", ","), ("semicolon", ";")):
                if "".join(cells).count(mark) >= min_width - 1:
                    cause += f"; if {name}s separate the columns, pass --separator {name}"
            raise block.error(line, cause)
        if len(cells) != usual:
            cause = f"found {len(cells)} columns, but other words of the sentence have {usual}"
            raise block.error(line, cause)
        if cells[NUMBER] != str(expected):
            cause = f"expected word number {expected} in column 3, found {cells[NUMBER][:40]!r}"
            raise block.error(line, cause + "; each sentence counts its words from 0")
        if not cells[WORD].strip():
            raise block.error(line, "the word, in column 4, is empty")


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.rjust, cells, widths)).strip(" ") for cells in rows]

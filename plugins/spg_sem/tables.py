"""Tables with a row for each word: the CoNLL-2012 layout, and its shorter relatives.

A CoNLL-2012 row has its word's document, part, number, form, tag, parse, lemma, sense, word sense,
speaker and entities, then a column for each predicate, and last its coreference.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, islice
from statistics import mode, multimode
from typing import NamedTuple

from attrs import evolve, frozen

from spg import MAX_DOCUMENT_WORDS, MAX_WORDS, Block, Format, Line, ReadOptions, Sentence, SpgError
from spg.data import join_columns, separator_advice, split_columns

EMPTY_CELLS = ("-", "_", "")
NO_WORD = "[WORD]"
"""What stands for each word in a file without its text, such as OntoNotes' skeletons."""
BEGIN = re.compile(r'[ \t"]*# *begin document', re.IGNORECASE)
OLD_SCORE = re.compile(r'[ \t"]*# (confidence|rank|log_prob) = ')
"""A comment that an earlier prediction wrote."""

_HEAD_LINES = 1000
_BOUNDARY = re.compile(r'[ \t"]*# *(begin document|newdoc|(end) document)', re.IGNORECASE)
_COMMENT = re.compile(r'[ \t"]*#')
_BLANK = re.compile(r'[\s",;]*')
_ROW = re.compile(
    r"[^\t]+\t[0-9]+\t[0-9]+\t"  # With other separators, only the placeholders tell it from text.
    r'|\s*\S+?([ ,;"]+[0-9]+){2}[ ,;"].*[ ,;"][-_*][ ,;"]+[-_*(]'
)


@frozen
class Layout:
    """The index of each column that a file has. `roles` is the first of several.

    A row has at least `width` cells, and a sentence counts its words from `first`.
    """

    number: int | None = None
    words: int | None = None
    tags: int | None = None
    lemmas: int | None = None
    predicates: int | None = None
    roles: int | None = None
    clusters: int | None = None
    width: int = 1
    first: int = 0


CONLL_2012 = Layout(2, 3, tags=4, lemmas=6, predicates=7, roles=11, clusters=-1, width=12)


class Row(NamedTuple):
    line: int
    cells: list[str]


Scanned = tuple[Line, list[str], bool]
"""A line, its cells if it is a row, and whether it starts a sentence."""


class Table(Block):
    """The lines of a sentence or a document, with comments and blank ones, and their rows."""

    layout: Layout
    sentences: list[list[Row]]
    rows: list[Row]
    is_csv: bool
    gives_predicates = False
    """For roles: whether its file marks any."""

    def column(self, column: int | None, absent: str = "-") -> list[str]:
        return [absent if column is None else row.cells[column] for row in self.rows]

    def tags(self) -> list[str] | None:
        tags = self.column(self.layout.tags)
        return None if set(tags) <= set(EMPTY_CELLS) else tags

    def text(self, cells: list[list[str]]) -> str:
        """The lines as they were read, with these cells in place of each row's."""
        texts = dict(self.lines)
        if self.is_csv or cells != [row.cells for row in self.rows]:
            for (line, _), new in zip(self.rows, cells, strict=True):
                has_tabs = self.is_csv or "\t" in texts[line]
                texts[line] = join_columns(new, "auto" if has_tabs else "spaces")
        ending = "\n\n" if self.lines[-1].number == self.rows[-1].line else "\n"
        return "\n".join(texts.values()) + ending


class TableFormat(Format):
    """An example is a sentence, or a document if `reads_documents`.

    Subclasses name the layouts that they know, and `parse` each `Table` once it is `checked`.
    """

    suffixes: tuple[str, ...] = (".conll", "_gold_conll", ".gold_conll", "_conll")

    @abstractmethod
    def layout_of(self, cells: Sequence[str]) -> Layout | None:
        """The layout that a row is evidence of."""

    @abstractmethod
    def named_layout(self, named: Layout) -> Layout:
        """Add the defaults to the columns that the user has named."""

    def recognises(self, head: Sequence[str]) -> bool:
        if any(BEGIN.match(text) or _ROW.match(text) for text in head):
            return True
        rows = _rows_of(head, ReadOptions())
        return len(rows) > 1 and all(map(self.layout_of, rows)) and bool(self._known_layout(rows))

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Table]:
        """An example keeps the lines after it, up to the next `#begin document` or row.

        Without `#begin document`, the columns of the document and its part tell documents apart.
        """
        lines = (line for line in lines if not OLD_SCORE.match(line.text))
        head = list(islice(lines, _HEAD_LINES))
        layout = self._layout(Block(path, head), options)
        limit = MAX_DOCUMENT_WORDS if self.reads_documents else MAX_WORDS
        kept: list[Scanned] = []
        words, document, is_marked = 0, None, False
        for line, cells, starts_sentence in _scanned(chain(head, lines), layout, options):
            name = cells[:2] if layout.number == 2 else []
            continues = self.reads_documents and (is_marked or name == document)
            boundary = _BOUNDARY.match(line.text)
            if words and ((starts_sentence and not continues) or (boundary and not boundary[2])):
                yield gathered(path, kept, layout, options)
                kept, words = [], 0
            if boundary:
                document, is_marked = None, not boundary[2]
            if cells:
                words, document = words + 1, name
            if words <= limit + 1:  # Enough to be refused as too long, in bounded memory.
                kept.append((line, cells, starts_sentence))
        if words:
            yield gathered(path, kept, layout, options)

    def _layout(self, head: Block, options: ReadOptions) -> Layout:
        rows = _rows_of([line.text for line in head.lines], options)
        if not rows:
            return CONLL_2012
        layout = self._named(rows, options) if options.columns else self._known_layout(rows)
        if not layout:
            cause = f"the file is not in a layout that this task reads: {self.layouts}"
            cause += separator_advice(rows[0][0], 3) or "; if it is another table, pass --columns"
            raise head.error(head.location.line, cause)
        if (at := layout.number) is None:
            return layout
        return evolve(layout, first=int(all(cells[at : at + 1] != ["0"] for cells in rows)))

    def _known_layout(self, rows: Sequence[Sequence[str]]) -> Layout | None:
        """That of most rows, so that a faulty one is refused with its own line."""
        layout = mode(map(self.layout_of, rows))
        if layout and (at := layout.number) is not None:
            return layout if any(cells[at : at + 1] in (["0"], ["1"]) for cells in rows) else None
        return layout

    def _named(self, rows: Sequence[Sequence[str]], options: ReadOptions) -> Layout:
        named = options.named()
        columns = {role: at for role, at in named.items() if isinstance(at, int)}
        if columns != named or columns.get("words", -1) < 0:
            raise SpgError("for a table, --columns takes numbers and needs words, as in words=2")
        layout, before = Layout(**columns), columns["words"] - 1
        numbers = [cell for cells in rows for cell in cells[before : before + 1]]
        if {"1", "2"} <= set(numbers) and all(map(str.isdecimal, numbers)):
            layout = evolve(layout, number=before)
        width = max(max(at + 1, -at) for at in columns.values())
        return self.named_layout(evolve(layout, width=width))


def gathered(path: str, lines: Sequence[Scanned], layout: Layout, options: ReadOptions) -> Table:
    table = Table(path, [line for line, _, _ in lines])
    table.layout, table.is_csv = layout, options.separator in ("comma", "semicolon")
    table.rows, texts = [Row(n, cells) for (n, _), cells, _ in lines if cells], dict(table.lines)
    numbers = accumulate(starts for _, cells, starts in lines if cells)
    table.sentences = [list(rows) for _, rows in groupby(table.rows, lambda _: next(numbers))]
    for rows in table.sentences:
        _restore_last_cells(rows, texts, layout)
    return table


def with_words(sentence: Sentence) -> Sentence:
    """A file without its text can be scored, but a model has nothing to read in it."""
    if set(sentence.words) == {NO_WORD}:
        raise SpgError(f"the file has no words, or only {NO_WORD}; merge its text into it first")
    return sentence


def _cells(text: str, options: ReadOptions) -> list[str]:
    cells = split_columns(text, options)
    if options.separator == "auto" and " " in cells[0] + cells[-1]:
        return split_columns(text, evolve(options, separator="spaces"))
    return cells


def _rows_of(texts: Iterable[str], options: ReadOptions) -> list[list[str]]:
    return [_cells(t, options) for t in texts if not (_COMMENT.match(t) or _BLANK.fullmatch(t))]


def _scanned(lines: Iterable[Line], layout: Layout, options: ReadOptions) -> Iterator[Scanned]:
    """Any numbers of words end sentences, as editing adds blank lines and joining drops them."""
    comment = _BOUNDARY if layout.words == 0 else _COMMENT  # A word may be #.
    words, gap = 0, True
    for line in lines:
        if comment.match(line.text) or _BLANK.fullmatch(line.text):
            gap = True
            yield line, [], False
            continue
        cells, starts = _cells(line.text, options), gap
        if (at := layout.number) is not None:
            number = "".join(cells[at : at + 1])
            follows = words and number == str(layout.first + words)
            starts = number == str(layout.first) or (gap and not follows)
        words, gap = 1 if starts else words + 1, False
        yield line, cells, starts


def _restore_last_cells(rows: list[Row], texts: dict[int, str], layout: Layout) -> None:
    """A line may leave its coreference empty, as LitBank's do."""
    if layout.clusters is None:
        return
    width = max(len(row.cells) for row in rows)
    for line, cells in rows:
        if layout.clusters == -1:
            is_cut = len(cells) < width or texts[line].endswith("\t")
            last = cells[-1]
            if (
                "*" in last
                or last == "?"
                or len(cells) - 1 == layout.words
                or (last == "_" and is_cut)
            ):
                cells.append("")
        elif len(cells) == layout.clusters:
            cells.append("")


def checked(block: Block) -> Table:
    assert isinstance(block, Table)
    layout, first = block.layout, block.layout.first
    for rows in block.sentences:
        usual = max(multimode(len(row.cells) for row in rows))
        for expected, (line, cells) in enumerate(rows, first):
            if len(cells) < layout.width:
                cause = f"expected at least {layout.width} columns, found {len(cells)}"
            elif len(cells) != usual:
                cause = f"found {len(cells)} columns, but other words of the sentence have {usual}"
            elif (at := layout.number) is not None and cells[at] != str(expected):
                cause = f"expected word number {expected} in column {at + 1}, found "
                cause += f"{cells[at][:40]!r}; each sentence counts its words from {first}"
            elif layout.words is not None and not cells[layout.words].strip():
                cause = f"the word, in column {layout.words + 1}, is empty"
            else:
                continue
            raise block.error(line, cause)
    return block

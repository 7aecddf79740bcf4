"""Coreference in a column of brackets, as in CoNLL-2012."""

import re
from collections.abc import Sequence
from itertools import pairwise

from attrs import evolve

from spg import Block, Example, ReadOptions, Sentence
from spg_sem.coref.brackets import Bracket, bracketed, paired
from spg_sem.coref.clusters import Clusters, grouped
from spg_sem.tables import CONLL_2012, EMPTY_CELLS, Layout, Row, Table, TableFormat, checked

_BRACKET = re.compile(r"(\(?)([0-9]+)(\)?)")
_CELL = re.compile(r"(?:(?:\([0-9]++\)?+|[0-9]++\))\|?)+|[-_]?")


class CorefTable(TableFormat):
    layouts = (
        "CoNLL-2012, or a shorter table with the word after its number and coreference last; "
        "CorefUD or CoNLL-U; JSON with sentences and clusters"
    )
    reads_documents = True

    def layout_of(self, cells: Sequence[str]) -> Layout | None:
        if len(cells) > 3 and cells[1].isdecimal() and cells[2].isdecimal():
            if len(cells) > 8 and "*" in cells[8] and "*" in cells[-1]:
                return None  # The PropBank release, whose last column holds roles.
            return Layout(2, 3, CONLL_2012.tags if len(cells) > 5 else None, clusters=-1, width=5)
        for at in (1, 0):
            is_numbered = len(cells) > at + 1 and cells[at].isdecimal()
            if is_numbered and (len(cells) == at + 2 or _CELL.fullmatch(cells[-1])):
                return Layout(at, at + 1, clusters=-1, width=at + 3)
        if len(cells) == 2 and _CELL.fullmatch(cells[1]):
            return Layout(words=0, clusters=-1, width=2)
        return None

    def named_layout(self, named: Layout) -> Layout:
        return evolve(named, clusters=-1) if named.clusters is None else named

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        table = checked(block)
        words, rows = table.column(table.layout.words), table.rows
        document = Sentence(words, table.tags(), breaks=_breaks(table))
        cells = zip(rows, table.column(table.layout.clusters), strict=True)
        # The column is checked even without gold, so that prediction overwrites no other.
        brackets = [(row.line, _brackets(cell, row, block)) for row, cell in cells]
        clusters = grouped(paired(brackets, block)) if gold else None
        return Example(document, clusters, block.location, table)

    def write(self, example: Example, output: Clusters) -> str:
        table: Table = example.source
        rows, at = [list(row.cells) for row in table.rows], table.layout.clusters
        assert at is not None
        if output != example.gold:  # Or else the file's own numbers stay.
            has_tabs = any("\t" in line.text for line in table.lines)
            blanks = (c for c in table.column(at) if c in EMPTY_CELLS and (c or has_tabs))
            blank = next(blanks, "-")
            words = bracketed(example, output, lambda number, _: (str(number), str(number)))
            for cells, (opening, single, closing) in zip(rows, words, strict=True):
                cells[at] = "|".join(opening + single + closing) or blank
        return table.text(rows)


def _breaks(table: Table) -> list[int]:
    """Where numbers run through a document, blank lines alone end its sentences."""
    rows, starts = table.rows, {rows[0].line for rows in table.sentences}
    gaps = [at for at, (a, b) in enumerate(pairwise(rows), 1) if b.line > a.line + 1]
    if len(starts) == 1 and len(gaps) < len(rows) - 1:
        return gaps
    return [at for at, row in enumerate(rows) if at and row.line in starts]


def _brackets(cell: str, row: Row, block: Block) -> list[Bracket]:
    """In the reference scorer's order: one-word mentions, then openings, then closings."""
    if not _CELL.fullmatch(cell):
        cause = f"the column of coreference has {cell[:40]!r}, but it is written like (1|(2) or 1),"
        cause += " or - outside mentions; if it is another column, pass --columns"
        raise block.error(row.line, cause)
    brackets = [(bool(a), label, bool(b)) for a, label, b in _BRACKET.findall(cell)]
    return sorted(brackets, key=lambda bracket: (not bracket[0], not bracket[2]))

"""Entity tags in a column, or joined to their words with bars."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import multimode
from typing import cast

from attrs import evolve

from spg import Block, Example, InputError, Line, ReadOptions, Sentence
from spg.readers.cells import join_columns
from spg.readers.head import row_texts
from spg.readers.prose import most, peek
from spg.readers.tables import Table, TableFormat, checked
from spg_seq.detection import TagLayout, find_layout, has_columns
from spg_seq.schemes import GAPS, Entity, Scheme, with_tags

_WITH_BAR = {"|": re.compile(r".+\|[^|]+"), "/": re.compile(r".+/(O|[_?]|[BIESLUM]-.+)")}
_WORDS_ALONE = TagLayout("a word on each line", {"words": 0}, 1)


class EntityTable(TableFormat):
    """`stored` has the columns that the task's options name. `--columns` overrides them."""

    suffixes = (".iob2", ".iob", ".bio", ".bioes", ".bmes", ".conll", ".tsv", ".txt", ".csv")
    layouts = "columns with a word and its tag on each line; word|tag with a sentence on each line"
    roles = ("words", "entities")
    head_lines = 10_000

    def __init__(self, stored: Mapping[str, int], scheme: Scheme | None) -> None:
        self._stored, self._scheme = stored, scheme

    def recognises(self, head: Sequence[str]) -> bool:
        return bool(_bar_of(row_texts(head))) or has_columns(head)

    def layout(self, lines: Block, options: ReadOptions) -> TagLayout:
        return find_layout(lines, options, self._stored, self._scheme)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        head, lines = peek(lines, self.head_lines)
        if bar := _bar_of(texts := row_texts(head)):
            if len(texts) > 1 and all(len(text.split()) == 1 for text in texts):
                cause = f"each line has one word; put tabs for {bar!r}, or a sentence on each line"
                raise Block(path, []).error(1, cause)
            bars = min(multimode(word.count(bar) for text in texts for word in text.split()))
            lines, options = _unfolded(lines, bar, bars), evolve(options, separator="auto")
        for block in super().split(path, lines, options):
            if bar:
                block.context.layout = evolve(block.context.layout, bar=bar)
            yield block

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        table = checked(block)
        location = block.location._replace(line=table.numbers[0])
        example = Example(Sentence(table.column("words")), None, location, table)
        if not gold:
            return example
        layout = table.layout
        if (at := layout.columns.get("entities")) is None:
            cause = "no column holds entity tags, such as O and B-PER; name one, as in "
            raise InputError(location, f"{cause}--columns entities=2, or give {self.layouts}")
        if at >= layout.width:
            cause = f"the tags are to be in column {at + 1}, but there are {layout.width} columns; "
            raise InputError(location, f"{cause}for the last, pass --columns entities=-1")
        return with_tags(example, table.column("entities"), layout.tagging, False, table.numbers)

    def given(self, example: Example) -> Example:
        table = _table_of(example)
        cells = [table.layout.cell(cells, "entities") or GAPS[0] for cells in table.words]
        return with_tags(example, cells, table.layout.tagging, keep=True)

    def write(self, example: Example, output: Iterable[Entity]) -> str:
        table = _table_of(example)
        layout = cast(TagLayout, table.layout)
        at = min(layout.columns.get("entities", layout.width), layout.width)
        tags = layout.tagging.tags(output, len(table.words), self._scheme)
        words = [[*c[:at], tag, *c[at + 1 :]] for c, tag in zip(table.words, tags, strict=True)]
        if at == layout.width:
            header = ["\t".join(cells) for cells in layout.heading[-1:]]
            rows = [[f"{header[0]}\tentity"] if cells == header else cells for cells in table.rows]
            table = evolve(table, rows=rows, layout=_WORDS_ALONE if at == 1 else layout)
        needs_tabs = table.layout.spaced and (at < layout.width - 1 or layout.tagging.bare)
        if (layout.bar or needs_tabs) and (spaced := [tag for tag in tags if " " in tag]):
            cause = f"the tag {spaced[0]!r} has a space, so the columns need tabs between them"
            raise InputError(example.location, cause)
        if not layout.bar:
            return table.text(words)
        comments = [cells[0].replace("\t", layout.bar) for cells in table.rows if not cells[1:]]
        return "\n".join([*comments, " ".join(map(layout.bar.join, words)), ""])


def _table_of(example: Example) -> Table:
    if isinstance(example.source, Table):
        return example.source
    return Table.of(_WORDS_ALONE, [[word] for word in example.sentence.words])


def _bar_of(texts: Sequence[str]) -> str:
    """What joins each word to its tag in most lines, as in `Ada|B-PER won|O`, or else ""."""
    for bar, pattern in _WITH_BAR.items():
        if most(bar in text and all(map(pattern.fullmatch, text.split())) for text in texts):
            return bar
    return ""


def _unfolded(lines: Iterable[Line], bar: str, bars: int) -> Iterator[Line]:
    """A sentence on each line becomes a row on each line."""
    for number, text in lines:
        rows = (join_columns(word.rsplit(bar, bars)) for word in text.split())
        yield from (Line(number, row) for row in ([text] if text[:2] == "# " else [*rows, ""]))

"""Files with an input, an output and perhaps features on each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from attrs import define, evolve

from spg import (
    Block,
    Confidences,
    Example,
    Format,
    InputError,
    Line,
    Location,
    ReadOptions,
    Sentence,
)
from spg.data import join_columns
from spg_seq.transduce.columns import LAYOUTS, Columns, cells_of, read_head, without_remark
from spg_seq.transduce.layout import Entry, Layout, decided
from spg_seq.transduce.symbols import Split, Symbols, composed, joined, symbols_of

MAX_SYMBOLS = 1_000
"""On each side. Aligning a pair takes the product of their lengths."""

_BETWEEN_FEATURES = re.compile(r"[;|\s]|,(?=\w+=)")
_VARIANT_NUMBER = re.compile(r"(?<=\S)\([0-9]+\)$")

Input = tuple[Symbols, Symbols]


class Row(NamedTuple):
    """An example's cells, and the header, comments and blank lines around them."""

    cells: Sequence[str]
    layout: Layout
    columns: Columns
    separator: str = "auto"
    before: Sequence[Line] = ()
    after: Sequence[Line] = ()
    remark: str = ""
    variants: Sequence[Symbols] = ()
    """All the outputs that a gold file lists for the input. Only its first line has them."""


@define
class _File:
    columns: Columns
    unread: Iterator[list[Line]]
    variants: dict[Input, list[Symbols]] | None = None


def input_of(example: Example) -> Input:
    return example.sentence.words, example.sentence.fields["features"]


def features_of(text: str) -> Symbols:
    return tuple(filter(None, _BETWEEN_FEATURES.split(composed(text))))


class PairFormat(Format):
    """The first file settles what the layout leaves open, so predictions are cut as gold is."""

    suffixes = (".tsv", ".txt", ".csv", ".dict")
    layouts = LAYOUTS
    roles = Entry._fields

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        heading, columns, entries, lines = read_head(path, iter(lines), options, self._layout)
        self._layout = decided(self._layout, entries)
        file = _File(columns, _grouped(heading, lines, options))
        while group := next(file.unread, None):
            yield Block(path, group, file)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        file: _File = block.context
        example = self._example(block, file.columns, options, gold)
        if not gold:
            return example
        if file.variants is None:  # They may stand anywhere, so gold is read to its end.
            file.variants, rest = {input_of(example): [example.gold]}, list(file.unread)
            file.unread = iter(rest)
            for lines in rest:
                with suppress(InputError):  # It is reported in its turn.
                    other = self._example(Block(block.path, lines), file.columns, options, gold)
                    file.variants.setdefault(input_of(other), []).append(other.gold)
        variants = file.variants.pop(input_of(example), ())
        return evolve(example, source=example.source._replace(variants=variants))

    def write(self, example: Example, output: Symbols) -> str:
        return _text(self._filled(example, output))

    def write_confident(self, example: Example, output: Symbols, confidences: Confidences) -> str:
        row, [confidence] = self._filled(example, output), confidences[""].values()
        return _text(row._replace(cells=[*row.cells, f"{confidence:.2f}"]))

    def write_ranked(self, example: Example, output: Symbols, rank: int, log_prob: float) -> str:
        row = self._filled(example, output)
        return join_columns([*row.cells, str(rank), f"{log_prob:.4f}"], row.separator) + "\n"

    def _example(self, block: Block, columns: Columns, options: ReadOptions, gold: bool) -> Example:
        lines, layout = block.lines, self._layout
        place = next(n for n in reversed(range(len(lines))) if cells_of(lines[n], options))
        line, cells = lines[place], columns.arranged(cells_of(lines[place], options))
        location, entry = Location(block.path, line.number), columns.entry(cells)
        if cause := columns.fault(line.text, cells, layout, gold):
            raise InputError(location, cause)

        is_lexicon = layout.output_split == "spaces"
        text = _VARIANT_NUMBER.sub("", entry.input) if is_lexicon else entry.input
        words = _side("input", text, layout.input_split, location)
        output = _side("output", entry.output, layout.output_split, location) if gold else None
        features = features_of(entry.features) if layout.feature_column == "present" else ()
        around = lines[:place], lines[place + 1 :], without_remark(line.text)[1]
        row = Row(cells, layout, columns, options.separator, *around)
        return Example(Sentence(words, fields={"features": features}), output, location, row)

    def _filled(self, example: Example, output: Symbols) -> Row:
        if (row := example.source) is None:
            sentence = example.sentence
            features = ";".join(sentence.fields.get("features", ()))
            text = joined(sentence.words, self._layout.input_split)
            row = Row([text, "", features], self._layout, Columns())
        elif output == example.gold:
            return row  # With its own spacing and accents.
        cells = {
            n: cell for n, cell in enumerate(row.cells) if cell and n not in row.columns.scores
        }
        cells[row.columns.output] = joined(output, row.layout.output_split)
        return row._replace(cells=[cells.get(n, "") for n in range(max(cells) + 1)])


def _text(row: Row) -> str:
    before, after = ([line.text for line in lines] for lines in (row.before, row.after))
    return "\n".join([*before, join_columns(row.cells, row.separator) + row.remark, *after, ""])


def _grouped(
    group: list[Line], lines: Iterable[Line], options: ReadOptions
) -> Iterator[list[Line]]:
    """Each example's line with those that hold nothing after it. The first group has a start."""
    has_example = False
    for line in lines:
        if cells_of(line, options):
            if has_example:
                yield group
                group = []
            has_example = True
        group.append(line)
    if has_example:
        yield group


def _side(name: str, cell: str, split: Split, location: Location) -> Symbols:
    if not (symbols := symbols_of(cell, split)):
        cause = f"the {name} is empty; fill it in, or drop such lines with --skip-invalid"
        raise InputError(location, cause)
    if len(symbols) > MAX_SYMBOLS:
        cause = f"the {name} has more than {MAX_SYMBOLS:,} symbols, which is the limit"
        raise InputError(location, cause)
    return symbols

"""Files with an input, an output and perhaps features on each line."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spg import Block, Example, Format, InputError, Line, Location, ReadOptions, Sentence
from spg.data import join_columns
from spg_seq.transduce.layout import (
    HEAD_LINES,
    Layout,
    cells_of,
    decided,
    header_lines,
    other_separator,
    table_of,
)
from spg_seq.transduce.symbols import Split, Symbols, composed, joined, symbols_of

log = logging.getLogger("spg")

MAX_SYMBOLS = 1_000
"""On each side. Aligning a pair takes the product of their lengths."""

_FEATURE = re.compile(r"[^;|\s]+")


class Row(NamedTuple):
    """An example's cells, and the header and blank lines around them."""

    cells: Sequence[str]
    layout: Layout
    separator: str = "auto"
    before: Sequence[Line] = ()
    after: Sequence[Line] = ()


def features_of(text: str) -> Symbols:
    return tuple(_FEATURE.findall(composed(text)))


class PairFormat(Format):
    """The first file settles what the layout leaves open, so predictions are cut as gold is."""

    suffixes = (".tsv", ".txt", ".csv")

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._likely_separator: str | None = None

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        lines = iter(lines)
        head = list(islice(lines, HEAD_LINES))
        if options.separator == "auto":
            texts = [line.text for line in head if line.text.strip()]
            self._likely_separator = other_separator(texts, self._layout)
        self._layout = decided(self._layout, table_of(path, head, options))

        start = header_lines(head, options)
        block, has_example = head[:start], False
        for line in chain(head[start:], lines):
            if cells_of(line, options):
                if has_example:
                    yield Block(path, block)
                    block = []
                has_example = True
            block.append(line)
        if has_example:
            yield Block(path, block)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        lines, layout = block.lines, self._layout
        place = next(n for n in reversed(range(len(lines))) if cells_of(lines[n], options))
        location, cells = Location(block.path, lines[place].number), cells_of(lines[place], options)
        if not gold:
            self._warn_of_separator(block.path)
            if layout.feature_column == "present" and len(cells) == 2 and _are_features(cells[1]):
                cells.insert(1, "")
        if cause := self._column_fault(lines[place].text, cells, gold):
            raise InputError(location, cause)

        words = _side("input", cells[0], layout.input_split, location)
        output = _side("output", cells[1], layout.output_split, location) if gold else None
        features = features_of(cells[2]) if layout.feature_column == "present" else ()
        row = Row(cells, layout, options.separator, lines[:place], lines[place + 1 :])
        return Example(Sentence(words, fields={"features": features}), output, location, row)

    def write(self, example: Example, output: Symbols) -> str:
        row = self._filled(example, output)
        before, after = ([line.text for line in lines] for lines in (row.before, row.after))
        return "\n".join([*before, join_columns(row.cells, row.separator), *after, ""])

    def write_ranked(self, example: Example, output: Symbols, rank: int, log_prob: float) -> str:
        row = self._filled(example, output)
        return join_columns([*row.cells, str(rank), f"{log_prob:.4f}"], row.separator) + "\n"

    def _filled(self, example: Example, output: Symbols) -> Row:
        if (row := example.source) is None:
            sentence = example.sentence
            features = ";".join(sentence.fields.get("features", ()))
            text = joined(sentence.words, self._layout.input_split)
            row = Row([text, "", features] if features else [text], self._layout)
        if output == example.gold and example.source is not None:
            return row  # With its own spacing and accents.
        cells = [row.cells[0], joined(output, row.layout.output_split), *row.cells[2:]]
        return row._replace(cells=cells)

    def _column_fault(self, text: str, cells: Sequence[str], gold: bool) -> str | None:
        features, count = self._layout.feature_column, len(cells)
        if gold and count == 1:
            if "\t" in text:
                return "the output is empty; fill it in, or drop such lines with --skip-invalid"
            cause = "the output column is missing; a line is an input, a tab and an output"
            if name := self._likely_separator:
                cause += f"; for another separator, pass --separator {name}"
            return cause
        if features == "present" and count < 3:
            return "the third column, of features such as V;PST, is missing; add it"
        if features != "ignored" and count > (expected := 3 if features == "present" else 2):
            return (
                f"the line has {count} columns, not {expected}; remove the others, "
                "or pass --feature-column ignored to read only the first two"
            )
        return None

    def _warn_of_separator(self, path: str) -> None:
        if name := self._likely_separator:
            log.warning(
                f"{path} has no tabs, so each line is read as one input; "
                f"if it has columns, pass --separator {name}"
            )
        self._likely_separator = None


def _are_features(cell: str) -> bool:
    return ";" in cell or cell.isupper()


def _side(name: str, cell: str, split: Split, location: Location) -> Symbols:
    if not (symbols := symbols_of(cell, split)):
        cause = f"the {name} is empty; fill it in, or drop such lines with --skip-invalid"
        raise InputError(location, cause)
    if len(symbols) > MAX_SYMBOLS:
        cause = f"the {name} has more than {MAX_SYMBOLS:,} symbols, which is the limit"
        raise InputError(location, cause)
    return symbols

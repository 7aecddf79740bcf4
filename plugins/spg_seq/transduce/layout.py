"""What a file's first lines say about its columns."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from attrs import evolve, frozen

from spg import InputError, Line, Location, ReadOptions, setting
from spg.data import split_columns
from spg_seq.transduce.symbols import Split, symbols_of

HEAD_LINES = 10_000

_INPUT_NAMES = re.compile(r"(input|source|src|word|lemma|grapheme|spelling|orthography)s?", re.I)
_OUTPUT_NAMES = re.compile(
    r"(output|target|tgt|trg|form|inflection|pronunciation|phone(me)?|ipa|transcription"
    r"|transliteration|normali[sz](ed|ation))s?",
    re.I,
)
_TITLE_LINES = 5


@frozen
class Layout:
    input_split: Literal["auto", "characters", "spaces"] = setting(
        "auto", "how to cut an input into symbols; auto is at spaces if most inputs have one"
    )
    output_split: Literal["auto", "characters", "spaces"] = setting(
        "auto", "the same for an output"
    )
    feature_column: Literal["auto", "present", "absent", "ignored"] = setting(
        "auto", "whether there is a third column of features, such as V;PST"
    )


def cells_of(line: Line, options: ReadOptions) -> list[str]:
    """A line's columns, or none if it is blank."""
    cells = [cell.strip() for cell in split_columns(line.text, options)]
    if options.separator == "spaces" and len(cells) > 2:  # An output may have spaces of its own.
        end = len(cells) - (";" in cells[-1])
        cells[1:end] = [" ".join(cells[1:end])]
    return cells if any(cells) else []


def header_lines(head: Sequence[Line], options: ReadOptions) -> int:
    """How many lines a header such as "word, pronunciation" takes, with any titles above it."""
    for count, line in enumerate(head[: _TITLE_LINES + 1], 1):
        if len(cells := cells_of(line, options)) > 1:
            named = _INPUT_NAMES.fullmatch(cells[0]) and _OUTPUT_NAMES.fullmatch(cells[1])
            return count if named else 0
    return 0


def table_of(path: str, head: Sequence[Line], options: ReadOptions) -> list[list[str]]:
    """The cells of the lines that hold examples."""
    lines = head[header_lines(head, options) :]
    rows = {line.number: cells for line in lines if (cells := cells_of(line, options))}
    swapped = [
        n for n, row in rows.items() if len(row) == 3 and ";" in row[1] and ";" not in row[2]
    ]
    if 2 * len(swapped) > len(rows):
        cause = "the second column holds features; the order must be input, output, features"
        raise InputError(Location(path, swapped[0]), cause)
    return list(rows.values())


def decided(layout: Layout, table: Sequence[Sequence[str]]) -> Layout:
    """Settle what is `auto`, by what most rows have."""
    has_features = 2 * sum(len(row) > 2 for row in table) > len(table)
    found: dict[str, Any] = {
        "input_split": _split([row[0] for row in table]),
        "output_split": _split([row[1] for row in table if len(row) > 1]),
        "feature_column": "present" if has_features else "absent",
    }
    return evolve(layout, **{k: v for k, v in found.items() if getattr(layout, k) == "auto"})


def _split(column: Sequence[str]) -> Split:
    """A lone character is no evidence for either."""
    spaced = [" " in cell for cell in column if len(symbols_of(cell, "characters")) > 1]
    return "spaces" if 2 * sum(spaced) > len(spaced) else "characters"


def other_separator(texts: Sequence[str], layout: Layout) -> str | None:
    """The `--separator` that would cut most of these lines, if they have no tabs."""
    marks = {"comma": ",", "semicolon": ";"}
    if layout.input_split != "spaces":
        marks["spaces"] = " "
    if any("\t" in text.strip() for text in texts):
        return None
    for name, mark in marks.items():
        if 2 * sum(mark in text.strip() for text in texts) > len(texts):
            return name
    return None

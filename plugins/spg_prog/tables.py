"""A table of text: from a file or a frame, and into SQLite."""

import csv
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

import spg
from spg.data import read_lines
from spg_prog.text import to_date, to_number, to_year, written

MAX_ROWS, MAX_COLUMNS, MAX_SECONDS = 10_000, 60, 5.0
_SEPARATORS = "\t;|,"
_READS = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION


class Table:
    """`names` are the header's, made distinct. Cells are text, with their spaces tidied."""

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        header, *body = [[_tidied(cell) for cell in row] for row in (header, *rows)]
        body = [row + [""] * (len(header) - len(row)) for row in body if any(row) and row != header]
        for row in body:
            if any(row[len(header) :]):
                raise spg.SpgError(
                    f"the row {row!r:.80} has more cells than the header has names; "
                    "quote any cell that holds the separator, and let the header come first"
                )
        kept = [n for n, name in enumerate(header) if name or any(row[n] for row in body)]
        if not body:
            raise spg.SpgError("a table needs a header and at least one row")
        if len(body) > MAX_ROWS or len(kept) > MAX_COLUMNS:
            raise spg.SpgError(f"a table may have {MAX_ROWS:,} rows and {MAX_COLUMNS} columns")
        self.names = _distinct([header[n] for n in kept])
        self.rows = [[row[n] for n in kept] for row in body]

    @classmethod
    def read(cls, path: str | Path, encoding: str | None = None) -> Self:
        """A CSV or TSV file. Titles above the header and empty rows are left out."""
        lines = [line.text for line in islice(read_lines(path, encoding), 10 * MAX_ROWS)]
        try:
            if len(lines) == 10 * MAX_ROWS:
                raise spg.SpgError(f"a table may have {MAX_ROWS:,} rows")
            rows = _cells(lines, _separator(lines))
            while len(rows) > 2 and _is_title(rows[0], rows[1:]):
                del rows[0]
            return cls(rows[0] if rows else [], rows[1:])
        except (csv.Error, spg.SpgError) as error:
            raise spg.SpgError(f"cannot read the table {path}: {error}") from None

    @classmethod
    def from_rows(cls, rows: Sequence[Any]) -> Self:
        """Lists of strings, numbers or None, of which the first is the header."""
        if not rows or not all(isinstance(row, list | tuple) for row in rows):
            raise spg.SpgError('a list must hold rows, as in [["Team", "Points"], ["Otters", 3]]')
        header, *body = (list(map(_text, row)) for row in rows)
        return cls(header, body)

    @classmethod
    def from_frame(cls, frame: Any) -> Self:
        """A pandas frame. Its index counts as columns if it is named, or is not whole numbers."""
        if any(frame.index.names) or frame.index.dtype.kind not in "iu":
            frame = frame.reset_index(allow_duplicates=True)
        cells = frame.head(MAX_ROWS + 1).astype(object)
        rows = cells.where(cells.notna(), "").to_numpy().tolist()
        return cls.from_rows([list(frame.columns), *rows])

    def query(self, sql: str, seconds: float = MAX_SECONDS) -> list[str]:
        """The cells that a query selects from this table, which it knows as `t` and cannot change.

        It may call to_number, to_date and to_year on a cell.
        """
        with closing(sqlite3.connect(":memory:")) as database:
            columns = ", ".join(f"{quoted_name(name)} TEXT" for name in self.names)
            database.execute(f"CREATE TABLE t ({columns})")
            marks = ", ".join("?" * len(self.names))
            database.executemany(f"INSERT INTO t VALUES ({marks})", self.rows)
            for function in (to_number, to_date, to_year):
                database.create_function(function.__name__, -1, function, deterministic=True)
            deadline = time.monotonic() + seconds
            database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            database.set_authorizer(lambda action, *_: int(action not in _READS))
            try:
                return [written(c) for row in database.execute(sql) for c in row if c is not None]
            except sqlite3.Error as error:
                cause = f"it took over {seconds:g} s" if time.monotonic() > deadline else error
                raise spg.SpgError(f"the query {sql!r:.100} failed: {cause}") from None


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _tidied(cell: str) -> str:
    return " ".join(cell.replace("\0", " ").split())


def _text(value: Any) -> str:
    if isinstance(value, tuple):  # A name in a header of several rows.
        return " ".join(map(_text, value))
    text = "" if value is None else str(value)
    return text.removesuffix(".0" if isinstance(value, float) else " 00:00:00")


def _distinct(names: Sequence[str]) -> list[str]:
    """SQLite ignores a name's case, and a column called rowid would hide the order of the rows."""
    taken, distinct = {"rowid"}, []
    for name in (name or "column" for name in names):
        options = (f"{name} {number}" if number > 1 else name for number in count(1))
        distinct.append(next(option for option in options if option.lower() not in taken))
        taken.add(distinct[-1].lower())
    return distinct


def _cells(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The rows that hold something. A TSV file may have quotes that are merely text."""
    ended = [f"{line}\n" for line in lines if not re.fullmatch(r'"?sep=."?', line)]
    try:
        spaced = separator != "\t"
        rows = list(csv.reader(ended, delimiter=separator, skipinitialspace=spaced, strict=True))
    except csv.Error:
        if separator != "\t":
            raise
        rows = [line.split("\t") for line in ended]
    return [row for row in rows if any(map(str.strip, row))]


def _separator(lines: Sequence[str]) -> str:
    """The one that gives the most rows the same number of cells, above one."""

    def agreement(separator: str) -> int:
        rows = csv.reader(lines[:200], delimiter=separator, skipinitialspace=separator != "\t")
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) > sum(map(bool, map(str.strip, lines[:200]))) / 3 else "\t"


def _is_title(row: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    """A title has one cell, above rows with more. A header may leave its first name out."""
    has_columns = any(sum(map(bool, other)) > 1 for other in later)
    return has_columns and sum(map(bool, row)) == 1 and (len(row) == 1 or not row[-1])

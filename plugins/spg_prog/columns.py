"""What a table's columns hold: words to match, and numbers or dates to compare."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from attrs import frozen

from spg_prog.tables import Table, quoted_name
from spg_prog.text import stem, to_date, to_number, to_year, tokens

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"\W*([\d. ]+,(\d\d?|\d{4,})|0,\d+|\d{1,3}(\.\d{3}){2,})\D{0,8}")
_DECIMAL_POINT = re.compile(r"\.(\d\d?|\d{4,})(?!\d)|,\d{3}[,.]\d|(?<![\d.])0?\.\d")
_STARTS_WITH_NUMBER = re.compile(r"\W{0,2}\d")
_TOTAL = re.compile(r"(grand |career )?totals?\b.{0,20}|career", re.IGNORECASE)


class Column:
    """`kind` says what most cells are. `rows_with` finds the rows in which a stem occurs."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self.name, self.sql, self.cells = name, quoted_name(name), cells
        self.stems = [tuple(map(stem, tokens(cell))) for cell in cells]
        self.rows_with: dict[str, list[int]] = defaultdict(list)
        for row, stems in enumerate(self.stems):
            for word in set(stems):
                self.rows_with[word].append(row)
        self.is_unique = len(set(cells)) == len(cells)
        self.measures = list(self._measures())
        self.kind = self.measures[0].kind if self.measures else "text"

    def __repr__(self) -> str:
        return self.sql

    def _measures(self) -> Iterator["Measure"]:
        cells, half = self.cells, sum(map(bool, self.stems)) / 2
        dates, day_first = _dates(cells)
        if sum(map(bool, dates)) > half:
            has_years = sum(date > 10_000 for date in dates if date) > half
            if day_first is not None:
                sql = f"to_date({self.sql}{', TRUE' * day_first})"
                yield Measure(self, "date" if has_years else "day", sql, dates)
            if has_years:
                yield Measure(self, "year", f"to_year({self.sql})", list(map(to_year, cells)))
            return
        decimal_comma = _has_decimal_comma(cells)
        numbers = [to_number(cell, decimal_comma) for cell in cells]
        if len(known := [number for number in numbers if number is not None]) > half:
            kind = "number"
            if sum(bool(_STARTS_WITH_NUMBER.match(cell)) for cell in cells) <= half:
                kind = "mixed"
            elif all(1000 < number < 2100 and not number % 1 for number in known):
                kind = "year"
            elif sum(":" in cell for cell in cells) > half:
                kind = "time"
            sql = f"to_number({self.sql}{', TRUE' * decimal_comma})"
            if not decimal_comma and all(map(_PLAIN_NUMBER.fullmatch, cells)):
                sql = f"CAST({self.sql} AS REAL)"
            yield Measure(self, kind, sql, numbers)


@frozen(eq=False)
class Measure:
    """A column read as numbers, with None for each cell that has none."""

    column: Column
    kind: str
    sql: str
    values: Sequence[float | None]

    def __repr__(self) -> str:
        return self.sql

    @property
    def scale(self) -> str:
        """Only values on one scale can be compared."""
        return self.kind if self.kind in ("date", "day") else "number"

    def of(self, rows: frozenset[int]) -> list[float]:
        return [value for row in rows if (value := self.values[row]) is not None]


@lru_cache(4096)
def columns_of(table: Table) -> list[Column]:
    return list(map(Column, table.names, zip(*table.rows, strict=True)))


def has_totals(table: Table) -> bool:
    """Whether the last row sums up the others."""
    return len(table.rows) > 2 and any(map(_TOTAL.fullmatch, table.rows[-1][:3]))


def _has_decimal_comma(cells: Sequence[str]) -> bool:
    """Also if 1.200 stands beside 70, which would be 70.000 if the point were a decimal one."""
    if any(map(_DECIMAL_POINT.search, cells)):
        return False
    is_grouped = any(re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", cell) for cell in cells)
    is_whole = any(re.fullmatch(r"[1-9]\d{0,2}", cell) for cell in cells)
    return (is_grouped and is_whole) or any(map(_DECIMAL_COMMA.fullmatch, cells))


def _dates(cells: Sequence[str]) -> tuple[list[int | None], bool | None]:
    """The dates, and whether 3/4/2002 has its day first: None if the cells leave that open.

    The better reading makes more valid dates, or else puts them in order.
    """

    def merit(dates: list[int | None]) -> tuple[int, bool]:
        known = list(filter(None, dates))
        return len(known), sorted(known) in (known, known[::-1])

    usual = list(map(to_date, cells))
    other = [to_date(cell, True) for cell in cells] if re.search(r"\d[-/]\d", str(cells)) else usual
    if merit(other) > merit(usual):
        return other, True
    return usual, False if usual == other or merit(usual) > merit(other) else None

"""What a table's columns hold: words to match, and numbers or dates to compare."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from attrs import frozen

from spg_prog.tables import Table, quoted_name
from spg_prog.text import NUMERIC_DATE, stem, to_date, to_number, to_year, tokens

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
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
        numeric = filter(None, map(NUMERIC_DATE.search, cells))
        day_first = any(date[2] == "." or int(date[1]) > 12 for date in numeric)
        dates = [to_date(cell, day_first) for cell in cells]
        if sum(map(bool, dates)) > half:
            has_years = sum(date > 10_000 for date in dates if date) > half
            sql = f"to_date({self.sql}{', TRUE' * day_first})"
            yield Measure(self, "date" if has_years else "day", sql, dates)
            if has_years:
                yield Measure(self, "year", f"to_year({self.sql})", list(map(to_year, cells)))
            return
        numbers = list(map(to_number, cells))
        if len(known := [number for number in numbers if number is not None]) > half:
            kind = "number"
            if sum(bool(_STARTS_WITH_NUMBER.match(cell)) for cell in cells) <= half:
                kind = "mixed"
            elif all(1000 < number < 2100 and not number % 1 for number in known):
                kind = "year"
            elif sum(":" in cell for cell in cells) > half:
                kind = "time"
            is_plain = all(map(_PLAIN_NUMBER.fullmatch, cells))
            sql = f"CAST({self.sql} AS REAL)" if is_plain else f"to_number({self.sql})"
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

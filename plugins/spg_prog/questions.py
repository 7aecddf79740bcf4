"""Matching a question with a table: the network's input, and what programs may use."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import spg
from spg_prog.columns import Column, Measure, columns_of, has_totals
from spg_prog.language import FUNCTIONS, Bound, Match, Rows
from spg_prog.tables import MAX_COLUMNS, Table
from spg_prog.text import NUMERALS, stem, to_date, to_number, tokens

MAX_WORDS = 100
_MAX_MATCHES, _MAX_BOUNDS, _HEADER_WORDS = 10, 4, 4
_COMMON = frozenset(
    """a an the of in on at to for by with from and or as is are was were be been did do does has
    have had it its this that these those there which what who whom when where how many much s t
    than not only other list listed chart table he she his her they their""".split()
)


class Question:
    """`sentence` is the question's words, then the first words of each column's name."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table, self.words = text, table, tokens(text)
        if not 1 <= len(self.words) <= MAX_WORDS:
            raise spg.SpgError(f"a question has 1 to {MAX_WORDS} words, not {len(self.words)}")
        self.stems = tuple(map(stem, self.words))
        self.cues: dict[Any, list[int]] = {f: [] for f, cues in FUNCTIONS.items() if not cues}
        for position, word in enumerate(self.words):
            for function in _cued_by(word):
                self.cues.setdefault(function, []).append(position)
        self.cues = {f: self.cues[f] for f in FUNCTIONS if f in self.cues}

        self._columns, self._body = columns_of(table), range(len(table.rows) - has_totals(table))
        self._content = [n for n, word in enumerate(self.words) if word not in _COMMON]
        self._headers = {column: tokens(column.name) or ["column"] for column in self._columns}
        self._named = {column: self._naming(column) for column in self._columns}
        words, self._place = list(self.words), {}
        for column, header in self._headers.items():
            self._place[column] = len(words)
            words += header[:_HEADER_WORDS]
        self._matches = self._best_matches()
        self.constants = [self._rows(), *self._matches, *self._bounds(), *self._by_column()]
        self.sentence = spg.Sentence(words, fields={"question": self, **self._fields()})

    def __repr__(self) -> str:
        return f"{self.text!r}, about {len(self.table.rows)} rows of {self.table.names}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Question, (self.text, self.table)

    def _naming(self, column: Column) -> tuple[float, list[int]]:
        """The share of a column's name that the question has, and where."""
        header = {stem(word) for word in self._headers[column] if word not in _COMMON}
        found = {self.stems[n]: n for n in reversed(self._content) if self.stems[n] in header}
        return len(found) / max(len(header), 1), sorted(found.values())

    def _rows(self) -> spg.Constant:
        body = frozenset(self._body)
        sql = (f"rowid <= {len(body)}",) if len(body) < len(self.table.rows) else ()
        return spg.Constant(Rows(body, body, sql), symbols=[None] * 6)

    def _best_matches(self) -> list[spg.Constant]:
        ranked = sorted(
            (found for column in self._columns for found in self._matches_in(column)),
            key=lambda found: -found[0],
        )
        best: dict[Match, spg.Constant] = {}
        for _, match, span, quality in ranked:
            if match in best or len(best) == _MAX_MATCHES:
                continue
            rivals = [set(other.words) for other in best.values()]
            standing = "best"
            if any(rival.intersection(span) for rival in rivals):
                standing = "inside" if any(rival > set(span) for rival in rivals) else "rival"
            column, (share, named) = match.column, self._named[match.column]
            is_near = any(min(abs(n - span[0]), abs(n - span[-1])) <= 2 for n in named)
            sizes = f"{min(len(span), 3)} words {min(len(match.rows), 3)} rows"
            symbols = (
                column.kind,
                _naming_symbol(share),
                quality,
                standing,
                sizes,
                f"near {is_near}",
            )
            best[match] = spg.Constant(match, span, symbols, self._place[column], once=True)
        return list(best.values())

    def _matches_in(self, column: Column) -> Iterator[tuple[float, Match, range, str]]:
        """A match for each span that some cell has, unless all those cells have a longer one."""
        for start, first in enumerate(self.stems):
            rows = [row for row in column.rows_with.get(first, ()) if row in self._body]
            for end in range(start + 1, len(self.stems) + 1):
                if not rows:
                    break
                span, stems = range(start, end), self.stems[start:end]
                longer = [r for r in rows if _has(column.stems[r], self.stems[start : end + 1])]
                whole = [row for row in rows if column.stems[row] == stems]
                content = sum(self.words[n] not in _COMMON for n in span)
                before = self.stems[start - 1 : end]
                is_inside = (end < len(self.stems) and longer == rows) or (
                    start > 0 and all(_has(column.stems[row], before) for row in rows)
                )
                for found in (whole, rows) if not is_inside else ():
                    if found and (content or (found is whole and len(span) > 1)):
                        yield self._rated(Match(column, frozenset(found)), span, content)
                rows = longer

    def _rated(self, match: Match, span: range, content: int) -> tuple[float, Match, range, str]:
        row = min(match.rows, key=lambda row: len(match.column.stems[row]))
        share = len(span) / len(match.column.stems[row])
        is_exact = set(tokens(match.column.cells[row])).issuperset(self.words[n] for n in span)
        quality = "whole" if share == 1 else "half" if share >= 0.5 else "part"
        rating = content + share + 0.5 * is_exact + 0.4 * self._named[match.column][0]
        return rating, match, span, f"{quality} {'exact' if is_exact else 'stem'}"

    def _bounds(self) -> list[spg.Constant]:
        found = []
        for n, word in enumerate(self.words):
            if self.stems[n].startswith("month "):
                span = range(max(n - 1, 0), min(n + 3, len(self.words)))
                if date := to_date(" ".join(self.words[n] for n in span)):
                    found.append((Bound(date, "date" if date > 10_000 else "day"), n))
            elif word in NUMERALS or word[0].isdigit():
                number = NUMERALS.get(word, to_number(" ".join(self.words[n : n + 2])))
                found += [] if number is None else [(Bound(number, "number"), n)]
        return [
            spg.Constant(bound, [n], [bound.scale, *[None] * 5], once=True)
            for bound, n in found[:_MAX_BOUNDS]
        ]

    def _by_column(self) -> Iterator[spg.Constant]:
        """The columns and their measures, with those that the question names first."""
        ranked = sorted(self._columns, key=lambda c: (-self._named[c][0], -len(self._named[c][1])))
        measures = [measure for column in ranked for measure in column.measures]
        values: list[Column | Measure] = [*ranked, *measures[:MAX_COLUMNS]]
        for value in values:
            column = value if isinstance(value, Column) else value.column
            share, named = self._named[column]
            number = self._columns.index(column)
            is_first = all(other.kind != column.kind for other in self._columns[:number])
            symbols = (
                value.kind,
                _naming_symbol(share),
                f"rank {min(ranked.index(column), 2)}" if share else None,
                f"column {min(number, 3)} {is_first}",
                f"unique {column.is_unique}",
                self._matched(column),
            )
            yield spg.Constant(value, named, symbols, self._place[column])

    def _matched(self, column: Column) -> str | None:
        return next(
            (f"has {m.symbols[2]}" for m in self._matches if m.value.column is column), None
        )

    def _fields(self) -> dict[str, list[str]]:
        """For each word: how it meets the names, how the cells, and the kind of that column."""
        names, cells, kinds = (["-"] * len(self.words) for _ in range(3))
        for column, (share, named) in sorted(self._named.items(), key=lambda item: item[1]):
            for n in named:
                names[n], kinds[n] = _naming_symbol(share), column.kind
        for match in reversed(self._matches):
            for n in match.words:
                cells[n], kinds[n] = match.symbols[2], match.value.column.kind
        for column, header in self._headers.items():
            for n, word in enumerate(header[:_HEADER_WORDS]):
                found = "exact" if word in self.words else stem(word) in self.stems
                names.append(f"header {'later' if n else 'first'} {found}")
                cells.append(self._matched(column) or "header")
                kinds.append(f"header {column.kind}")
        return {"names": names, "cells": cells, "kinds": kinds}


def _naming_symbol(share: float) -> str:
    return "named" if share == 1 else "half" if share >= 0.5 else "partly" if share else "unnamed"


def _has(stems: Sequence[str], part: Sequence[str]) -> bool:
    return any(stems[n : n + len(part)] == part for n in range(len(stems) - len(part) + 1))


@lru_cache(10_000)
def _cued_by(word: str) -> list[Any]:
    return [function for function, cues in FUNCTIONS.items() if re.fullmatch(cues, word)]

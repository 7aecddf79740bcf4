"""What a table's first lines show: its header, its layout, and the columns that the user names."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple, TypeVar

from attrs import evolve

from spg.core.errors import InputError
from spg.core.format import Block, ReadOptions
from spg.readers.cells import separator_advice, split_columns
from spg.readers.prose import most
from spg.readers.tables import DOCSTART, EXTRA_ID, HASH, ID, REMARK, Layout

_HEADING_LINES = 6
_Layout = TypeVar("_Layout", bound=Layout)


class Header(NamedTuple):
    """For each role, a pattern of its column's usual names, in the singular.

    A header names two roles or more, beginning with any `first`, and has no cell like `value`.
    """

    names: Mapping[str, str]
    first: str | None = None
    value: re.Pattern[str] = re.compile("(?!)")

    def role(self, cell: str) -> str | None:
        found = (r for r, names in self.names.items() if re.fullmatch(f"(?i)({names})s?", cell))
        return next(found, None)

    def fits(self, cells: Sequence[str]) -> bool:
        roles = list(filter(None, map(self.role, cells)))
        has_value = any(map(self.value.fullmatch, cells))
        return len(set(roles)) > 1 and self.first in (None, roles[0]) and not has_value


def row_texts(texts: Iterable[str]) -> list[str]:
    """The lines that certainly are neither comments nor document marks; else all that may be."""
    texts = [text for text in texts if text.strip() and not DOCSTART.match(text)]
    certain = [text for text in texts if not HASH.match(text)]
    return certain or [text for text in texts if not REMARK.match(text)]


class Head:
    """`rows` are the cells of the lines in `texts`, and `starts` those rows that follow a gap.

    They leave out the `heading`: a header, after any titles. The header has the names that
    `--columns` gives, or else is a `usual` one. `cells` gives none for a line that is no row.
    """

    def __init__(
        self,
        lines: Block,
        options: ReadOptions,
        usual: Header | None = None,
        cells: Callable[[str], list[str]] | None = None,
    ) -> None:
        self.lines, self.options = lines, options
        known = set(row_texts(text for _, text in lines.lines))
        if cells:
            read = [(text, cells(text)) for _, text in lines.lines]
        else:  # A comment is no gap.
            texts = (text for _, text in lines.lines if text in known or not HASH.match(text))
            read = [(text, split_columns(text, options) if text in known else []) for text in texts]
        top = [own for _, own in read if any(own)][:_HEADING_LINES]
        names = {place.lower() for place in options.named().values() if isinstance(place, str)}
        found = (
            names <= set(map(str.lower, own)) if names else usual and usual.fits(own) for own in top
        )
        self.heading = top[: next((n for n, is_found in enumerate(found, 1) if is_found), 0)]
        self.header = self.heading[-1] if self.heading else []
        self.texts, self.rows, self.starts = list[str](), list[list[str]](), {0}
        for text, own in read:
            if any(own) and own not in self.heading:
                self.texts.append(text)
                self.rows.append(own)
            else:
                self.starts.add(len(self.rows))
        self.starts.discard(len(self.rows))
        self.width = mode(map(len, self.rows)) if self.rows else 1

    def error(self, cause: str) -> InputError:
        return InputError(self.lines.location, cause)

    def advice(self, columns: int = 2) -> str:
        return separator_advice(self.texts[0], columns) if self.width < columns else ""

    def fitted(self, layout: _Layout) -> _Layout:
        return evolve(layout, options=self.options, heading=self.heading)

    def known(self, layouts: Sequence[Layout], unanimous: bool = False) -> Layout | None:
        """That of most rows, so that a faulty one is refused with its own line."""
        patterns = [re.compile(layout.evidence) for layout in layouts]
        texts = (" ".join(cell.replace(" ", "_") for cell in cells) for cells in self.rows)
        found = [next((n for n, p in enumerate(patterns) if p.fullmatch(t)), None) for t in texts]
        if (best := Counter(found).most_common(1)[0][0]) is None or (unanimous and None in found):
            return None
        at = layouts[best].columns.get("id")
        return self.fitted(layouts[best]) if at is None or {"0", "1"} & {*self.column(at)} else None

    def named(
        self, required: Container[str] = (), stored: Mapping[str, int] | None = None
    ) -> dict[str, int]:
        """The column of each role, from 0. It may be past the last, unless it is `required`."""
        names, columns = [name.lower() for name in self.header], dict[str, int]()
        for role, place in {**(stored or {}), **self.options.named()}.items():
            if isinstance(place, str) and place.lower() not in names:
                raise self.error(f"no header names a column {place!r}; give its number, from 1")
            at = names.index(place.lower()) if isinstance(place, str) else place
            if at < -self.width or (at >= self.width and role in required):
                cause = (
                    f"the {role} are to be in column {at + (at >= 0)}, but there are {self.width}"
                )
                raise self.error(
                    cause + (self.advice() or f"; name another with --columns {role}=N")
                )
            if (at := at + self.width * (at < 0)) in columns.values():
                raise self.error(f"--columns names column {at + 1} twice")
            columns[role] = at
        return columns

    def column(self, at: int) -> list[str]:
        return [cells[at] if at < len(cells) else "" for cells in self.rows]

    def numbered(self, layout: _Layout) -> _Layout:
        """Without its IDs, unless they count the words of each sentence from 0 or 1."""
        first = self.first_id(layout.columns["id"]) if "id" in layout.columns else None
        columns = {role: at for role, at in layout.columns.items() if role != "id"}
        return evolve(layout, columns=columns) if first is None else evolve(layout, first=first)

    def first_id(self, at: int) -> int | None:
        """IDs that run on from one sentence to the next say nothing about where it ends."""
        cells = {n: cell for n, cell in enumerate(self.column(at)) if not EXTRA_ID.fullmatch(cell)}
        numbers = {n: int(cell) if ID.fullmatch(cell) else -1 for n, cell in cells.items()}
        first, values = int(0 not in numbers.values()), list(numbers.values())
        is_double_spaced = len(self.starts) == len(self.rows)
        run_on = 0 if is_double_spaced else sum(numbers.get(n, first) != first for n in self.starts)
        counts = most(now in (first, old + 1) for old, now in pairwise([first, *values]))
        return first if counts and values.count(first) > run_on else None

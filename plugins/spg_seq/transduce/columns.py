"""Which column holds what: by `--columns`, by a header, or by what the cells are."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from statistics import mode
from typing import NamedTuple

from spg import InputError, Line, Location, ReadOptions
from spg.data import find_heading, layout_of, most, named_columns, split_columns
from spg_seq.transduce.layout import Entry, Layout, decided
from spg_seq.transduce.symbols import symbols_of

LAYOUTS = "lines of an input, a tab and an output, perhaps with features in another column"
_NAME_THEM = "name the input, the output and any features, as in --columns input=1,output=2"

_NAMES = {
    "input": "input|source|src|(head)?word|lemma|grapheme|spelling|orthography",
    "output": "output|target|tgt|trg|(inflected )?form|inflection|pronunciation|phon(e|eme|etic)"
    "|ipa|transcription|transliteration|normali[sz](ed|ation)|segment(ation)?|morpheme|prediction",
    "features": "feat(ure)?|tag|msd",
    "score": "rank|confidence|score|(log[ _]?)?prob(ability)?",
}
_HEAD_LINES, _TITLE_LINES, _MARKUP_LINES = 10_000, 6, 30
_COMMENT = re.compile(r";;;|#[# ][^\t]*\w{3}|#[-#= \t]*$")
_REMARK = re.compile(r"(\S+(?:\s+\S{1,5})+?)(\s+#[^\t]*[A-Za-z]{3}[^\t]*)")
"""It follows phones. As in a comment, `#` is itself a symbol unless a word follows."""
_RANK = re.compile(r"[\s,;][0-9]{1,4}[\s,;](-[0-9]+\.[0-9]{4}|0\.0000)$")
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+(e-?[0-9]+)?")
_CONFIDENCE = re.compile(r"0\.[0-9]{2}|1\.00")
_PROBABILITY = re.compile(r"0?[.,][0-9]+|[01]([.,]0+)?|[0-9.]+e-[0-9]+")
_FEATURES = re.compile(r"\w\)?; ?\w|^\w+=[A-Z0-9]|^\w+=\w+[,|]\w+=|^[A-Z]+\|[A-Z0-9]")

Table = list[list[str]]


class Columns(NamedTuple):
    """Places count from 0."""

    input: int = 0
    output: int = 1
    features: int | None = None
    width: int | None = None
    """The most cells that a line may have, unless `--columns` names them."""
    scores: tuple[int, ...] = ()
    """Those that rate the output, and so do not outlive it."""
    is_weighted: bool = False
    """Whether probabilities may follow the input. They do not count as columns."""
    lacks_output: bool = False
    """Whether a line may hold just an input and features."""

    def arranged(self, cells: list[str]) -> list[str]:
        while self.is_weighted and len(cells) > 2 and _NUMBER.fullmatch(cells[1]):
            cells = [cells[0], *cells[2:]]
        return [cells[0], "", cells[1]] if self.lacks_output and len(cells) == 2 else cells

    def entry(self, cells: list[str]) -> Entry:
        found: dict[int | None, str] = dict(enumerate(self.arranged(cells)))
        return Entry(*(found.get(place, "") for place in self[:3]))

    def fault(self, text: str, cells: list[str], layout: Layout, gold: bool) -> str | None:
        count, entry, features = len(cells), self.entry(cells), layout.feature_column
        if gold and not entry.output and self.lacks_output:
            return f"the line has features but no output; if that is wrong, {_NAME_THEM}"
        if gold and count <= self.output and not text.rstrip(" ").endswith("\t"):
            return f"the output column is missing; the task reads {LAYOUTS}"
        if features == "present" and not entry.features:
            return f"the column of features, such as V;PST, is missing; add it, or {_NAME_THEM}"
        if self.width and features != "ignored" and count > self.width:
            return f"the line has {count} columns, not {self.width}; remove some, or {_NAME_THEM}"
        if self.width and features == "absent" and entry.features:
            return "the model reads no features; to pass over them, pass --feature-column ignored"
        return None


def without_remark(text: str) -> tuple[str, str]:
    match = _REMARK.fullmatch(text) if "#" in text else None
    return (match[1], match[2]) if match else (text, "")


def cells_of(line: Line, options: ReadOptions) -> list[str]:
    """A line's columns, without an earlier rank. A blank line or a comment has none."""
    if _COMMENT.match(line.text):
        return []
    text = without_remark(line.text)[0].rstrip()
    if (rank := _RANK.search(text)) and len(split_columns(text, options)) > 3:
        text = text[: rank.start()]
    cells = [cell.strip() for cell in split_columns(text, options)]
    if options.separator == "spaces":  # An output may have spaces of its own.
        runs = groupby(cells[1:], _stands_alone)
        cells[1:] = [cell for alone, run in runs for cell in (run if alone else [" ".join(run)])]
    return cells if any(cells) else []


def _stands_alone(word: str) -> bool:
    return bool(_FEATURES.search(word) or ("." in word and _NUMBER.fullmatch(word)))


def read_head(
    path: str, lines: Iterator[Line], options: ReadOptions, layout: Layout
) -> tuple[list[Line], Columns, list[Entry], Iterator[Line]]:
    """A file's titles and header, its columns, its first entries, and the lines from those on."""
    head = list(islice(lines, _HEAD_LINES))
    places = [place for place, line in enumerate(head) if cells_of(line, options)]
    if not (table := [cells_of(head[place], options) for place in places]):
        return head, Columns(), [], lines
    markup = layout_of([head[place].text for place in places[:_MARKUP_LINES]])
    if markup == "JSON" or (markup == "XML" and not options.columns):
        cause = f"this looks like JSON or XML; the task reads {LAYOUTS}"
        raise InputError(Location(path, head[places[0]].number), cause)

    heading = find_heading(table, options, lambda cells: _is_header(cells, options))
    start, header = len(heading), heading[-1] if heading else []
    if not header:
        gaps = [later - place > 1 for place, later in pairwise(places[: _TITLE_LINES + 1])]
        start = _titles(table, gaps)
    if not (table := table[start:]):
        return head, Columns(), [], lines
    location = Location(path, head[places[start]].number)
    if header or options.columns:
        columns = _named(header, table, options, layout, location)
    else:
        _refuse_other_separator(table, options, layout, location)
        columns = _recognised(table, layout, location)
        _refuse_doubtful_title(table, columns, location)
    entries = list(map(columns.entry, table))
    return head[: places[start]], columns, entries, chain(head[places[start] :], lines)


def _role(cell: str) -> str | None:
    return next((r for r, names in _NAMES.items() if re.fullmatch(f"(?i)({names})s?", cell)), None)


def _is_header(cells: list[str], options: ReadOptions) -> bool:
    roles = [role for role in map(_role, cells) if role not in (None, "score")]
    return len(set(roles)) > 1 and (roles[0] == "input" or bool(options.columns))


def _titles(table: Table, gaps: Sequence[bool]) -> int:
    """A title stands alone on its line, and is set off from the rest or has several words."""
    below = table[_TITLE_LINES:] or table[-1:]
    has_columns, has_phrases = most(len(c) > 1 for c in below), any(" " in c[0] for c in below)
    count = 0
    for number, (cells, is_set_off) in enumerate(zip(table, gaps, strict=False), 1):
        is_phrase = " " in cells[0] and not has_phrases
        if len(cells) > 1 or not (has_columns or is_phrase):
            break
        if has_columns + is_phrase + is_set_off > 1:
            count = number
    return count


def _named(
    header: list[str], table: Table, options: ReadOptions, layout: Layout, location: Location
) -> Columns:
    width = max(len(header), mode(map(len, table)))
    names = [name.lower() for name in header] + [""] * (width - len(header)) * bool(header)
    places = named_columns(header, width, options, location)
    if len(set(places.values())) < len(places):
        raise InputError(location, f"--columns must name different ones of the {width} columns")
    free = {n: _role(name) for n, name in enumerate(names) if n not in places.values()}
    places = {role: n for n, role in reversed(free.items()) if role} | places
    tags = [n for n, role in free.items() if not role and _are_tags(table, n)]
    if tags := [n for n in tags if "output" in places or n < len(header)]:
        places.setdefault("features", tags[0])
    if "input" not in places:
        places["input"] = min({0, 1, 2, 3} - {*places.values()})
    after = max(len(header), places["input"] + 1)
    output = places.get("output", after + (after == places.get("features")))
    if "features" in options.named() and layout.feature_column in ("absent", "ignored"):
        raise InputError(location, "--columns names features, but the model reads none")
    scores = tuple(n for n, role in free.items() if role == "score")
    limit = None if options.columns else max(width, output + 1)
    return Columns(places["input"], output, places.get("features"), limit, scores)


def _recognised(table: Table, layout: Layout, location: Location) -> Columns:
    weights = [c[1] for c in table if len(c) > 2 and _NUMBER.fullmatch(c[1])]
    columns = Columns(is_weighted=bool(weights) and all(map(_PROBABILITY.fullmatch, weights)))
    if layout.feature_column == "ignored":
        return columns
    table = [columns.arranged(cells) for cells in table]
    width, wants_features = mode(map(len, table)), layout.feature_column == "present"
    texts = [n for n in range(1, width) if not _are_numbers(table, n)]
    if _are_numbers(table, 0) and (len(texts) > 1 or (texts and _counts_up(table))):
        raise InputError(location, f"the lines seem to be numbered; {_NAME_THEM}")
    if width <= 2:
        lacks = _are_features(table, 1) or (wants_features and _are_tags(table, 1))
        return columns._replace(features=2, width=2 + (wants_features or lacks), lacks_output=lacks)
    if len(texts) > 2 or _are_features(table, 0) or texts[:1] not in ([], [1], [2]):
        raise InputError(location, f"the task reads {LAYOUTS}; to read others, {_NAME_THEM}")
    if texts[:1] == [2] and not _are_tags(table, 2):
        raise InputError(location, f"the second column holds numbers; {_NAME_THEM}")
    if _is_features_first(table) if texts == [1, 2] else _are_features(table, 1):
        return columns._replace(output=2, features=1, width=width)
    features = texts[-1] if texts and texts[-1] > 1 else 2 if wants_features else None
    is_rated = width - 1 not in texts and all(map(_CONFIDENCE.fullmatch, _column(table, width - 1)))
    return columns._replace(features=features, width=width, scores=(width - 1,) * is_rated)


def _column(table: Table, place: int) -> list[str]:
    return [cells[place] for cells in table if len(cells) > place and cells[place]]


def _are_numbers(table: Table, place: int) -> bool:
    return most(_NUMBER.fullmatch(cell) for cell in _column(table, place))


def _counts_up(table: Table) -> bool:
    numbers = [int(cell) for cell in _column(table, 0) if re.fullmatch("[0-9]{1,9}", cell)]
    return most(later == number + 1 for number, later in pairwise(numbers))


def _are_features(table: Table, place: int) -> bool:
    return most(_FEATURES.search(cell) for cell in _column(table, place))


def _are_tags(table: Table, place: int) -> bool:
    """Features may also be single tags, such as PST."""
    cells = _column(table, place)
    return most(_FEATURES.search(c) or (c.isupper() and " " not in c) for c in cells)


def _is_features_first(table: Table) -> bool:
    """Failing their marks and capitals, features show by how often they repeat."""
    for test in (_are_features, _are_tags):
        if test(table, 1) != test(table, 2):
            return test(table, 1)
    return 0 < 2 * len(set(_column(table, 1))) < len(set(_column(table, 2)))


def _refuse_other_separator(
    table: Table, options: ReadOptions, layout: Layout, location: Location
) -> None:
    marks = {"comma": ",", "semicolon": ";"}
    if layout.input_split != "spaces":
        marks["spaces"] = " "
    if options.separator != "auto" or any(len(cells) > 1 for cells in table):
        return
    for name, mark in marks.items():
        if most(mark in cells[0] for cells in table):
            cause = f"the file has no tabs; if it has columns, pass --separator {name}"
            raise InputError(location, f"{cause}, and if each line is one input, --columns input=1")


def _refuse_doubtful_title(table: Table, columns: Columns, location: Location) -> None:
    """A first row that is unlike the others could be a title, a header or an example."""
    first, *others = map(columns.entry, table)
    if len(table[0]) == 1:
        is_phrase = " " in first.input and not any(" " in entry.input for entry in others)
        is_odd = is_phrase or _role(first.input) == "input" or all(len(c) > 1 for c in table[1:])
    else:
        split = decided(Layout(), others).output_split
        known = {symbol for entry in others for symbol in symbols_of(entry.output, split)}
        is_word = re.fullmatch(r"[A-Za-z_]{4,}", first.output)
        is_unseen = is_word and known.isdisjoint(symbols_of(first.output, split))
        is_named = _role(first.output) and first.output[:3] != first.input[:3]
        has_capitals = all(text.istitle() for text in first[:2]) and not any(
            text[:1].isupper() for entry in others for text in entry[:2]
        )
        is_unlike = has_capitals or (is_unseen and (split == "spaces" or len(others) > 20))
        is_odd = bool(is_named or is_unlike)
    if others and is_odd:
        places = zip(Entry._fields, (*columns[:2], columns.features or 0), first, strict=True)
        numbers = ",".join(f"{role}={place + 1}" for role, place, cell in places if cell)
        cause = f"{first.input!r:.40} may be a title or a header; remove a title, "
        cause += "pass a header's names as --columns input=NAME,output=NAME, "
        raise InputError(location, f"{cause}or, if it is an example, pass --columns {numbers}")

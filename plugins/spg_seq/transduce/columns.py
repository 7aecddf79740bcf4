"""Which column holds what: by `--columns`, by a header, or by what the cells are."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice, pairwise
from statistics import mode

from attrs import evolve, frozen

from spg import Block, Line, ReadOptions
from spg.readers.cells import split_columns
from spg.readers.head import Head, Header
from spg.readers.prose import layout_of, most
from spg.readers.tables import ID, Layout
from spg_seq.transduce.splits import Entry, Splits, decided
from spg_seq.transduce.symbols import symbols_of

LAYOUTS = "lines of an input, a tab and an output, perhaps with features in another column"
_NAME_THEM = "name the input, the output and any features, as in --columns input=1,output=2"

_NAMES = {
    "input": "input|source|src|(head)?word|lemma|grapheme|spelling|orthography",
    "output": "output|target|tgt|trg|(inflected )?form|inflection|pronunciation|phon(e|eme|etic)"
    "|ipa|transcription|transliteration|normali[sz](ed|ation)|segment(ation)?|morpheme|prediction",
    "features": "feat(ure)?|tag|msd",
}
_HEADER = Header(_NAMES, first="input")
"""In another order, as in form and lemma, the names do not show which way the task goes."""
_SCORE = re.compile(r"(rank|confidence|score|(log[ _]?)?prob(ability)?)s?", re.IGNORECASE)
_HEAD_LINES, _TITLE_LINES, _MARKUP_LINES = 10_000, 6, 30
_COMMENT = re.compile(r";;;|#[# ][^\t]*\w{3}|#[-#= \t]*$")
_REMARK = re.compile(r"(\S+(?:\s+\S{1,5})+?)(\s+#[^\t]*[A-Za-z]{3}[^\t]*)")
"""It follows phones. As in a comment, `#` is itself a symbol unless a word follows."""
_RANK = re.compile(r"[\s,;][0-9]{1,4}[\s,;](-[0-9]+\.[0-9]{4}|0\.0000)$")
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+(e-?[0-9]+)?")
_CONFIDENCE = re.compile(r"0\.[0-9]{2}|1\.00")
_PROBABILITY = re.compile(r"0?[.,][0-9]+|[01]([.,]0+)?|[0-9.]+e-[0-9]+")
_FEATURES = re.compile(r"\w\)?; ?\w|^\w+=[A-Z0-9]|^\w+=\w+[,|]\w+=|^[A-Z]+\|[A-Z0-9]")

_ORDERS = (
    "[^F](?P<features>R|F(?!F)|T(?=W))(?P<output>.)N*",
    "[^F]([TW]N*|F|N(?=[FT]))(?P<features>[^N])N*",
    "..?|[^F].N+",
)
"""The layouts without a header, by their columns' kinds: Numbers, Features, Tags such as PST, or
Words. Of two columns of one kind, the features are the one that Repeats. An output is second unless
it is named.
"""


@frozen
class PairLayout(Layout):
    """A line may have fewer cells than `width`. `heading` includes titles without a header."""

    scores: tuple[int, ...] = ()
    """The columns that rate the output, and so do not outlive it."""
    is_weighted: bool = False
    """Whether probabilities may follow the input. They do not count as columns."""
    lacks_output: bool = False
    """Whether a line may hold just an input and features."""

    def __str__(self) -> str:
        return ", ".join(f"{role} in column {at + 1}" for role, at in self.columns.items())

    def cells(self, text: str) -> list[str]:
        """Without an earlier rank. A blank line or a comment has none."""
        if _COMMENT.match(text):
            return []
        text = without_remark(text)[0].rstrip()
        if (rank := _RANK.search(text)) and len(split_columns(text, self.options)) > 3:
            text = text[: rank.start()]
        cells = [cell.strip() for cell in split_columns(text, self.options)]
        if self.spaced:  # An output may have spaces of its own.
            runs = groupby(cells[1:], _stands_alone)
            cells[1:] = [
                cell for alone, run in runs for cell in (run if alone else [" ".join(run)])
            ]
        return self.arranged(cells) if any(cells) else []

    def arranged(self, cells: list[str]) -> list[str]:
        while self.is_weighted and len(cells) > 2 and _NUMBER.fullmatch(cells[1]):
            cells = [cells[0], *cells[2:]]
        return [cells[0], "", cells[1]] if self.lacks_output and len(cells) == 2 else cells

    def entry(self, cells: list[str]) -> Entry:
        return Entry(
            self.cell(cells, "input"), self.cell(cells, "output"), self.cell(cells, "features")
        )

    def misfit(self, text: str, cells: list[str], features: str, gold: bool) -> str | None:
        count, entry = len(cells), self.entry(cells)
        if gold and not entry.output and self.lacks_output:
            return f"the line has features but no output; if that is wrong, {_NAME_THEM}"
        if gold and count <= self.columns["output"] and not text.rstrip(" ").endswith("\t"):
            return f"the output column is missing; the task reads {LAYOUTS}"
        if features == "present" and not entry.features:
            return f"the column of features, such as V;PST, is missing; add it, or {_NAME_THEM}"
        if not self.is_ragged and features != "ignored" and count > self.width:
            return f"the line has {count} columns, not {self.width}; remove some, or {_NAME_THEM}"
        if not self.is_ragged and features == "absent" and entry.features:
            return "the model reads no features; to pass over them, pass --feature-column ignored"
        return None


PAIRS = PairLayout("pairs", {"input": 0, "output": 1}, 2)


def without_remark(text: str) -> tuple[str, str]:
    match = _REMARK.fullmatch(text) if "#" in text else None
    return (match[1], match[2]) if match else (text, "")


def _stands_alone(word: str) -> bool:
    return bool(_FEATURES.search(word) or ("." in word and _NUMBER.fullmatch(word)))


def read_head(
    path: str, lines: Iterator[Line], options: ReadOptions, splits: Splits
) -> tuple[PairLayout, list[Entry], Iterator[Line]]:
    """A file's layout, its first entries, and all its lines again."""
    first, plain = Block(path, list(islice(lines, _HEAD_LINES))), evolve(PAIRS, options=options)
    head = Head(first, options, Header(_NAMES) if options.columns else _HEADER, plain.cells)
    markup = layout_of(head.texts[:_MARKUP_LINES])
    if markup == "JSON" or (markup == "XML" and not options.columns):
        raise head.error(f"this looks like JSON or XML; the task reads {LAYOUTS}")
    if not head.header:
        head.heading, head.rows = head.rows[: (count := _titles(head))], head.rows[count:]
    if not head.rows:
        layout = plain
    elif head.header or options.columns:
        layout = _named(head, splits)
    else:
        _refuse_other_separator(head, splits)
        layout = _recognised(head, splits)
    entries = [layout.entry(layout.arranged(cells)) for cells in head.rows]
    if entries[1:] and not (head.header or options.columns):
        _refuse_doubtful_title(head, layout, entries)
    return head.fitted(layout), entries, chain(first.lines, lines)


def _titles(head: Head) -> int:
    """A title stands alone on its line, and is set off from the rest or has several words."""
    below = head.rows[_TITLE_LINES:] or head.rows[-1:]
    has_columns, has_phrases = most(len(c) > 1 for c in below), any(" " in c[0] for c in below)
    count = 0
    for number, cells in enumerate(head.rows[:-1][:_TITLE_LINES], 1):
        is_phrase = " " in cells[0] and not has_phrases
        if len(cells) > 1 or not (has_columns or is_phrase):
            break
        if has_columns + is_phrase + (number in head.starts) > 1:
            count = number
    return count


def _named(head: Head, splits: Splits) -> PairLayout:
    header, roles = head.header, list(map(_HEADER.role, head.header))
    head.width = width = max(len(header), mode(map(len, head.rows)))
    places = head.named()
    if "features" in places and splits.feature_column in ("absent", "ignored"):
        raise head.error("--columns names features, but the model reads none")
    roles += [None] * (width - len(header)) * bool(header)
    free = {n: role for n, role in enumerate(roles) if n not in places.values()}
    places = {role: n for n, role in reversed(free.items()) if role} | places
    scores = tuple(n for n, name in enumerate(header) if n in free and _SCORE.fullmatch(name))
    tags = [n for n, role in free.items() if not (role or n in scores) and _kind(head, n) in "FT"]
    if tags := [n for n in tags if "output" in places or n < len(header)]:
        places.setdefault("features", tags[0])
    places.setdefault("input", min(set(range(width + 3)) - {*places.values(), *scores}))
    after = max(len(header), places["input"] + 1)
    output = places.setdefault("output", after + (after == places.get("features")))
    is_named = bool(head.options.columns)
    return evolve(
        PAIRS, columns=places, width=max(width, output + 1), is_ragged=is_named, scores=scores
    )


def _recognised(head: Head, splits: Splits) -> PairLayout:
    weights = [c[1] for c in head.rows if len(c) > 2 and _NUMBER.fullmatch(c[1])]
    layout = evolve(PAIRS, is_weighted=bool(weights) and all(map(_PROBABILITY.fullmatch, weights)))
    if splits.feature_column == "ignored":
        return layout
    head.rows = [layout.arranged(cells) for cells in head.rows]
    width, wants_features = mode(map(len, head.rows)), splits.feature_column == "present"
    kinds = "".join(_kind(head, place) for place in range(width))
    texts = width - kinds.count("N")
    if kinds[0] == "N" and (texts > 1 or (texts and _counts_up(head))):
        raise head.error(f"the lines seem to be numbered; {_NAME_THEM}")
    if not (found := next(filter(None, (re.fullmatch(own, kinds) for own in _ORDERS)), None)):
        raise head.error(f"the task reads {LAYOUTS}; to read others, {_NAME_THEM}")
    lacks = kinds[1:] == "F" or (kinds[1:] == "T" and wants_features)
    columns = {**PAIRS.columns, **({"features": 2} if wants_features or lacks else {})}
    columns |= {role: found.start(role) for role in found.groupdict()}
    is_rated = kinds[2:][-1:] == "N" and all(map(_CONFIDENCE.fullmatch, _filled(head, width - 1)))
    width, scores = max(width, len(columns)), (width - 1,) * is_rated
    return evolve(layout, columns=columns, width=width, scores=scores, lacks_output=lacks)


def _filled(head: Head, at: int) -> list[str]:
    return [cell for cell in head.column(at) if cell]


def _kind(head: Head, at: int) -> str:
    """What most of a column's cells are, as a letter for `_ORDERS`."""
    if most(map(_NUMBER.fullmatch, cells := _filled(head, at))):
        return "N"
    are_tags = most(_FEATURES.search(c) or (c.isupper() and " " not in c) for c in cells)
    kind = "F" if most(map(_FEATURES.search, cells)) else "T" if are_tags else "W"
    repeats = at == 1 and 0 < 2 * len(set(cells)) < len(set(_filled(head, 2)))
    return "R" if repeats and kind == _kind(head, 2) else kind


def _counts_up(head: Head) -> bool:
    numbers = map(int, filter(ID.fullmatch, head.column(0)))
    return most(later == number + 1 for number, later in pairwise(numbers))


def _refuse_other_separator(head: Head, splits: Splits) -> None:
    if head.options.separator != "auto" or any(len(cells) > 1 for cells in head.rows):
        return
    for name, mark in ("comma", ","), ("semicolon", ";"), ("spaces", " "):
        if name != splits.input_split and most(mark in cells[0] for cells in head.rows):
            cause = f"the file has no tabs; if it has columns, pass --separator {name}"
            raise head.error(f"{cause}, and if each line is one input, --columns input=1")


def _refuse_doubtful_title(head: Head, layout: PairLayout, entries: list[Entry]) -> None:
    """A first row that is unlike the others could be a title, a header or an example."""
    table, (first, *others) = head.rows, entries
    if len(table[0]) == 1:
        is_phrase = " " in first.input and not any(" " in entry.input for entry in others)
        is_named = _HEADER.role(first.input) == "input"
        is_odd = is_phrase or is_named or all(len(cells) > 1 for cells in table[1:])
    else:
        split = decided(Splits(), others).output_split
        known = {symbol for entry in others for symbol in symbols_of(entry.output, split)}
        is_word = re.fullmatch(r"[A-Za-z_]{4,}", first.output)
        is_unseen = is_word and known.isdisjoint(symbols_of(first.output, split))
        is_name = _HEADER.role(first.output) or _SCORE.fullmatch(first.output)
        is_named = bool(is_name) and first.output[:3] != first.input[:3]
        has_capitals = all(text.istitle() for text in first[:2]) and not any(
            text[:1].isupper() for entry in others for text in entry[:2]
        )
        is_unlike = has_capitals or (is_unseen and (split == "spaces" or len(others) > 20))
        is_odd = bool(is_named or is_unlike)
    if is_odd:
        numbers = ",".join(f"{r}={at + 1}" for r, at in layout.columns.items() if getattr(first, r))
        cause = f"{first.input!r:.40} may be a title or a header; remove a title, "
        cause += "pass a header's names as --columns input=NAME,output=NAME, "
        raise head.error(f"{cause}or, if it is an example, pass --columns {numbers}")

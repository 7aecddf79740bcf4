"""Entities by character offsets, as annotation tools write them, and the words they cover."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from statistics import median_low
from typing import Any

import regex

from spg.readers.prose import most

# In these scripts a name may end anywhere in a run of letters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?:[^\P{{L}}{_UNSPACED}]\p{{M}}*)++|\d+|(?!\s)\X")
_SENTENCE_END = regex.compile(
    r"""(?: (?<! \b\p{L} | \b\p{Lu}\p{Ll}{1,3} ) \. | [!?] )  # Not after "J" or "Prof",
    ["'”’»)]*+ (?= \s+ \W? [^\P{L}\p{Ll}] )  # and not before a small letter.
    | [。！？।] [」』”]*+""",
    regex.VERBOSE,
)
_KEYS = {
    "start": ("start", "start_offset", "start_char", "begin"),
    "end": ("end", "end_offset", "end_char"),
    "label": ("label", "labels", "type", "entity", "entity_group", "tag"),
    "text": ("text",),
}
_UNITS = "characters", "utf-16", "characters-lf", "utf-16-lf"
_COUNTED_VARIOUSLY = regex.compile("\r\n|[\U00010000-\U0010ffff]")
_SLIPS = {
    (0, 1): "each end seems to be the entity's last character; add 1 to the ends",
    (-1, 0): "the starts seem to count from 1; take 1 from them",
    (-1, -1): "the offsets seem to count from 1; take 1 from them",
}

_AMBIGUOUS = (
    "the offsets fit whether an emoji or a CR LF counts as one character or two; pass "
    "--offsets characters if Python counted them, or utf-16 or utf-16-lf for a browser"
)
_SAMPLE = 100

Covered = tuple[str, int, int]
Offsets = tuple[str, int, int, str | None]
"""An entity's label, start and end, and its text if that is quoted."""


class Inside(int):
    """An entity's edge that lies `shift` characters into a word, so that no model can find it."""

    shift: int

    def __eq__(self, other: Any) -> bool:
        return int.__eq__(self, other) is True and self.shift == shift_of(other)

    def __ne__(self, other: Any) -> bool:
        return not self == other

    __hash__ = int.__hash__


def shift_of(edge: int) -> int:
    return getattr(edge, "shift", 0)


def _shifted(edge: int, shift: int) -> int:
    if shift:
        edge = Inside(edge)
        edge.shift = shift
    return edge


class Tokenised:
    """A word is a run of letters, a run of digits, or any other character that is not a space.

    The words depend on the text alone, so two files of the same texts have the same words.
    """

    def __init__(self, text: str, unit: str = "characters") -> None:
        found = list(_WORD.finditer(text))
        self.text, self.words, self._places = text, [w[0] for w in found], _places(text, unit)
        self._starts = [self._places[word.start()] for word in found]
        self._ends = [self._places[word.end()] for word in found]

    def between(self, start: int, end: int) -> str:
        return self.text[bisect_left(self._places, start) : bisect_left(self._places, end)]

    def misfits(self, spans: Sequence[Offsets], slip: tuple[int, int] = (0, 0)) -> int:
        """How many have an edge that is not a word's, or are not the text that they quote."""
        starts, ends = {at - slip[0] for at in self._starts}, {at - slip[1] for at in self._ends}
        return sum(
            _plain(quoted) != _plain(self.between(start, end))
            if quoted
            else start not in starts or end not in ends
            for _, start, end, quoted in spans
        )

    def covered(self, label: str, start: int, end: int, quoted: str | None = None) -> Covered:
        """The words at these offsets, less any spaces at the edges."""
        if quoted is not None and _plain(quoted) != _plain(found := self.between(start, end)):
            cause = f"the offsets {start} and {end} enclose {found!r:.40}, not {quoted!r:.40}"
            raise ValueError(f"{cause}; they must count from 0, and the end is exclusive")
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if not (0 <= start < end <= self._places[-1] and first < last):
            cause = f"the offsets {start} and {end} enclose no word of the text"
            raise ValueError(f"{cause}, which has {len(self.text):,} characters")
        shifts = max(start - self._starts[first], 0), min(end - self._ends[last - 1], 0)
        return label, _shifted(first, shifts[0]), _shifted(last, shifts[1])

    def offsets(self, first: int, last: int) -> tuple[int, int]:
        return self._starts[first] + shift_of(first), self._ends[last - 1] + shift_of(last)

    def roles(self, label: str, first: int, last: int) -> dict[str, Any]:
        """What may be written about an entity over these words."""
        start, end = self.offsets(first, last)
        return {"label": label, "start": start, "end": end, "text": self.between(start, end)}


class Counting:
    """Finds what a file's offsets count. Tools in a browser take an emoji for two characters.

    The right unit puts entities at the edges of words. Where that ties, other records decide.
    """

    def __init__(self, unit: str, usual: str, head: Sequence[tuple[str, list[Offsets]]]) -> None:
        """`unit` is the user's choice, and `usual` that of the file's layout."""
        self._units, self._usual = _UNITS if unit == "auto" else (unit,), usual
        self._misfits, self._fault = Counter[str](), None
        for text, spans in head:
            if spans and _COUNTED_VARIOUSLY.search(text):
                self.tokenised(text, spans)
        texts = [(self.tokenised(t, s)[0], s) for t, s in [h for h in head if h[1]][:_SAMPLE]]
        misfits = {s: sum(t.misfits(spans, s) for t, spans in texts) for s in [(0, 0), *_SLIPS]}
        slip, count = min(misfits, key=misfits.__getitem__), sum(len(own) for _, own in texts)
        if unit == "auto" and slip in _SLIPS and 2 * misfits[slip] < count:
            self._fault = f"most entities cut a word, and {_SLIPS[slip]}"

    def tokenised(self, text: str, spans: Sequence[Offsets]) -> tuple[Tokenised, str | None]:
        """And any reason to doubt the offsets."""
        if not _COUNTED_VARIOUSLY.search(text):
            return Tokenised(text), self._fault
        texts = {unit: Tokenised(text, unit) for unit in self._units}
        own = {unit: texts[unit].misfits(spans) for unit in texts}
        self._misfits.update(own)
        ranks = {unit: (own[unit], self._misfits[unit], unit != self._usual) for unit in texts}
        best = [texts[unit] for unit in texts if ranks[unit] == min(ranks.values())]
        readings = {tuple(own.between(*span[1:3]) for span in spans) for own in best}
        return best[0], self._fault or (_AMBIGUOUS if len(readings) > 1 else None)


def _places(text: str, unit: str) -> Sequence[int]:
    """The offset of each character, and of the text's end."""
    if unit == "characters":
        return range(len(text) + 1)
    widths = [1 + (unit.startswith("utf-16") and character > "\uffff") for character in text]
    for pair in regex.finditer("\r\n", text) if unit.endswith("-lf") else ():
        widths[pair.start()] = 0
    return [0, *accumulate(widths)]


def passage_size(texts: Sequence[Tokenised]) -> int:
    """The fewest words that make a passage like these. It is 1 if they are single sentences."""
    if most(len(passages(own.text, 1)) == 1 for own in texts):
        return 1
    return median_low(len(own.words) for own in texts)


def passages(text: str, size: int) -> list[list[tuple[int, int]]]:
    """The offsets of its words, cut at the first sentence end after every `size` of them."""
    found: list[list[tuple[int, int]]] = [[]]
    ends = {match.end() for match in _SENTENCE_END.finditer(text)} - {len(text.rstrip())}
    for word in _WORD.finditer(text):
        found[-1].append(word.span())
        if len(found[-1]) >= size and word.end() in ends:
            found.append([])
    return found


def read_span(span: Any) -> Offsets:
    match _in_order(span) if isinstance(span, dict) else span:
        case [int(start), int(end), str(label) | [str(label)], *rest] if label and len(rest) < 2:
            return label, start, end, rest[0] if rest and isinstance(rest[0], str) else None
        case [str(label), int(start), int(end), *rest] if label and len(rest) < 2:
            return label, start, end, None
    shapes = '[0, 3, "PER"] or {"start": 0, "end": 3, "label": "PER"}'
    raise ValueError(f"an entity must be like {shapes}, not {json.dumps(span):.60}")


def span_fault(name: str, spans: Any, words: int) -> str | None:
    """What is wrong with a field of spans of words, if anything."""
    for span in spans if isinstance(spans, tuple) else [None]:
        match span:
            case [str(), int(start), int(end), *rest] if rest in ([], [None]):
                if 0 <= start < end <= words:
                    continue
        shape = "a label, a start and an end for each span"
        return f'"{name}" must list {shape}, with 0 <= start < end <= {words}'
    return None


def shape_of(span: Any) -> Any:
    """The span with each value's role in its place, and nothing else. None if it is unsound."""
    if isinstance(span, list):
        is_label_first = bool(span) and isinstance(span[0], str)
        return ("label", "start", "end") if is_label_first else ("start", "end", "label")
    roles = {next((key for key in keys if key in span), None): role for role, keys in _KEYS.items()}
    shape = {
        k: [roles[k]] if isinstance(v, list) else roles[k] for k, v in span.items() if k in roles
    }
    return None if None in _in_order(span)[:3] else shape


def filled_span(shape: Any, roles: dict[str, Any]) -> Any:
    if isinstance(shape, dict):
        return {key: filled_span(value, roles) for key, value in shape.items()}
    return roles[shape] if isinstance(shape, str) else [filled_span(role, roles) for role in shape]


def roles_in(shape: Any, value: Any) -> dict[str, Any]:
    """What `filled_span` would have filled this value from."""
    if isinstance(shape, str):
        return {shape: value}
    pairs: Any = zip(shape, value, strict=False) if isinstance(value, list) else ()
    if isinstance(shape, dict):
        pairs = ((shape[key], value.get(key)) for key in shape) if isinstance(value, dict) else ()
    return {role: found for pair in pairs for role, found in roles_in(*pair).items()}


def _plain(text: str) -> list[str]:
    """Label Studio escapes the line breaks in what it quotes."""
    return text.replace("\\n", "\n").split()


def _in_order(span: dict[str, Any]) -> list[Any]:
    return [next((span[key] for key in keys if key in span), None) for keys in _KEYS.values()]

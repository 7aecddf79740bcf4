"""Entities by character offsets, as annotation tools write them, and the words they cover."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

import regex

from spg import Part
from spg.data import most
from spg_seq.schemes import Entity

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


class Fragment(NamedTuple):
    """An entity that leaves out `margins` characters of its first word, and of its last."""

    label: str
    start: int
    end: int
    margins: tuple[int, int]


class Tokenised:
    """A word is a run of letters, a run of digits, or any other character that is not a space.

    The words depend on the text alone, so two files of the same texts have the same words.
    """

    def __init__(self, text: str) -> None:
        found = list(_WORD.finditer(text))
        self.text, self.words = text, [word[0] for word in found]
        self._starts, self._ends = [word.start() for word in found], [word.end() for word in found]

    def entity(self, label: str, start: int, end: int) -> Any:
        """The `Entity` or `Fragment` at these offsets, less any spaces at its edges."""
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if not (0 <= start < end <= len(self.text) and first < last):
            cause = f"the offsets {start} and {end} enclose no word of the text"
            raise ValueError(f"{cause}, which has {len(self.text):,} characters")
        margins = max(start - self._starts[first], 0), max(self._ends[last - 1] - end, 0)
        return Fragment(label, first, last, margins) if any(margins) else Entity(label, first, last)

    def offsets(self, entity: Entity | Fragment | Part) -> tuple[int, int]:
        before, after = getattr(entity, "margins", (0, 0))
        return self._starts[entity.start] + before, self._ends[entity.end - 1] - after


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


def read_span(span: Any, text: str) -> tuple[str, int, int]:
    """Its label and offsets."""
    match _in_order(span) if isinstance(span, dict) else span:
        case [int(start), int(end), str(label) | [str(label)], *rest] if label and len(rest) < 2:
            quoted = rest[0] if rest else None
        case _:
            shapes = '[0, 3, "PER"] or {"start": 0, "end": 3, "label": "PER"}'
            raise ValueError(f"an entity must be like {shapes}, not {json.dumps(span):.60}")
    if isinstance(quoted, str) and _plain(quoted) != _plain(text[start:end]):
        cause = f"the offsets {start} and {end} enclose {text[start:end]!r:.40}, not {quoted!r:.40}"
        raise ValueError(f"{cause}; they must count characters from 0, and the end is exclusive")
    return label, start, end


def usual_span(spans: Sequence[Any], key: str) -> Any:
    """The pattern for new entities: one of the file's, or else what is usual under this key."""
    sound = (s for s in spans if isinstance(s, list) or None not in _in_order(s)[:3])
    return next(sound, {"start": 0, "end": 0, "label": ""} if key in ("spans", "ents") else [])


def written_span(entity: Entity, text: Tokenised, pattern: Any) -> Any:
    """It has the pattern's keys for the label, the offsets and the text, and no others."""
    label, (start, end) = entity.label, text.offsets(entity)
    if isinstance(pattern, list):
        return [start, end, label]
    values = dict(zip(_KEYS, (start, end, label, text.text[start:end]), strict=True))
    own = {next((key for key in _KEYS[r] if key in pattern), None): values[r] for r in _KEYS}
    return {k: [own[k]] if isinstance(v, list) else own[k] for k, v in pattern.items() if k in own}


def _plain(text: str) -> list[str]:
    """Label Studio escapes the line breaks in what it quotes."""
    return text.replace("\\n", "\n").split()


def _in_order(span: dict[str, Any]) -> list[Any]:
    return [next((span[key] for key in keys if key in span), None) for keys in _KEYS.values()]

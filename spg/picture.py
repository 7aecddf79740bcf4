"""One picture for any output: its spans under the words, and its links above them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable

if TYPE_CHECKING:
    from PIL.Image import Image

_WIDTH, _MARGIN, _GAP, _LEVEL = 440, 8, 10, 16
"""In pixels. The width is that of a card in TensorBoard."""
_WORD_SIZE, _LABEL_SIZE, _LABEL_LETTERS = 15, 11, 60
_WORDS_SHOWN, _WORDS_BEFORE = 100, 20

Marked = tuple[Any, str]
"""A `Part` and its colour."""


class _Stroke(NamedTuple):
    """A bar under words, or a link from the tail at `left` or `right` to the `tip`."""

    left: float
    right: float
    label: str
    colour: str
    feet: tuple[float, ...] = ()
    tip: float | None = None


def marks(
    found: Sequence[Any], wanted: Sequence[Any], is_judged: Callable[[Any], bool] = bool
) -> list[Marked]:
    """The parts that were found, with the wrong ones in red, and those that were missed in blue."""
    own, right = set(found), set(wanted)
    vague = [part for part in right - own if "_" in part]
    right |= {part for part in own - right if any(other.is_among({part}) for other in vague)}
    marked = [(p, ERROR_COLOUR if p not in right and is_judged(p) else INK) for p in found]
    return marked + [(part, GOLD_COLOUR) for part in wanted if not part.is_among(own)]


def draw_parts(words: Sequence[str], marked: Iterable[Marked]) -> Image:
    """Lines wrap. A long text is shown from a little before its first error."""
    from PIL import Image, ImageDraw

    marked = list(marked)
    error = min((part.start for part, colour in marked if colour != INK), default=0)
    first = max(0, min(error - _WORDS_BEFORE, len(words) - _WORDS_SHOWN))
    shown = range(first, min(first + _WORDS_SHOWN, len(words)))
    marked = [(p, colour) for p, colour in marked if p.start < shown.stop and p.end > first]
    lines = []
    for places in _wrapped(words, shown, marked):
        above = [s for part in marked if (s := _link(*part, places, words))]
        below = [s for part in marked if (s := _bar(*part, places))]
        lines.append((places, _stacked(above), _stacked(below)))
    rows = sum(2 + _height(links) + _height(bars) for _, links, bars in lines)
    image = Image.new("RGB", (_WIDTH, rows * _LEVEL + _MARGIN), "white")
    pen, y = ImageDraw.Draw(image), _MARGIN
    for places, links, bars in lines:
        y += _LEVEL * _height(links)
        for word, (left, right) in places.items():
            pen.text(
                ((left + right) / 2, y + 9), printable(words[word]), INK, font(_WORD_SIZE), "mm"
            )
        strokes = [(s, y + 6 - _LEVEL * level) for s, level in links]
        strokes += [(s, y + 11 + _LEVEL * level) for s, level in bars]
        for (left, right, _, colour, feet, tip), height in strokes:
            pen.line([(left, height), (right, height)], colour)
            for x in feet or (left, right):
                pen.line([(x, height), (x, y if feet else height - 4)], colour)
            if tip is not None:
                pen.polygon([(tip, y + 1), (tip - 3, y - 5), (tip + 3, y - 5)], colour)
        for stroke, height in strokes:
            left, right = _extent(stroke._replace(left=(x := sum(stroke[:2]) / 2), right=x))
            if stroke.label:
                pen.rectangle((left, height - 5, right, height + 5), "white")
                pen.text((left + 2, height), stroke.label, stroke.colour, font(_LABEL_SIZE), "lm")
        y += _LEVEL * (2 + _height(bars))
    return image


Places = dict[int, tuple[float, float]]
"""The left and the right edge of each word of one line."""


def _wrapped(words: Sequence[str], shown: range, marked: Sequence[Marked]) -> list[Places]:
    widths = {word: font(_WORD_SIZE).getlength(printable(words[word])) for word in shown}
    for part, _ in marked:
        if part.end - part.start == 1:
            word = int(part.start)  # Gold's edge may lie inside it.
            widths[word] = max(widths[word], _label_width(_label(part)))
    lines, x = list[Places](), float(_WIDTH)
    for word, width in widths.items():
        if x + width > _WIDTH - _MARGIN:
            lines, x = [*lines, {}], _MARGIN
        lines[-1][word] = x, x + width
        x += width + _GAP
    return lines


def _edges(start: int, end: int, places: Places) -> tuple[float, float] | None:
    first, last = max(int(start), next(iter(places))), min(end - 1, next(reversed(places)))
    return (places[first][0], places[last][1]) if first <= last else None


def _bar(part: Any, colour: str, places: Places) -> _Stroke | None:
    """A link's own words get one too, if nothing else says where they end."""
    is_link = _is_link(part)
    if is_link and (part.end - part.start == 1 or isinstance(part.anchor, tuple)):
        return None
    edges = _edges(part.start, part.end, places)
    return edges and _Stroke(*edges, "" if is_link else _label(part), colour)


def _link(part: Any, colour: str, places: Places, words: Sequence[str]) -> _Stroke | None:
    """It points at a span, and away from a head. A target in another line is named."""
    if not (_is_link(part) and int(part.start) in places):
        return None
    own, label = sum(_edges(part.start, part.end, places) or ()) / 2, _label(part)
    points_away = isinstance(part.anchor, tuple)
    if edges := _edges(part.target[0], part.target[1], places):
        other = sum(edges) / 2 + (4 if part.start > part.target[0] else -4)
        tip = other if points_away else own
        return _Stroke(min(own, other), max(own, other), label, colour, (own, other), tip)
    label += f" {'→' if points_away else '←'} {printable(' '.join(words[slice(*part.target)]), 14)}"
    reach = _label_width(label) + _GAP
    other = own + (reach if own + reach < _WIDTH - _MARGIN else -reach)
    return _Stroke(
        min(own, other), max(own, other), label, colour, (own,), None if points_away else own
    )


def _is_link(part: Any) -> bool:
    return bool(part.target) and not part.start <= part.target[0] < part.target[1] <= part.end


def _stacked(strokes: Sequence[_Stroke]) -> list[tuple[_Stroke, int]]:
    """Each lies further from the words than the shorter ones that it overlaps, from level 1."""
    placed: list[tuple[_Stroke, int, float, float]] = []
    for stroke in sorted(strokes, key=lambda stroke: stroke.right - stroke.left):
        left, right = _extent(stroke)
        below = (level for _, level, start, end in placed if start < right - 1 and left < end - 1)
        placed.append((stroke, 1 + max(below, default=0), left, right))
    return [(stroke, level) for stroke, level, *_ in placed]


def _extent(stroke: _Stroke) -> tuple[float, float]:
    """With its label, which stays inside the picture."""
    width = _label_width(stroke.label)
    left = max(0.0, min((stroke.left + stroke.right - width) / 2, _WIDTH - width))
    return min(left, stroke.left), max(left + width, stroke.right)


def _height(stacked: Sequence[tuple[_Stroke, int]]) -> int:
    return max((level for _, level in stacked), default=0)


def _label(part: Any) -> str:
    return "" if part.label == "_" else printable(str(part.label), _LABEL_LETTERS)


def _label_width(label: str) -> float:
    return font(_LABEL_SIZE).getlength(label) + 4

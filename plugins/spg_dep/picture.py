"""A parse as arcs above its words. Wrong arcs are red, and their gold arcs blue, below."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_dep.tree import BLANK, DependencyTree

if TYPE_CHECKING:
    from PIL import Image

_LEVEL, _MARGIN, _GAP, _WORD_HEIGHT = 26, 16, 22, 14

Arcs = Mapping[int, tuple[int, str]]
"""Each dependent's head and label."""


def draw_tree(
    words: Sequence[str], tree: DependencyTree, gold: DependencyTree | None = None
) -> Image.Image:
    """In `gold`, a head of -1 leaves an arc unjudged, and a label of `_` leaves its label so."""
    from PIL import Image, ImageDraw

    arcs, true_arcs = (
        dict(enumerate(zip(t.heads, t.labels, strict=True), 1)) for t in (tree, gold or tree)
    )
    missed = {
        word: (head, label)
        for word, (head, label) in true_arcs.items()
        if head >= 0 and (head != arcs[word][0] or label not in (BLANK, arcs[word][1]))
    }
    shown = [printable(word) for word in words]
    widths = [max(font(16).getlength(word), 50) + _GAP for word in shown]
    centres = [0.0] + [
        _MARGIN + end - w / 2 for end, w in zip(accumulate(widths), widths, strict=True)
    ]
    upper, lower = _levels(arcs), _levels(missed)
    middle = _MARGIN + _WORD_HEIGHT + _LEVEL * max(upper.values())
    height = middle + _WORD_HEIGHT + _LEVEL * max(lower.values(), default=0) + _MARGIN

    image = Image.new("RGB", (int(sum(widths)) + 2 * _MARGIN, height), "white")
    pen = ImageDraw.Draw(image)
    for word, text in enumerate(shown, 1):
        pen.text((centres[word], middle), text, INK, font(16), anchor="mm")
    labels = []
    for side, drawn, levels in ((-1, arcs, upper), (1, missed, lower)):
        base = middle + side * _WORD_HEIGHT
        for word, (head, label) in drawn.items():
            colour = GOLD_COLOUR if side > 0 else ERROR_COLOUR if word in missed else INK
            x, y = centres[word], base + side * _LEVEL * levels[word]
            start = centres[head] + (8 if word > head else -8) if head else x
            pen.line([(start, base), (start, y), (x, y), (x, base)], colour, 2)
            pen.polygon([(x, base), (x - 4, base + side * 8), (x + 4, base + side * 8)], colour)
            if label != BLANK:
                labels.append((((start + x) / 2, y), printable(label, 14), colour))
    for place, text, colour in labels:
        left, top, right, bottom = pen.textbbox(place, text, font(12), anchor="mm")
        pen.rectangle((left - 2, top - 3, right + 2, bottom + 3), "white")
        pen.text(place, text, colour, font(12), anchor="mm")
    return image


def _levels(arcs: Arcs) -> dict[int, int]:
    """Each arc lies above the shorter ones that it overlaps. A root's arc lies above them all."""
    spans = {word: sorted((word, head)) for word, (head, _) in arcs.items() if head}
    levels: dict[int, int] = {}
    for word, (start, end) in sorted(spans.items(), key=lambda item: item[1][1] - item[1][0]):
        under = [levels[w] for w in levels if spans[w][0] < end and start < spans[w][1]]
        levels[word] = 1 + max(under, default=0)
    top = 1 + max(levels.values(), default=0)
    return {word: levels.get(word, top) for word in arcs}

"""A text with labelled brackets. Wrong ones are red, and those that were missed are blue."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable

if TYPE_CHECKING:
    from PIL import Image

_WORDS_SHOWN = 250
_WIDTH, _MARGIN, _LINE, _SPACE = 1000, 16, 28, 5

Spans = Collection[tuple[str, int, int]]
"""The label, the start and the end of each."""


def draw_spans(words: Sequence[str], layers: Iterable[tuple[Spans, Spans]]) -> Image.Image:
    """A paragraph for each layer, which is an output's spans and gold's."""
    from PIL import Image, ImageDraw

    placed, y = [], 0
    for found, gold in layers:
        x = float(_WIDTH)
        for text, colour in _pieces(words, {*found}, {*gold}):
            width = font(16).getlength(text)
            if x + width > _WIDTH - _MARGIN:
                x, y = _MARGIN, y + _LINE
            placed.append(((x, y), text, colour))
            x += width + _SPACE
    image = Image.new("RGB", (_WIDTH, y + _MARGIN), "white")
    pen = ImageDraw.Draw(image)
    for place, text, colour in placed:
        pen.text(place, text, colour, font(16), "ls")
    return image


def _pieces(words: Sequence[str], found: Spans, gold: Spans) -> list[tuple[str, str]]:
    """The words and the brackets in order, each with its colour."""
    shown = [[(printable(word), INK)] for word in words[:_WORDS_SHOWN]]
    for span in sorted({*found, *gold}, key=lambda span: (span[2] - span[1], span)):
        label, start, end = span
        if end <= len(shown):
            colour = GOLD_COLOUR if span not in found else INK if span in gold else ERROR_COLOUR
            shown[start].insert(0, ("[", colour))
            shown[end - 1].append((f"]{printable(label)}", colour))
    if len(words) > len(shown):
        shown.append([("...", INK)])
    return [piece for pieces in shown for piece in pieces]

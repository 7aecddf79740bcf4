"""A picture of a sentence's frames, with a row of bars for each predicate."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_sem.roles.frames import Frames, Role

if TYPE_CHECKING:
    from PIL.Image import Image

_MARGIN, _GAP, _ROW, _ASCENT = 12, 10, 24, 14


def draw_frames(words: Sequence[str], output: Frames, gold: Frames | None = None) -> Image:
    """Wrong spans are red. Those that were missed are blue, in a row below."""
    from PIL import Image, ImageDraw

    found = {frame.predicate: frame.roles for frame in output}
    wanted = found if gold is None else {frame.predicate: frame.roles for frame in gold}
    rows: list[list[tuple[Role, str]]] = []
    for predicate in sorted({*found, *wanted}):
        own, right = found.get(predicate, ()), wanted.get(predicate, ())
        rows.append([(role, INK if role in right else ERROR_COLOUR) for role in own])
        rows.append([(role, GOLD_COLOUR) for role in right if role not in own])
    rows = [row for row in rows if row]

    large, small, shown = font(15), font(11), list(map(printable, words))
    widths = [large.getlength(word) for word in shown]
    for role, _ in (bar for row in rows for bar in row):
        lacking = small.getlength(printable(role.label)) - sum(widths[role.start : role.end])
        widths[role.end - 1] += max(lacking, 0)
    lefts = list(accumulate((width + _GAP for width in widths), initial=_MARGIN))

    size = int(lefts[-1]) + _MARGIN, 2 * _MARGIN + _ROW * (len(rows) + 1)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for left, word in zip(lefts, shown, strict=False):
        pen.text((left, _MARGIN + _ASCENT), word, INK, large, "ls")
    for number, row in enumerate(rows, 1):
        top = _MARGIN + _ROW * number
        for (label, start, end), colour in row:
            pen.line((lefts[start], top, lefts[end] - _GAP, top), colour, 2)
            pen.text((lefts[start], top + 3), printable(label), colour, small)
    return image

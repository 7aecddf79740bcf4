"""A picture of a predicted tree. False phrases are red, and missed ones are blue bars below."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from spg import Example
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_con.evalb import Rules, rules_of
from spg_con.trees import WRAPPER, Brackets, fold, height

if TYPE_CHECKING:
    from PIL import Image

MAX_DRAWN_WORDS = 100
_FONT_SIZE, _ROW, _GAP = 14, 36, 16
_Point = tuple[float, float]


def draw_tree(example: Example, output: Brackets, rules: Rules | None = None) -> Image.Image | None:
    """None for a sentence that is too long to make a readable picture."""
    from PIL import Image, ImageDraw

    rules = rules or rules_of("collins")
    words = [printable(word) for word in example.sentence.words]
    if len(words) > MAX_DRAWN_WORDS:
        return None
    face = font(_FONT_SIZE)
    widths = [max(face.getlength(word), 2 * _GAP) for word in words]
    for label, start, end in (*output, *(example.gold or ())):
        if end - start == 1:
            widths[start] = max(widths[start], face.getlength(printable(label)))
    edges = list(accumulate((width + _GAP for width in widths), initial=float(_GAP)))
    centres = [(edges[word] + edges[word + 1]) / 2 for word in range(len(words))]

    gold, positions = example.gold or (), rules.positions(example.sentence)
    phrases = (WRAPPER, 0, len(words)), *output
    false = _unmatched(output, gold, rules, positions) if example.gold is not None else set()
    missed = [gold[number] for number in sorted(_unmatched(gold, output, rules, positions))]

    baseline = (height(phrases, len(words)) + 0.5) * _ROW
    size = int(edges[-1]) + _GAP, int(baseline + (1 + 0.7 * len(missed)) * _ROW)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)

    def draw_phrase(number: int, children: list[_Point]) -> _Point:
        colour = ERROR_COLOUR if number - 1 in false else INK
        x, y = (children[0][0] + children[-1][0]) / 2, min(y for _, y in children) - _ROW
        pen.text((x, y), printable(phrases[number][0]), colour, face, "mm")
        for child_x, child_y in children:
            pen.line([(x, y + 9), (child_x, child_y - 9)], colour)
        return x, y

    for word, centre in zip(words, centres, strict=True):
        pen.text((centre, baseline), word, INK, face, "mm")
    fold(phrases, [(centre, baseline) for centre in centres], draw_phrase)
    for row, (label, start, end) in enumerate(missed):
        x, y = (edges[start] + edges[end]) / 2, baseline + (1 + 0.7 * row) * _ROW
        pen.line([(edges[start] + 3, y), (edges[end] - 3, y)], GOLD_COLOUR, 2)
        pen.text((x, y - 2), printable(label), GOLD_COLOUR, face, "mb")
    return image


def _unmatched(
    brackets: Brackets, others: Brackets, rules: Rules, positions: Sequence[int]
) -> set[int]:
    """The numbers of the brackets that the scorer counts but cannot match among the others."""
    available, unmatched = Counter(rules.counted(others, positions)), set()
    for number, bracket in enumerate(brackets):
        for key in rules.counted((bracket,), positions):
            available[key] -= 1
            if available[key] < 0:
                unmatched.add(number)
    return unmatched

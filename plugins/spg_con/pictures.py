"""A picture of a predicted tree. False phrases are red, and missed ones are blue bars below."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from spg import Example
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_con.evalb import Rules, rules_of
from spg_con.trees import WRAPPER, Bracket, Brackets, walk

if TYPE_CHECKING:
    from PIL import Image

MAX_DRAWN_WORDS = 100
_FONT_SIZE, _ROW, _GAP = 14, 36, 16
_Point = tuple[float, int]  # Pixels from the left, and rows above the words.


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
    false = _unmatched(output, gold, rules, positions) if example.gold is not None else set()
    missed = [gold[number] for number in sorted(_unmatched(gold, output, rules, positions))]
    nodes = _lay_out(output, centres)

    baseline = (nodes[-1][1][1] + 0.5) * _ROW
    size = int(edges[-1]) + _GAP, int(baseline + (1 + 0.7 * len(missed)) * _ROW)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for word, centre in zip(words, centres, strict=True):
        pen.text((centre, baseline), word, INK, face, "mm")
    for number, (x, row), children in nodes:
        colour, y = ERROR_COLOUR if number in false else INK, baseline - row * _ROW
        pen.text(
            (x, y), printable(output[number][0] if number >= 0 else WRAPPER), colour, face, "mm"
        )
        for child_x, child_row in children:
            pen.line([(x, y + 9), (child_x, baseline - child_row * _ROW - 9)], colour)
    for row, (label, start, end) in enumerate(missed):
        y = baseline + (1 + 0.7 * row) * _ROW
        pen.line([(edges[start] + 3, y), (edges[end] - 3, y)], GOLD_COLOUR, 2)
        pen.text(
            ((edges[start] + edges[end]) / 2, y - 2), printable(label), GOLD_COLOUR, face, "mb"
        )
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


def _lay_out(
    brackets: Sequence[Bracket], centres: Sequence[float]
) -> list[tuple[int, _Point, list[_Point]]]:
    """Each phrase's number, its point and its children's points. The wrapper is last, as -1."""
    nodes, opened = [], 0
    path: list[tuple[int, list[_Point]]] = [(-1, [])]
    for event in [*walk(tuple(brackets), len(centres)), None]:
        if isinstance(event, tuple):
            path.append((opened, []))
            opened += 1
        elif event is not None:
            path[-1][1].append((centres[event], 0))
        else:
            number, children = path.pop()
            point = (children[0][0] + children[-1][0]) / 2, 1 + max(row for _, row in children)
            nodes.append((number, point, children))
            if path:
                path[-1][1].append(point)
    return nodes

"""The beginning of a document, with numbered brackets around its mentions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_sem.coref.clusters import Clusters, cluster_numbers
from spg_sem.coref.matching import best_matching
from spg_sem.coref.scores import similarities

if TYPE_CHECKING:
    from PIL import Image

WORDS_SHOWN = 250
_WIDTH, _MARGIN, _LINE, _ASCENT, _SPACE = 1000, 16, 28, 15, 5

Piece = tuple[str, str]
"""Text, and its colour."""


def draw_clusters(words: Sequence[str], output: Clusters, gold: Clusters) -> Image.Image:
    """A mention in the wrong cluster is red. Gold's bracket is then blue, as it is if missed."""
    from PIL import Image, ImageDraw

    placed, x, y = [], float(_MARGIN), _MARGIN
    for text, colour in _pieces(words, output, gold):
        width = font(16).getlength(text)
        if x + width > _WIDTH - _MARGIN:
            x, y = _MARGIN, y + _LINE
        placed.append(((x, y + _ASCENT), text, colour))
        x += width + _SPACE
    image = Image.new("RGB", (_WIDTH, y + _LINE + _MARGIN), "white")
    pen = ImageDraw.Draw(image)
    for place, text, colour in placed:
        pen.text(place, text, colour, font(16), "ls")
    return image


def _pieces(words: Sequence[str], output: Clusters, gold: Clusters) -> list[Piece]:
    # A cluster takes the number of the gold one that CEAF aligns it with.
    aligned, truth = best_matching(similarities(output, gold)), cluster_numbers(gold)
    found = {span: aligned.get(n, len(gold) + n) for span, n in cluster_numbers(output).items()}
    brackets = [(s, n, INK if truth.get(s) == n else ERROR_COLOUR) for s, n in found.items()]
    brackets += [(s, n, GOLD_COLOUR) for s, n in truth.items() if found.get(s) != n]

    shown = [[(printable(word), INK)] for word in words[:WORDS_SHOWN]]
    for (start, end, *_), number, colour in sorted(brackets, key=lambda b: b[0][1] - b[0][0]):
        if end <= len(shown):
            shown[start].insert(0, ("[", colour))
            shown[end - 1].append((f"]{number + 1}", colour))
    if len(words) > len(shown):
        shown.append([("...", INK)])
    return [piece for pieces in shown for piece in pieces]

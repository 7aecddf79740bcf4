"""An input above its output. Wrong symbols are red, and what gold has instead is blue, below."""

from __future__ import annotations

from difflib import SequenceMatcher
from itertools import accumulate, zip_longest
from typing import TYPE_CHECKING

from spg import Sentence
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK, font, printable
from spg_seq.transduce.symbols import Symbols, visible

if TYPE_CHECKING:
    from PIL import Image

_SIZE, _LINE, _MARGIN, _GAP = 20, 32, 16, 10


def draw_strings(sentence: Sentence, output: Symbols, gold: Symbols) -> Image.Image:
    from PIL import Image, ImageDraw

    face = font(_SIZE)
    features = printable(";".join(sentence.fields.get("features", ())))
    # Piece by piece, as one font may not cover both the symbols and the features.
    title = [*map(_shown, sentence.words), f"  {features}"]
    lefts = list(accumulate((face.getlength(piece) + _GAP for piece in title), initial=0.0))
    texts, x = [(left, 0, piece, INK) for left, piece in zip(lefts, title, strict=False)], 0.0
    for kind, start, end, first, last in SequenceMatcher(None, output, gold, False).get_opcodes():
        pairs = zip_longest(output[start:end], gold[first:last], fillvalue="∅")
        for own, right in ((_shown(own), _shown(right)) for own, right in pairs):
            if kind == "equal":
                texts.append((x, 1, own, INK))
            else:
                texts += [(x, 1, own, ERROR_COLOUR), (x, 2, right, GOLD_COLOUR)]
            x += max(face.getlength(own), face.getlength(right)) + _GAP

    width = int(max(x, lefts[-1]))
    image = Image.new("RGB", (width + 2 * _MARGIN, 3 * _LINE + 2 * _MARGIN), "white")
    pen = ImageDraw.Draw(image)
    for left, line, text, colour in texts:
        pen.text((_MARGIN + left, _MARGIN + _SIZE + line * _LINE), text, colour, face, "ls")
    return image


def _shown(symbol: str) -> str:
    return printable(visible(symbol))

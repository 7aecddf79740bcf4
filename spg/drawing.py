"""What tasks need to draw their outputs."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import ImageFont

__all__ = ["ERROR_COLOUR", "GOLD_COLOUR", "INK", "font", "printable"]

INK = "#222222"
ERROR_COLOUR = "#d62728"
GOLD_COLOUR = "#1f77b4"


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """A system font with wide coverage if there is one, else Pillow's own."""
    from PIL import ImageFont

    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "NotoSans-Regular.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def printable(word: str, limit: int = 40) -> str:
    """A word on one line and of bounded width, with control characters spelled out."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in word)
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."

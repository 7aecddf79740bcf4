"""What tasks need to draw their outputs."""

from __future__ import annotations

import logging
import re
import unicodedata
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

__all__ = ["ERROR_COLOUR", "GOLD_COLOUR", "INK", "font", "printable"]

INK = "#222222"
ERROR_COLOUR = "#d62728"
GOLD_COLOUR = "#1f77b4"

# The default font comes with matplotlib, which is slow to import.
_MATPLOTLIB = Path(cast(Any, find_spec("matplotlib")).origin).parent
_DEFAULT = str(_MATPLOTLIB / "mpl-data/fonts/ttf/DejaVuSans.ttf")
_STYLED = re.compile("bold|italic|oblique|black|light|thin|condensed|mono", re.IGNORECASE)
_NO_CHARACTER = "\U0010ffff"
_warned = False


@cache
def font(size: int) -> FreeTypeFont:
    """A font for any script. Pass it one word at a time.

    It measures and draws each text with the first installed font that covers all of it. If none
    does, it spells in ASCII what the default font lacks.
    """
    face = _face(_DEFAULT, size).font_variant()
    # Pillow has no font fallback, but these three methods are all that hand text to FreeType.
    for method in ("getlength", "getbbox", "getmask2"):
        setattr(face, method, partial(_with_fallback, method, size))
    return face


def printable(word: str, limit: int = 40) -> str:
    """A word on one line and of bounded width, with control characters spelled out."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in word)
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."


def _with_fallback(method: str, size: int, text: str, *args: Any, **kwargs: Any) -> Any:
    path = _DEFAULT
    if lacking := _lacking(path, text):
        path = next((other for other in _installed() if not _lacking(other, text)), path)
    if _lacking(path, text):
        _warn_once(lacking[0])
        text = re.sub(f"[{re.escape(lacking)}]+", _in_ascii, text)
    return getattr(_face(path, size), method)(text, *args, **kwargs)


def _lacking(path: str, text: str) -> str:
    visible = (c for c in text if c.isprintable() and c != " ")
    return "".join(c for c in visible if _glyph(path, c) == _glyph(path, _NO_CHARACTER))


@cache
def _glyph(path: str, character: str) -> bytes:
    """A character's pixels. A damaged font has none, nor has one of bitmaps in other sizes."""
    from PIL.ImageFont import FreeTypeFont, Layout

    try:
        # Shaping would put a dotted circle before a lone vowel sign, and so disguise its box.
        return bytes(FreeTypeFont(path, 19, layout_engine=Layout.BASIC).getmask(character))
    except OSError:
        return b""


@cache
def _face(path: str, size: int) -> FreeTypeFont:
    from PIL.ImageFont import FreeTypeFont

    return FreeTypeFont(path, size)


@cache
def _installed() -> list[str]:
    """Font files, plain sans-serif ones first. Matplotlib's cached list would miss new ones."""
    from matplotlib.font_manager import findSystemFonts

    def rank(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem
        return bool(_STYLED.search(name)), "Sans" not in name, len(name), path

    # A last-resort font has a box for every character.
    found = [path for path in findSystemFonts() if "LastResort" not in path]
    return sorted(found, key=rank)


def _in_ascii(run: re.Match[str]) -> str:
    from anyascii import anyascii

    return anyascii(run[0]).strip() or "".join(f"<U+{ord(c):04X}>" for c in run[0])


def _warn_once(character: str) -> None:
    global _warned
    if not _warned:
        logging.getLogger("spg").warning(
            f"No installed font covers a word with U+{ord(character):04X} "
            f"({unicodedata.name(character, 'unnamed')}), so pictures spell such words in ASCII. "
            "Install a font for their script, such as Noto Sans (on Debian: fonts-noto-core, "
            "and fonts-noto-cjk for Chinese, Japanese and Korean)."
        )
    _warned = True

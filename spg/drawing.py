"""What tasks need to draw their outputs."""

from __future__ import annotations

import logging
import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

__all__ = ["ERROR_COLOUR", "GOLD_COLOUR", "INK", "font", "printable"]

INK = "#222222"
ERROR_COLOUR = "#d62728"
GOLD_COLOUR = "#1f77b4"

_DEFAULT_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "NotoSans-Regular.ttf", "arial.ttf")
_STYLED = re.compile("bold|italic|oblique|black|light|thin|condensed|mono", re.IGNORECASE)
_NO_CHARACTER = "\U0010ffff"
_warned = False


@cache
def font(size: int) -> FreeTypeFont:
    """A font for any script. Pass it one word at a time.

    It measures and draws each text with the first installed font that covers all of it. If none
    does, it spells in ASCII what the default font lacks.
    """
    face = _face(None, size).font_variant()
    # Pillow has no font fallback, but these three methods are all that hand text to FreeType.
    for method in ("getlength", "getbbox", "getmask2"):
        setattr(face, method, partial(_with_fallback, method, size))
    return face


def printable(word: str, limit: int = 40) -> str:
    """A word on one line and of bounded width, with control characters spelled out."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in word)
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."


def _with_fallback(method: str, size: int, text: str | bytes, *args: Any, **kwargs: Any) -> Any:
    path, text = _legible(text) if isinstance(text, str) else (None, text)
    return getattr(_face(path, size), method)(text, *args, **kwargs)


@lru_cache(maxsize=4096)
def _legible(text: str) -> tuple[str | None, str]:
    """The file of the font to use, which is None for the default, and what to write with it."""
    visible = [c for c in text if c.isprintable()]
    lacking = [c for c in visible if c != " " and _glyph(c) == _glyph(_NO_CHARACTER)]
    if not lacking:
        return None, text
    for path in _installed():
        if _code_points(path).issuperset(map(ord, visible)):
            return path, text
    _warn_once(lacking[0])
    runs = groupby(text, lacking.__contains__)
    return None, "".join(_in_ascii("".join(run)) if lacks else "".join(run) for lacks, run in runs)


@cache
def _face(path: str | None, size: int) -> FreeTypeFont:
    from PIL import ImageFont

    if path:
        return ImageFont.FreeTypeFont(path, size)
    for name in _DEFAULT_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return cast("FreeTypeFont", ImageFont.load_default(size))


@cache
def _glyph(character: str) -> bytes:
    """The default font's pixels, which tell what it lacks without the import of matplotlib."""
    from PIL.ImageFont import Layout

    # Shaping would put a dotted circle before a lone vowel sign, and so disguise its box.
    return bytes(_face(None, 16).font_variant(layout_engine=Layout.BASIC).getmask(character))


@cache
def _code_points(path: str) -> frozenset[int]:
    """Empty for a damaged file, or for one of bitmaps, which come in few sizes."""
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(path)
        return frozenset(face.get_charmap() if face.scalable else ())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _installed() -> list[str]:
    """Font files, plain sans-serif ones first. Matplotlib's cached list would miss new ones."""
    from matplotlib import font_manager, get_data_path

    def rank(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem
        return bool(_STYLED.search(name)), "Sans" not in name, len(name), path

    bundled = str(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    # A last-resort font has a box for every character.
    found = [path for path in font_manager.findSystemFonts() if "LastResort" not in path]
    return [bundled, *sorted(found, key=rank)]


def _in_ascii(text: str) -> str:
    from anyascii import anyascii

    return anyascii(text).strip() or "".join(f"<U+{ord(c):04X}>" for c in text)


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

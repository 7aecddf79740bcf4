"""Cutting a string into symbols, and joining them again."""

import unicodedata
from collections.abc import Sequence
from typing import Literal

Split = Literal["auto", "characters", "spaces"]
"""Where nothing has decided it, `auto` means characters."""

Symbols = tuple[str, ...]

SPACE = " "


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def symbols_of(text: str, split: Split) -> Symbols:
    """A character keeps its combining accents, and any run of white space is one `SPACE`."""
    words = composed(text).split()
    if split == "spaces":
        return tuple(words)
    characters: list[str] = []
    for point in SPACE.join(words):
        if unicodedata.combining(point) and characters:
            characters[-1] += point
        else:
            characters.append(point)
    return tuple(characters)


def joined(symbols: Sequence[str], split: Split) -> str:
    return SPACE.join((SPACE if split == "spaces" else "").join(symbols).split())


def visible(symbol: str) -> str:
    return "␣" if symbol == SPACE else symbol

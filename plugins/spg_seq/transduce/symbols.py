"""Cutting a string into symbols, and joining them again."""

import unicodedata
from collections.abc import Sequence
from typing import Literal

import regex

Split = Literal["auto", "characters", "spaces"]
"""Where nothing has decided it, `auto` means characters."""

Symbols = tuple[str, ...]

SPACE = " "
_CHARACTER = regex.compile(r".\P{Canonical_Combining_Class=0}*")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def symbols_of(text: str, split: Split) -> Symbols:
    """A character keeps its combining accents, and any run of white space is one `SPACE`."""
    words = composed(text).split()
    return tuple(words if split == "spaces" else _CHARACTER.findall(SPACE.join(words)))


def joined(symbols: Sequence[str], split: Split) -> str:
    return SPACE.join((SPACE if split == "spaces" else "").join(symbols).split())


def visible(symbol: str) -> str:
    return "␣" if symbol == SPACE else symbol

"""Text as a tagger's input: a character for each word, with the space that follows it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import category, normalize

import regex

from spg import Sentence

_ASCII_CHARACTER = re.compile(r"\S ?")
_CHARACTER = r"\p{Regional_Indicator}{2}\p{M}*|\X"  # \X alone is quadratic in a run of flags.


class Token(NamedTuple):
    """It ends before the character `end`. Only a multiword token has `words`."""

    end: int
    words: tuple[str, ...] = ()
    ends_sentence: bool = False


Tokens = tuple[Token, ...]


def characters(text: str) -> list[str]:
    """Characters as a reader sees them, so that no accent or emoji is cut. Whitespace of any kind
    becomes one space, and the text is composed, as CoNLL-U requires."""
    runs = normalize("NFC", text).split()
    if text.isascii():
        return _ASCII_CHARACTER.findall(" ".join(runs) + " ")
    found: list[str] = []
    for run in runs:
        found += run if run.isascii() else regex.findall(_CHARACTER, run)
        found[-1] += " "
    return found


def forms(text: Sequence[str], tokens: Iterable[Token]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The text of each token, with any space after it, and its words."""
    start = 0
    for end, words, _ in tokens:
        yield "".join(text[start:end]), words
        start = end


def as_input(text: Sequence[str]) -> Sentence:
    """Its tags let the model place a character that it never saw."""
    return Sentence(text, map(_kind, text))


@lru_cache(maxsize=10_000)
def _kind(character: str) -> str:
    return category(character[0]) + " " * character.endswith(" ")

"""Trees as flat tuples of brackets, so that no code needs to recurse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

from spg import Sentence

if TYPE_CHECKING:
    import nltk

T = TypeVar("T")

Bracket = tuple[str, int, int]
"""A phrase: its label, its first word and the word after its last."""

Brackets = tuple[Bracket, ...]
"""A tree's phrases in the order in which they open. Tags and the outer wrapper are not phrases."""

Span = tuple[int, int]
Chain = tuple[str, ...]
"""The labels of the phrases over one span, outermost first."""

MAX_DEPTH = 200
"""How deeply phrases may nest. Comparing two `nltk.Tree`s overflows the stack at about 250."""

WRAPPER = "TOP"
NO_TAG = "XX"

_SPECIAL = re.compile(r"[\s()]")
_ESCAPES = {"(": "-LRB-", ")": "-RRB-"}
_PLAIN = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_PLAIN |= {"\\/": "/", "\\*": "*"}
_PENN_SPELLING = re.compile("|".join(map(re.escape, _PLAIN)))


def escaped(tokens: Sequence[str]) -> Sequence[str]:
    """Words or tags that can stand between brackets. White space inside them becomes `_`."""
    if all(tokens) and not _SPECIAL.search("".join(tokens)):
        return tokens
    return [_SPECIAL.sub(lambda m: _ESCAPES.get(m[0], "_"), t.strip()) or "_" for t in tokens]


def plainly_spelled(sentence: Sentence) -> Sentence:
    """One spelling for a sentence, whether it came from a tree or from text."""
    words, tags = escaped(sentence.words), sentence.tags
    if _PENN_SPELLING.search(text := " ".join(words)):
        words = _PENN_SPELLING.sub(lambda m: _PLAIN[m[0]], text).split(" ")
    if tags is not None:
        tags = tuple(tag.partition("##")[0] for tag in escaped(tags))  # SPMRL appends features.
    return Sentence(words, tags)


def chains(brackets: Brackets) -> dict[Span, Chain]:
    by_span = groupby(brackets, key=lambda bracket: bracket[1:])
    return {span: tuple(bracket[0] for bracket in group) for span, group in by_span}


def has_root(brackets: Brackets, words: int) -> bool:
    """Whether one phrase covers the sentence. If not, the top branches or holds no phrase."""
    return bool(brackets) and brackets[0][1:] == (0, words)


def fold(brackets: Brackets, leaves: Iterable[T], join: Callable[[int, list[T]], T]) -> list[T]:
    """Build a tree bottom up, and return the nodes that are in no phrase.

    `join` makes a phrase's node from its number and its children.
    """
    tops = dict(enumerate(leaves))  # The nodes without a parent so far, by their first word.
    for number, (_, start, end) in reversed(list(enumerate(brackets))):
        tops[start] = join(number, [tops.pop(word) for word in range(start, end) if word in tops])
    return [tops[word] for word in sorted(tops)]


def height(brackets: Brackets, words: int) -> int:
    return max(fold(brackets, [0] * words, lambda _, children: 1 + max(children)))


def to_text(
    brackets: Brackets, sentence: Sentence, wrapper: str = WRAPPER, words: Sequence[str] = ()
) -> str:
    """The tree on one line. Any `words` are written as they are, in place of the sentence's."""
    pieces = [f"({tag} {word})" for tag, word in _leaves(sentence, words)]
    for label, start, end in reversed(brackets):
        pieces[start] = f"({label} {pieces[start]}"
        pieces[end - 1] += ")"
    # NLTK would take a backslash at the end of a word to escape the bracket after it.
    return f"({wrapper} {' '.join(pieces)})".replace("\\)", "\\ )")


def to_nltk(brackets: Brackets, sentence: Sentence) -> nltk.Tree:
    from nltk import Tree

    leaves = [Tree(tag, [word]) for tag, word in _leaves(sentence)]
    return Tree(WRAPPER, fold(brackets, leaves, lambda n, children: Tree(brackets[n][0], children)))


def _leaves(sentence: Sentence, words: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    tags = [NO_TAG] * len(sentence) if sentence.tags is None else escaped(sentence.tags)
    return zip(tags, words or escaped(sentence.words), strict=True)

"""Matching the words of two cuttings of one text, by the rules of the CoNLL 2018 shared task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Place(NamedTuple):
    """A word's token, among the text's characters other than spaces. `form` is in lower case."""

    start: int
    end: int
    in_multiword: bool
    form: str


def matches(gold: Sequence[Place], found: Sequence[Place]) -> Iterator[tuple[int, int]]:
    """Words match if their tokens do. Around multiword tokens, they match by their forms."""
    g = f = 0
    while g < len(gold) and f < len(found):
        true, own = gold[g], found[f]
        if true.in_multiword or own.in_multiword:
            first_g = g + (not true.in_multiword and true.start < own.start)
            first_f = f + (not own.in_multiword and own.start < true.start)
            end = true.end if true.in_multiword else own.end
            g, f = _region_ends([gold, found], [first_g, first_f], end)
            for left, right in _common_subsequence(gold[first_g:g], found[first_f:f]):
                yield first_g + left, first_f + right
        elif true[:2] == own[:2]:
            yield g, f
            g, f = g + 1, f + 1
        elif true.start <= own.start:
            g += 1
        else:
            f += 1


def _region_ends(sides: list[Sequence[Place]], at: list[int], end: int) -> list[int]:
    """A region grows while a word of either side lies in it, or a multiword token overlaps it."""
    while True:
        heads = [
            (words[n], side)
            for side, (words, n) in enumerate(zip(sides, at, strict=True))
            if n < len(words)
        ]
        if not any(word.start < end if word.in_multiword else word.end <= end for word, _ in heads):
            return at
        word, side = min(heads, key=lambda head: head[0].start)
        end = max(end, word.end) if word.in_multiword else end
        at[side] += 1


def _common_subsequence(gold: Sequence[Place], found: Sequence[Place]) -> Iterator[tuple[int, int]]:
    rest = [[0] * (len(found) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        for f in reversed(range(len(found))):
            both = rest[g + 1][f + 1] + (gold[g].form == found[f].form)
            rest[g][f] = max(both, rest[g + 1][f], rest[g][f + 1])
    g = f = 0
    while g < len(gold) and f < len(found):
        if gold[g].form == found[f].form:
            yield g, f
            g, f = g + 1, f + 1
        elif rest[g][f] == rest[g + 1][f]:
            g += 1
        else:
            f += 1

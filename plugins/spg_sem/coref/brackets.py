"""Mentions as brackets on words: `(7` opens a mention of cluster 7, and `7)` closes it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from spg import Block, Example, InputError
from spg_sem.coref.clusters import Clusters, Span, cluster_numbers

Bracket = tuple[bool, str, bool]
"""Whether it opens a mention, its label, and whether it closes one. For one word it does both."""


def paired(words: Iterable[tuple[int, Iterable[Bracket]]], block: Block) -> list[tuple[Span, str]]:
    """The mentions in each word's line and brackets, cluster by cluster as they first open."""
    spans: dict[str, list[Span]] = {}
    unclosed: dict[str, list[tuple[int, int]]] = {}
    for word, (line, brackets) in enumerate(words):
        for opens, label, closes in brackets:
            found, starts = spans.setdefault(label, []), unclosed.setdefault(label, [])
            if opens:
                starts.append((line, word))
            if closes and not starts:
                raise block.error(line, f"{label:.40}) closes a mention that was never opened")
            if closes:
                found.append((starts.pop()[1], word + 1))
    if left := [(starts[0][0], label) for label, starts in unclosed.items() if starts]:
        line, label = min(left)
        raise block.error(line, f"({label:.40} opens a mention that is never closed")
    return [(span, label) for label, found in spans.items() for span in found]


def bracketed(
    example: Example, clusters: Clusters, labels: Callable[[int, Span], tuple[str, str]]
) -> Iterable[tuple[list[str], list[str], list[str]]]:
    """Each word's opening, one-word and closing brackets.

    `labels` gives the text in a mention's opening and closing bracket, from its cluster's number.
    """
    opening, single, closing = ([list[str]() for _ in example.sentence.words] for _ in range(3))
    numbers, open_ends = cluster_numbers(clusters), defaultdict[int, list[int]](list)
    for span in sorted(numbers, key=lambda span: (span[0], -span[1])):
        (start, end), (first, last) = span, labels(numbers[span], span)
        ends = open_ends[numbers[span]]
        while ends and ends[-1] <= start:
            ends.pop()
        if ends and ends[-1] < end:
            cause = "two mentions of a cluster cross, which brackets cannot show; "
            raise InputError(example.location, cause + "give the document as JSON Lines")
        ends.append(end)
        if end == start + 1:
            single[start].append(f"({first})")
        else:
            opening[start].append(f"({first}")
            closing[end - 1].insert(0, f"{last})")
    return zip(opening, single, closing, strict=True)

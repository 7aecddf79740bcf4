"""The structure that the task predicts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

Span = tuple[int, ...]
"""A start and an exclusive end, in words from the start of the document.

A discontinuous mention, which only a file can hold, goes on with the start and end of each gap.
"""
Clusters = tuple[tuple[Span, ...], ...]
"""Sorted at both levels. No span occurs twice."""

GIVEN = "mentions"
"""The field of a document that holds its mentions' spans, if they are given."""


class Mention(NamedTuple):
    """`start` and `end` count the words of the whole document, and `end` is exclusive."""

    start: int
    end: int
    text: str


def grouped(mentions: Iterable[tuple[Span, Hashable]]) -> Clusters:
    """The clusters of spans that have the same label. A repeated span keeps its first label."""
    clusters: dict[Hashable, list[Span]] = defaultdict(list)
    for span, label in dict(reversed(list(mentions))).items():
        clusters[label].append(span)
    return tuple(sorted(tuple(sorted(spans)) for spans in clusters.values()))


def cluster_numbers(clusters: Clusters) -> dict[Span, int]:
    return {span: number for number, spans in enumerate(clusters) for span in spans}

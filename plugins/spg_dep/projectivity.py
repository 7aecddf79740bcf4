"""Crossing arcs. Here `head[word]` is indexed from 1, and `head[0]` is -1."""

from collections.abc import Sequence

import numpy as np

from spg import Ints, SpgError, compiled
from spg_dep.tree import UNKNOWN, DependencyTree


def head_array(heads: Sequence[int]) -> Ints:
    return np.array([-1, *heads], np.int64)


def is_projective(heads: Sequence[int]) -> bool:
    return _shortest_crossing_arc(head_array(heads)) == 0


def projectivised(tree: DependencyTree) -> DependencyTree:
    """The tree with its crossing arcs lifted, and its labels as they were."""
    if UNKNOWN in tree.heads:
        raise SpgError("a tree in which some HEAD is missing cannot be projectivised")
    return DependencyTree(tuple(lifted(head_array(tree.heads))[1:].tolist()), tree.labels)


@compiled
def lifted(head: Ints) -> Ints:
    """A projective tree: the shortest non-projective arc moves to the grandparent, repeatedly."""
    head = head.copy()
    word = _shortest_crossing_arc(head)
    while word:
        head[word] = head[head[word]]
        word = _shortest_crossing_arc(head)
    return head


@compiled
def in_order(head: Ints) -> tuple[Ints, Ints, Ints]:
    """Each word's rank in the in-order traversal, and its subtree's first rank and size."""
    count = len(head)
    size, missing = np.ones(count, np.int64), np.zeros(count, np.int64)
    for word in range(1, count):
        missing[head[word]] += 1
    upward = [word for word in range(count) if missing[word] == 0]
    position = 0
    while upward[position] != 0:
        word = upward[position]
        size[head[word]] += size[word]
        missing[head[word]] -= 1
        if missing[head[word]] == 0:
            upward.append(head[word])
        position += 1

    # Lay each word and its children out from left to right within the word's own range.
    filled, rank, first = np.zeros((3, count), np.int64)
    for word in range(count):
        rank[word] = filled[word]
        filled[word] += 1
        if word:
            first[word] = filled[head[word]]
            filled[head[word]] += size[word]
    for word in upward[::-1]:
        first[word] += first[head[word]] if word else 0
        rank[word] += first[word]
    return rank, first, size


@compiled
def _shortest_crossing_arc(head: Ints) -> int:
    """The dependent of the shortest arc over a word that its head does not dominate, or 0."""
    rank, first, size = in_order(head)
    best, shortest = 0, len(head)
    for word in range(1, len(head)):
        above = head[word]
        if abs(above - word) < shortest:
            for between in range(min(above, word) + 1, max(above, word)):
                if not first[above] <= rank[between] < first[above] + size[above]:
                    best, shortest = word, abs(above - word)
                    break
    return best

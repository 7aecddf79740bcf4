"""New sentences from a treebank, by exchanging subtrees (Dehouck & Gómez-Rodríguez 2020)."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spg import Example, Sentence
from spg.data import ConllColumn, ConllRows
from spg_dep import DependencyTree

_MAX_WORDS = 100
"""A larger subtree is not moved, so that no sentence grows much."""


class _Subtree(NamedTuple):
    """The words from `start` to before `end` hang from `top`. They count from 0."""

    example: Example
    start: int
    end: int
    top: int

    def kind(self) -> Hashable:
        """Subtrees of one kind can stand in for each other. A first word has a capital."""
        tree, cells = self.example.gold, self.example.source.words[self.top]
        place = self.start == 0, tree.heads[self.top] > self.top
        return tree.labels[self.top], cells[ConllColumn.UPOS], cells[ConllColumn.FEATS], place


class Grafts:
    """Gives the examples with about `share` of their subtrees replaced by others of their kind."""

    def __init__(self, examples: Sequence[Example], share: float) -> None:
        self._examples, self._share = examples, share
        kinds: dict[Hashable, list[_Subtree]] = defaultdict(list)
        self._places = [[(own, kinds[own.kind()]) for own in _subtrees(e)] for e in examples]
        for places in self._places:
            for subtree, donors in places:
                donors.append(subtree)

    def __call__(self, rng: np.random.Generator) -> list[Example]:
        drawn = []
        for example, places in zip(self._examples, self._places, strict=True):
            grafts, end = [], 0
            draws = rng.random((len(places), 2)).tolist()
            for (old, donors), (luck, pick) in zip(places, draws, strict=True):
                if luck < self._share and old.start >= end:
                    grafts.append((old, donors[int(pick * len(donors))]))
                    end = old.end
            drawn.append(_grafted(example, grafts) if grafts else example)
        return drawn


def _subtrees(example: Example) -> Iterator[_Subtree]:
    """Those without gaps below a root, from left to right and from the outside in."""
    heads = example.gold.heads
    if min(heads) < 0:  # A word without a head might belong to any of them.
        return
    members: list[list[int]] = [[] for _ in heads]
    for word in range(len(heads)):
        above = word
        for _ in range(_MAX_WORDS + 1):
            if not heads[above]:
                break
            members[above].append(word)
            above = heads[above] - 1
    whole = [(m[0], -len(m), top) for top, m in enumerate(members) if m and m[-1] - m[0] < len(m)]
    for start, size, top in sorted(whole):
        if -size <= _MAX_WORDS:
            yield _Subtree(example, start, start - size, top)


def _grafted(example: Example, grafts: Sequence[tuple[_Subtree, _Subtree]]) -> Example:
    """Each old subtree makes way for its new one."""
    words: list[tuple[int | None, Example, int]] = []  # Its graft, its sentence and its place.
    done = 0
    for graft, (old, new) in enumerate(grafts):
        words += [(None, example, word) for word in range(done, old.start)]
        words += [(graft, new.example, word) for word in range(new.start, new.end)]
        done = old.end
    words += [(None, example, word) for word in range(done, len(example.sentence))]
    ids = {(owner, word + 1): number for number, (owner, _, word) in enumerate(words, 1)}
    heads = []
    for owner, origin, word in words:
        if owner is not None and word == grafts[owner][1].top:
            word, origin, owner = grafts[owner][0].top, example, None
        heads.append(ids[owner, head] if (head := origin.gold.heads[word]) else 0)
    labels = tuple(origin.gold.labels[word] for _, origin, word in words)
    cells = [origin.source.words[word] for _, origin, word in words]  # The taggers' answers.
    rows = ConllRows(cells, cells, [])
    tree = DependencyTree(tuple(heads), labels)
    return Example(Sentence(rows.column(ConllColumn.FORM)), tree, example.location, rows)

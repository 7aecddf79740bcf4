"""Trees in which some heads or labels are not annotated."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from attrs import evolve

from spg import Bools, Constraint, Example, Floats, Guide, InputError, Ints, Part, padded
from spg_dep.static_oracles import StaticOracle
from spg_dep.system import ANY, NONE, Configuration
from spg_dep.tree import BLANK, UNKNOWN, DependencyTree, find_cycle

_MAX_GUIDED = 120
"""The costs take time that grows with the cube of a sentence's length, or worse."""


def tree_of(words: int, parts: Iterable[Part]) -> DependencyTree:
    """A tree with gaps. People's answers may form a cycle, whose first word then loses its head."""
    heads: list[Any] = [UNKNOWN] * words
    labels = [BLANK] * words
    for label, word, _, head in sorted(parts, key=str):
        heads[word] = head if isinstance(head, int) else heads[word]
        labels[word] = labels[word] if label == BLANK else label
    while cycle := find_cycle(heads):
        heads[cycle[0] - 1] = UNKNOWN
    return DependencyTree(tuple(heads), tuple(labels))


class GuidingOracle(StaticOracle):
    """Without all heads there is no one gold path, so the actions that cost nothing stand in."""

    @abstractmethod
    def costs(self, state: Configuration, targets: tuple[Ints, Ints]) -> Floats: ...

    def targets(self, examples: Sequence[Example]) -> tuple[Ints, Ints]:
        heads, labels = zip(*(self.target(example.gold) for example in examples), strict=True)
        label = padded(labels)
        # An arc whose label cannot be built is lost wherever it points.
        return np.where(label == NONE, NONE, padded(heads)), label

    def path(self, example: Example) -> Ints:
        if UNKNOWN not in example.gold.heads:
            return super().path(example)
        system, guide, path = self.system, self.guide([example]), list[int]()
        assert guide is not None
        state = system.start([example.sentence])
        while not system.finished(state)[0]:
            legal = system.legal(state)
            actions = (legal * (1 + guide(state, len(path)))).argmax(axis=1)
            system.advance(state, actions)
            path.append(actions[0])
        return np.array(path)

    def constraint(self, example: Example) -> Constraint | None:
        tree = example.gold
        if example.constraint or not (UNKNOWN in tree.heads or BLANK in tree.labels):
            return example.constraint
        arcs = enumerate(zip(tree.labels, tree.heads, strict=True))
        parts = (
            Part(label, word, word + 1, BLANK if head == UNKNOWN else head)
            for word, (label, head) in arcs
            if (label, head) != (BLANK, UNKNOWN)
        )
        return Constraint(frozenset(parts))

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        """A tree that has all its heads is taught by the moves of its one path."""
        if not any(map(self.constraint, examples)):
            return None
        system, examples = self.system, list(map(self._known, examples))
        trees = [example.gold for example in examples]
        paths = padded([[NONE] if UNKNOWN in e.gold.heads else self.path(e) for e in examples])
        heads, labels = map(padded, zip(*map(self.target, trees), strict=True))
        labels[labels == NONE] = ANY  # `completed` puts an unseen one back.
        has_gaps = np.array([min(t.heads) < 0 <= max(t.heads) for t in trees])
        has_gaps &= np.array([len(tree.heads) <= _MAX_GUIDED for tree in trees])

        def allowed(state: Configuration, step: int) -> Bools:
            legal = system.legal(state)
            on_path = paths[state.example, min(step, paths.shape[1] - 1), None]
            result = legal & system.labelled_as(state, labels)
            result &= (on_path == NONE) | (system.move_of == system.move_of[on_path])
            if len(rows := np.flatnonzero(has_gaps[state.example])):
                some = state.take(rows)
                costs = np.where(legal[rows], self.costs(some, (heads, labels)), np.inf)
                cheapest = result[rows] & (costs == costs.min(axis=1, keepdims=True))
                result[rows] = self._left_first(some, heads, cheapest)
            return result

        return allowed

    def _left_first(self, state: Configuration, heads: Ints, allowed: Bools) -> Bools:
        """A given left arc is built at once. Waiting costs nothing, and would teach only SHIFT."""
        system, rows = self.system, np.arange(len(state))
        top, second = (state.stack[rows, state.depth - place] for place in (1, 2))
        left = allowed & (system.move_of == system.first_left)
        is_due = left.any(axis=1) & (heads[state.example, second] == top) & system.root_on_stack
        return np.where(is_due[:, None], left, allowed)

    def completed(self, output: DependencyTree, example: Example) -> DependencyTree:
        """A given arc may cross others. Predicted arcs give way where it would close a cycle."""
        example = self._known(example)
        given, system = example.gold, self.system
        heads, may_be_root = self._roots(example)

        def top(word: int) -> int:
            while heads[word - 1] > 0:
                word = heads[word - 1]
            return word

        def depth(word: int) -> int:
            steps = 0
            while word := output.heads[word - 1]:
                steps += 1
            return steps

        if 0 not in heads:  # The root goes first, so that the words left over have somewhere to go.
            heads[min(may_be_root, key=depth) - 1] = 0
        for word, head in enumerate(output.heads, 1):
            if heads[word - 1] == UNKNOWN:
                fits = top(head) != word if head else system.many_roots and word in may_be_root
                heads[word - 1] = head if fits else heads.index(0) + 1
        labels = list(given.labels)
        for word, label in enumerate(output.labels):
            if labels[word] == BLANK:
                from_root = heads[word] == 0
                usual = system.labels[(system.on_root if from_root else system.on_word).argmax()]
                labels[word] = label if (label, from_root) in system.label_numbers else usual
        return DependencyTree(tuple(heads), tuple(labels))

    def _known(self, example: Example) -> Example:
        """The costs read a constraint as a tree with gaps."""
        if (constraint := self.constraint(example)) is None:
            return example
        return evolve(example, gold=tree_of(len(example.sentence), constraint.accepted))

    def _roots(self, example: Example) -> tuple[list[int], list[int]]:
        """The given heads, with those that a root's label implies, and the other possible roots.

        Where a treebank calls every root `root`, as UD does, a head and its label must agree.
        """
        system, heads, may_be_root = self.system, list(example.gold.heads), []
        on_root = {label for label, from_root in system.label_numbers if from_root}
        is_strict = all(map(_says_root, on_root))

        def refuse(fault: str) -> NoReturn:
            raise InputError(example.location, f"{fault}; correct it, or write _ there")

        for word, label in enumerate(example.gold.labels, 1):
            if (head := heads[word - 1]) != UNKNOWN:
                if is_strict and label != BLANK and _says_root(label) != (head == 0):
                    refuse(f"word {word} cannot have the head {head} and the label {label!r:.40}")
            elif _says_root(label) or label in system.root_only:
                heads[word - 1] = 0
            elif label == BLANK or label in on_root:
                may_be_root.append(word)
        if heads.count(0) > 1 and not system.many_roots:
            refuse("several words are given as the root, and the model's trees have one")
        if 0 not in heads and not may_be_root:
            refuse("no word can be the root, as each has a head or another label")
        return heads, may_be_root


def _says_root(label: str) -> bool:
    return label.partition(":")[0].lower() == "root"

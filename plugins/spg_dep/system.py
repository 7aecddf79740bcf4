"""What the three transition systems share: the state, its features and the actions."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from attrs import define

from spg import MDP, Bools, Ints, Origins, Sentence, State, compiled
from spg_dep.tree import DependencyTree

NONE, ANY = -1, -2
LEFTMOST, SECOND_LEFTMOST, RIGHTMOST, SECOND_RIGHTMOST = range(4)


@define(eq=False)
class Configuration(State):
    """A stack, a buffer and the arcs so far.

    `stack[row, :depth]` has its top last, and `buffer[row, :buffered]` has its front last.
    `children[row, word]` holds the word's two outermost dependents on each side. `emptied` is
    arc-eager's flag that the buffer has once been empty.
    """

    stack: Ints
    depth: Ints
    buffer: Ints
    buffered: Ints
    head: Ints
    label: Ints
    children: Ints
    emptied: Bools


class TransitionSystem(MDP[Configuration]):
    """The actions are the unlabelled `moves`, then LEFT and then RIGHT with each label.

    A label is legal on an arc from ROOT, or on one between words, only if training had it there.
    """

    moves: ClassVar[tuple[str, ...]]
    root_on_stack: ClassVar[bool]
    """If so, arcs join the top two stack items; if not, the top one and the buffer's front."""

    def __init__(self, inventory: Mapping[str, Any], many_roots: bool, all_features: bool) -> None:
        self.labels: list[str] = inventory["labels"]
        # Fine-tuning lists a label again when it meets it on the other kind of arc.
        again = [self.labels.index(label) < number for number, label in enumerate(self.labels)]
        self.on_root = np.isin(self.labels, inventory["root_labels"]) ^ again
        self.on_word = np.isin(self.labels, inventory["word_labels"]) ^ again
        self.label_numbers = {
            (self.labels[number], from_root): number
            for from_root, legal in ((True, self.on_root), (False, self.on_word))
            for number in np.flatnonzero(legal).tolist()
        }
        self.root_only = [name for name in self.labels if (name, False) not in self.label_numbers]
        self.many_roots = many_roots
        self.first_left = len(self.moves)
        self.first_right = self.first_left + len(self.labels)
        self.actions = self.first_right + len(self.labels)
        arcs = np.repeat([self.first_left, self.first_right], len(self.labels))
        self.move_of = np.r_[: self.first_left, arcs]  # All labels of an arc are one move.

        tokens, labels = (_ALL_TOKENS, _ALL_LABELS) if all_features else (_FEW_TOKENS, _FEW_LABELS)
        labels = labels if self.root_on_stack else [*labels, _TOP]
        self.token_slots, self.label_slots = len(tokens), len(labels)
        self._tokens, self._arc_labels = np.array(tokens), np.array(labels)

    def start(self, sentences: Sequence[Sentence]) -> Configuration:
        lengths = np.array([len(sentence) for sentence in sentences], np.int16)
        shape = len(sentences), int(lengths.max()) + 1
        return Configuration(
            example=np.arange(len(sentences)),
            stack=np.zeros(shape, np.int16),
            depth=np.full(len(sentences), self.root_on_stack, np.int16),
            buffer=(lengths[:, None] - np.arange(shape[1])).astype(np.int16),
            buffered=lengths,
            head=np.full(shape, NONE, np.int16),
            label=np.full(shape, NONE, np.int16),
            children=np.full((*shape, 4), NONE, np.int16),
            emptied=np.zeros(len(sentences), bool),
        )

    def finished(self, state: Configuration) -> Bools:
        return state.depth + state.buffered == self.root_on_stack

    def labelled_as(self, state: Configuration, labels: Ints) -> Bools:
        """[rows, actions]: all but the arcs that give a word another label than its own."""
        rows = np.arange(len(state))
        top, second = (state.stack[rows, state.depth - place] for place in (1, 2))
        front = np.where(state.buffered > 0, state.buffer[rows, state.buffered - 1], top)
        sides = [np.ones((len(state), self.first_left), bool)]
        for word in (second, top) if self.root_on_stack else (top, front):
            own = labels[state.example, word, None]
            sides.append((own < 0) | (own == np.arange(len(self.labels))))
        return np.hstack(sides)

    def observe(self, state: Configuration) -> Ints:
        return _observe(state.arrays, self.root_on_stack, self._tokens, self._arc_labels)

    def output(self, state: Configuration, sentences: Sequence[Sentence]) -> list[DependencyTree]:
        names = np.array(self.labels, object)[state.label[:, 1:]].tolist()
        lengths = [len(sentences[example]) for example in state.example.tolist()]
        rows = zip(state.head[:, 1:].tolist(), names, lengths, strict=True)
        return [DependencyTree(tuple(heads[:n]), tuple(labels[:n])) for heads, labels, n in rows]

    def describe(self, state: Configuration, row: int, sentence: Sentence) -> str:
        words = ["ROOT", *sentence.words]
        stack = " ".join(words[word] for word in state.stack[row, : state.depth[row]])
        buffer = " ".join(words[word] for word in state.buffer[row, : state.buffered[row]][::-1])
        return f"[{stack}] [{buffer}]"

    def action_name(self, state: Configuration, row: int, action: int) -> str:
        if action < self.first_left:
            return self.moves[action]
        side, label = divmod(action - self.first_left, len(self.labels))
        right = "RIGHT" if self.root_on_stack or state.buffered[row] else "ROOT"
        return f"{right if side else 'LEFT'}({self.labels[label]})"

    def action_origins(self, old: Self) -> Origins:
        known, grown = len(old.labels), range(len(self.labels))
        stand_ins = np.where(self.on_root, old.on_root.argmax(), old.on_word.argmax()).tolist()
        labels = [label if label < known else stand_ins[label] for label in grown]
        arcs = [first + label for first in (old.first_left, old.first_right) for label in labels]
        is_new = [False] * old.first_left + 2 * [label >= known for label in grown]
        return Origins([*range(old.first_left), *arcs], is_new)


# Chen & Manning's eighteen positions: three of the stack and three of the buffer, then for each of
# the two words that an arc would join, its four outer children and its two outer grandchildren.
_TOP = 0
_ALL_TOKENS, _ALL_LABELS = list(range(18)), list(range(6, 18))
_FEW_TOKENS, _FEW_LABELS = [0, 1, 2, 3], [6, 7, 8, 9, 12, 13, 14, 15]


@compiled
def attach(head: Ints, label: Ints, children: Ints, above: int, word: int, name: int) -> None:
    """Add an arc to one row. After a swap, a dependent need not be the outermost so far."""
    head[word], label[word] = above, name
    outer = LEFTMOST if word < above else RIGHTMOST
    kin = children[above]
    if kin[outer] == NONE or abs(word - above) > abs(kin[outer] - above):
        kin[outer], kin[outer + 1] = word, kin[outer]
    elif kin[outer + 1] == NONE or abs(word - above) > abs(kin[outer + 1] - above):
        kin[outer + 1] = word


@compiled
def _observe(
    state: Configuration, root_on_stack: bool, token_features: Ints, label_features: Ints
) -> Ints:
    stack, depth, buffered, children = state.stack, state.depth, state.buffered, state.children
    observation = np.empty((len(stack), len(token_features) + len(label_features)), np.int64)
    words = np.empty(18, np.int64)
    for row in range(len(stack)):
        words[:] = NONE
        for place in range(min(3, depth[row])):
            words[place] = stack[row, depth[row] - 1 - place]
        for place in range(min(3, buffered[row])):
            words[3 + place] = state.buffer[row, buffered[row] - 1 - place]
        for start, word in ((6, words[0]), (12, words[1 if root_on_stack else 3])):
            if word != NONE:
                for kind in range(4):
                    words[start + kind] = children[row, word, kind]
                for column, outer in ((4, LEFTMOST), (5, RIGHTMOST)):
                    child = children[row, word, outer]
                    if child != NONE:
                        words[start + column] = children[row, child, outer]
        for column, feature in enumerate(token_features):
            observation[row, column] = words[feature]
        for column, feature in enumerate(label_features, len(token_features)):
            word = words[feature]
            observation[row, column] = NONE if word == NONE else state.label[row, word]
    return observation

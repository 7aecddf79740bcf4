"""The MDP: one pass over the words to find the predicates, then a pass for each to label them.

The first pass is left out if the predicates are given. Every output has exactly one derivation.
"""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import define

from spg import MDP, Bools, Ints, Origins, Sentence, SpgError, State, compiled
from spg_sem.roles.frames import MAX_LENGTH, PREDICATES, VERB, Frame, Frames, Role

SKIP, PREDICATE, OUTSIDE, CONTINUE, BEGIN_VERB = range(5)
"""The first actions. Each later one begins a span of its role."""
FINDING = NONE = -1

TOKEN_SLOTS = 4
WORD_SLOT, PREDICATE_SLOT = 0, 1
_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 15, 21, 31])
_OFFSETS = np.arange(-MAX_LENGTH - 1, MAX_LENGTH + 2)
_BUCKETS = len(_STEPS) + np.sign(_OFFSETS) * np.searchsorted(_STEPS, abs(_OFFSETS), "right")
DISTANCES = 2 * len(_STEPS) + 2
_CORE, _CORE_SETS = re.compile("A(?:RG)?([0-4])"), 2**5


def distance_buckets(offsets: Ints) -> Ints:
    """Exact near 0 and coarser further off, keeping the sign."""
    return _BUCKETS[offsets + MAX_LENGTH + 1]


@define(eq=False)
class Labelling(State):
    """`predicate` is the one being labelled: `FINDING` before the first, `length` after the last.

    `actions[row, predicate, word]` are those taken. `opened` is where the span of the last word
    began, or `NONE`. `latest` is the action that began the latest span, and `used` has a bit for
    each core role that this predicate has.
    """

    length: Ints
    is_predicate: Bools
    actions: Ints
    predicate: Ints
    position: Ints
    opened: Ints
    latest: Ints
    used: Ints


class RoleLabeller(MDP[Labelling]):
    def __init__(self, roles: Sequence[str]) -> None:
        self.labels = [VERB, *roles]
        self.begin = {label: action for action, label in enumerate(self.labels, BEGIN_VERB)}
        self.names = ["skip", "predicate", "O", "I", *(f"B-{label}" for label in self.labels)]
        self._core_bits = np.zeros(len(self.names), np.int64)
        for label, action in self.begin.items():
            if core := _CORE.fullmatch(label):
                self._core_bits[action] = 1 << int(core[1])
        # Columns of one size share embeddings, so those that can grow are odd and the others even.
        self.symbols = [len(self.names) | 1] * 2 + [DISTANCES] * 2 + [_CORE_SETS]

    def start(self, sentences: Sequence[Sentence]) -> Labelling:
        length, rows = np.array([len(sentence) for sentence in sentences]), len(sentences)
        if (longest := length.max()) > MAX_LENGTH:
            opening = " ".join(max(sentences, key=len).words[:5])
            raise SpgError(
                f"the sentence that starts {opening[:60]!r} has {longest:,} words, and the limit "
                f"for roles is {MAX_LENGTH}; split it"
            )
        is_predicate, predicate = np.zeros((rows, longest), bool), np.full(rows, FINDING)
        for row, sentence in enumerate(sentences):
            if (given := sentence.fields.get(PREDICATES)) is not None:
                is_predicate[row, list(given)] = True
                predicate[row] = min(given, default=len(sentence))
        return Labelling(
            example=np.arange(rows),
            length=length,
            is_predicate=is_predicate,
            actions=np.full((rows, longest, longest), OUTSIDE, np.int16),
            predicate=predicate,
            position=np.zeros(rows, np.int64),
            opened=np.full(rows, NONE),
            latest=np.full(rows, OUTSIDE),
            used=np.zeros(rows, np.int64),
        )

    def finished(self, state: Labelling) -> Bools:
        return state.predicate == state.length

    def legal(self, state: Labelling) -> Bools:
        return _legal(state.predicate, state.position, state.opened, len(self.names))

    def advance(self, state: Labelling, actions: Ints) -> None:
        s = state
        _label(s.actions, s.is_predicate, s.predicate, s.position, s.opened, s.latest, actions)
        s.used |= self._core_bits[actions]
        _move(s.length, s.is_predicate, s.predicate, s.position, s.opened, s.latest, s.used)

    def observe(self, state: Labelling) -> Ints:
        s = state
        return _observe(s.length, s.predicate, s.position, s.opened, s.latest, s.used, _BUCKETS)

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Frames]:
        rows, predicates = np.nonzero(state.is_predicate)
        found: list[list[Frame]] = [[] for _ in range(len(state))]
        frames = zip(predicates.tolist(), self._roles(state.actions[rows, predicates]), strict=True)
        for row, (predicate, roles) in zip(rows.tolist(), frames, strict=True):
            found[row].append(Frame(predicate, tuple(roles)))
        return list(map(tuple, found))

    def _roles(self, actions: Ints) -> list[list[Role]]:
        """The spans that each row of actions builds."""
        rows, starts = np.nonzero(actions >= BEGIN_VERB)
        is_last = actions > OUTSIDE
        is_last[:, :-1] &= actions[:, 1:] != CONTINUE
        spans = rows, actions[rows, starts] - BEGIN_VERB, starts, np.nonzero(is_last)[1] + 1
        roles: list[list[Role]] = [[] for _ in actions]
        for row, label, start, end in np.column_stack(spans).tolist():
            roles[row].append(Role(self.labels[label], start, end))
        return roles

    def describe(self, state: Labelling, row: int, sentence: Sentence) -> str:
        predicate, position, words = state.predicate[row], state.position[row], sentence.words
        if predicate == state.length[row]:
            return "finished"
        if predicate == FINDING:
            found = [words[at] for at in np.flatnonzero(state.is_predicate[row])]
            done = f"predicates: {', '.join(found)}"
        else:
            [roles] = self._roles(state.actions[row, predicate, None])
            frame = Frame(predicate, tuple(roles))
            done = f"{words[predicate]}: {frame.bracketed(words[:position])}"
        return f"{done.rstrip()} | {' '.join(words[position : position + 4])}"

    def action_name(self, state: Labelling, row: int, action: int) -> str:
        return self.names[action]

    def action_origins(self, old: Self) -> Origins:
        return Origins.by_name(self.names, old.names, lambda _: OUTSIDE)


@compiled
def _legal(predicate: Ints, position: Ints, opened: Ints, width: int) -> Bools:
    legal = np.zeros((len(predicate), width), np.bool_)
    for row in range(len(predicate)):
        if predicate[row] == FINDING:
            legal[row, SKIP] = legal[row, PREDICATE] = True
        elif position[row] == predicate[row]:
            legal[row, BEGIN_VERB] = True
        else:
            legal[row, OUTSIDE] = True
            legal[row, CONTINUE] = opened[row] != NONE
            for action in range(BEGIN_VERB + 1, width):
                legal[row, action] = True
    return legal


@compiled
def _label(
    taken: Ints,
    is_predicate: Bools,
    predicate: Ints,
    position: Ints,
    opened: Ints,
    latest: Ints,
    actions: Ints,
) -> None:
    for row, action in enumerate(actions):
        if predicate[row] == FINDING:
            is_predicate[row, position[row]] = action == PREDICATE
            continue
        taken[row, predicate[row], position[row]] = action
        if action == OUTSIDE:
            opened[row] = NONE
        elif action != CONTINUE:
            opened[row], latest[row] = position[row], action


@compiled
def _move(
    length: Ints,
    is_predicate: Bools,
    predicate: Ints,
    position: Ints,
    opened: Ints,
    latest: Ints,
    used: Ints,
) -> None:
    """Go to the next word, or after the last one to the next predicate."""
    for row in range(len(length)):
        position[row] += 1
        if position[row] == length[row]:
            position[row], opened[row], latest[row], used[row] = 0, NONE, OUTSIDE, 0
            predicate[row] += 1
            while predicate[row] < length[row] and not is_predicate[row, predicate[row]]:
                predicate[row] += 1


@compiled
def _observe(
    length: Ints,
    predicate: Ints,
    position: Ints,
    opened: Ints,
    latest: Ints,
    used: Ints,
    buckets: Ints,
) -> Ints:
    """Four words: this one, the predicate, the previous and the open span's first. Five symbols:
    the open role, the latest role, the distances to the predicate and that first word, and `used`.
    """
    seen, zero = np.full((len(length), TOKEN_SLOTS + 5), NONE, np.int64), len(buckets) // 2
    for row, word in enumerate(position):
        seen[row, WORD_SLOT], seen[row, 2] = word + 1, word  # The encoder's first word is 1.
        if predicate[row] == FINDING or predicate[row] == length[row]:
            continue
        seen[row, PREDICATE_SLOT] = predicate[row] + 1
        seen[row, 4], seen[row, 5] = OUTSIDE, latest[row]
        seen[row, 6], seen[row, 8] = buckets[zero + word - predicate[row]], used[row]
        if opened[row] != NONE:
            seen[row, 3], seen[row, 4] = opened[row] + 1, latest[row]
            seen[row, 7] = buckets[zero + word - opened[row]]
    return seen

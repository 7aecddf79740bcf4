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
_LENGTH, _PREDICATE = 0, 1

TOKEN_SLOTS = 4
WORD_SLOT, PREDICATE_SLOT = 0, 1
_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 15, 21, 31])
_OFFSETS = np.arange(-MAX_LENGTH - 1, MAX_LENGTH + 2)
_BUCKETS = len(_STEPS) + np.sign(_OFFSETS) * np.searchsorted(_STEPS, abs(_OFFSETS), "right")
DISTANCES = 2 * len(_STEPS) + 2
_CORE, _CORE_SETS = re.compile("B-A(?:RG)?([0-4])"), 2**5


def distance_buckets(offsets: Ints) -> Ints:
    """Exact near 0 and coarser further off, keeping the sign."""
    return _BUCKETS[offsets + MAX_LENGTH + 1]


@define(eq=False)
class Labelling(State):
    """`actions[row, predicate, word]` are those taken. A row of `cursor` holds six numbers.

    `length` is the sentence's. `predicate` is the one being labelled: `FINDING` before the first,
    `length` after the last. `position` is the next word's. `opened` is where the span of the last
    word began, or `NONE`. `latest` is the action that began the latest span, and `used` has a bit
    for each core role that this predicate has.
    """

    is_predicate: Bools
    actions: Ints
    cursor: Ints


class RoleLabeller(MDP[Labelling]):
    def __init__(self, roles: Sequence[str]) -> None:
        self.labels = [VERB, *roles]
        self.begin = {label: action for action, label in enumerate(self.labels, BEGIN_VERB)}
        self.names = ["skip", "predicate", "O", "I", *(f"B-{label}" for label in self.labels)]
        cores = map(_CORE.fullmatch, self.names)
        self._core_bits = np.array([1 << int(core[1]) if core else 0 for core in cores], np.int64)
        # Columns of one size share embeddings, so those that can grow are odd and the others even.
        self.symbols = [len(self.names) | 1] * 2 + [DISTANCES] * 2 + [_CORE_SETS]

    def start(self, sentences: Sequence[Sentence]) -> Labelling:
        if (longest := max(map(len, sentences))) > MAX_LENGTH:
            opening = " ".join(max(sentences, key=len).words[:5])
            raise SpgError(
                f"the sentence that starts {opening[:60]!r} has {longest:,} words, and the limit "
                f"for roles is {MAX_LENGTH}; split it"
            )
        is_predicate, cursor = np.zeros((len(sentences), longest), bool), []
        for row, sentence in enumerate(sentences):
            predicate = FINDING
            if (given := sentence.fields.get(PREDICATES)) is not None:
                is_predicate[row, list(given)] = True
                predicate = min(given, default=len(sentence))
            cursor.append((len(sentence), predicate, 0, NONE, OUTSIDE, 0))
        actions = np.full((len(sentences), longest, longest), OUTSIDE, np.int16)
        return Labelling(np.arange(len(cursor)), is_predicate, actions, np.array(cursor, np.int64))

    def finished(self, state: Labelling) -> Bools:
        return state.cursor[:, _PREDICATE] == state.cursor[:, _LENGTH]

    def legal(self, state: Labelling) -> Bools:
        return _legal(state.cursor, len(self.names))

    def advance(self, state: Labelling, actions: Ints) -> None:
        _advance(state.cursor, state.is_predicate, state.actions, actions, self._core_bits)

    def observe(self, state: Labelling) -> Ints:
        return _observe(state.cursor, _BUCKETS)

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
        (length, predicate, position, *_), words = state.cursor[row], sentence.words
        if predicate == length:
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
def _legal(cursor: Ints, width: int) -> Bools:
    legal = np.zeros((len(cursor), width), np.bool_)
    for row, (_, predicate, position, opened, _, _) in enumerate(cursor):
        if predicate == FINDING:
            legal[row, SKIP] = legal[row, PREDICATE] = True
        elif position == predicate:
            legal[row, BEGIN_VERB] = True
        else:
            legal[row, OUTSIDE] = True
            legal[row, CONTINUE] = opened != NONE
            legal[row, BEGIN_VERB + 1 :] = True
    return legal


@compiled
def _advance(cursor: Ints, is_predicate: Bools, taken: Ints, actions: Ints, bits: Ints) -> None:
    """Label a word, and go to the next, or after the last one to the next predicate."""
    for row, action in enumerate(actions.astype(np.int64)):
        length, predicate, position, opened, latest, used = cursor[row]
        if predicate == FINDING:
            is_predicate[row, position] = action == PREDICATE
        else:
            taken[row, predicate, position] = action
        if action == OUTSIDE:
            opened = NONE
        elif action >= BEGIN_VERB:
            opened, latest, used = position, action, used | bits[action]
        if (position := position + 1) == length:
            predicate, position, opened, latest, used = predicate + 1, 0, NONE, OUTSIDE, 0
            while predicate < length and not is_predicate[row, predicate]:
                predicate += 1
        for column, value in enumerate((length, predicate, position, opened, latest, used)):
            cursor[row, column] = value


@compiled
def _observe(cursor: Ints, buckets: Ints) -> Ints:
    """Four words: this one, the predicate, the previous and the open span's first. Five symbols:
    the open role, the latest role, the distances to the predicate and that first word, and `used`.
    """
    seen, zero = np.full((len(cursor), TOKEN_SLOTS + 5), NONE, np.int64), len(buckets) // 2
    for row, (length, predicate, word, opened, latest, used) in enumerate(cursor):
        seen[row, WORD_SLOT], seen[row, 2] = word + 1, word  # The encoder's first word is 1.
        if predicate in (FINDING, length):
            continue
        seen[row, PREDICATE_SLOT] = predicate + 1
        seen[row, 4], seen[row, 5] = OUTSIDE, latest
        seen[row, 6], seen[row, 8] = buckets[zero + word - predicate], used
        if opened != NONE:
            seen[row, 3], seen[row, 4] = opened + 1, latest
            seen[row, 7] = buckets[zero + word - opened]
    return seen

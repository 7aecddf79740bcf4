"""Entity recognition: its MDP, oracle and metric.

Whatever scheme the files use, the actions are O, then B and I for each type. I is legal only after
B or I of its type, so every output is well formed and has exactly one derivation.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from spg import Bools, DynamicOracle, Example, Floats, Ints, Part, PartF1, Sentence
from spg_seq.labeller import OPEN, Labelling, Tagger
from spg_seq.schemes import Entity, encode, in_order, taggable

Entities = tuple[Entity, ...]

OUTSIDE = 0


def assembled(parts: Iterable[Part]) -> Entities:
    return in_order(Entity(*part[:3]) for part in parts if part.label != "_")


def _begins(actions: Ints) -> Bools:
    return (actions > OUTSIDE) & (actions % 2 == 1)


def _continues(actions: Ints) -> Bools:
    return (actions > OUTSIDE) & (actions % 2 == 0)


class Chunker(Tagger):
    def __init__(self, types: Sequence[str], window: int) -> None:
        super().__init__(["O", *(f"{m}-{label}" for label in types for m in "BI")], window)
        self.types = list(types)
        actions = np.arange(len(self.labels))
        self._follows = np.tile(~_continues(actions), (len(actions) + 1, 1))  # The last is NONE's.
        for begin in actions[_begins(actions)]:
            self._follows[[begin, begin + 1], begin + 1] = True

    def legal(self, state: Labelling) -> Bools:
        return self._follows[state.last()]

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Entities]:
        found: list[list[Entity]] = [[] for _ in range(len(state))]
        starts, is_last = np.nonzero(_begins(state.labels)), state.labels > OUTSIDE
        is_last[:, :-1] &= ~_continues(state.labels[:, 1:])
        entities = np.column_stack([*starts, np.nonzero(is_last)[1] + 1, state.labels[starts]])
        for row, start, end, begin in entities.tolist():
            found[row].append(Entity(self.types[begin // 2], start, end))
        return list(map(tuple, found))

    def actions_for(self, example: Example) -> Any:
        tags = encode(example.known(assembled), len(example.sentence), "iob2")
        actions = np.array([self._numbers.get(f"{tag[0]}-{tag[2:]}", OUTSIDE) for tag in tags])
        if constraint := example.constraint:
            actions[[t == "O" and n not in constraint.settled for n, t in enumerate(tags)]] = OPEN
        return actions


class EntityOracle(DynamicOracle[Labelling]):
    """It is exact for the number of wrong and of missed entities, of those that are settled."""

    heeds_constraints = True

    def __init__(self, chunker: Chunker) -> None:
        self._chunker = chunker

    def path(self, example: Example) -> Ints:
        return np.maximum(self._chunker.actions_for(example), OUTSIDE)

    def reachable(self, example: Example) -> bool:
        built = (entity for entity in taggable(example.gold) if entity.label in self._chunker.types)
        return set(built) == set(example.gold)

    def completed(self, output: Entities, example: Example) -> Entities:
        if not example.constraint:
            return output
        given = example.known(assembled)
        taken = {word for entity in given for word in range(entity.start, entity.end)}
        others = (own for own in output if taken.isdisjoint(range(own.start, own.end)))
        return in_order([*given, *others])

    def targets(self, examples: Sequence[Example]) -> Ints:
        return self._chunker.numbered(examples)

    def costs(self, state: Labelling, targets: Ints) -> Floats:
        actions, words = np.arange(len(self._chunker.labels)), np.arange(targets.shape[1])
        due = targets[state.example, np.minimum(state.position, state.length - 1), None]
        misses = _begins(due) & (actions != due)
        invents = _begins(actions) & (actions != due) & (due != OPEN)

        # An open entity that is right so far becomes both a wrong and a missed one if it is
        # closed too early or too late.
        opened = (_begins(state.labels) * words).max(axis=1, keepdims=True)
        inside = (opened <= words) & (words < state.position[:, None])
        is_wrong = (inside & (state.labels != targets[state.example])).any(axis=1)
        right = (state.last() > OUTSIDE) & ~is_wrong
        spoils = right[:, None] & (_continues(actions) != _continues(due))

        # One that has no settled word so far becomes a wrong one with its first.
        is_judged = (inside & (targets[state.example] != OPEN)).any(axis=1, keepdims=True)
        strays = ~is_judged & _continues(actions) & (due != OPEN)
        return 2.0 * spoils + misses + invents + strays

    def loss(self, output: Entities, example: Example) -> float:
        matched, gold, predicted = EntityScores().count(output, example)
        return gold + predicted - 2 * matched


class EntityScores(PartF1):
    def parts(self, output: Iterable[Entity], example: Example) -> Iterable[Part]:
        return [part for entity in output if example.judges(part := Part(*entity))]


class TaggableScores(EntityScores):
    """For the reward, which asks only for what tags can say."""

    def parts(self, output: Iterable[Entity], example: Example) -> Iterable[Part]:
        return super().parts(taggable(output), example)

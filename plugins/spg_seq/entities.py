"""Entity recognition: its MDP, oracle, reward and metric.

Whatever scheme the files use, the actions are O, then B and I for each type. I is legal only after
B or I of its type, so every output is well formed and has exactly one derivation.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import astuple, define

from spg import Bools, DynamicOracle, Example, Floats, Guide, Ints, Metric, Part, Reward, Sentence
from spg_seq.labeller import NONE, Labelling, Tagger
from spg_seq.schemes import Entity, taggable

Entities = tuple[Entity, ...]

OUTSIDE = 0


@define(eq=False)
class Chunking(Labelling):
    """`opened` is where the latest entity began."""

    opened: Ints


class Targets(NamedTuple):
    """[examples, words + 1]. At the start of a gold entity of known type: its B action and end."""

    begin: Ints
    end: Ints


def _begins(actions: Ints) -> Bools:
    return (actions > OUTSIDE) & (actions % 2 == 1)


def _continues(actions: Ints) -> Bools:
    return (actions > OUTSIDE) & (actions % 2 == 0)


class Chunker(Tagger):
    def __init__(self, types: Sequence[str], window: int) -> None:
        super().__init__(["O", *(f"{m}-{label}" for label in types for m in "BI")], window)
        self.types = list(types)
        self.begin = {label: 2 * number + 1 for number, label in enumerate(types)}
        actions = np.arange(len(self.labels))
        self._follows = np.tile(~_continues(actions), (len(actions) + 1, 1))  # The last is NONE's.
        for begin in self.begin.values():
            self._follows[[begin, begin + 1], begin + 1] = True

    def start(self, sentences: Sequence[Sentence]) -> Chunking:
        labelling = astuple(super().start(sentences), recurse=False)
        return Chunking(*labelling, np.zeros(len(sentences), np.int64))  # type: ignore[call-arg]

    def legal(self, state: Labelling) -> Bools:
        return self._follows[state.recent[:, 0]]

    def advance(self, state: Chunking, actions: Ints) -> None:  # type: ignore[override]
        np.copyto(state.opened, state.position, where=_begins(actions))
        super().advance(state, actions)

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Entities]:
        found: list[list[Entity]] = [[] for _ in range(len(state))]
        for row, begin, start, end in np.column_stack(spans(state)).tolist():
            found[row].append(Entity(self.types[begin // 2], start, end))
        return list(map(tuple, found))

    def actions_for(self, example: Example) -> Any:
        actions = np.full(len(example.sentence), OUTSIDE)
        for label, start, end in taggable(example.gold):
            if begin := self.begin.get(label):
                actions[start], actions[start + 1 : end] = begin, begin + 1
        return actions

    def targets(self, examples: Sequence[Example]) -> Targets:
        shape = len(examples), max(len(example.sentence) for example in examples) + 1
        targets = Targets(np.full(shape, NONE), np.full(shape, NONE))
        for number, example in enumerate(examples):
            for label, start, end in taggable(example.gold):
                if label in self.begin:
                    targets.begin[number, start] = self.begin[label]
                    targets.end[number, start] = end
        return targets


def spans(state: Labelling) -> tuple[Ints, Ints, Ints, Ints]:
    """Every entity of every row: the row, its B action, its start and its end."""
    rows, starts = np.nonzero(_begins(state.labels))
    last = state.labels > OUTSIDE
    last[:, :-1] &= ~_continues(state.labels[:, 1:])
    return rows, state.labels[rows, starts], starts, np.nonzero(last)[1] + 1


class EntityOracle(DynamicOracle[Chunking]):
    """It is exact for the number of wrong and of missed entities."""

    def __init__(self, chunker: Chunker) -> None:
        self._chunker = chunker

    def path(self, example: Example) -> Ints:
        return self._chunker.actions_for(example)

    def reachable(self, example: Example) -> bool:
        known = (entity for entity in taggable(example.gold) if entity.label in self._chunker.begin)
        return set(known) == set(example.gold)

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        if not any(example.constraint for example in examples):
            return None
        longest = max(len(example.sentence) for example in examples)
        allowed = np.ones((len(examples), longest + 1, len(self._chunker.labels)), bool)
        for rows, example in zip(allowed, examples, strict=True):
            self._narrow(rows, example)
        return lambda state, _: allowed[state.example, state.position]

    def _narrow(self, allowed: Bools, example: Example) -> None:
        """`allowed` is [words + 1, actions]."""
        actions, constraint = np.arange(allowed.shape[1]), example.constraint
        settled = constraint.settled if constraint else range(len(example.sentence))
        allowed[list(settled)] = actions == OUTSIDE
        entities = (
            [Entity(*part[:3]) for part in constraint.accepted] if constraint else example.gold
        )
        for label, start, end in taggable(sorted(entities, key=lambda entity: entity[1:])):
            allowed[start:end] = True
            if begin := self._chunker.begin.get(label):
                allowed[start], allowed[start + 1 : end] = actions == begin, actions == begin + 1
                allowed[end] &= ~_continues(actions)

    def targets(self, examples: Sequence[Example]) -> Targets:
        return self._chunker.targets(examples)

    def costs(self, state: Chunking, targets: Targets) -> Floats:
        actions = np.arange(len(self._chunker.labels))
        due = targets.begin[state.example, state.position, None]
        misses = (due != NONE) & (actions != due)
        invents = _begins(actions) & (actions != due)

        # An open entity that is right so far becomes both a wrong and a missed one if it is
        # closed too early or too late.
        previous = state.recent[:, 0]
        begin = targets.begin[state.example, state.opened]
        end = targets.end[state.example, state.opened]
        right = (previous > OUTSIDE) & (previous - _continues(previous) == begin)
        right &= state.position <= end
        spoils = right[:, None] & (_continues(actions) != (state.position < end)[:, None])
        return 2.0 * spoils + misses + invents

    def loss(self, output: Entities, example: Example) -> float:
        return len(set(output) ^ set(example.gold))


class SentenceF1(Reward[Labelling]):
    """From 0 to 1. Finding nothing where there is nothing earns 1."""

    def __init__(self, chunker: Chunker) -> None:
        self._chunker = chunker

    def __call__(self, state: Labelling, examples: Sequence[Example]) -> Floats:
        targets = self._chunker.targets(examples)
        rows, begins, starts, ends = spans(state)
        places = state.example[rows], starts
        right = (targets.begin[places] == begins) & (targets.end[places] == ends)
        matched = np.bincount(rows[right], minlength=len(state))
        gold = np.array([len(taggable(example.gold)) for example in examples])[state.example]
        total = gold + np.bincount(rows, minlength=len(state))
        return np.divide(2 * matched, total, np.ones(len(state)), where=total > 0)

    def maximum(self, examples: Sequence[Example]) -> Floats:
        return np.ones(len(examples))


class EntityScores(Metric):
    key = "f1"

    def count(self, output: Entities, example: Example) -> Sequence[float]:
        return len(set(output) & set(example.gold)), len(example.gold), len(output)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        matched, gold, predicted = map(int, totals)
        return {
            "precision": 100 * matched / max(predicted, 1),
            "recall": 100 * matched / max(gold, 1),
            "f1": 200 * matched / max(gold + predicted, 1),
            "matched": matched,
            "gold": gold,
            "predicted": predicted,
        }

    def parts(self, output: Entities, example: Example) -> Iterable[Part]:
        return [Part(*entity, getattr(entity, "margins", None)) for entity in output]

"""Sentence F1 as a reward."""

from collections.abc import Sequence

import numpy as np

from spg import MAX_WORDS, Example, Floats, Ints, Reward, compiled, padded
from spg_con.evalb import BracketF1, Rules
from spg_con.systems.base import BracketMDP, BracketState

_FENCEPOSTS = MAX_WORDS + 1


class F1Reward(Reward[BracketState]):
    """The scorer's F1 of one sentence, from 0 to 1. It is 1 if neither side has a bracket."""

    def __init__(self, mdp: BracketMDP, rules: Rules) -> None:
        self.mdp = mdp
        self.rules = rules
        names = [rules.label(label) for label in mdp.labels]
        self._numbers = {name: number for number, name in enumerate(names) if name is not None}
        numbers = [-1 if name is None else self._numbers[name] for name in names]
        self._label_numbers = np.array(numbers, np.int64)

    def __call__(self, state: BracketState, examples: Sequence[Example]) -> Floats:
        if any(example.constraint for example in examples):
            metric = BracketF1(self.rules)
            outputs = self.mdp.output(state, [example.sentence for example in examples])
            counts = map(metric.count, outputs, [examples[number] for number in state.example])
            return np.array([metric.scores(own)["f1"] / 100 for own in counts])
        positions = [self.rules.positions(example.sentence) for example in examples]
        unseen = len(self.mdp.labels)
        gold = [
            [
                (self._numbers.get(name, unseen) * _FENCEPOSTS + start) * _FENCEPOSTS + end
                for name, start, end in self.rules.counted(example.gold, fenceposts)
            ]
            for example, fenceposts in zip(examples, positions, strict=True)
        ]
        return _f1(
            *self.mdp.brackets(state),
            state.example,
            self._label_numbers,
            padded(positions),
            padded(gold),
            np.array([len(keys) for keys in gold]),
        )

    def maximum(self, examples: Sequence[Example]) -> Floats:
        return np.ones(len(examples))


@compiled
def _f1(
    brackets: Ints,
    offsets: Ints,
    example: Ints,
    label_numbers: Ints,
    positions: Ints,
    gold: Ints,
    gold_count: Ints,
) -> Floats:
    scores = np.ones(len(example))
    for row, sentence in enumerate(example):
        keys = gold[sentence, : gold_count[sentence]]
        used = np.zeros(len(keys), np.bool_)
        matched = predicted = 0
        for bracket in brackets[offsets[row] : offsets[row + 1]]:
            label = label_numbers[bracket[0]]
            start, end = positions[sentence, bracket[1]], positions[sentence, bracket[2]]
            if label < 0 or start == end:
                continue
            predicted += 1
            key = (label * _FENCEPOSTS + start) * _FENCEPOSTS + end
            for candidate in range(len(keys)):
                if keys[candidate] == key and not used[candidate]:
                    used[candidate] = True
                    matched += 1
                    break
        if predicted + len(keys):
            scores[row] = 2 * matched / (predicted + len(keys))
    return scores

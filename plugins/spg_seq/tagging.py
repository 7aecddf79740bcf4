"""Tagging: its MDP, oracle, reward and metric."""

from collections.abc import Callable, Sequence

import numpy as np

from spg import DynamicOracle, Example, Floats, Ints, Metric, Reward, Sentence, padded
from spg_seq.labeller import NONE, Labeller, Labelling

Tags = tuple[str, ...]

_UNSEEN = NONE - 1


class Tagger(Labeller):
    def __init__(self, labels: Sequence[str], window: int) -> None:
        super().__init__(labels, window)
        self._numbers = {label: number for number, label in enumerate(labels)}

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Tags]:
        rows = zip(state.labels.tolist(), state.length.tolist(), strict=True)
        return [tuple(self.labels[label] for label in row[:length]) for row, length in rows]

    def numbered(self, examples: Sequence[Example]) -> Ints:
        """[examples, words]: the gold labels. Padding and unseen tags match no label."""
        number = self._numbers.get
        return padded([[number(tag, _UNSEEN) for tag in e.gold] for e in examples], _UNSEEN)


class TagOracle(DynamicOracle[Labelling]):
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    def path(self, example: Example) -> Ints:
        return self._tagger.numbered([example])[0].clip(min=0)

    def reachable(self, example: Example) -> bool:
        return _UNSEEN not in self._tagger.numbered([example])

    def targets(self, examples: Sequence[Example]) -> Ints:
        return self._tagger.numbered(examples)

    def costs(self, state: Labelling, targets: Ints) -> Floats:
        gold = targets[state.example, np.minimum(state.position, state.length - 1), None]
        return ((gold != np.arange(len(self._tagger.labels))) & (gold != _UNSEEN)).astype(float)


class CorrectTags(Reward[Labelling]):
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    def __call__(self, state: Labelling, examples: Sequence[Example]) -> Floats:
        gold = self._tagger.numbered(examples)[state.example]
        return (state.labels == gold).sum(axis=1, dtype=float)

    def loss_so_far(self, examples: Sequence[Example]) -> Callable[[Labelling], Floats]:
        gold = self._tagger.numbered(examples)
        return lambda state: state.position - (state.labels == gold[state.example]).sum(1, float)

    def maximum(self, examples: Sequence[Example]) -> Floats:
        return np.array([len(example.sentence) for example in examples], float)


class Accuracy(Metric):
    key = "accuracy"

    def count(self, output: Tags, example: Example) -> Sequence[float]:
        return sum(tag == gold for tag, gold in zip(output, example.gold, strict=True)), len(output)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        correct, words = totals
        return {"accuracy": 100 * correct / words, "words": int(words)}

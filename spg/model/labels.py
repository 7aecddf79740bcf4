"""Scores for each label, and the commonest confusions."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from spg.core.parts import Part

_CONFUSIONS = 20


class LabelCounts:
    def __init__(self) -> None:
        self._gold: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._matched: Counter[str] = Counter()
        self._confused: Counter[tuple[str, str]] = Counter()

    def add(self, gold: Iterable[Part], predicted: Iterable[Part]) -> None:
        """A confusion is a part that is right but for its label."""
        wanted, found = Counter(gold), Counter(predicted)
        self._gold.update(part.label for part in wanted.elements())
        self._predicted.update(part.label for part in found.elements())
        self._matched.update(part.label for part in (wanted & found).elements())
        wrong: dict[Any, list[str]] = {}
        for part in (found - wanted).elements():
            wrong.setdefault(part[1:], []).append(part.label)
        for part in (wanted - found).elements():
            if labels := wrong.get(part[1:]):
                self._confused[part.label, labels.pop(0)] += 1

    def scores(self) -> dict[str, Any]:
        labels = sorted(self._gold | self._predicted, key=lambda label: (-self._gold[label], label))
        confusions = sorted(self._confused.items(), key=lambda item: (-item[1], item[0]))
        return {
            "labels": {label: self._of(label) for label in labels},
            "confusions": [
                {"gold": gold, "predicted": predicted, "count": count}
                for (gold, predicted), count in confusions[:_CONFUSIONS]
            ],
        }

    def _of(self, label: str) -> dict[str, float]:
        matched, gold, predicted = self._matched[label], self._gold[label], self._predicted[label]
        return {
            "precision": 100 * matched / max(predicted, 1),
            "recall": 100 * matched / max(gold, 1),
            "f1": 200 * matched / (gold + predicted),
            "gold": gold,
            "predicted": predicted,
        }

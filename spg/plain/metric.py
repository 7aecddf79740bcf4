"""The corpus scores that any reward gives."""

from collections.abc import Callable, Sequence
from typing import Any

from spg.core.example import Example
from spg.core.reward import Metric
from spg.plain.oracle import naming


class MeanScore(Metric):
    """`percent_of_best` is accuracy for a reward that counts, and mean F1 for an F1."""

    key = "mean_score"

    def __init__(self, score: Callable[[Any, Any], float]) -> None:
        self._score = score

    def count(self, output: Any, example: Example) -> Sequence[float]:
        gold = example.gold
        with naming(example):
            earned, best = self._score(output, gold), self._score(gold, gold)
        return float(earned), float(best), output == gold, 1

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        earned, best, exact, sentences = totals
        share = {"percent_of_best": 100 * earned / best} if best > 0 else {}
        return {self.key: earned / sentences, **share, "exact_match": 100 * exact / sentences}

"""Scores for each label, and the commonest confusions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spg.core.example import Example
from spg.core.optional import has
from spg.core.parts import Part
from spg.core.task import Task

_CONFUSIONS, LINK = 20, " (link)"


def scored_parts(task: Task) -> Callable[[Any, Example], list[Part]] | None:
    """The function that gives an output's parts that count. None if only whole outputs do."""
    if has(metric := task.metric(), "parts"):
        return lambda output, example: list(metric.parts(output, example))
    if has(task, "parts") and not task.reads_strings:
        return lambda output, e: list(filter(e.judges, task.parts(e.sentence, output)))
    return None


def differences(
    wanted: Iterable[Part], found: Iterable[Part]
) -> Iterator[tuple[Part | None, Part | None]]:
    """Each error as gold's part and the output's. It has both if only the label is wrong."""
    gold, predicted = Counter(wanted), Counter(found)
    wrong: dict[Any, list[Part]] = defaultdict(list)
    for part in (predicted - gold).elements():
        wrong[part[1:]].append(part)
    for part in (gold - predicted).elements():
        yield part, wrong[part[1:]].pop(0) if wrong[part[1:]] else None
    yield from ((None, part) for parts in wrong.values() for part in parts)


Label = tuple[str, bool]
"""A name, and whether it is a link's. A corpus may give a span and a link the same name."""


class LabelCounts:
    def __init__(self) -> None:
        self._gold: Counter[Label] = Counter()
        self._predicted: Counter[Label] = Counter()
        self._missed: Counter[Label] = Counter()
        self._confused: Counter[tuple[Label, Label]] = Counter()

    def add(self, gold: Sequence[Part], predicted: Sequence[Part]) -> None:
        self._gold.update(map(_label, gold))
        self._predicted.update(map(_label, predicted))
        for wanted, found in differences(gold, predicted) if gold != predicted else ():
            if wanted:
                self._missed[_label(wanted)] += 1
            if wanted and found:
                self._confused[_label(wanted), _label(found)] += 1

    def scores(self) -> dict[str, Any]:
        labels = sorted(self._gold | self._predicted, key=lambda label: (-self._gold[label], label))
        confusions = sorted(self._confused.items(), key=lambda item: (-item[1], item[0]))
        spans = {name for name, is_link in labels if not is_link}
        return {
            "labels": {
                name + LINK * (is_link and name in spans): self._of((name, is_link))
                for name, is_link in labels
            },
            "confusions": [
                {"gold": gold[0], "predicted": predicted[0], "count": count}
                for (gold, predicted), count in confusions[:_CONFUSIONS]
            ],
        }

    def _of(self, label: Label) -> dict[str, float]:
        gold, predicted = self._gold[label], self._predicted[label]
        matched = gold - self._missed[label]
        return {
            "precision": 100 * matched / max(predicted, 1),
            "recall": 100 * matched / max(gold, 1),
            "f1": 200 * matched / (gold + predicted),
            "gold": gold,
            "predicted": predicted,
        }


def _label(part: Part) -> Label:
    return part.label, isinstance(part.anchor, tuple)

"""Labelled bracket F1, counted as EVALB counts it."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from attrs import frozen

from spg import Example, InputError, Location, Part, PartF1, Sentence, SpgError
from spg.data import read_lines
from spg_con.labels import category, function_tags
from spg_con.partial import judged
from spg_con.trees import Brackets

_IGNORED_KEYS = {"DEBUG", "MAX_ERROR", "CUTOFF_LEN", "DELETE_LABEL_FOR_LENGTH", "QUOTE_LABEL"}
_VALUES = {"LABELED": 1, "DELETE_LABEL": 1, "EQ_LABEL": 2, "EQ_WORD": 2}


@frozen
class Rules:
    """What counts as a bracket. The scorer and the reward both ask this class."""

    deleted: frozenset[str]
    """Words with these tags vanish, as do the brackets with these labels."""
    equal: dict[str, str]
    labelled: bool = True
    cut_at_hash: bool = False

    def positions(self, sentence: Sentence) -> list[int]:
        """For each of the n + 1 places between words, how many counted words precede it."""
        if sentence.tags is None:
            return list(range(len(sentence) + 1))
        return list(accumulate((tag not in self.deleted for tag in sentence.tags), initial=0))

    def label(self, label: str) -> str | None:
        """The name under which a label is matched, or None if its brackets do not count."""
        label = category(label)
        if self.cut_at_hash:
            label = label.partition("#")[0]
        if label in self.deleted:
            return None
        return self.equal.get(label, label) if self.labelled else ""

    def counted(self, brackets: Brackets, positions: Sequence[int]) -> list[tuple[str, int, int]]:
        """The brackets that count. Deleting words can make two of them equal."""
        return [
            (name, positions[start], positions[end])
            for label, start, end in brackets
            if positions[start] < positions[end] and (name := self.label(label)) is not None
        ]


_NAMED_RULES = {
    "collins": Rules(frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}), {"PRT": "ADVP"}),
    "spmrl": Rules(frozenset({"TOP", "ROOT", "S1", "VROOT", "-NONE-"}), {}, cut_at_hash=True),
}


def inlined(source: str) -> str:
    """A name of rules, or the text of a parameter file in place of its path.

    A model keeps the text, so that it does not need the file.
    """
    if "\n" in source or source.lower() in _NAMED_RULES:
        return source
    if not Path(source).is_file():
        raise SpgError(f"--evalb must be collins, spmrl or a .prm file; there is no file {source}")
    text = "".join(f"{line.text}\n" for line in read_lines(source)) or "\n"
    _parse_parameters(text, source)
    return text


def rules_of(source: str) -> Rules:
    source = inlined(source)
    return _NAMED_RULES.get(source.lower()) or _parse_parameters(source, "--evalb")


def _parse_parameters(text: str, path: str) -> Rules:
    deleted, labelled = set(), True
    equal: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        key, *values = line.split() or ["#"]
        if key.startswith("#") or key in _IGNORED_KEYS:
            continue
        if key not in _VALUES:
            raise InputError(Location(path, number), f"{key[:40]!r} is not an EVALB parameter")
        if len(values) < _VALUES[key]:
            raise InputError(Location(path, number), f"{key} needs {_VALUES[key]} value(s)")
        if key == "LABELED":
            if values[0] not in ("0", "1"):
                raise InputError(Location(path, number), "LABELED must be 0 or 1")
            labelled = values[0] == "1"
        elif key == "DELETE_LABEL":
            deleted.add(values[0])
        elif key == "EQ_LABEL":
            kept, merged = (equal.setdefault(label, label) for label in values[:2])
            equal = {label: kept if name == merged else name for label, name in equal.items()}
    return Rules(frozenset(deleted), equal, labelled)


class BracketF1(PartF1):
    """Words are deleted by their gold tags on both sides, so no sentence is ever left out.

    `function_tags` adds `function_f1`: the F1 of the function tags on matched brackets.
    """

    def __init__(self, rules: Rules | None = None, function_tags: bool = False) -> None:
        self.rules = rules or rules_of("collins")
        self.function_tags = function_tags

    def count(self, output: Brackets, example: Example) -> tuple[int, ...]:
        """Matched, gold and predicted brackets; exact matches; sentences.

        With `function_tags`, the matched, gold and predicted tags follow.
        """
        positions, output = self.rules.positions(example.sentence), judged(output, example)
        gold = Counter(self.rules.counted(example.gold, positions))
        predicted = Counter(self.rules.counted(output, positions))
        matched = gold & predicted
        counts = matched.total(), gold.total(), predicted.total(), gold == predicted, 1
        if not self.function_tags:
            return counts
        wanted, found = (
            Counter(
                (key, tag)
                for bracket in brackets
                for key in self.rules.counted((bracket,), positions)
                if key in matched
                for tag in function_tags(bracket[0])
            )
            for brackets in (example.gold, output)
        )
        return *counts, (wanted & found).total(), wanted.total(), found.total()

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        _, gold, predicted, exact, sentences, *tags = map(int, totals)
        scores = super().scores(totals[:3]) | {"exact_match": 100 * exact / max(sentences, 1)}
        if gold == predicted == 0:  # Nothing is wrong.
            scores |= dict.fromkeys(("precision", "recall", "f1", "exact_match"), 100.0)
        if self.function_tags:
            right, wanted, found = tags
            scores["function_f1"] = 200 * right / (wanted + found) if wanted + found else 100.0
        return scores

    def of(self, output: Brackets, example: Example) -> float:
        return self.scores(self.count(output, example))["f1"] / 100

    def parts(self, output: Brackets, example: Example) -> list[Part]:
        positions = self.rules.positions(example.sentence)
        return [Part(*own) for own in self.rules.counted(judged(output, example), positions)]

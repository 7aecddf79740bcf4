"""A picture of a predicted tree, whose errors are those that the scorer counts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from spg import Example, Part, draw_parts
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR, INK
from spg_con.evalb import Rules, rules_of
from spg_con.trees import Bracket, Brackets


def draw_tree(example: Example, output: Brackets, rules: Rules | None = None) -> Any:
    scorer, gold = rules or rules_of("collins"), output if example.gold is None else example.gold
    positions = scorer.positions(example.sentence)

    def compared(own: Brackets, others: Brackets) -> Iterator[tuple[Bracket, bool]]:
        """Each bracket, the innermost first, and whether it counts but has no match."""
        available = Counter(scorer.counted(others, positions))
        for bracket in reversed(own):
            available.subtract(keys := scorer.counted((bracket,), positions))
            yield bracket, any(available[key] < 0 for key in keys)

    found = [(Part(*own), wrong) for own, wrong in compared(output, gold)]
    marked = [(p, ERROR_COLOUR if wrong and example.judges(p) else INK) for p, wrong in found]
    marked += [(Part(*own), GOLD_COLOUR) for own, missed in compared(gold, output) if missed]
    return draw_parts(example.sentence.words, marked)

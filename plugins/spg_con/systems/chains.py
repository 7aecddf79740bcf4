"""What the two span parsers share: they label each span once, with a whole unary chain."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from spg import MAX_WORDS, Example, Floats, Ints, Origins, compiled
from spg_con.partial import assembled, settled_before
from spg_con.systems.base import BracketMDP, BracketOracle, S
from spg_con.trees import Brackets, Chain, Span, chains, has_root

NO_LABEL = 0
"""The symbol of the empty chain, which leaves a span out of the tree."""

WIDTH_CLASSES = 8
WIDTH_CLASS = np.digitize(np.arange(MAX_WORDS + 1), [2, 3, 4, 5, 8, 12, 20])
"""By a span's width, a coarse measure of it. The vectors at a span's ends convey that poorly."""


class ChainMDP(BracketMDP[S]):
    def __init__(self, inventory: Mapping[str, Any]) -> None:
        super().__init__([(), *map(tuple, inventory["chains"])], inventory["rootless"])
        self.symbol_numbers = {chain: number for number, chain in enumerate(self.symbols)}

    @staticmethod
    def inventory(trees: Sequence[Brackets]) -> dict[str, Any]:
        counts = Counter(chain for tree in trees for chain in chains(tree).values())
        ranked = sorted(counts, key=lambda chain: (-counts[chain], chain))
        return {"chains": list(map(list, ranked))}

    def label_name(self, symbol: int) -> str:
        return f"LABEL({' '.join(self.symbols[symbol])})" if symbol else "NO-LABEL"

    def action_origins(self, old: Self) -> Origins:
        """Of the labelling actions alone. A new chain starts from the commonest."""
        return Origins.by_name(self.symbols, old.symbols, lambda _: NO_LABEL + 1)


class GoldSpans(NamedTuple):
    """A batch's gold spans. Those of example e are the rows `offsets[e]` to `offsets[e + 1]`.

    A row of `spans` is a start, an end, the span's row in `errors`, and its worth: how much the
    loss rises if the span is never built. `errors` counts the false and missed brackets that each
    symbol would give, and in the next row only the missed ones, for a span with no settled word.
    Its rows 0 and 1 serve the spans that are not gold.
    """

    spans: Ints
    offsets: Ints
    errors: Ints
    settled: Ints


class ChainOracle(BracketOracle[S]):
    """Gold spans never cross, so all that are still reachable can be built together.

    The cost of a structural action is therefore the worth of those that it rules out.
    """

    def __init__(self, mdp: ChainMDP[S]) -> None:
        super().__init__(mdp)
        self._errors: dict[Chain, tuple[Ints, Ints]] = {}

    def gold_symbols(self, gold: Brackets, words: int) -> dict[Span, int] | None:
        """The symbol of each gold span, or None if the tree cannot be built."""
        symbols = {span: self.mdp.symbol_numbers.get(c, -1) for span, c in chains(gold).items()}
        buildable = -1 not in symbols.values() and (self.mdp.rootless or has_root(gold, words))
        return symbols if buildable else None

    def targets(self, examples: Sequence[Example]) -> GoldSpans:
        rows: dict[Chain, int] = {(): 0}
        spans, offsets, settled = [], [0], settled_before(examples)
        for example, before in zip(examples, settled, strict=True):
            for span, chain in chains(example.known(assembled)).items():
                is_open = int(before[span[0]] == before[span[1]])
                row = 2 * rows.setdefault(chain, len(rows))
                spans.append((*span, row, self._judged(chain)[1][is_open]))
            offsets.append(len(spans))
        errors = np.concatenate([self._judged(chain)[0] for chain in rows])
        table = np.array(spans, np.int64).reshape(-1, 4)
        return GoldSpans(table, np.array(offsets), errors, settled)

    def _judged(self, gold: Chain) -> tuple[Ints, Ints]:
        """The two rows of errors for a chain, which may be unseen, and its worth by each."""
        if gold not in self._errors:
            sizes = (self.mdp.chains >= 0).sum(axis=1)
            errors = np.stack([sizes, 0 * sizes]) + len(gold)
            for label in self.mdp.label_numbers.keys() & gold:
                counts = (self.mdp.chains == self.mdp.label_numbers[label]).sum(axis=1)
                errors -= np.outer([2, 1], np.minimum(counts, gold.count(label)))
            self._errors[gold] = errors, len(gold) - errors.min(axis=1)
        return self._errors[gold]


@compiled
def label_costs(
    costs: Floats, spans: Ints, errors: Ints, settled: Ints, start: int, end: int, must_label: bool
) -> None:
    """Fill in the cost of each symbol for one span."""
    row = 0
    for span in spans:
        if span[0] == start and span[1] == end:
            row = span[2]
    row += settled[start] == settled[end]
    least = errors[row, min(int(must_label), len(costs) - 1) :].min()
    for symbol in range(len(costs)):
        costs[symbol] = errors[row, symbol] - least

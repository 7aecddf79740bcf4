"""What the transition systems and their oracles share.

A fencepost is a gap between words, from 0 to n. The span (i, j) covers the words between two.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from attrs import define

from spg import MDP, Bools, DynamicOracle, Example, Guide, Ints, Sentence, State, compiled, padded
from spg.rollout import Walk, expert, roll_out
from spg_con.partial import completed, judged
from spg_con.trees import MAX_DEPTH, Brackets, Chain


@define(eq=False)
class BracketState(State):
    """`built[row, :count[row]]` holds a symbol, a start and an end for each labelled span."""

    words: Ints
    built: Ints
    count: Ints


S = TypeVar("S", bound=BracketState)


class BracketMDP(MDP[S]):
    """A system whose symbols stand for chains of labels.

    With `rootless`, a tree need not have one phrase over all of its words.
    """

    def __init__(self, symbols: Sequence[Chain], rootless: bool) -> None:
        self.symbols = symbols
        self.rootless = rootless
        self.labels = sorted({label for chain in symbols for label in chain})
        self.label_numbers = {label: number for number, label in enumerate(self.labels)}
        self.chains = padded([[self.label_numbers[label] for label in chain] for chain in symbols])

    def brackets(self, state: S) -> tuple[Ints, Ints]:
        """The label number, start and end of every row's brackets, and where each row's begin."""
        return _in_opening_order(state.built, state.count, self.chains)

    def output(self, state: S, sentences: Sequence[Sentence]) -> list[Brackets]:
        brackets, offsets = self.brackets(state)
        labels, starts, ends = brackets.T.tolist()
        named = tuple(zip(map(self.labels.__getitem__, labels), starts, ends, strict=True))
        bounds = offsets.tolist()
        return [named[bounds[row] : bounds[row + 1]] for row in range(len(state))]


def empty_rows(sentences: Sequence[Sentence], spans_per_word: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The fields of a `BracketState` in which nothing is built yet."""
    words = np.array([len(sentence) for sentence in sentences], np.int64)
    built = np.zeros((len(words), spans_per_word * words.max(), 3), np.int32)
    return np.arange(len(words)), words, built, np.zeros(len(words), np.int64)


def excerpt(sentence: Sentence, start: int, end: int) -> str:
    """The words of a span, or its first and last few."""
    words = sentence.words[start:end]
    return " ".join(words if len(words) <= 5 else (*words[:2], "...", *words[-2:]))


@compiled
def _in_opening_order(built: Ints, count: Ints, chains: Ints) -> tuple[Ints, Ints]:
    """Brackets nested deeper than `MAX_DEPTH` are dropped, so that every output can be read."""
    brackets = np.empty((count.sum() * chains.shape[1], 3), np.int64)
    offsets = np.zeros(len(built) + 1, np.int64)
    ends = np.empty(MAX_DEPTH, np.int64)
    total = 0
    for row in range(len(built)):
        spans, size = built[row], count[row]
        # By start, then longest first. Of equal spans, the later one is the outer.
        keys = np.empty(size, np.int64)
        for index in range(size):
            keys[index] = (np.int64(spans[index, 1]) << 40) - (spans[index, 2] << 24) - index
        depth = 0
        for index in np.argsort(keys):
            symbol, start, end = spans[index, 0], spans[index, 1], spans[index, 2]
            while depth and ends[depth - 1] <= start:
                depth -= 1
            for label in chains[symbol]:
                if label >= 0 and depth < MAX_DEPTH:
                    brackets[total, 0], brackets[total, 1], brackets[total, 2] = label, start, end
                    ends[depth] = end
                    depth += 1
                    total += 1
        offsets[row + 1] = total
    return brackets[:total], offsets


class BracketOracle(DynamicOracle[S]):
    """Its loss is the Hamming loss: false brackets plus missed ones, before any are deleted.

    Under a constraint, a bracket is false only if it covers a settled word.
    """

    heeds_constraints = True
    completed = staticmethod(completed)

    def __init__(self, mdp: Any) -> None:
        self.mdp = mdp

    @abstractmethod
    def gold_path(self, gold: Brackets, words: int) -> list[int] | None:
        """The actions that build exactly this tree, if there are any."""

    def path(self, example: Example) -> Sequence[int] | Ints:
        if (actions := self.gold_path(example.gold, len(example.sentence))) is not None:
            return actions
        costs = partial(self.costs, targets=self.targets([example]))
        return roll_out(self.mdp, [example.sentence], Walk([0], expert()), None, costs).actions()[0]

    def reachable(self, example: Example) -> bool:
        return self.gold_path(example.gold, len(example.sentence)) is not None

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        """A whole tree is taught by its one path, as in any other batch."""
        if not (cheapest := super().guide(examples)):
            return None
        paths = padded([[-1] if e.constraint else self.path(e) for e in examples])

        def allowed(state: S, step: int) -> Bools:
            free = cheapest(state, step) & self.mdp.legal(state)
            on_path = paths[state.example, min(step, paths.shape[1] - 1), None]
            return np.where(on_path < 0, free, on_path == np.arange(free.shape[1]))

        return allowed

    def loss(self, output: Brackets, example: Example) -> float:
        matched = (Counter(output) & Counter(example.gold)).total()
        false = Counter(judged(output, example)) - Counter(example.gold)
        return false.total() + len(example.gold) - matched

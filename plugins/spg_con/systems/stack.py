"""What the RNNG and in-order systems share: a stack of open phrases, each with a single label."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from attrs import define

from spg import Bools, Example, Guide, Ints, Origins, Sentence, compiled
from spg_con.partial import LooseBrackets, assembled, settled_before
from spg_con.systems.base import BracketMDP, BracketOracle, BracketState, empty_rows, excerpt
from spg_con.trees import Brackets, chains, fold, has_root

SHIFT, REDUCE, FINISH, FIRST_OPEN = range(4)
"""Action `FIRST_OPEN + x` opens a phrase with label x. Only the in-order system uses FINISH."""


@define(eq=False)
class StackState(BracketState):
    """`opened[row, :depth]` holds the label and the start of each open phrase, outermost first.

    `item` is where the word or phrase that was finished last starts. `run` counts towards the
    system's cap.
    """

    opened: Ints
    depth: Ints
    shifted: Ints
    item: Ints
    previous: Ints
    run: Ints


class StackMDP(BracketMDP[StackState]):
    """An observation is three fenceposts: the innermost open phrase's start (or -1), the last
    finished item's start, and the words shifted. Recurrent policies read the rest off the actions.

    With `rootless`, the wrapper acts as a phrase that is always open.
    """

    adopts_first_child: ClassVar[bool]
    """Whether a phrase opens after its first child."""

    def __init__(self, inventory: Mapping[str, Any]) -> None:
        super().__init__([(label,) for label in sorted(inventory["labels"])], inventory["rootless"])
        self.cap: int = inventory["cap"]
        self.actions = FIRST_OPEN + len(self.labels)
        self._phrases_per_word = 2 * self.cap if self.adopts_first_child else self.cap

    @staticmethod
    @abstractmethod
    def cap_for(gold: Brackets) -> int: ...

    @classmethod
    def inventory(cls, trees: Sequence[Brackets]) -> dict[str, Any]:
        labels = sorted({label for tree in trees for label, _, _ in tree})
        return {"labels": labels, "cap": max(map(cls.cap_for, trees))}

    def start(self, sentences: Sequence[Sentence]) -> StackState:
        example, words, built, count = empty_rows(sentences, self._phrases_per_word)
        opens_per_word = 1 if self.adopts_first_child else self.cap
        opened = np.zeros((len(words), words.max() * opens_per_word + 1, 2), np.int32)
        depth, shifted, item, previous, run = np.zeros((5, len(words)), np.int64)
        return StackState(
            example, words, built, count, opened, depth, shifted, item, previous - 1, run
        )

    def advance(self, state: StackState, actions: Ints) -> None:
        _advance(state.arrays, actions, self.adopts_first_child)

    def step_limit(self, words: int) -> int:
        return words * (1 + 2 * self._phrases_per_word) + 1

    def observe(self, state: StackState) -> Ints:
        return _observe(state.opened, state.depth, state.item, state.shifted)

    def describe(self, state: StackState, row: int, sentence: Sentence) -> str:
        opened, shifted = state.opened[row, : state.depth[row]].tolist(), int(state.shifted[row])
        bounds = [start for _, start in opened] + [shifted]
        pieces = [excerpt(sentence, 0, bounds[0])]
        for (label, start), end in zip(opened, bounds[1:], strict=True):
            pieces += f"({self.labels[label]}", excerpt(sentence, start, end)
        return " ".join(filter(None, [*pieces, "|", excerpt(sentence, shifted, len(sentence))]))

    def action_name(self, state: StackState, row: int, action: int) -> str:
        if action < FIRST_OPEN:
            return ("SHIFT", "REDUCE", "FINISH")[action]
        return f"NT({self.labels[action - FIRST_OPEN]})"

    def action_origins(self, old: Self) -> Origins:
        new, known = ([*range(FIRST_OPEN), *mdp.labels] for mdp in (self, old))
        return Origins.by_name(new, known, lambda _: FIRST_OPEN)


@compiled
def _advance(state: StackState, actions: Ints, adopts_first_child: bool) -> None:
    depth, shifted, item, run = state.depth, state.shifted, state.item, state.run
    for row, action in enumerate(actions):
        if action == SHIFT:
            item[row], run[row] = shifted[row], 0
            shifted[row] += 1
        elif action == REDUCE:
            depth[row] -= 1
            phrase, span = state.opened[row, depth[row]], state.built[row, state.count[row]]
            span[0], span[1], span[2] = phrase[0], phrase[1], shifted[row]
            item[row] = phrase[1]
            state.count[row] += 1
            if adopts_first_child:
                run[row] = run[row] + 1 if state.previous[row] >= FIRST_OPEN else 1
        elif action >= FIRST_OPEN:
            start = item[row] if adopts_first_child else shifted[row]
            phrase = state.opened[row, depth[row]]
            phrase[0], phrase[1] = action - FIRST_OPEN, start
            depth[row] += 1
            run[row] += not adopts_first_child
        state.previous[row] = action


@compiled
def _observe(opened: Ints, depth: Ints, item: Ints, shifted: Ints) -> Ints:
    observation = np.empty((len(depth), 3), np.int64)
    for row, top in enumerate(depth):
        seen = observation[row]
        seen[0], seen[1], seen[2] = opened[row, top - 1, 1] if top else -1, item[row], shifted[row]
    return observation


class GoldBrackets(NamedTuple):
    """The label and the end of a batch's gold brackets, without those whose label is unseen.

    Those of example e that start at i are the rows `first[e, i]` to `first[e, i + 1]`, outermost
    first. `settled` counts the settled words before each fencepost.
    """

    brackets: Ints
    first: Ints
    settled: Ints
    is_partial: Bools


class StackOracle(BracketOracle[StackState]):
    def gold_path(self, gold: Brackets, words: int) -> list[int] | None:
        numbers, in_order = self.mdp.label_numbers, self.mdp.adopts_first_child
        is_known = all(label in numbers for label, _, _ in gold)
        rooted = self.mdp.rootless or has_root(gold, words)
        if not (is_known and rooted and self.mdp.cap_for(gold) <= self.mdp.cap):
            return None

        def phrase(number: int, children: list[list[int]]) -> list[int]:
            children.insert(1 if in_order else 0, [FIRST_OPEN + numbers[gold[number][0]]])
            return [*chain(*children), REDUCE]

        actions = list(chain(*fold(gold, [[SHIFT]] * words, phrase)))
        return [*actions, FINISH] if in_order else actions

    def targets(self, examples: Sequence[Example]) -> GoldBrackets:
        numbers = self.mdp.label_numbers
        fenceposts = max(len(example.sentence) for example in examples) + 2
        rows = [
            (numbers[label], end, number * fenceposts + start)
            for number, example in enumerate(examples)
            for label, start, end in example.known(assembled)
            if label in numbers
        ]
        table = np.array(rows, np.int64).reshape(-1, 3)
        first = np.searchsorted(table[:, 2], np.arange(len(examples) * fenceposts))
        first = first.reshape(len(examples), fenceposts)
        is_partial = np.array([example.constraint is not None for example in examples])
        return GoldBrackets(table[:, :2].copy(), first, settled_before(examples), is_partial)

    def guide(self, examples: Sequence[Example]) -> Guide | None:
        """The loss is blind to the order of a unary chain, so the guide adds it."""
        if not (cheapest := super().guide(examples)):
            return None
        in_order = self.mdp.adopts_first_child
        rules = [(n, *rule) for n, example in enumerate(examples) for rule in self._order(example)]

        def allowed(state: StackState, step: int) -> Bools:
            actions, starts = cheapest(state, step), state.item if in_order else state.shifted
            for number, start, sooner, later in rules:
                rows = (state.example == number) & (starts == start) & actions[:, sooner]
                actions[rows, later] = False
            return actions

        return allowed

    def correction(self, examples: Sequence[Example]) -> Guide:
        """As if no word were in a gap, where filler phrases could put off a given one for free."""
        targets = self.targets(examples)
        targets.settled[:] = np.arange(targets.settled.shape[1])
        return lambda state, _: self.costs(state, targets) == 0

    def _order(self, example: Example) -> Iterator[tuple[int, int, int]]:
        """For each two labels of a settled chain: its start, and their actions in turn."""
        if not example.constraint or isinstance(gold := example.known(assembled), LooseBrackets):
            return
        numbers = self.mdp.label_numbers
        for (start, end), labels in chains(gold).items():
            if not example.constraint.settled.isdisjoint(range(start, end)):
                actions = list(
                    dict.fromkeys(FIRST_OPEN + numbers[x] for x in labels if x in numbers)
                )
                for pair in combinations(actions[:: -1 if self.mdp.adopts_first_child else 1], 2):
                    yield start, *pair

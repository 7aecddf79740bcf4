"""`spg.PlainTask`: what spg supplies around the rules that its author writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from spg.core.errors import Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.format import Format
from spg.core.oracle import Oracle, OracleKind
from spg.core.reward import FunctionReward, Metric, Reward
from spg.core.settings import PolicyOptions
from spg.core.task import Task
from spg.plain.inventory import take_inventory
from spg.plain.jsonl import JsonLines
from spg.plain.mdp import PlainMDP
from spg.plain.metric import MeanScore
from spg.plain.oracle import PlainDynamicOracle, PlainOracle
from spg.plain.rules import Rules
from spg.plain.signatures import check_signatures, refuse_incomplete
from spg.plain.values import immutable

if TYPE_CHECKING:
    from spg.core.policy import Policy


class PlainTask(Rules, Task):
    """A task written for one sentence. A state is any value that is never changed in place.

    An action is a name, such as "SHIFT" or ("LEFT", "nsubj"), or with `pointers` the position of a
    word. Positions start at 0. In outputs and in gold, lists and sets become tuples.

    The author writes the methods of `Rules`. Those below are the batched interface of `Task`, and
    any of them may be overridden.
    """

    real_data = "--train FILE.jsonl"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        check_signatures(cls, PlainTask)
        if cls._defines("cost"):
            cls.oracle_kind = OracleKind.EXACT if cls.exact_costs else OracleKind.DYNAMIC
        elif cls._defines("gold_actions"):
            cls.oracle_kind = OracleKind.STATIC

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        refuse_incomplete(cls)
        return super().__new__(cls)

    def format(self) -> Format:
        return JsonLines()

    def metric(self) -> Metric:
        return MeanScore(self.score)

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        return take_inventory(self, examples)

    def mdp(self, inventory: Mapping[str, Any]) -> PlainMDP:
        return PlainMDP(self, inventory)

    def policy(self, mdp: PlainMDP, token_width: int, options: PolicyOptions) -> Policy:
        from spg.nn.pointer import PointerPolicy
        from spg.nn.slots import SlotPolicy

        policy = PointerPolicy if self.pointers else SlotPolicy
        return policy(token_width, mdp.token_slots, mdp.symbols, len(mdp.names), options)

    def reward(self, mdp: PlainMDP) -> Reward:
        return FunctionReward(mdp, self.score)

    def oracle(self, mdp: PlainMDP) -> Oracle | None:
        if self._defines("cost"):
            return PlainDynamicOracle(mdp)
        return PlainOracle(mdp) if self._defines("gold_actions") else None

    def sample(self) -> Sequence[Example]:
        source, sample = f"<{type(self).__name__}.examples>", []
        for number, pair in enumerate(self.examples(), 1):
            words = pair[0] if isinstance(pair, tuple | list) and len(pair) == 2 else None
            if isinstance(words, str) or not words or not all(isinstance(w, str) for w in words):
                raise SpgError(
                    f"{type(self).__name__}.examples must give pairs of a list of words and its "
                    f"gold, but item {number} is {pair!r:.100}"
                )
            sample.append(Example(Sentence(words), immutable(pair[1]), Location(source, number)))
        return sample

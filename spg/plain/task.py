"""`spg.PlainTask`: what its author writes, and what spg supplies."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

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
from spg.plain.signatures import check_signatures, refuse_incomplete
from spg.plain.values import immutable

if TYPE_CHECKING:
    from spg.core.policy import Policy


class PlainTask(Task):
    """A task written for one sentence. A state is any value that is never changed in place.

    An action is a name, such as "SHIFT" or ("LEFT", "nsubj"), or with `pointers` the position of a
    word. Positions start at 0. In outputs and in gold, lists and sets become tuples.
    """

    actions: Sequence[Hashable] = ()
    """The named actions. On `self`, it also holds those that `actions_for` found in training."""
    pointers: ClassVar[bool] = False
    """Whether a whole number, as an action, points at a word."""
    exact_costs: ClassVar[bool] = False
    """Whether `cost` is exactly the score that an action forfeits. `spg check` verifies it."""
    real_data = "--train FILE.jsonl"

    @abstractmethod
    def start(self, sentence: Sentence) -> Any:
        """The first state."""

    @abstractmethod
    def finished(self, sentence: Sentence, state: Any) -> bool: ...

    @abstractmethod
    def legal(self, sentence: Sentence, state: Any) -> Iterable[Any]:
        """The actions that an unfinished state allows: at least one."""

    @abstractmethod
    def advance(self, sentence: Sentence, state: Any, action: Any) -> Any:
        """The next state, as a new value, since other trajectories may share the old one."""

    @abstractmethod
    def observe(self, sentence: Sentence, state: Any) -> Sequence[int | None]:
        """The positions of the words that the policy looks at; always equally many.

        None is an empty slot. A position before or after the sentence shows its start or its end.
        """

    @abstractmethod
    def output(self, sentence: Sentence, state: Any) -> Any:
        """What a finished state built, in the same form as gold."""

    @abstractmethod
    def score(self, output: Any, gold: Any) -> float:
        """The reward. No output may score more than gold does."""

    def features(self, sentence: Sentence, state: Any) -> Sequence[Any]:
        """Optional. Symbols for the policy, such as the last action; always equally many."""
        return ()

    def gold_actions(self, sentence: Sentence, gold: Any) -> Iterable[Any]:
        """Optional. The actions that build gold: a static oracle."""
        raise NotImplementedError

    def cost(self, sentence: Sentence, state: Any, action: Any, gold: Any) -> float:
        """Optional. How bad a legal action is, in any state: a dynamic oracle.

        Only the differences within a state matter.
        """
        raise NotImplementedError

    def actions_for(self, sentence: Sentence, gold: Any) -> Iterable[Any]:
        """Optional. The named actions that a training example needs; by default, its gold ones."""
        return self.gold_actions(sentence, gold) if self._defines("gold_actions") else ()

    def examples(self) -> Iterable[tuple[Sequence[str], Any]]:
        """Optional. Pairs of words and gold, the same on every call, for a run without data."""
        return ()

    # The rest is the batched interface of `Task`. Any part of it may be overridden.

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

    @classmethod
    def _defines(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(PlainTask, method)

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        return {"use_tags": False}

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

"""The adapter for a plain task whose states offer candidates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import astuple, define

from spg.core.arrays import Bools, Ints
from spg.core.example import Sentence
from spg.core.optional import has
from spg.plain.mdp import Objects, PlainMDP, PlainState
from spg.plain.rules import Rules


@define(eq=False)
class CandidateState(PlainState):
    """`offers` maps each row's legal columns to its actions."""

    offers: Objects


class CandidateMDP(PlainMDP):
    """The named actions come first, then a column for each candidate, in the order of `legal`."""

    def __init__(self, task: Rules, inventory: Mapping[str, Any]) -> None:
        super().__init__(task, inventory)
        self.candidate_slots: int = inventory.get("candidate_slots", 0)
        self.candidate_symbols = [len(self._symbol)] * inventory.get("candidate_feature_slots", 0)

    def start(self, sentences: Sequence[Sentence]) -> CandidateState:
        state = super().start(sentences)
        return CandidateState(*astuple(state, recurse=False), self._offers(state))  # type: ignore[call-arg]

    def legal(self, state: CandidateState) -> Bools:  # type: ignore[override]
        legal = np.zeros((len(state), len(self.names) + self.task.max_candidates), bool)
        for row, offer in zip(legal, state.offers, strict=True):
            row[list(offer)] = True
        return legal

    def advance(self, state: CandidateState, actions: Ints) -> None:  # type: ignore[override]
        super().advance(state, actions)
        state.offers = self._offers(state)

    def actions_at(self, state: CandidateState, rows: Ints, columns: Ints) -> Iterable[Any]:  # type: ignore[override]
        return map(dict.__getitem__, state.offers[rows], columns.tolist())

    def columns_of(self, legal: Sequence[Any]) -> Mapping[Any, int]:
        try:
            candidates = list(dict.fromkeys(a for a in legal if a not in self.column))
        except TypeError:
            raise self.mistake("legal", "offers a list or a dict; make it a tuple") from None
        if len(candidates) > self.task.max_candidates:
            cause = f"offers {len(candidates)} candidates; offer fewer, or raise max_candidates"
            raise self.mistake("legal", cause)
        named = {action: self.column[action] for action in legal if action in self.column}
        return named | {action: n for n, action in enumerate(candidates, len(self.names))}

    def observe(self, state: CandidateState) -> Ints:  # type: ignore[override]
        slots, symbols = self.candidate_slots, len(self.candidate_symbols)
        table = np.full((len(state), self.task.max_candidates, slots + symbols), -1)
        rows, numbers = self.legal(state)[:, len(self.names) :].nonzero()
        if len(rows):
            actions = self.actions_at(state, rows, numbers + len(self.names))
            pairs = map(self.described, state.sentence[rows], state.value[rows], actions)
            positions, features = zip(*pairs, strict=True)
            method = "describe_candidate"
            table[rows, numbers, :slots] = self._positions(
                method, positions, slots, state.length[rows]
            )
            table[rows, numbers, slots:] = self._symbols(method, features, symbols)
        return np.hstack([super().observe(state), table.reshape(len(state), -1)])

    def described(self, sentence: Sentence, value: Any, action: Any) -> tuple[Any, Any]:
        pair = self.task.describe_candidate(sentence, value, action)
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            cause = f"returned {pair!r:.60}; return a list of positions and a list of symbols"
            raise self.mistake("describe_candidate", cause)
        return self.listed("describe_candidate", pair[0]), self.listed(
            "describe_candidate", pair[1]
        )

    def action_name(self, state: CandidateState, row: int, action: int) -> str:  # type: ignore[override]
        if action < len(self.names):
            return str(self.names[action])
        number = f"#{action - len(self.names) + 1}"
        return f"{number}:{state.offers[row][action]}" if action in state.offers[row] else number

    def _offers(self, state: PlainState) -> Objects:
        offers = np.full(len(state), {}, object)
        for row, sentence, value in zip(*state.unfinished(), strict=True):
            columns = self.columns_of(self.listed("legal", self.task.legal(sentence, value)))
            offers[row] = {column: action for action, column in columns.items()}
        return offers


def adapter(task: Rules, inventory: Mapping[str, Any]) -> PlainMDP:
    return (CandidateMDP if has(task, "describe_candidate") else PlainMDP)(task, inventory)

"""The adapter for a plain task whose states offer candidates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from spg.core.arrays import Bools, Ints
from spg.core.optional import has
from spg.plain.mdp import PlainMDP, PlainState, objects
from spg.plain.rules import Rules


class CandidateMDP(PlainMDP):
    """The named actions come first, then a column for each candidate, in the order of `legal`.

    Candidates that have only numbers need no slots, so a state may offer any number of them.
    """

    def __init__(self, task: Rules, inventory: Mapping[str, Any]) -> None:
        super().__init__(task, inventory)
        self.candidate_slots: int = inventory.get("candidate_slots", 0)
        self.candidate_symbols = [len(self._symbol)] * inventory.get("candidate_feature_slots", 0)
        self._limit = task.max_candidates if has(task, "describe_candidate") else 0

    def legal(self, state: PlainState) -> Bools:
        counts = np.fromiter(map(len, state.candidates), np.int64, len(state))
        offered = np.arange(counts.max(initial=1)) < counts[:, None]
        return np.hstack([state.fixed, offered])

    def actions_at(self, state: PlainState, rows: Ints, columns: Ints) -> Iterable[Any]:
        names = self.names
        pairs = zip(state.candidates[rows].tolist(), columns.tolist(), strict=True)
        return [names[n] if n < len(names) else offer[n - len(names)] for offer, n in pairs]

    def offered(self, state: PlainState, rows: Ints, legal: Bools) -> list[list[Any]]:
        if self.names:
            return super().offered(state, rows, legal)
        return state.candidates[rows].tolist()

    def columns_of(self, legal: Sequence[Any]) -> Mapping[Any, int]:
        candidates = enumerate(self.candidates_among(legal), len(self.names))
        return {action: n for n, action in candidates} | self.column

    def observe(self, state: PlainState) -> Ints:
        if not self._limit:
            return super().observe(state)
        slots, symbols, legal = self.candidate_slots, len(self.candidate_symbols), self.legal(state)
        offered = legal[:, len(self.names) :] & (legal.sum(axis=1, keepdims=True) > 1)
        table = np.full((*offered.shape, slots + symbols), -1)
        rows, numbers = offered.nonzero()
        if len(rows):
            actions = self.actions_at(state, rows, numbers + len(self.names))
            positions, features = self.described(state.sentence[rows], state.value[rows], actions)
            method, lengths = "describe_candidate", state.length[rows]
            table[rows, numbers, :slots] = self._positions(method, positions, slots, lengths)
            table[rows, numbers, slots:] = self._symbols(method, features, symbols)
        return np.hstack([super().observe(state), table.reshape(len(state), -1)])

    def described(self, *arguments: Iterable[Any]) -> tuple[list[Any], list[Any]]:
        """The positions and the symbols of candidates, given their inputs, states and actions."""
        pairs = list(map(self.task.describe_candidate, *arguments))
        for pair in pairs:
            if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
                cause = f"returned {pair!r:.60}; return a list of positions and a list of symbols"
                raise self.mistake("describe_candidate", cause)
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def action_name(self, state: PlainState, row: int, action: int) -> str:
        if action < len(self.names):
            return str(self.names[action])
        number, offer = action - len(self.names), state.candidates[row]
        return f"#{number + 1}" + (f":{offer[number]}" if number < len(offer) else "")

    def _find_legal(self, state: PlainState) -> None:
        rows, sentences, values = state.unfinished()
        offers = self._lists("legal", list(map(self.task.legal, sentences, values)))
        state.candidates.fill(())
        state.candidates[rows] = objects(list(map(self.candidates_among, offers)))
        for row, legal in zip(rows.tolist(), offers, strict=True) if self.names else ():
            state.fixed[row, [self.column[a] for a in legal if a in self.column]] = True

    def candidates_among(self, legal: Sequence[Any]) -> list[Any]:
        try:
            distinct = dict.fromkeys(legal)
        except TypeError:
            raise self.mistake("legal", "offers a list or a dict; make it a tuple") from None
        candidates = [a for a in distinct if a not in self.column] if self.names else [*distinct]
        if len(candidates) > self._limit > 0:
            cause = f"offers {len(candidates)} candidates; offer fewer, or raise max_candidates"
            raise self.mistake("legal", cause)
        return candidates


def adapter(task: Rules, inventory: Mapping[str, Any]) -> PlainMDP:
    points = inventory.get("pointers", task.pointers)
    offers = has(task, "describe_candidate") or (has(task, "action_numbers") and not points)
    return (CandidateMDP if offers else PlainMDP)(task, inventory)

"""The adapter: it loops over the rows, while the network stays batched."""

import copy
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, pairwise, repeat
from numbers import Integral
from operator import is_
from typing import Any, Self

import numpy as np
from attrs import define
from numpy.typing import NDArray

from spg.core.arrays import Bools, Floats, Ints
from spg.core.errors import SpgError
from spg.core.example import NO_WORD, Sentence
from spg.core.format import MAX_DOCUMENT_WORDS, MAX_WORDS
from spg.core.growth import Origins
from spg.core.mdp import MDP, State
from spg.core.optional import has
from spg.core.values import immutable
from spg.plain.numbers import Numberer
from spg.plain.rules import Rules

Objects = NDArray[np.object_]


@define(eq=False)
class PlainState(State):
    """`value` holds the author's states. Forks share them, so nothing is ever copied.

    The author is asked once for each state's legal actions. `fixed` marks those that have a column
    of their own, and `candidates` lists any others.
    """

    sentence: Objects
    length: Ints
    graph: Objects
    value: Objects
    done: Bools
    fixed: Bools
    candidates: Objects

    def unfinished(self) -> tuple[Ints, list[Sentence], list[Any]]:
        rows = np.flatnonzero(~self.done)
        return rows, self.sentence[rows].tolist(), self.value[rows].tolist()


class PlainMDP(MDP[PlainState]):
    """The named actions come first, then a column for each word, so no batch moves a column."""

    def __init__(self, task: Rules, inventory: Mapping[str, Any]) -> None:
        self.task = copy.copy(task)  # It learns this model's named actions.
        self.names = self.task.actions = immutable(tuple(inventory["actions"]))
        self.pointers: bool = inventory.get("pointers", task.pointers)
        self.has_heuristic = has(task, "heuristic")
        self.scales = inventory.get("scales")
        self.numberer = Numberer(self.task, self.scales, self.mistake)
        longest = MAX_DOCUMENT_WORDS if task.reads_documents else MAX_WORDS
        self.actions = [*self.names, *range(longest if self.pointers else 0)]
        self.column = {action: column for column, action in enumerate(self.actions)}
        self.token_slots: int = inventory["token_slots"]
        self._symbol = {text: number for number, text in enumerate(inventory["features"])}
        self.symbols = [len(self._symbol)] * inventory["feature_slots"]
        self._least_steps = 100_000 if inventory.get("wordless") else 0
        self._needs_words = self.scales and not (inventory.get("wordless") or task.input_fields)
        self._has_features = has(task, "features")

    def start(self, sentences: Sequence[Sentence]) -> PlainState:
        if self._needs_words and any(sentence.words == (NO_WORD,) for sentence in sentences):
            raise SpgError('an input has no "words", though those of training had')
        values = list(map(self.task.start, sentences))
        length = np.array([len(sentence) for sentence in sentences])
        columns = len(self.names) + (length.max() if self.pointers else 0)
        state = PlainState(
            np.arange(len(sentences)),
            objects(sentences),
            length,
            objects(list(map(self.numberer.graph, sentences))),
            objects(values),
            self._finished(sentences, values),
            np.zeros((len(sentences), columns), bool),
            objects([()] * len(sentences)),
        )
        self._find_legal(state)
        return state

    def finished(self, state: PlainState) -> Bools:
        return state.done.copy()

    def legal(self, state: PlainState) -> Bools:
        return state.fixed.copy()

    def advance(self, state: PlainState, actions: Ints) -> None:
        sentences, before = state.sentence.tolist(), state.value.tolist()
        chosen = self.actions_at(state, np.arange(len(state)), actions)
        values = list(map(self.task.advance, sentences, before, chosen))
        if any(map(is_, values, before)) or any(map(is_, values, repeat(None))):
            list(map(self._checked, before, values))
        state.value = objects(values)
        state.done = self._finished(sentences, values)
        state.fixed.fill(False)
        self._find_legal(state)

    def _find_legal(self, state: PlainState) -> None:
        rows, sentences, values = state.unfinished()
        offers: Sequence[Any] = list(map(self.task.legal, sentences, values))
        if all(offer is self.names for offer in offers):
            state.fixed[rows, : len(self.names)] = True
            return

        offers = self._lists("legal", offers, set, frozenset)  # Their order does not matter.
        actions = list(chain.from_iterable(offers))
        owners = np.repeat(rows, list(map(len, offers)))
        try:
            columns = np.fromiter(map(self.column.get, actions, repeat(-1)), np.int64)
        except TypeError:  # An action is unhashable.
            columns = np.array([self.column.get(a, -1) if _hashable(a) else -1 for a in actions])
        wrong = (columns < 0) | (columns >= len(self.names) + state.length[owners])
        if wrong.any():
            first = wrong.argmax()
            raise self._unknown_action(actions[first], state, owners[first])
        state.fixed[owners, columns] = True

    def actions_at(self, state: PlainState, rows: Ints, columns: Ints) -> Iterable[Any]:
        return map(self.actions.__getitem__, columns.tolist())

    def offered(self, state: PlainState, rows: Ints, legal: Bools) -> list[list[Any]]:
        """These rows' legal actions, in the order of their columns."""
        owners, columns = legal[rows].nonzero()
        actions = list(self.actions_at(state, rows[owners], columns))
        ends = np.bincount(owners, minlength=len(rows)).cumsum().tolist()
        return [actions[start:end] for start, end in pairwise([0, *ends])]

    def numbers(self, state: PlainState, rows: Ints) -> Floats | None:
        if self.scales is None:
            return None
        return self.numberer.of_states(state.sentence[rows].tolist(), state.value[rows].tolist())

    def action_numbers(self, state: PlainState, rows: Ints, legal: Bools) -> Floats | None:
        if self.scales is None:
            return None
        tables = []
        if has(self.task, "action_numbers"):
            states = state.sentence[rows].tolist(), state.value[rows].tolist()
            tables.append(self.numberer.of_actions(*states, self.offered(state, rows, legal)))
        if self.pointers and state.graph[0]:
            from spg.plain.graphs import among_legal  # It brings in numba.

            tables.append(among_legal(state.graph[rows], legal[rows], len(self.names)))
        return np.hstack(tables) if tables else None

    def heuristic(self, state: PlainState) -> Ints:
        legal, (rows, sentences, values) = self.legal(state), state.unfinished()
        actions = np.full(len(state), -1)
        offers = self.offered(state, rows, legal)
        for row, sentence, value, offer in zip(rows, sentences, values, offers, strict=True):
            if (action := immutable(self.task.heuristic(sentence, value))) not in offer:
                cause = f"gives {action!r:.60}, which is not legal in the state {value!r:.100}"
                raise self.mistake("heuristic", cause)
            actions[row] = np.flatnonzero(legal[row])[offer.index(action)]
        return actions

    def step_limit(self, words: int) -> int:
        """An input without tokens says nothing of its size."""
        return max(super().step_limit(words), self._least_steps)

    def columns_of(self, legal: Sequence[Any]) -> Mapping[Any, int]:
        """The columns of a state's legal actions, and perhaps of others."""
        return self.column

    def next_value(self, sentence: Sentence, value: Any, action: Any) -> Any:
        return self._checked(value, self.task.advance(sentence, value, action))

    def _checked(self, value: Any, following: Any) -> Any:
        if following is None:
            raise self.mistake("advance", "returned None; return the next state, as a new value")
        if following is value and not _hashable(value):
            raise self.mistake("advance", "changes its state in place; return a new value")
        return following

    def observe(self, state: PlainState) -> Ints:
        observation = np.full((len(state), self.token_slots + len(self.symbols)), -1)
        rows, sentences, values = state.unfinished()
        if not len(rows):
            return observation
        observation[rows, : self.token_slots] = 0
        if has(self.task, "observe"):
            slots = list(map(self.task.observe, sentences, values))
            observation[rows, : self.token_slots] = self._positions(
                "observe", slots, self.token_slots, state.length[rows]
            )
        if self._has_features:
            slots = list(map(self.task.features, sentences, values))
            observation[rows, self.token_slots :] = self._symbols(
                "features", slots, len(self.symbols)
            )
        return observation

    def _positions(self, method: str, results: Sequence[Any], size: int, lengths: Ints) -> Floats:
        positions = self._flat(method, results, size)
        for kind in set(map(type, positions)) - {int, type(None)}:
            if not issubclass(kind, Integral) or kind is bool:
                wrong = next(item for item in positions if type(item) is kind)
                advice = "give word positions or None, and return symbols from `features`"
                raise self.mistake(method, f"returned {wrong!r:.60}; {advice}")
        table = np.array(positions, float).reshape(len(results), size)  # None becomes NaN.
        return np.fmax(np.minimum(np.maximum(table + 1, 0), lengths[:, None] + 1), -1)

    def _symbols(self, method: str, results: Sequence[Any], size: int) -> Ints:
        texts = map(str, self._flat(method, results, size))
        numbers = np.fromiter(map(self._symbol.get, texts, repeat(-1)), np.int64)
        return numbers.reshape(len(results), size)

    def output(self, state: PlainState, sentences: Sequence[Sentence]) -> list[Any]:
        outputs = list(map(self.task.output, state.sentence.tolist(), state.value.tolist()))
        if any(output is None for output in outputs):
            raise self.mistake("output", "returned None; return what the state built")
        return list(map(immutable, outputs))

    def describe(self, state: PlainState, row: int, sentence: Sentence) -> str:
        return repr(state.value[row])

    def action_name(self, state: PlainState, row: int, action: int) -> str:
        position, words = action - len(self.names), state.sentence[row].words
        if 0 <= position < len(words):
            return f"{position}:{words[position]}"
        return str(self.actions[action])

    def action_origins(self, old: Self) -> Origins | None:
        """A new action starts from the first old one of its kind, such as ("LEFT", ...)."""
        if self.names and not old.names:
            return None
        kinds = {_kind(name): number for number, name in reversed(list(enumerate(old.names)))}
        return Origins.by_name(self.names, old.names, lambda name: kinds.get(_kind(name), 0))

    def listed(self, method: str, result: Any) -> Sequence[Any]:
        """What one of the author's methods returned, as a sequence."""
        if type(result) in (list, tuple, range):
            return result
        if isinstance(result, np.ndarray):
            return result.tolist() if result.ndim == 1 else immutable(result)
        if isinstance(result, set | frozenset):
            return immutable(result)  # A set's order differs between processes.
        if isinstance(result, str) or not isinstance(result, Iterable):
            raise self.mistake(method, f"returned {result!r:.60}; it must return a list")
        return list(result)

    def mistake(self, method: str, cause: str) -> SpgError:
        return SpgError(f"{type(self.task).__name__}.{method} {cause}")

    def _finished(self, sentences: Sequence[Sentence], values: Sequence[Any]) -> Bools:
        return np.fromiter(map(self.task.finished, sentences, values), bool, len(values))

    def _lists(self, method: str, results: Sequence[Any], *others: type) -> Sequence[Any]:
        """`listed` of each, which is seldom needed."""
        if {tuple, list, range, *others}.issuperset(map(type, results)):
            return results
        return [self.listed(method, result) for result in results]

    def _flat(self, method: str, results: Sequence[Any], size: int) -> list[Any]:
        results = self._lists(method, results)
        for count in set(map(len, results)) - {size}:
            advice = "always return equally many, with None for an empty slot"
            raise self.mistake(method, f"returned {size} items, then {count}; {advice}")
        return list(chain.from_iterable(results))

    def _unknown_action(self, action: Any, state: PlainState, row: int) -> SpgError:
        if not isinstance(action, Integral):
            advice = "add it to `actions`, or return it from `actions_for`"
        elif self.pointers:
            advice = f"this sentence's positions are 0 to {state.length[row] - 1}"
        else:
            advice = "if it is a word's position, set pointers = True; if not, add it to `actions`"
        where = f"in the state {state.value[row]!r:.100}"
        return self.mistake("legal", f"offers the unknown action {action!r:.60} {where}; {advice}")


def _kind(action: Any) -> Any:
    return action[:1] if isinstance(action, tuple) else re.split(r"[\W_]", str(action))[0]


def objects(items: Sequence[Any]) -> Objects:
    """`np.array` would unpack tuples into a second axis."""
    return np.fromiter(items, object, len(items))


def _hashable(value: Any) -> bool:
    return isinstance(value, Hashable)

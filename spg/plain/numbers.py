"""The numbers of a plain task's states and actions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from spg.core.arrays import Floats
from spg.core.edges import Edges
from spg.core.errors import SpgError
from spg.core.example import Sentence
from spg.core.optional import has

OF_A_GRAPH = 4


class Numberer:
    """Calls the author's methods, and checks what they return against the inventory's `scales`."""

    def __init__(
        self, task: Any, scales: Mapping[str, Any] | None, mistake: Callable[[str, str], SpgError]
    ) -> None:
        self._task, self._mistake = task, mistake
        fields = task.input_fields.items() if task.pointers else ()
        self._edges = next((name for name, kind in fields if kind == "edges"), None)
        self._sizes: dict[str, int] = {}
        if scales:
            own = len(scales["action"]) - OF_A_GRAPH * bool(self._edges)
            self._sizes = {"numbers": len(scales["state"]), "action_numbers": own}

    def graph(self, sentence: Sentence) -> Edges | None:
        """The edges among the words that it points at."""
        return Edges.of(sentence.fields[self._edges], len(sentence)) if self._edges else None

    def of_states(self, sentences: Sequence[Sentence], values: Sequence[Any]) -> Floats | None:
        if not has(self._task, "numbers"):
            return None
        rows = [[row] for row in map(self._task.numbers, sentences, values)]
        return self._table("numbers", rows, [1] * len(rows), values)

    def of_actions(
        self, sentences: Sequence[Sentence], values: Sequence[Any], offers: Sequence[Sequence[Any]]
    ) -> Floats:
        results = list(map(self._task.action_numbers, sentences, values, offers))
        return self._table("action_numbers", results, list(map(len, offers)), values)

    def _table(
        self, method: str, results: list[Any], counts: list[int], values: Sequence[Any]
    ) -> Floats:
        if (table := self._joined(method, results, counts)) is not None:
            return table
        cases = zip(results, counts, values, strict=True)
        faulty = (c for c in cases if self._joined(method, [c[0]], [c[1]]) is None)
        result, count, value = next(faulty)
        wanted = f"{self._sizes.get(method, 'some')} finite numbers"
        if method == "numbers":
            result, wanted = result[0], f"a list of {wanted}"
        else:
            wanted = f"a row of {wanted} for each of the {count} actions"
        cause = f"returned {result!r:.100} in the state {value!r:.100}; it must return {wanted}"
        raise self._mistake(method, " ".join(cause.split()))

    def _joined(self, method: str, results: list[Any], counts: list[int]) -> Floats | None:
        """None if anything is wrong with them."""
        try:
            if isinstance(results[0], np.ndarray):
                table = np.concatenate(results, dtype=float)
            else:
                rows = list(chain.from_iterable(results))
                [size] = set(map(len, rows))
                flat = np.fromiter(chain.from_iterable(rows), float, size * len(rows))
                table = flat.reshape(len(rows), size)
            if list(map(len, results)) != counts or table.ndim != 2 or not table.size:
                return None
        except (TypeError, ValueError, OverflowError):
            return None
        is_right = self._sizes.setdefault(method, table.shape[1]) == table.shape[1]
        return table if is_right and np.isfinite(table).all() else None

"""Oracles made from a plain task's `gold_actions` and `cost`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import evolve

from spg.core.arrays import Floats
from spg.core.errors import InputError
from spg.core.example import Example
from spg.core.optional import has
from spg.core.oracle import DynamicOracle, Oracle
from spg.core.values import immutable
from spg.plain.candidates import CandidateMDP
from spg.plain.mdp import PlainMDP, PlainState, objects
from spg.plain.rules import oracle_target


@contextmanager
def naming(example: Example) -> Iterator[None]:
    """The author's code may trip over one odd example, so its traceback should say which."""
    try:
        yield
    except Exception as error:
        error.add_note(f"spg was working on the example at {example.location}")
        raise


class PlainOracle(Oracle):
    def __init__(self, mdp: PlainMDP) -> None:
        self._mdp, self._task = mdp, mdp.task

    def path(self, example: Example) -> list[int]:
        with naming(example):
            script = self._script(example)
            # After an action that training never saw, the rest of the script may not fit.
            strict = script is not None and self._is_known(script) and not example.constraint
            return self._follow(example, script or (), strict)

    def reachable(self, example: Example) -> bool:
        if has(self._task, "nearest_reachable"):
            nearest = self._task.nearest_reachable(example.sentence, example.gold)
            if immutable(nearest) != example.gold:
                return False
        script = self._script(example)
        if script is None:
            script = immutable(list(self._task.actions_for(example.sentence, example.gold)))
        return self._is_known(script)

    def _script(self, example: Example) -> Sequence[Any] | None:
        if not has(self._task, "gold_actions"):
            return None
        script = self._task.gold_actions(example.sentence, oracle_target(self._task, example))
        return immutable(tuple(self._mdp.listed("gold_actions", script)))

    def _is_known(self, script: Sequence[Any]) -> bool:
        pointers, column = self._mdp.pointers, self._mdp.column
        if isinstance(self._mdp, CandidateMDP):
            return True
        return all(action in column or (pointers and type(action) is int) for action in script)

    def _follow(self, example: Example, script: Sequence[Any], strict: bool) -> list[int]:
        mdp, task, sentence = self._mdp, self._task, example.sentence
        value, limit = task.start(sentence), mdp.step_limit(len(sentence))
        path: list[int] = []
        while not task.finished(sentence, value) and len(path) <= limit:
            step, legal = len(path), mdp.listed("legal", task.legal(sentence, value))
            if not legal:
                return path  # The rollout reports a dead end, as it does an endless path.
            columns = mdp.columns_of(legal)
            if step < len(script) and script[step] in legal:
                action = script[step]
            elif not strict:
                in_order = sorted(legal, key=lambda action: columns.get(action, -1))
                action = self._substitute(example, value, in_order)
            elif step < len(script):
                cause = f"gives {script[step]!r:.60}, which is not legal in the state"
                remedy = "if such gold cannot be built, let nearest_reachable repair or skip it"
                raise self._mismatch(example, f"{cause} {value!r:.100}; {remedy}")
            else:
                raise self._mismatch(example, f"ends in the unfinished state {value!r:.100}")
            path.append(columns.get(action, -1))
            value = mdp.next_value(sentence, value, action)
        if strict and len(path) < len(script):
            raise self._mismatch(example, f"goes on after the finished state {value!r:.100}")
        return path

    def _substitute(self, example: Example, value: Any, legal: Sequence[Any]) -> Any:
        return legal[0]

    def _mismatch(self, example: Example, cause: str) -> InputError:
        return InputError(example.location, str(self._mdp.mistake("gold_actions", cause)))


class PlainDynamicOracle(PlainOracle, DynamicOracle[PlainState]):
    def targets(self, examples: Sequence[Example]) -> Sequence[Example]:
        for example in (e for e in examples if e.constraint and e.gold is not None):
            if len(example.constraint.settled) < len(example.sentence):  # type: ignore[union-attr]
                raise InputError(example.location, "`cost` needs whole gold; choose another --algo")
        return [evolve(example, gold=oracle_target(self._task, example)) for example in examples]

    def costs(self, state: PlainState, targets: Sequence[Example]) -> Floats:
        golds = objects([example.gold for example in targets])
        legal = self._mdp.legal(state)
        rows, columns = np.nonzero(legal)
        answers = list(
            map(
                self._task.cost,
                state.sentence[rows].tolist(),
                state.value[rows].tolist(),
                self._mdp.actions_at(state, rows, columns),
                golds[state.example[rows]].tolist(),
            )
        )
        costs = np.full(legal.shape, np.inf)
        costs[rows, columns] = self._numbers(answers)
        least = costs.min(axis=1, keepdims=True)
        return np.subtract(costs, least, np.zeros_like(costs), where=legal)

    def _numbers(self, answers: list[Any]) -> Floats:
        try:
            numbers = np.fromiter(answers, float, len(answers))
            if np.isfinite(numbers).all():
                return numbers
        except (TypeError, ValueError, OverflowError):
            pass
        raise self._mdp.mistake("cost", "must return a finite number for each legal action")

    def _substitute(self, example: Example, value: Any, legal: Sequence[Any]) -> Any:
        gold = oracle_target(self._task, example)
        costs = [self._task.cost(example.sentence, value, action, gold) for action in legal]
        return legal[int(self._numbers(costs).argmin())]

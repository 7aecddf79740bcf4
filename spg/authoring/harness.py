"""A task under test, and the means to walk through it.

States are opaque, so they are compared by what the interfaces tell about them.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import define, field

from spg.authoring.faults import Fault, blaming, shortened
from spg.core.arrays import Bools, Ints
from spg.core.example import Example
from spg.core.oracle import DynamicOracle, OracleKind
from spg.core.task import Task

_SHORTEST, _SPREAD, _RANDOM_WALKS, _STUBBORN_WALKS = 8, 12, 3, 4
_FAVOURED_ACTIONS, _ACTIONS_SHOWN = 200, 24


class View(NamedTuple):
    """All that can be told about one row of a state. A finished row has no legal action."""

    finished: bool
    legal: tuple[int, ...] = ()
    observation: tuple[int, ...] = ()
    costs: tuple[float, ...] = ()


@define(eq=False)
class Episode:
    """One trajectory. It has a view of each state, so one more than it has actions."""

    example: Example
    actions: list[int] = field(factory=list)
    views: list[View] = field(factory=list)
    output: Any = None
    reward: float | None = None

    @property
    def finished(self) -> bool:
        return self.views[-1].finished


class Harness:
    """A task with the inventory of one corpus. Every list of examples has the shortest first."""

    def __init__(self, task: Task, corpus: Sequence[Example]) -> None:
        self.corpus = sorted(corpus, key=lambda example: len(example.sentence))
        self.examples = [*self.corpus[:_SHORTEST], *spread(self.corpus[_SHORTEST:], _SPREAD)]
        inventory = task.inventory(corpus)
        try:
            self.inventory = json.loads(json.dumps(inventory))
        except (TypeError, ValueError) as error:
            raise Fault(
                f"the inventory cannot be saved as JSON ({error})",
                "build it from dicts, lists, strings and numbers; turn a set into a sorted list",
            ) from None
        # As in training, the task that builds the MDP is not the one that saw the data.
        self.task = type(task)(task.options)
        self.mdp = self.task.mdp(self.inventory)
        self.reward = self.task.reward(self.mdp)
        self.oracle = self.task.oracle(self.mdp)
        self.dynamic_oracle = None
        if isinstance(self.oracle, DynamicOracle) and task.oracle_kind >= OracleKind.DYNAMIC:
            self.dynamic_oracle = self.oracle

    def look(self, state: Any, targets: Any = None) -> list[View]:
        """A view of each row. Given the oracle's `targets`, it has the legal actions' costs."""
        finished, legal = self.mdp.finished(state), self.mdp.legal(state)
        observations = self.mdp.observe(state)
        _require_array("finished", finished, len(state), 1, "b")
        _require_array("legal", legal, len(state), 2, "b")
        _require_array("observe", observations, len(state), 2, "iu")
        costs = None
        if targets is not None and self.dynamic_oracle is not None:
            costs = self.dynamic_oracle.costs(state, targets)
        return [
            View(True)
            if finished[row]
            else View(
                False,
                tuple(np.flatnonzero(legal[row]).tolist()),
                tuple(observations[row].tolist()),
                () if costs is None else tuple(costs[row, legal[row]].tolist()),
            )
            for row in range(len(state))
        ]

    def targets(self, examples: Sequence[Example]) -> Any:
        return self.dynamic_oracle.targets(examples) if self.dynamic_oracle else None

    def walk(
        self, example: Example, choose: Callable[[View], int | None], judged: bool = False
    ) -> Episode:
        """Go on until the end, a dead end, the step limit or a choice that is not legal.

        A `judged` episode has costs and a reward. Any other never shows gold to the task.
        """
        episode = Episode(example)
        with blaming(example, episode.actions):
            state = self.mdp.start([example.sentence])
            targets = self.targets([example]) if judged else None
            limit = self.mdp.step_limit(len(example.sentence))
            while True:
                episode.views += self.look(state, targets)
                view = episode.views[-1]
                action = choose(view) if view.legal and len(episode.actions) < limit else None
                if action is None or action not in view.legal:
                    break
                self.mdp.advance(state, np.array([action]))
                episode.actions.append(action)
            if episode.finished:
                [episode.output] = self.mdp.output(state, [example.sentence])
                if judged:
                    [episode.reward] = np.asarray(self.reward(state, [example]), float).tolist()
        return episode

    def replay(
        self, example: Example, actions: Sequence[int] | Ints, judged: bool = False
    ) -> Episode:
        remaining = map(int, actions)
        return self.walk(example, lambda _: next(remaining, None), judged)

    def state_after(self, example: Example, actions: Sequence[int]) -> Any:
        state = self.mdp.start([example.sentence])
        for action in actions:
            self.mdp.advance(state, np.array([action]))
        return state

    @cached_property
    def random_episodes(self) -> list[Episode]:
        rng = np.random.default_rng(0)
        return self._until_one_fails(
            [
                (example, lambda view: view.legal[rng.integers(len(view.legal))])
                for example in self.examples
                for _ in range(_RANDOM_WALKS)
            ]
        )

    @cached_property
    def stubborn_episodes(self) -> list[Episode]:
        """Walks with a fixed order of preference, which stay in a loop that chance would leave."""
        rng = np.random.default_rng(0)
        walks: list[tuple[Example, Callable[[View], int]]] = []
        for number, example in enumerate(self.examples):
            legal: Bools = self.mdp.legal(self.mdp.start([example.sentence]))
            width: int = legal.shape[1]
            orders: list[np.ndarray] = [np.arange(width), -np.arange(width)]
            orders += [rng.random(width) for _ in range(_STUBBORN_WALKS - 2)]
            if number in (0, _SHORTEST - 1):
                favoured = rng.permutation(width)[:_FAVOURED_ACTIONS]
                orders += [rng.random(width) - (np.arange(width) == a) for a in favoured]
            walks += [(example, _preferring(order.tolist())) for order in orders]
        return self._until_one_fails(walks)

    def _until_one_fails(
        self, walks: Sequence[tuple[Example, Callable[[View], int]]]
    ) -> list[Episode]:
        episodes = []
        for example, choose in walks:
            episodes.append(self.walk(example, choose))
            if not episodes[-1].finished:
                break
        return episodes

    def best_reward(self, example: Example) -> float:
        with blaming(example):
            return float(self.reward.maximum([example])[0])

    def show(self, example: Example, actions: Sequence[int]) -> dict[str, str]:
        """An example and a state in it, for a person. The task's own descriptions may be broken."""
        shown = {
            "example": f"{shortened(' '.join(example.sentence.words))}  ({example.location})",
            "gold": shortened(example.gold),
        }
        names = list(map(str, actions[:_ACTIONS_SHOWN]))
        described = {}
        with suppress(Exception):
            state = self.mdp.start([example.sentence])
            for step, action in enumerate(actions):
                if step < _ACTIONS_SHOWN:
                    names[step] = self.mdp.action_name(state, 0, action)
                self.mdp.advance(state, np.array([action]))
            described["state"] = shortened(self.mdp.describe(state, 0, example.sentence))
        if len(actions) > _ACTIONS_SHOWN:
            names.append(f"... ({len(actions):,} in all)")
        return shown | ({"actions": ", ".join(names)} | described if actions else {})


def spread(examples: Sequence[Example], count: int) -> list[Example]:
    """At most `count` examples, evenly spaced."""
    places = np.linspace(0, len(examples), min(count, len(examples)), endpoint=False)
    return [examples[place] for place in places.astype(int)]


def same_output(first: Any, second: Any) -> bool:
    return bool(np.all(first == second))


def difference(expected: Episode, found: Episode) -> tuple[int, str] | None:
    """The first step at which two runs of the same actions differ, and how they do."""
    for step, (old, new) in enumerate(zip(expected.views, found.views, strict=False)):
        if old.finished != new.finished:
            return step, f"`finished` is {new.finished}, not {old.finished}"
        if old.legal != new.legal:
            return step, f"the legal actions are {_listed(new.legal)}, not {_listed(old.legal)}"
        # A batch may widen observations. The policy's check then shows whether that matters.
        if len(old.observation) == len(new.observation) and old.observation != new.observation:
            shown = f"{_listed(new.observation)}, not {_listed(old.observation)}"
            return step, f"the observation is {shown}"
        if old.costs != new.costs and not np.allclose(old.costs, new.costs, equal_nan=True):
            return step, f"the oracle's costs are {_listed(new.costs)}, not {_listed(old.costs)}"
    end = len(expected.actions)
    if not same_output(expected.output, found.output):
        return end, f"the output is {shortened(found.output)}, not {shortened(expected.output)}"
    rewards = expected.reward or 0.0, found.reward or 0.0
    if not np.isclose(*rewards, equal_nan=True):
        return end, f"the reward is {rewards[1]:g}, not {rewards[0]:g}"
    return None


def _listed(values: Sequence[float]) -> str:
    return shortened(list(values), 100)


def _preferring(ranks: Sequence[float]) -> Callable[[View], int]:
    def choose(view: View) -> int:
        if view.legal[-1] >= len(ranks):
            raise ValueError("`legal` must keep the width that it had at the start")
        return min(view.legal, key=ranks.__getitem__)

    return choose


def _require_array(method: str, value: Any, rows: int, dimensions: int, kinds: str) -> None:
    is_array = isinstance(value, np.ndarray)
    if not (is_array and value.ndim == dimensions and len(value) == rows) or (
        value.dtype.kind not in kinds
    ):
        found = f"{value.dtype} of shape {value.shape}" if is_array else type(value).__name__
        raise TypeError(
            f"`{method}` must return a {dimensions}-dimensional array of "
            f"{'booleans' if kinds == 'b' else 'integers'} with {rows} rows, not {found}"
        )

"""A task under test, and the means to walk through it.

States are opaque, so they are compared by what the interfaces tell about them.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from attrs import define, field

from spg.authoring.faults import Fault, Skip, blaming, shortened
from spg.core.example import Example
from spg.core.optional import has
from spg.core.oracle import DynamicOracle, OracleKind
from spg.core.task import Task

_SHORTEST, _SPREAD, _RANDOM_WALKS = 8, 12, 3
_FAVOURED_ACTIONS, _ACTIONS_SHOWN = 200, 24


class View(NamedTuple):
    """All that can be told about one row of a state. A finished row has no legal action."""

    finished: bool
    legal: tuple[int, ...] = ()
    observation: tuple[int, ...] = ()
    costs: tuple[float, ...] = ()


Choice = Callable[[View], int | None]


@define(eq=False)
class Episode:
    """One trajectory. It has a view of each state, so one more than it has actions."""

    example: Example
    actions: list[int] = field(factory=list)
    views: list[View] = field(factory=list)
    output: Any = None
    reward: float = 0.0

    @property
    def finished(self) -> bool:
        return self.views[-1].finished

    def fault(self, problem: str, fix: str, step: int | None = None) -> Fault:
        """A fault in the state after `step` actions, by default the last."""
        return Fault(problem, fix, self.example, self.actions[:step])

    def require_same(self, other: "Episode", when: str, fix: str) -> None:
        """`other` is a run of the same actions, and `when` says what was special about it."""
        if found := _difference(self, other):
            step, what = found
            raise self.fault(f"{when}, {what}", fix, step)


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
        self.has_gold = all(example.gold is not None for example in corpus)
        self.oracle = self.task.oracle(self.mdp) if self.has_gold else None
        declared = self.oracle if task.oracle_kind >= OracleKind.DYNAMIC else None
        self.dynamic_oracle = declared if isinstance(declared, DynamicOracle) else None

    def look(self, state: Any, targets: Any = None) -> list[View]:
        """A view of each row. Given the oracle's `targets`, it has the legal actions' costs."""
        finished, legal = self.mdp.finished(state), self.mdp.legal(state)
        observations = self.mdp.observe(state)
        _require_array("finished", finished, len(state), 1, "b")
        _require_array("legal", legal, len(state), 2, "b")
        _require_array("observe", observations, len(state), 2, "iu")
        oracle = None if targets is None else self.dynamic_oracle
        costs = oracle.costs(state, targets) if oracle else np.zeros(legal.shape)
        views = [View(True)] * len(state)
        for row in np.flatnonzero(~finished):
            parts = np.flatnonzero(legal[row]), observations[row], costs[row, legal[row]]
            views[row] = View(False, *(tuple(part.tolist()) for part in parts))
        return views

    def walk(self, example: Example, choose: Choice, judged: bool = False) -> Episode:
        episode = Episode(example)
        with blaming(example, episode.actions):
            self.extend([episode], [choose], judged)
        return episode

    def replay(self, episode: Episode, judged: bool = False) -> Episode:
        return self.walk(episode.example, following(episode.actions), judged)

    def extend(self, episodes: Sequence[Episode], choices: Sequence[Choice], judged: bool) -> None:
        """Take each new episode to its end, a dead end, the step limit or an illegal choice.

        As in the rollout loop, rows leave the batch when they finish, and are joined at the end.
        A `judged` episode has costs and a reward. Any other never shows gold to the task.
        """
        examples = [episode.example for episode in episodes]
        sentences = [example.sentence for example in examples]
        limit = self.mdp.step_limit(max(map(len, sentences)))
        state, endings = self.mdp.start(sentences), []
        targets = self.dynamic_oracle.targets(examples) if judged and self.dynamic_oracle else None
        for step in range(limit + 1):
            moves = {}
            for row, view in enumerate(self.look(state, targets)):
                episode, choose = episodes[state.example[row]], choices[state.example[row]]
                episode.views.append(view)
                if view.finished:
                    endings.append(state.take(np.array([row])))
                elif view.legal and step < limit and (action := choose(view)) in view.legal:
                    episode.actions.append(action)
                    moves[row] = action
            if not moves:
                break
            state = state.take(np.array(list(moves)))
            self.mdp.advance(state, np.array(list(moves.values())))
        if endings:
            final = type(state).concatenate(endings)
            rewards = self.reward(final, examples) if judged else np.zeros(len(final))
            outputs = self.mdp.output(final, sentences)
            for number, output, reward in zip(final.example, outputs, rewards, strict=True):
                episodes[number].output, episodes[number].reward = output, float(reward)

    def state_after(self, example: Example, actions: Sequence[int]) -> Any:
        state = self.mdp.start([example.sentence])
        for action in actions:
            self.mdp.advance(state, np.array([action]))
        return state

    @cached_property
    def random_episodes(self) -> list[Episode]:
        rng = np.random.default_rng(0)

        def choose(view: View) -> int:
            return view.legal[rng.integers(len(view.legal))]

        walks = ((example, choose) for example in self.examples for _ in range(_RANDOM_WALKS))
        return self._until_one_fails(walks)

    @cached_property
    def judged_episodes(self) -> list[Episode]:
        """The random ones, with their costs and rewards."""
        return [self.replay(episode, judged=True) for episode in self.random_episodes]

    @cached_property
    def stubborn_episodes(self) -> list[Episode]:
        """Walks with a fixed order of preference, which stay in a loop that chance would leave."""
        rng = np.random.default_rng(0)
        walks: list[tuple[Example, Choice]] = []
        for number, example in enumerate(self.examples):
            width = self.mdp.legal(self.mdp.start([example.sentence])).shape[1]
            orders = [np.arange(width), -np.arange(width), *rng.random((2, width))]
            if number in (0, _SHORTEST - 1):
                favoured = rng.permutation(width)[:_FAVOURED_ACTIONS]
                orders += [rng.random(width) - (np.arange(width) == a) for a in favoured]
            walks += [(example, partial(_preferred, order.tolist())) for order in orders]
        return self._until_one_fails(walks)

    def _until_one_fails(self, walks: Iterable[tuple[Example, Choice]]) -> list[Episode]:
        episodes = []
        for example, choose in walks:
            episodes.append(self.walk(example, choose))
            if not episodes[-1].finished:
                break
        return episodes

    def require_gold(self) -> None:
        if not self.has_gold:
            raise Skip("the examples have no gold")

    def best_reward(self, example: Example) -> float:
        if not has(self.reward, "maximum"):
            raise Skip("the reward has no highest value")
        with blaming(example):
            return float(self.reward.maximum([example])[0])

    def show(self, example: Example, actions: Sequence[int]) -> dict[str, str]:
        """An example and a state in it, for a person. The task's own descriptions may be broken."""
        shown = {
            "example": f"{shortened(' '.join(example.sentence.words))}  ({example.location})",
            "gold" if self.has_gold else "answer": shortened(
                example.gold if self.has_gold else example.answer
            ),
        }
        names = list(map(str, actions))
        described = {}
        with suppress(Exception):
            state = self.mdp.start([example.sentence])
            for step, action in enumerate(actions):
                names[step] = self.mdp.action_name(state, 0, action)
                with suppress(Exception):  # The last step may be the one that fails.
                    self.mdp.advance(state, np.array([action]))
            described["state"] = shortened(self.mdp.describe(state, 0, example.sentence))
        if len(actions) > _ACTIONS_SHOWN:
            names[_ACTIONS_SHOWN:] = [f"... ({len(actions):,} in all)"]
        return shown | ({"actions": ", ".join(names)} | described if actions else {})


def spread(examples: Sequence[Example], count: int) -> list[Example]:
    """At most `count` examples, evenly spaced."""
    places = np.linspace(0, len(examples), min(count, len(examples)), endpoint=False)
    return [examples[place] for place in places.astype(int)]


def following(actions: Iterable[int]) -> Choice:
    remaining = map(int, actions)
    return lambda _: next(remaining, None)


def same_output(first: Any, second: Any) -> bool:
    return bool(np.all(first == second))


def _difference(expected: Episode, found: Episode) -> tuple[int, str] | None:
    """The first step at which two runs of the same actions differ, and how they do."""
    for step, (old, new) in enumerate(zip(expected.views, found.views, strict=False)):
        # A batch may widen observations. The policy's check then shows whether that matters.
        comparable = len(old.observation) == len(new.observation)
        if old.finished != new.finished:
            return step, f"`finished` is {new.finished}, not {old.finished}"
        if old.legal != new.legal:
            return step, f"the legal actions are {_contrast(new.legal, old.legal)}"
        if comparable and old.observation != new.observation:
            return step, f"the observation is {_contrast(new.observation, old.observation)}"
        if old.costs != new.costs and not np.allclose(old.costs, new.costs, equal_nan=True):
            return step, f"the oracle's costs are {_contrast(new.costs, old.costs)}"
    end = len(expected.actions)
    if not same_output(expected.output, found.output):
        return end, f"the output is {shortened(found.output)}, not {shortened(expected.output)}"
    if not np.isclose(expected.reward, found.reward, equal_nan=True):
        return end, f"the reward is {found.reward:g}, not {expected.reward:g}"
    return None


def _contrast(found: Sequence[float], expected: Sequence[float]) -> str:
    return f"{shortened(list(found), 100)}, not {shortened(list(expected), 100)}"


def _preferred(ranks: Sequence[float], view: View) -> int:
    return min(view.legal, key=lambda action: ranks[action % len(ranks)])


def _require_array(method: str, value: Any, rows: int, dimensions: int, kinds: str) -> None:
    found = type(value).__name__
    if isinstance(value, np.ndarray):
        if value.ndim == dimensions and len(value) == rows and value.dtype.kind in kinds:
            return
        found = f"{value.dtype} of shape {value.shape}"
    raise TypeError(
        f"`{method}` must return a {dimensions}-dimensional array of "
        f"{'booleans' if kinds == 'b' else 'integers'} with {rows} rows, not {found}"
    )

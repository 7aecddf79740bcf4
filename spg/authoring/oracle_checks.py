"""Checks of the oracles. They are held to their word only where gold is reachable."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from spg.authoring.faults import Covered, Fault, Skip, blaming, shortened
from spg.authoring.gold_checks import TOLERANCE
from spg.authoring.harness import Episode, Harness, View, following, spread
from spg.authoring.search import EXACTNESS, compare_costs
from spg.core.example import Example
from spg.core.oracle import DynamicOracle, OracleKind
from spg.rollout.costs import losses

_WHOLE_PATH = "the path must be a whole legal rollout, even where gold cannot be built"
_MEND_ORACLE = "mend the oracle or the reward, or make `reachable` false if gold cannot be built"
_PRICE_ERRORS = "give a positive cost to every action that puts gold out of reach"
_GOLD_PATHS, _ENDGAMES = 300, 6
_ENDGAME_SHARE = 20
"""An endgame gets the budget divided by this, since several are tried for each example."""


def oracle_is_declared(harness: Harness) -> Covered:
    declared, oracle = harness.task.oracle_kind, harness.task.oracle(harness.mdp)
    has = OracleKind.NONE if oracle is None else OracleKind.STATIC
    if isinstance(oracle, DynamicOracle):
        has = OracleKind.EXACT
    if declared > has or (oracle is not None and declared == OracleKind.NONE):
        raise Fault(
            f"the task declares {declared}, but `oracle` returns {type(oracle).__name__}",
            "set `oracle_kind` to what the task has",
        )
    return Covered(len(harness.corpus), "examples")


def static_oracle_is_best(harness: Harness) -> Covered:
    if harness.oracle is None:
        raise Skip("the task has no oracle")
    examples = [*harness.corpus[:_GOLD_PATHS], *spread(harness.corpus[_GOLD_PATHS:], _GOLD_PATHS)]
    unreachable = 0
    for example in examples:
        with blaming(example, fix=_WHOLE_PATH):
            path, reachable = harness.oracle.path(example), harness.oracle.reachable(example)
        episode = harness.walk(example, following(path))
        if not episode.finished or len(episode.actions) < len(path):
            raise _broken_path(episode, list(path))
        unreachable += not reachable
        if reachable:
            _require_top_reward(harness, episode, "the oracle's path", _MEND_ORACLE)
    if unreachable == len(examples):
        raise Skip("the oracle's paths are legal, but it calls every gold output unreachable")
    note = f" and {unreachable:,} legal paths to unreachable gold" if unreachable else ""
    return Covered(len(examples) - unreachable, f"gold paths{note}")


def _broken_path(episode: Episode, path: Sequence[int]) -> Fault:
    taken = len(episode.actions)
    if episode.finished:
        problem = "the oracle's path goes on after the end"
    elif taken == len(path):
        problem = "the oracle's path stops before the end"
    else:
        legal = shortened(list(episode.views[-1].legal))
        problem = f"the oracle takes action {path[taken]}, but the legal ones are {legal}"
    return episode.fault(problem, _WHOLE_PATH)


def _require_top_reward(harness: Harness, episode: Episode, route: str, fix: str) -> None:
    example = episode.example
    with blaming(example, episode.actions):
        [reward] = harness.reward(harness.state_after(example, episode.actions), [example])
    if not abs(reward - (best := harness.best_reward(example))) <= TOLERANCE:
        problem = f"{route} builds {shortened(episode.output)}, which earns {reward:g} of {best:g}"
        raise episode.fault(problem, fix)


def dynamic_oracle_leads_to_gold(harness: Harness) -> Covered:
    if harness.dynamic_oracle is None:
        raise Skip("the task has no dynamic oracle")
    for episode in harness.judged_episodes:
        for step, view in enumerate(episode.views[:-1]):
            if not (np.isfinite(view.costs).all() and min(view.costs) >= -TOLERANCE):
                problem = f"the legal actions' costs are {shortened(list(view.costs))}"
                raise episode.fault(problem, "make every cost finite and not negative", step)
    rng = np.random.default_rng(0)

    def any_cheapest(view: View) -> int:
        return view.legal[rng.choice(np.flatnonzero(np.array(view.costs) <= min(view.costs)))]

    examples = _reachable(harness, harness.examples)
    episodes = [harness.walk(example, any_cheapest, judged=True) for example in examples]
    for episode in episodes:
        _require_top_reward(harness, episode, "following the cheapest actions", _PRICE_ERRORS)
    return Covered(sum(bool(episode.actions) for episode in episodes), "rollouts")


def exact_oracle_matches_search(harness: Harness, budget: int) -> Covered:
    """Search whole examples while the budget allows, and the last steps of a few longer ones."""
    _require_exact(harness)
    examples = _reachable(harness, harness.examples)
    searches = (compare_costs(harness, example, [], budget) for example in examples)
    counts = list(takewhile(lambda count: count is not None, searches))
    whole, states = len(counts), sum(filter(None, counts))

    rest = spread(examples[whole:], _ENDGAMES)
    walks = {id(episode.example): episode.actions for episode in harness.random_episodes}
    for example in rest:
        states += _search_endgame(harness, example, walks[id(example)], budget // _ENDGAME_SHARE)
    if not states:
        raise Skip(f"nothing fits the budget of {budget:,} states; raise --budget")
    covered = f"{whole} examples in full"
    if rest:
        covered += (
            f", {len(examples) - whole} left out as over the budget of {budget:,} states "
            f"but for the last steps of {len(rest)}"
        )
    return Covered(states, f"costs: {covered}")


def _search_endgame(harness: Harness, example: Example, actions: list[int], budget: int) -> int:
    """Search from ever earlier states of one rollout."""
    states, steps = 0, 1
    while steps < len(actions):
        if (found := compare_costs(harness, example, actions[:-steps], budget)) is None:
            break
        states, steps = found, steps + 1 + steps // 4
    return states


def costs_add_up(harness: Harness) -> Covered:
    """This follows from exactness, and can be tested on sentences that are too long to search."""
    oracle = _require_exact(harness)
    reachable = set(map(id, _reachable(harness, harness.examples)))
    episodes = [e for e in harness.judged_episodes if e.actions and id(e.example) in reachable]
    for episode in episodes:
        example, actions, views = episode.example, episode.actions, episode.views
        total = sum(v.costs[v.legal.index(a)] for v, a in zip(views, actions, strict=False))
        with blaming(example, actions):
            final = harness.state_after(example, actions)
            [loss] = losses(harness.mdp, oracle, harness.reward, final, [example])
        if abs(total - loss) > TOLERANCE * len(actions):
            problem = f"these actions' costs add up to {total:g}, but the output's loss is {loss:g}"
            raise Fault(problem, EXACTNESS, example, actions)
    return Covered(len(episodes), "rollouts")


def _require_exact(harness: Harness) -> DynamicOracle:
    if harness.task.oracle_kind < OracleKind.EXACT or harness.dynamic_oracle is None:
        raise Skip("the task has no exact oracle")
    return harness.dynamic_oracle


def _reachable(harness: Harness, examples: Sequence[Example]) -> list[Example]:
    assert harness.oracle is not None
    if reachable := [example for example in examples if harness.oracle.reachable(example)]:
        return reachable
    raise Skip("the oracle calls every gold output unreachable")

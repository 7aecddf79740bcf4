"""Checks of the oracles. They are held to their word only where gold is reachable."""

from collections.abc import Sequence

import numpy as np

from spg.authoring.faults import Covered, Fault, Skip, blaming, shortened
from spg.authoring.gold_checks import TOLERANCE
from spg.authoring.harness import Episode, Harness, View, spread
from spg.authoring.search import Level, last_mismatch, search
from spg.core.example import Example
from spg.core.oracle import DynamicOracle, OracleKind
from spg.rollout.costs import losses

_WHOLE_PATH = "the path must be a whole legal rollout, even where gold cannot be built"
_GOLD_PATHS, _ENDGAMES = 300, 6
_ENDGAME_SHARE = 20
"""An endgame gets the budget divided by this, since several are tried for each example."""
_EXACTNESS = (
    "an action's cost is the least loss that is achievable after it, less the least before it; "
    "the loss is the oracle's `loss`, or else the reward's shortfall. If the costs are only "
    "estimates, declare the oracle dynamic, not exact"
)


def oracle_is_as_declared(harness: Harness) -> Covered:
    declared, oracle = harness.task.oracle_kind, harness.oracle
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
        episode = harness.replay(example, path)
        if not episode.finished or len(episode.actions) < len(path):
            raise _broken_path(episode, list(path))
        unreachable += not reachable
        if reachable:
            _require_top_reward(
                harness,
                episode,
                "the oracle's path",
                "mend the oracle, or the reward; if the MDP cannot build this gold, "
                "make the oracle's `reachable` say so",
            )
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
    return Fault(problem, _WHOLE_PATH, episode.example, episode.actions)


def _require_top_reward(harness: Harness, episode: Episode, route: str, fix: str) -> None:
    example = episode.example
    with blaming(example, episode.actions):
        [reward] = harness.reward(harness.state_after(example, episode.actions), [example])
    if not abs(reward - (best := harness.best_reward(example))) <= TOLERANCE:
        problem = f"{route} builds {shortened(episode.output)}, which earns {reward:g} of {best:g}"
        raise Fault(problem, fix, example, episode.actions)


def dynamic_oracle_leads_to_gold(harness: Harness) -> Covered:
    if harness.dynamic_oracle is None:
        raise Skip("the task has no dynamic oracle")
    for walked in harness.random_episodes:
        episode = harness.replay(walked.example, walked.actions, judged=True)
        for step, view in enumerate(episode.views[:-1]):
            if not (np.isfinite(view.costs).all() and min(view.costs) >= -TOLERANCE):
                raise Fault(
                    f"the legal actions' costs are {shortened(list(view.costs))}",
                    "costs must be finite and not negative, in any state",
                    episode.example,
                    episode.actions[:step],
                )
    rng = np.random.default_rng(0)

    def any_cheapest(view: View) -> int:
        return view.legal[rng.choice(np.flatnonzero(np.array(view.costs) <= min(view.costs)))]

    examples = _reachable(harness, harness.examples)
    episodes = [harness.walk(example, any_cheapest, judged=True) for example in examples]
    for episode in episodes:
        _require_top_reward(
            harness,
            episode,
            "following the cheapest actions",
            "give a positive cost to every action that puts gold out of reach",
        )
    return Covered(sum(bool(episode.actions) for episode in episodes), "rollouts")


def exact_oracle_matches_search(harness: Harness, budget: int) -> Covered:
    """Search whole examples while the budget allows, and the last steps of a few longer ones."""
    _require_exact(harness)
    examples = _reachable(harness, harness.examples)
    whole = states = 0
    for example in examples:
        if (levels := search(harness, example, [], budget)) is None:
            break
        states += _compare(harness, example, [], levels)
        whole += 1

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
        if (levels := search(harness, example, actions[:-steps], budget)) is None:
            break
        states = _compare(harness, example, actions[:-steps], levels)
        steps += 1 + steps // 4
    return states


def _compare(harness: Harness, example: Example, prefix: list[int], levels: list[Level]) -> int:
    if wrong := last_mismatch(levels, TOLERANCE):
        actions = prefix + wrong.prefix
        name = harness.mdp.action_name(harness.state_after(example, actions), 0, wrong.action)
        problem = f"the oracle says that {name} costs {wrong.claimed:g}; it costs {wrong.true:g}"
        raise Fault(problem, _EXACTNESS, example, actions)
    return sum(len(level.rows) for level in levels)


def costs_add_up(harness: Harness) -> Covered:
    """This follows from exactness, and can be tested on sentences that are too long to search."""
    oracle = _require_exact(harness)
    reachable = set(map(id, _reachable(harness, harness.examples)))
    episodes = [e for e in harness.random_episodes if e.actions and id(e.example) in reachable]
    for walked in episodes:
        example, actions = walked.example, walked.actions
        views = harness.replay(example, actions, judged=True).views
        total = sum(v.costs[v.legal.index(a)] for v, a in zip(views, actions, strict=False))
        with blaming(example, actions):
            final = harness.state_after(example, actions)
            [loss] = losses(harness.mdp, oracle, harness.reward, final, [example])
        if abs(total - loss) > TOLERANCE * len(actions):
            problem = f"these actions' costs add up to {total:g}, but the output's loss is {loss:g}"
            raise Fault(problem, _EXACTNESS, example, actions)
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

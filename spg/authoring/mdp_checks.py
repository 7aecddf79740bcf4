"""Checks of the transition system. Each returns what it covered, or raises a fault."""

from collections.abc import Sequence
from itertools import islice, permutations

import numpy as np

from spg.authoring.faults import Covered, Fault, Skip, blaming
from spg.authoring.harness import Episode, Harness, difference

_STEPS_OF_A_FORK, _PAIRS_TRIED = 3, 200


def no_dead_ends(harness: Harness) -> Covered:
    episodes = harness.random_episodes + harness.stubborn_episodes
    if stuck := [e for e in episodes if not e.finished and not e.views[-1].legal]:
        episode = min(stuck, key=_size)
        raise dead_end(episode)
    return Covered(sum(len(episode.actions) for episode in episodes), "unfinished states")


def dead_end(episode: Episode) -> Fault:
    return Fault(
        "this state is not finished, but has no legal action",
        "count the state as finished, allow an action in it, or forbid the action that led to it",
        episode.example,
        episode.actions,
    )


def rollouts_end(harness: Harness) -> Covered:
    episodes = harness.random_episodes + harness.stubborn_episodes
    if endless := [episode for episode in episodes if not episode.finished]:
        episode = min(endless, key=_size)
        raise Fault(
            f"a rollout has not ended after {len(episode.actions):,} steps",
            "make every action bring the end nearer, or cap how often it may repeat; "
            "if rollouts really are this long, override `step_limit`",
            episode.example,
            episode.actions,
        )
    return Covered(len(episodes), "rollouts")


def replay_is_exact(harness: Harness) -> Covered:
    for episode in harness.random_episodes:
        if found := difference(episode, harness.replay(episode.example, episode.actions)):
            step, what = found
            raise Fault(
                f"when the same actions are taken again, {what}",
                "make the MDP a pure function of the sentence and the actions: no random numbers, "
                "nothing stored on `self` or in globals, and outputs that compare by value",
                episode.example,
                episode.actions[:step],
            )
    return Covered(len(harness.random_episodes), "rollouts")


def forks_are_independent(harness: Harness) -> Covered:
    rng = np.random.default_rng(0)
    for episode in harness.random_episodes:
        if found := difference(episode, _replay_with_forks(harness, episode, rng)):
            step, what = found
            raise Fault(
                f"once copies of the state have taken other actions, {what}",
                "keep all that changes in the state, not on `self`, and let copies of a state "
                "share nothing that is changed in place",
                episode.example,
                episode.actions[:step],
            )
    return Covered(
        sum(len(episode.actions) for episode in harness.random_episodes), "states forked"
    )


def _replay_with_forks(harness: Harness, episode: Episode, rng: np.random.Generator) -> Episode:
    """At each step one copy runs ahead alone, and another takes an action in the next row."""
    mdp, again = harness.mdp, Episode(episode.example)
    sentences = [episode.example.sentence]
    with blaming(episode.example, again.actions):
        state = mdp.start(sentences)
        for action, expected in zip(episode.actions, episode.views, strict=False):
            fork = state.take(np.array([0]))
            for _ in range(_STEPS_OF_A_FORK):
                if legal := harness.look(fork)[0].legal:
                    mdp.advance(fork, np.array([legal[rng.integers(len(legal))]]))
            again.views += harness.look(state)
            if again.views[-1] != expected:
                return again
            others = [other for other in expected.legal if other != action] or [action]
            twins = state.take(np.array([0, 0]))
            mdp.advance(twins, np.array([others[rng.integers(len(others))], action]))
            state = twins.take(np.array([1]))
            again.actions.append(action)
        again.views += harness.look(state)
        if again.finished:
            [again.output] = mdp.output(state, sentences)
    return again


def batching_changes_nothing(harness: Harness) -> Covered:
    one_each = {id(episode.example): episode for episode in harness.random_episodes}.values()
    alone = [harness.replay(episode.example, episode.actions, judged=True) for episode in one_each]
    if len(alone) < 2:
        raise Skip("a batch needs two examples")
    if fault := _batch_fault(harness, alone) or _batch_fault(harness, alone[::-1]):
        pairs = sorted(permutations(alone, 2), key=lambda pair: sum(_size(e)[0] for e in pair))
        smaller = (_batch_fault(harness, pair) for pair in islice(pairs, _PAIRS_TRIED))
        raise next(filter(None, smaller), fault)
    return Covered(len(alone), "examples")


def _batch_fault(harness: Harness, alone: Sequence[Episode]) -> Fault | None:
    with blaming(None):
        together = _replay_together(harness, alone)
    for episode, batched in zip(alone, together, strict=True):
        if found := difference(episode, batched):
            step, what = found
            others = [repr(" ".join(e.example.sentence.words)) for e in alone if e is not episode]
            company = others[0] if len(others) == 1 else f"{len(others)} other sentences"
            return Fault(
                f"in a batch with {company}, {what}",
                "find a row's sentence through `state.example[row]`, not by the row's number, and "
                "use that sentence's own length, not the padded one",
                episode.example,
                episode.actions[:step],
            )
    return None


def _replay_together(harness: Harness, alone: Sequence[Episode]) -> list[Episode]:
    """As in the rollout loop, rows leave the batch when they finish, and are joined at the end."""
    mdp, examples = harness.mdp, [episode.example for episode in alone]
    sentences = [example.sentence for example in examples]
    together = [Episode(example) for example in examples]
    state, targets, endings = mdp.start(sentences), harness.targets(examples), []
    while True:
        rows, actions = [], []
        for row, view in enumerate(harness.look(state, targets)):
            script, episode = alone[state.example[row]].actions, together[state.example[row]]
            step = len(episode.views)
            episode.views.append(view)
            if view.finished:
                endings.append(state.take(np.array([row])))
            elif step < len(script) and script[step] in view.legal:
                rows.append(row)
                actions.append(script[step])
        if not rows:
            break
        state = state.take(np.array(rows))
        mdp.advance(state, np.array(actions))
    if endings:
        final = type(state).concatenate(endings)
        results = mdp.output(final, sentences), harness.reward(final, examples)
        for number, output, reward in zip(final.example, *results, strict=True):
            together[number].output, together[number].reward = output, float(reward)
    return together


def _size(episode: Episode) -> tuple[int, int]:
    return len(episode.example.sentence), len(episode.actions)

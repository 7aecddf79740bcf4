"""Checks of the transition system. Each returns what it covered, or raises a fault."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from spg.authoring.faults import Covered, Fault, Skip, blaming
from spg.authoring.harness import Episode, Harness, following

_STEPS_OF_A_FORK, _PAIRS_TRIED = 3, 200


def no_dead_ends(harness: Harness) -> Covered:
    episodes = harness.random_episodes + harness.stubborn_episodes
    if stuck := [e for e in episodes if not e.finished and not e.views[-1].legal]:
        raise dead_end(min(stuck, key=_size))
    return Covered(sum(len(episode.actions) for episode in episodes), "unfinished states")


def dead_end(episode: Episode) -> Fault:
    return episode.fault(
        "this state is not finished, but has no legal action",
        "count the state as finished, allow an action in it, or forbid the action that led to it",
    )


def rollouts_end(harness: Harness) -> Covered:
    episodes = harness.random_episodes + harness.stubborn_episodes
    if endless := [episode for episode in episodes if not episode.finished]:
        episode = min(endless, key=_size)
        raise episode.fault(
            f"a rollout has not ended after {len(episode.actions):,} steps",
            "make every action bring the end nearer, or cap how often it may repeat; "
            "if rollouts really are this long, override `step_limit`",
        )
    return Covered(len(episodes), "rollouts")


def replay_is_exact(harness: Harness) -> Covered:
    for episode in harness.random_episodes:
        episode.require_same(
            harness.replay(episode),
            "when the same actions are taken again",
            "make the MDP a pure function of the sentence and the actions: no random numbers, "
            "nothing stored on `self` or in globals, and outputs that compare by value",
        )
    return Covered(len(harness.random_episodes), "rollouts")


def forks_are_independent(harness: Harness) -> Covered:
    rng, episodes = np.random.default_rng(0), harness.random_episodes
    for episode in episodes:
        episode.require_same(
            _replay_with_forks(harness, episode, rng),
            "once copies of the state have taken other actions",
            "keep all that changes in the state, not on `self`, and let copies of a state "
            "share nothing that is changed in place",
        )
    return Covered(sum(len(episode.actions) for episode in episodes), "states forked")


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
                    mdp.advance(fork, rng.choice(legal, 1))
            again.views += harness.look(state)
            if again.views[-1] != expected:
                return again
            others = [other for other in expected.legal if other != action] or [action]
            twins = state.take(np.array([0, 0]))
            mdp.advance(twins, np.array([rng.choice(others), action]))
            state = twins.take(np.array([1]))
            again.actions.append(action)
        again.views += harness.look(state)
        if again.finished:
            [again.output] = mdp.output(state, sentences)
    return again


def batching_changes_nothing(harness: Harness) -> Covered:
    alone = list({id(episode.example): episode for episode in harness.judged_episodes}.values())
    if len(alone) < 2:
        raise Skip("a batch needs two examples")
    try:
        _replay_together(harness, alone)
        _replay_together(harness, alone[::-1])
    except Fault:  # The same fault is easier to read in a pair.
        pairs = sorted(permutations(alone, 2), key=lambda pair: sum(_size(e)[0] for e in pair))
        for pair in pairs[:_PAIRS_TRIED]:
            _replay_together(harness, pair)
        raise
    return Covered(len(alone), "examples")


def _replay_together(harness: Harness, alone: Sequence[Episode]) -> None:
    together = [Episode(episode.example) for episode in alone]
    harness.extend(together, [following(episode.actions) for episode in alone], judged=True)
    for episode, batched in zip(alone, together, strict=True):
        others = [repr(" ".join(e.example.sentence.words)) for e in alone if e is not episode]
        episode.require_same(
            batched,
            f"in a batch with {f'{len(others)} other sentences' if others[1:] else others[0]}",
            "find a row's sentence through `state.example[row]`, not by the row's number, and "
            "use that sentence's own length, not the padded one",
        )


def _size(episode: Episode) -> tuple[int, int]:
    return len(episode.example.sentence), len(episode.actions)

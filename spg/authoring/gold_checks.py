"""Checks of how gold is read, rewarded and kept from the policy."""

from contextlib import suppress
from typing import Any

import numpy as np
from attrs import evolve

from spg.authoring.faults import Covered, Fault, Skip, blaming, shortened
from spg.authoring.harness import Episode, Harness, same_output
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.format import Line, ReadOptions
from spg.core.verifier import Verifier
from spg.model.scoring import corpus_scores

TOLERANCE = 1e-4
_KEY = "set the metric's `key` to the name of the score that selects the best model"


def reward_is_bounded(harness: Harness) -> Covered:
    for episode in harness.judged_episodes:
        reward, best = episode.reward, harness.best_reward(episode.example)
        if not (np.isfinite([reward, best]).all() and reward <= best + TOLERANCE):
            raise episode.fault(
                f"the output {shortened(episode.output)} earns {reward:g}, and gold {best:g}",
                "a reward must be finite, and highest for gold; negate a loss to make a reward",
            )
    return Covered(len(harness.random_episodes), "rollouts")


def verdicts_repeat(harness: Harness) -> Covered:
    for episode in harness.random_episodes:
        case = episode.example, episode.output
        with blaming(episode.example, episode.actions, "mend `verify`"):
            first, second = (Verifier(harness.task.verify)([case]) for _ in range(2))
        if first != second:
            raise episode.fault(
                f"the output {shortened(episode.output)} earns {first[0]}, and then {second[0]}",
                "spg judges each output once, so `verify` must depend on its arguments alone",
            )
    return Covered(len(harness.random_episodes), "outputs")


def metric_selects_gold(harness: Harness) -> Covered:
    harness.require_gold()
    metric, episodes = harness.task.metric(), harness.random_episodes
    if not hasattr(metric, "key"):
        raise Fault(f"{type(metric).__name__} has no key", _KEY)
    gold = corpus_scores(metric, (metric.count(e.example.gold, e.example) for e in episodes), "")
    found = corpus_scores(metric, (metric.count(e.output, e.example) for e in episodes), "")
    try:
        lead = metric.merit(gold) - metric.merit(found)
    except SpgError as error:
        raise Fault(str(error), _KEY) from None
    if not lead >= -TOLERANCE:
        raise Fault(
            f"{metric.key} is {gold[metric.key]:g} for gold, "
            f"and {found[metric.key]:g} for random outputs",
            "gold must score best; set `lower_is_better` for an error rate, and only then",
        )
    return Covered(len(episodes), "outputs")


def files_read_back(harness: Harness) -> Covered:
    metric = harness.task.metric()
    for episode in harness.random_episodes:
        example = episode.example
        for output in [example.gold] * harness.has_gold + [episode.output]:
            with blaming(example):
                read = _written_and_read(harness, example, output).gold
                kept = np.allclose(metric.count(read, example), metric.count(output, example))
            if not kept:
                raise Fault(
                    f"{shortened(output)} was written, and read back as {shortened(read)}",
                    "make the format's `parse` undo its `write`, or spg score will be wrong",
                    example,
                )
    return Covered((1 + harness.has_gold) * len(harness.random_episodes), "outputs")


def gold_does_not_leak(harness: Harness) -> Covered:
    """Change an example's gold to some other output. Nothing that the policy sees may change."""
    harness.require_gold()
    episodes = [e for e in harness.random_episodes if not same_output(e.output, e.example.gold)]
    if not episodes:
        raise Skip("no rollout built anything but gold")
    for episode in episodes:
        altered = evolve(episode, example=evolve(episode.example, gold=episode.output))
        with blaming(episode.example):
            _refuse_gold_in_sentence(harness, episode)
            _after_showing(harness, episode).require_same(
                _after_showing(harness, altered),
                f"after gold is changed to {shortened(episode.output)}",
                "the oracle, the reward or the format stores gold where the MDP reads it; "
                "let the MDP read nothing but the sentence and the inventory",
            )
    return Covered(len(episodes), "changes of gold")


def _refuse_gold_in_sentence(harness: Harness, episode: Episode) -> None:
    example = episode.example
    true, altered = (
        _written_and_read(harness, example, output).sentence
        for output in (example.gold, episode.output)
    )
    # A task that orders words makes its input by shuffling gold, so order is no evidence.
    reordered = true.words != altered.words and sorted(true.words) == sorted(altered.words)
    if true != altered and not reordered:
        raise Fault(
            f"with another answer in the file, the input is read as {shortened(altered)}, "
            f"not {shortened(true)}",
            "the MDP and the encoder see the whole `Sentence`, its tags included; "
            "make the format put the answer in `Example.gold` alone",
            example,
        )


def _after_showing(harness: Harness, episode: Episode) -> Episode:
    """Replay, once everything that may know gold has been told this example's."""
    _written_and_read(harness, episode.example, episode.example.gold)
    if harness.oracle is not None:
        with suppress(Exception):  # A broken oracle is no leak; its own check reports it.
            harness.oracle.path(episode.example)
    harness.replay(episode, judged=True)
    return harness.replay(episode)


def _written_and_read(harness: Harness, example: Example, output: Any) -> Example:
    file_format, options = harness.task.format(), ReadOptions()
    text = file_format.write(example, output)
    lines = [Line(*line) for line in enumerate(text.removesuffix("\n").split("\n"), 1)]
    blocks = list(file_format.split("<written>", lines, options))
    if len(blocks) != 1:
        raise Fault(
            f"one sentence was written as {shortened(repr(text))}, and read back as {len(blocks)}",
            "make the format's `write` end a sentence as its `split` expects",
            example,
        )
    return file_format.parse(blocks[0], options, True)

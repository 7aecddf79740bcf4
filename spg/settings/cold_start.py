"""The defaults of a run that learns by reward from random weights."""

from collections.abc import Sequence
from typing import Any

from spg.core.example import Example
from spg.core.optional import has
from spg.registry import find_encoder
from spg.settings.config import Config, defaults_of

_EXAMPLES_A_BATCH = 16


def has_only_a_verifier(config: Config, train: Sequence[Example]) -> bool:
    return train[0].gold is None or (has(config.task, "verify") and not config.task.oracle_kind)


def for_verifier(config: Config, train: Sequence[Example]) -> Config:
    """A reward says little about each example, so a small network and many updates do best.

    The task's own defaults stand.
    """
    run, encoder = config.run, find_encoder(config.run.encoder)[0]
    words = sum(len(example.sentence) for example in train) * _EXAMPLES_A_BATCH // len(train)
    suited = {"batch_words": min(run.batch_words, words), "hidden": 128, "hidden_dropout": 0.0}
    suited |= encoder.verifier_defaults
    if has(config.task, "generate") and not (run.data or run.train):  # Nothing can be overfitted.
        suited |= {"dropout": 0.0, "word_dropout": 0.0}
    found = defaults_of(
        type(config.task), type(config.trainer), encoder, run.preset, suited
    ).items()
    return config.with_defaults({o: {k: own[k] for k in own.keys() & suited} for o, own in found})


def algorithm_defaults(config: Config, train: Sequence[Example]) -> dict[str, Any]:
    """The algorithm's own, with more exploration where no oracle could have taught it."""
    found = dict(config.trainer.cold_start_defaults())
    if "credit" not in found:  # A paper's own estimator, or no policy gradient at all.
        return found
    by_verifier = has_only_a_verifier(config, train)
    if (by_verifier or not config.task.oracle_kind) and not config.chose("entropy", "algo"):
        found["entropy_target"] = 1.0
    if by_verifier:
        found |= {"credit": "standardised", "samples": 16}
        own = config.task.defaults(find_encoder(config.run.encoder)[0].name, config.run.algo)
        found = {name: value for name, value in found.items() if name not in own}
    return found

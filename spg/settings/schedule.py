"""The defaults that depend on a run's corpus and machine, and the phases that result."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import torch
from attrs import frozen

from spg.console import log
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.model.hardware import has_fast_bfloat16
from spg.registry import find_encoder
from spg.settings.cold_start import algorithm_defaults, for_verifier, has_only_a_verifier
from spg.settings.config import Config, defaults_of
from spg.settings.run import RunOptions
from spg.trainers.base import Trainer
from spg.trainers.supervised import Supervised, SupervisedOptions

_MIN_BATCH_WORDS, _MAX_STRETCH = 64, 5
_BY_SMALLER_BATCHES = 0.4
"""A small corpus gets this share of `epoch_updates` by smaller batches, and the rest by epochs."""
_FEEDBACK_WORDS, _FEEDBACK_RATE = 400, 2e-3
_FEEDBACK_EPOCHS, _MAX_FEEDBACK_EPOCHS, _FEEDBACK_UPDATES = 6, 40, 100
_ACCEPTED_AN_UPDATE = 10
_KL_ALONE, _WORDS_ALONE, _LEAST_RATE_ALONE = 0.5, 4000, 5e-4
"""Without the first data, only the KL penalty prevents forgetting. On fewer words than these it
holds too little of the model, so the steps are smaller."""
_MAX_SAMPLED_WORDS = 2_000_000
"""In one batch. Each takes several kilobytes until the gradient step."""


@frozen
class Phase:
    name: str
    trainer: Trainer
    epochs: int
    learning_rate: float
    batch_words: int
    from_scratch: bool
    policy_dropout: bool = True
    uses_text: bool = True


def settle(
    config: Config,
    train: Sequence[Example],
    text: Iterable[Example],
    text_words: int,
    device: torch.device,
    has_new_label: bool,
) -> Config:
    """Replace each default by the value that this run will use. The user's choices stand."""
    words = sum(len(example.sentence) for example in train)
    is_new = not (config.resumed or config.run.init)
    by_verifier = has_only_a_verifier(config, train)
    if is_new and by_verifier:
        config = for_verifier(config, train)
    found = {
        "run": _feedback_schedule(train, words)
        if config.run.feedback
        else _schedule(config, words, text_words, by_verifier),
        "encoder": tag_defaults(config, train, text),
    }
    found["run"]["precision"] = "bfloat16" if has_fast_bfloat16(device) else "float32"
    found["run"]["threads"] = torch.get_num_threads()
    if config.run.has_only_feedback and config.run.algo == "feedback":
        found["algo"] = {"kl": _KL_ALONE}
        if not has_new_label:  # Small steps would not lift it above the old labels.
            rate = _FEEDBACK_RATE * min(1, words / _WORDS_ALONE)
            found["run"]["learning_rate"] = max(rate, _LEAST_RATE_ALONE)
    if is_new:
        if not found["run"]["pretrain_epochs"]:
            found["algo"] = algorithm_defaults(config, train)
        if config.run.text and text_words >= words and not config.run.preset:
            found["encoder"] |= find_encoder(config.run.encoder)[0].text_defaults
    config = config.with_defaults(found)
    needs_gold = config.trainer.needs() or config.run.pretrain_epochs or config.run.control
    if needs_gold and train[0].gold is None and not config.run.feedback:
        raise SpgError(
            f"{config.run.algo} needs gold with these settings, and not every example has it; "
            "to learn from the verifier alone, pass --algo reinforce"
        )

    run = config.run
    batch = run.batch_sentences * words // len(train) if run.batch_sentences else run.batch_words
    if run.accumulate > 1 and _count(config.trainer, "updates") > 1:
        raise SpgError("--accumulate joins batches into one update, so it needs --updates 1")
    sampled = min(batch, words + text_words) * _count(config.trainer, "samples")
    if sampled > _MAX_SAMPLED_WORDS:
        raise SpgError(
            f"the samples of a batch would have {sampled:,} words, and the limit is "
            f"{_MAX_SAMPLED_WORDS:,}; lower the batch size or --samples"
        )
    return config


def tag_defaults(config: Config, *corpora: Iterable[Example]) -> dict[str, Any]:
    """An encoder that reads tags by default does without them, if the corpus lacks some."""
    chosen = config.run.init or config.chose("use_tags", "encoder")
    if not chosen and getattr(config.encoder_options, "use_tags", False) is True:
        for example in (e for e in chain(*corpora) if e.sentence.tags is None):
            log.info(
                f"The sentence at {example.location} has no tags, so the encoder reads words only."
            )
            return {"use_tags": False}
    return {}


def _count(trainer: Trainer, name: str) -> int:
    value = getattr(trainer.options, name, 1)
    return value if isinstance(value, int) else 1


def _feedback_schedule(answered: Sequence[Example], words: int) -> dict[str, Any]:
    """Few inputs get more epochs, and so do inputs of which much is known."""
    accepted = sum(len(example.constraint.accepted) for example in answered if example.constraint)
    updates = _FEEDBACK_UPDATES + accepted // _ACCEPTED_AN_UPDATE
    batch = min(_FEEDBACK_WORDS, max(_MIN_BATCH_WORDS, words // 4))
    epochs = min(_MAX_FEEDBACK_EPOCHS, max(_FEEDBACK_EPOCHS, updates * batch // words))
    return {
        "pretrain_epochs": 0,
        "epochs": epochs,
        "batch_words": batch,
        "learning_rate": _FEEDBACK_RATE,
    }


def _schedule(config: Config, words: int, text_words: int, by_verifier: bool) -> dict[str, Any]:
    run, trainer = config.run, config.trainer
    plugins = type(config.task), type(trainer), find_encoder(run.encoder)[0]
    defaults = defaults_of(*plugins, run.preset)["run"]
    usual = defaults.get("pretrain_epochs") or RunOptions().pretrain_epochs
    pretrains = trainer.pretrains and not run.init
    if pretrains and (by_verifier or not config.task.oracle_kind):
        lacks = "gold" if config.task.oracle_kind else "oracle"
        log.info(f"{run.task} has no {lacks}, so {run.algo} starts from scratch, unpretrained.")
        pretrains = False
    pretrains = (pretrains or config.chose("pretrain_epochs")) and run.pretrain_epochs > 0

    words += 0 if pretrains else text_words
    # A small corpus gets smaller batches and more epochs, or it would see too few updates.
    largest = max(_MIN_BATCH_WORDS, int(words / (_BY_SMALLER_BATCHES * run.epoch_updates)))
    first_words = min(run.pretrain_batch_words or run.batch_words, largest)
    if config.chose("pretrain_batch_words"):
        first_words = run.pretrain_batch_words or first_words
    elif config.chose("batch_words"):
        first_words = run.batch_words
    stretch = min(_MAX_STRETCH, max(1, run.epoch_updates * first_words / words))
    if not (run.data or run.train or by_verifier):
        stretch = 1  # A sample is easy, and there to give a quick first run.

    from_scratch = not (pretrains or run.init)
    found = {
        "pretrain_epochs": math.ceil(stretch * usual) if pretrains else 0,
        "pretrain_batch_words": first_words,
        "epochs": math.ceil(stretch * (usual if from_scratch else run.epochs)),
        "batch_words": first_words if from_scratch else min(run.batch_words, largest),
        "learning_rate": run.pretrain_learning_rate if from_scratch else run.learning_rate,
    }
    if by_verifier:  # Such a task's own schedule is meant for a start from scratch.
        own = config.task.defaults(plugins[2].name, run.algo)
        found |= {name: own[name] for name in ("epochs", "learning_rate") if name in own}
    return found


def phases(config: Config) -> list[Phase]:
    run = config.run
    from_scratch = not (run.pretrain_epochs or run.init)
    dropout = run.sampling_dropout or from_scratch or not config.trainer.pretrains
    schedule = run.epochs, run.learning_rate, run.batch_words
    is_control = bool(run.feedback) and run.algo == Supervised.name
    main = Phase(run.algo, config.trainer, *schedule, from_scratch, dropout, not is_control)
    if not run.pretrain_epochs:
        return [main]
    words = run.pretrain_batch_words or run.batch_words
    schedule = run.pretrain_epochs, run.pretrain_learning_rate, words
    return [Phase("pretrain", Supervised(), *schedule, from_scratch=True, uses_text=False), main]


def control_of(config: Config, out: Path, pretrained: Path) -> Config:
    """Further supervision with the start, data, batches, updates and dropout of the last phase."""
    run, policy = config.run, config.policy_options
    if not phases(config)[-1].policy_dropout:
        policy = attrs.evolve(policy, hidden_dropout=0.0)
    init = str(pretrained) if run.pretrain_epochs else run.init
    names: dict[str, Any] = {"algo": Supervised.name, "init": init, "out": str(out)}
    run = attrs.evolve(run, **names, pretrain_epochs=0, resume=True, control=False)
    trainer = Supervised(SupervisedOptions(_count(config.trainer, "updates")))
    return attrs.evolve(config, run=run, trainer=trainer, policy_options=policy)

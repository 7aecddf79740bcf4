"""The phases of a run, and the defaults that depend on its corpus and its machine."""

import math
from collections.abc import Sequence

import attrs
import torch
from attrs import frozen

from spg.console import log
from spg.core.example import Example
from spg.core.oracle import OracleKind
from spg.model.hardware import has_fast_bfloat16
from spg.settings.config import Config
from spg.trainers.base import Trainer
from spg.trainers.supervised import Supervised

_MIN_BATCHES, _MIN_BATCH_WORDS = 40, 64
_MIN_UPDATES_AN_EPOCH, _MAX_STRETCH = 100, 5


@frozen
class Phase:
    name: str
    trainer: Trainer
    epochs: int
    learning_rate: float
    batch_words: int
    from_scratch: bool
    policy_dropout: bool = True


def settle(config: Config, train: Sequence[Example], device: torch.device) -> Config:
    """Replace each default by the value that this run will use. The user's choices stand."""
    run = config.run
    words = sum(len(example.sentence) for example in train)
    has_oracle = config.task.oracle_kind > OracleKind.NONE

    def chosen(key: str, default: float) -> float:
        return getattr(run, key) if key in config.given else default

    # A small corpus gets smaller batches and more epochs, or it would see too few updates.
    largest = max(_MIN_BATCH_WORDS, words // _MIN_BATCHES)
    batch_words = chosen("batch_words", min(run.batch_words, largest))
    usual_first = chosen("batch_words", min(run.pretrain_batch_words or run.batch_words, largest))
    first_words = chosen("pretrain_batch_words", usual_first)
    stretch = min(_MAX_STRETCH, max(1, _MIN_UPDATES_AN_EPOCH * first_words / words))
    if not (run.data or run.train):
        stretch = 1  # A sample is easy, and there to give a quick first run.
    long, short = (math.ceil(stretch * epochs) for epochs in (run.pretrain_epochs, run.epochs))

    pretrains = config.trainer.pretrains and has_oracle and not run.init
    pretrain_epochs = chosen("pretrain_epochs", long if pretrains else 0)
    from_scratch = not (pretrain_epochs or run.init)
    if config.trainer.pretrains and not has_oracle and not run.init:
        log.info(f"{run.task} has no oracle, so {run.algo} starts from scratch, unpretrained.")
    if from_scratch and "pretrain_epochs" in config.given:
        usual = config.task.defaults(config.encoder_name, run.algo).get("pretrain_epochs")
        long = math.ceil(stretch * (usual or type(run)().pretrain_epochs))

    precision = run.precision
    if precision == "auto":
        precision = "bfloat16" if has_fast_bfloat16(device) else "float32"
    settled = attrs.evolve(
        run,
        batch_words=int(chosen("batch_words", first_words if from_scratch else batch_words)),
        pretrain_batch_words=int(first_words),
        pretrain_epochs=int(pretrain_epochs),
        epochs=int(chosen("epochs", long if from_scratch else short)),
        learning_rate=chosen(
            "learning_rate", run.pretrain_learning_rate if from_scratch else run.learning_rate
        ),
        threads=run.threads or torch.get_num_threads(),
        precision=precision,
    )
    return attrs.evolve(config, run=settled)


def phases(config: Config) -> list[Phase]:
    run = config.run
    from_scratch = not (run.pretrain_epochs or run.init)
    dropout = run.sampling_dropout or from_scratch or not config.trainer.pretrains
    schedule = run.epochs, run.learning_rate, run.batch_words
    main = Phase(run.algo, config.trainer, *schedule, from_scratch, dropout)
    if not run.pretrain_epochs:
        return [main]
    words = run.pretrain_batch_words or run.batch_words
    schedule = run.pretrain_epochs, run.pretrain_learning_rate, words
    return [Phase("pretrain", Supervised(), *schedule, from_scratch=True), main]

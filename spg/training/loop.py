"""The training loop.

All randomness in an epoch derives from the seed and the epoch's number, and a checkpoint follows
each epoch. Repeating an interrupted epoch therefore gives what an unbroken run gives.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from attrs import define
from torch import Tensor

from spg.console import log
from spg.core.arrays import Ints
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.reward import Metric
from spg.data.batching import random_batches, shuffled_batches
from spg.model import storage
from spg.model.hardware import mixed_precision
from spg.model.host import seed_generators
from spg.model.model import Model
from spg.model.scoring import corpus_scores
from spg.reporting.board import Board
from spg.reporting.progress import EpochReport, percentages, scores_line
from spg.settings.run import RunOptions
from spg.settings.schedule import Phase
from spg.trainers.base import Batch, Problem
from spg.training.folder import PRETRAINED_FOLDER, Progress, RunFolder
from spg.training.optimiser import Optimiser
from spg.training.workers import Workers

_PICTURES, _PICTURED_LENGTH = 3, 14


class DivergedError(SpgError):
    pass


@define(eq=False)
class Loop:
    """`folder` and `board` are None on every worker but the leader."""

    run: RunOptions
    phases: Sequence[Phase]
    model: Model
    problem: Problem
    dev: Sequence[Example]
    metric: Metric
    progress: Progress
    device: torch.device
    workers: Workers
    folder: RunFolder | None
    board: Board | None

    def train(self, checkpoint: Mapping[str, Tensor]) -> None:
        """Run what is left, and end with the best weights. A new run's checkpoint is empty."""
        for phase in self.phases[self.progress.phase :]:
            optimiser = Optimiser(self.model, self.run, phase.learning_rate, self.workers)
            if checkpoint:
                self._restore(checkpoint, phase, optimiser)
                checkpoint = {}
            else:
                self._begin(phase, optimiser)
            while self.progress.epoch < phase.epochs:
                self._epoch(phase, optimiser)
            self._take_best()
            if phase is not self.phases[-1]:
                if self.folder:
                    storage.save(self.model, self.folder.path / PRETRAINED_FOLDER)
                self.progress.phase += 1
                self.progress.epoch = 0

    def _begin(self, phase: Phase, optimiser: Optimiser) -> None:
        """The starting model is the one to beat, unless it is random and about to be imitated."""
        if phase.trainer.pretrains or not phase.from_scratch or not phase.epochs:
            self._conclude(phase, optimiser, {})
            log.info(
                f"{phase.name} starts from dev {scores_line(self.progress.history[-1]['dev'])}"
            )
        else:
            self._checkpoint(phase, optimiser)

    def _epoch(self, phase: Phase, optimiser: Optimiser) -> None:
        epoch = self.progress.epoch
        rng = np.random.default_rng([self.run.seed, phase.from_scratch, epoch])
        lengths = np.array([len(example.sentence) for example in self.problem.examples])
        if self.run.batch_sentences:
            batches = random_batches(len(lengths), self.run.batch_sentences, rng)
        else:
            batches = shuffled_batches(lengths, phase.batch_words, rng)
        sampling_seed, dropout_seed = rng.integers(2**62, size=2).tolist()
        seed_generators(dropout_seed + self.workers.rank, self.device)
        # One divisor for all batches, so that every sentence weighs the same in any of them.
        mean_words = lengths.sum() / len(batches)

        self.model.network.train()
        self.model.policy.train(phase.policy_dropout)
        remaining = [later.epochs for later in self.phases[self.progress.phase :]]
        with EpochReport(phase.name, epoch + 1, remaining, len(batches), self.board) as report:
            for number, ids in enumerate(batches):
                loss, figures = self._loss(phase, ids, sampling_seed)
                step, steps = epoch * len(batches) + number, phase.epochs * len(batches)
                norm = optimiser.step(loss / mean_words, step, steps)
                if not math.isfinite(norm):
                    raise DivergedError(f"the loss or its gradient is not finite in {report.title}")
                self.progress.step += 1
                report.add(
                    figures | {"gradient_norm": norm}, lengths[ids].sum(), self.progress.step
                )
        self.progress.epoch += 1
        is_best = self._conclude(phase, optimiser, report.summary())
        report.announce(self.progress.history[-1], is_best)

    def _loss(self, phase: Phase, ids: Ints, seed: int) -> tuple[Tensor, dict[str, float]]:
        # A worker with no share works on a stand-in that counts for nothing, so that it makes the
        # same exchanges as the others and none of them waits for it.
        share = self.workers.share(ids)
        idle = not len(share)
        own = ids[:1] if idle else share
        sentences = [self.problem.examples[number].sentence for number in own]
        torch.clear_autocast_cache()  # Inside a host's autocast, it would keep the old weights.
        with mixed_precision(self.device, self.run.precision == "bfloat16"):
            encoding = self.model.encode(sentences)

        def gather(items: list[Any]) -> list[Any]:
            return self.workers.gather([] if idle else items)

        batch = Batch(self.problem, own, encoding, seed, gather)
        loss = phase.trainer.loss(batch)
        figures = {"loss": loss.item() / sum(map(len, sentences))} | batch.logged
        return loss * (not idle), figures

    def _conclude(self, phase: Phase, optimiser: Optimiser, figures: Mapping[str, Any]) -> bool:
        """Score dev, keep the model if it is the phase's best, and write a checkpoint."""
        progress, merit = self.progress, self.metric.merit
        self.model.network.eval()
        if not all(parameter.isfinite().all() for parameter in self.model.network.parameters()):
            raise DivergedError(f"a weight is not finite after {phase.name} epoch {progress.epoch}")
        own = [self.dev[number] for number in self.workers.share(np.arange(len(self.dev)))]
        counts = self.workers.gather(list(self.model.counts(own, self.metric)))
        scores = corpus_scores(self.metric, counts, "dev")

        earlier = [merit(line["dev"]) for line in progress.history if line["phase"] == phase.name]
        is_best = merit(scores) > max(earlier, default=-math.inf) or not earlier
        position = {"phase": phase.name, "epoch": progress.epoch, "step": progress.step}
        progress.history.append({**position, **figures, "dev": scores})
        if self.folder and is_best:
            storage.save(self.model, self.folder.path)
        if self.board:
            self.board.scalars("dev", percentages(scores), progress.step)
            if is_best:
                self.board.scalars("kept", percentages(scores), progress.step)
            self.board.pictures(self._pictures(), progress.step)
        self._checkpoint(phase, optimiser)
        return is_best

    def _pictures(self) -> list[Any]:
        typical = sorted(self.dev, key=lambda e: abs(len(e.sentence) - _PICTURED_LENGTH))
        pairs = self.model.annotate(e for e in typical[:_PICTURES] if len(e.sentence) <= 100)
        drawn = (self.model.task.draw(example, output) for example, output in pairs)
        return [picture for picture in drawn if picture is not None]

    def _take_best(self) -> None:
        def read() -> dict[str, Tensor]:
            assert self.folder is not None
            return storage.read_model(self.folder.path)[1]

        self.model.network.eval().load_state_dict(self.workers.from_leader(read))

    def _checkpoint(self, phase: Phase, optimiser: Optimiser) -> None:
        if self.folder:
            parts = {
                "network": self.model.network.state_dict(),
                "optimiser": optimiser.state(),
                "trainer": {k: torch.from_numpy(v) for k, v in phase.trainer.state().items()},
            }
            tensors = {f"{part}.{name}": t for part in parts for name, t in parts[part].items()}
            self.folder.checkpoint(self.progress, tensors)

    def _restore(self, tensors: Mapping[str, Tensor], phase: Phase, optimiser: Optimiser) -> None:
        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        storage.set_weights(self.model, part("network."), "the checkpoint")
        optimiser.restore(part("optimiser."))
        phase.trainer.restore({k: v.numpy().copy() for k, v in part("trainer.").items()})

"""The training loop.

All randomness in an epoch derives from the seed and the epoch's number, and a checkpoint follows
each epoch. Repeating an interrupted epoch therefore gives what an unbroken run gives.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from attrs import define
from torch import Tensor

from spg.console import log
from spg.core.arrays import Ints
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.prediction import MAIN
from spg.data.batching import random_batches, shuffled_batches
from spg.model import storage
from spg.model.host import seed_generators
from spg.model.model import Model
from spg.model.network import with_gold_of
from spg.model.scoring import corpus_scores
from spg.reporting.board import Board
from spg.reporting.progress import EpochReport, kept_record, percentages, scores_line, tracked
from spg.settings.run import RunOptions
from spg.settings.schedule import Phase
from spg.trainers.batch import Problem
from spg.training.corpus import Corpus
from spg.training.folder import PRETRAINED_FOLDER, Progress, RunFolder
from spg.training.learner import Learner
from spg.training.workers import Workers

_PICTURES, _PICTURED_LENGTH = 3, 14


class DivergedError(SpgError):
    pass


@define(eq=False)
class Loop:
    """`folder` and `board` are None on every worker but the leader.

    `grew` says that the start has labels or answers that it was never trained on.
    """

    run: RunOptions
    phases: Sequence[Phase]
    model: Model
    problems: Mapping[str, Problem]
    lengths: Ints
    corpus: Corpus
    progress: Progress
    device: torch.device
    workers: Workers
    folder: RunFolder | None
    board: Board | None
    grew: bool

    @property
    def problem(self) -> Problem:
        return self.problems[MAIN]

    def train(self, checkpoint: dict[str, Tensor]) -> None:
        """Run what is left, and end with the best weights. A new run's checkpoint is empty."""
        for phase in self.phases[self.progress.phase :]:
            learner = Learner(phase, self.model, self.problems, self.run, self.device, self.workers)
            if checkpoint:
                learner.restore(checkpoint)
                checkpoint.clear()  # The caller would otherwise hold it for the whole run.
            else:
                self._begin(learner)
            while self.progress.epoch < phase.epochs:
                self._epoch(learner)
            self._take_best()
            if phase is not self.phases[-1]:
                if self.folder:
                    storage.save(self.model, self.folder.path / PRETRAINED_FOLDER)
                self.progress.phase += 1
                self.progress.epoch = 0
        self._refuse_untrained(self.phases[-1])

    def last_phase(self) -> list[dict[str, Any]]:
        return [line for line in self.progress.history if line["phase"] == self.phases[-1].name]

    def dev_counts(self) -> list[Sequence[float]]:
        dev = self.corpus.dev
        own = [dev[number] for number in self.workers.share(np.arange(len(dev)))]
        return self.workers.gather(list(self.problem.metric.counts(self.model.annotate(own))))

    def _begin(self, learner: Learner) -> None:
        """The starting model is the one to beat, unless it is random and about to be imitated."""
        phase = learner.phase
        if phase.trainer.pretrains or not phase.from_scratch or not phase.epochs:
            self._conclude(learner, {"grown": True} if self.grew else {})
            scores = scores_line(self.progress.history[-1]["dev"])
            log.info(f"{phase.name} starts from dev {scores}")
        else:
            self._checkpoint(learner)

    def _epoch(self, learner: Learner) -> None:
        phase, epoch = learner.phase, self.progress.epoch
        rng = np.random.default_rng([self.run.seed, phase.from_scratch, epoch])
        if self.corpus.renewed:
            self._take(self.corpus.renewed([phase.from_scratch, epoch]))
        batches = self._batches(phase, rng)
        sampling_seed, dropout_seed = rng.integers(2**62, size=2).tolist()
        seed_generators(dropout_seed + self.workers.rank, self.device)
        # One divisor for all batches, so that every sentence weighs the same in any of them.
        mean_words = sum(self.lengths[ids].sum() for ids in batches) / len(batches)

        joined = self.run.accumulate
        learner.begin_epoch()
        remaining = [later.epochs for later in self.phases[self.progress.phase :]]
        report = EpochReport(phase.name, epoch + 1, remaining, len(batches), self.board)
        for number, ids in enumerate(tracked(batches, report.title)):
            step, steps = epoch * len(batches) + number, phase.epochs * len(batches)
            # A worker with no share works on a stand-in that counts for nothing, so that it
            # makes the same exchanges as the others and none of them waits for it.
            share = self.workers.share(ids)
            works = len(share) > 0
            own = share if works else ids[:1]
            updates = (number + 1) % joined == 0 or number + 1 == len(batches)
            for loss, logged in learner.losses(own, works, sampling_seed, step / steps):
                learner.optimiser.add(loss * works / (mean_words * joined))
                figures = {"loss": loss.item() / self.lengths[own].sum()}
                if updates:
                    figures["gradient_norm"] = norm = learner.optimiser.step(step, steps)
                    if not math.isfinite(norm):
                        raise DivergedError(
                            f"the loss or its gradient is not finite in {report.title}"
                        )
                figures |= logged
            self.progress.step += 1
            report.add(figures, self.lengths[ids].sum(), self.progress.step)
        if epoch == 0 and phase.trainer.pretrains:
            self._refuse_no_signal(phase, report.summary()["train"].get("contrast"))
        self.progress.epoch += 1
        is_best = self._conclude(learner, report.summary())
        report.announce(self.progress.history[-1], is_best)

    def _take(self, examples: Sequence[Example]) -> None:
        network = self.model.network
        self.lengths = np.array([len(example.sentence) for example in network.readable(examples)])
        for name, problem in self.problems.items():
            problem.renew(with_gold_of(network.heads[name].companion, examples))

    def _refuse_no_signal(self, phase: Phase, contrast: float | None) -> None:
        if any(share != 0 for share in self.workers.gather([contrast])):
            return
        found = f"no sample's reward differed from another's in the first epoch of {phase.name}"
        if phase.from_scratch or self.run.reward:
            raise SpgError(
                f"{found}, so there is nothing to learn; either the reward ignores the output, "
                "or a good output is too rare to sample: give partial credit, or raise --samples"
            )
        log.info(f"The start is sure of every training example: {found}.")

    def _refuse_untrained(self, phase: Phase) -> None:
        kept = kept_record(self.last_phase(), self.problem.metric.merit)
        if phase.from_scratch and phase.epochs and not kept["epoch"]:
            raise SpgError(
                f"no epoch of {phase.name} beat the random weights on dev, so the model is "
                "untrained; the policy may have settled on one safe output, or cannot see what the "
                "reward depends on: try more --entropy or --samples, and run spg check"
            )

    def _batches(self, phase: Phase, rng: np.random.Generator) -> list[Ints]:
        """Those of the annotated examples and those of the text, shuffled together."""

        def cut(lengths: Ints) -> list[Ints]:
            if self.run.batch_sentences:
                return random_batches(len(lengths), self.run.batch_sentences, rng)
            return shuffled_batches(lengths, phase.batch_words, rng)

        annotated = self.problem.annotated
        batches = cut(self.lengths[:annotated])
        if self.corpus.feedback:
            return self._with_answers(
                phase, rng, batches, [annotated + ids for ids in cut(self.lengths[annotated:])]
            )
        if not phase.uses_text or annotated == len(self.lengths):
            return batches
        batches += [annotated + ids for ids in cut(self.lengths[annotated:])]
        return [batches[number] for number in rng.permutation(len(batches))]

    def _with_answers(
        self, phase: Phase, rng: np.random.Generator, gold: list[Ints], answers: list[Ints]
    ) -> list[Ints]:
        """As many batches of the corpus as of feedback. The control has the corpus's for both."""
        own = answers if phase.uses_text else []
        batches = own + list(islice(cycle(filter(len, gold)), 2 * len(answers) - len(own)))
        return [batches[number] for number in rng.permutation(len(batches))]

    def _conclude(self, learner: Learner, figures: Mapping[str, Any]) -> bool:
        """Score dev, keep the model if it is the phase's best, and write a checkpoint."""
        phase, progress, merit = learner.phase, self.progress, self.problem.metric.merit
        self.model.network.eval()
        if not all(parameter.isfinite().all() for parameter in self.model.network.parameters()):
            raise DivergedError(f"a weight is not finite after {phase.name} epoch {progress.epoch}")
        scores = corpus_scores(self.problem.metric, self.dev_counts(), "dev")
        for name in self.model.task.metric().alignment_scores:  # Dev keeps gold's words.
            scores.pop(name, None)

        position = {"phase": phase.name, "epoch": progress.epoch, "step": progress.step}
        progress.history.append({**position, **figures, "dev": scores})
        records = [line for line in progress.history if line["phase"] == phase.name]
        is_best = kept_record(records, merit) is records[-1]
        if self.folder and is_best:
            storage.save(self.model, self.folder.path)
        if self.board:
            self.board.scalars("dev", percentages(scores), progress.step)
            if is_best:
                self.board.scalars("kept", percentages(scores), progress.step)
            self.board.pictures(self._pictures(), progress.step)
        self._checkpoint(learner)
        return is_best

    def _pictures(self) -> list[Any]:
        typical = sorted(self.corpus.dev, key=lambda e: abs(len(e.sentence) - _PICTURED_LENGTH))
        # A task that reads documents draws only a part of one.
        short = (e for e in typical[:_PICTURES] if len(e.sentence) <= 100 or e.sentence.breaks)
        pairs = self.model.annotate(short)
        drawn = (
            self.model.task.draw(example, output)
            for example, output in pairs
            if example.gold is not None or not self.corpus.feedback
        )
        return [picture for picture in drawn if picture is not None]

    def _take_best(self) -> None:
        def read() -> dict[str, Tensor]:
            assert self.folder is not None
            return storage.read_model(self.folder.path)[1]

        self.model.modules.eval().load_state_dict(self.workers.from_leader(read))

    def _checkpoint(self, learner: Learner) -> None:
        if self.folder:
            self.folder.checkpoint(self.progress, learner.state())

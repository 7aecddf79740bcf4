"""Starting or resuming a run in its folder, once its settings and its data are known."""

import shlex
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from attrs import define, field

from spg.console import log
from spg.core.agreement import Agreement, AgreementScore
from spg.core.arrays import Ints
from spg.core.errors import SpgError
from spg.core.prediction import MAIN
from spg.core.task import metric_of, verifier_of
from spg.core.verifier import VerifierError
from spg.model import storage
from spg.model.gate import TO_REPEAT
from spg.model.hub import SPEC_FILE, WEIGHTS_FILE
from spg.model.model import Model
from spg.model.network import Network, with_gold_of
from spg.options import flag
from spg.reporting.board import Board
from spg.rollout.teacher import TeacherView
from spg.settings.config import Config, refuse_changes
from spg.settings.files import as_toml
from spg.settings.run import RunOptions
from spg.settings.schedule import phases
from spg.trainers.batch import Problem
from spg.training.corpus import Corpus
from spg.training.custom_reward import RewardFunction, custom_reward
from spg.training.folder import Progress, RunFolder
from spg.training.loop import DivergedError, Loop
from spg.training.start import starting_networks
from spg.training.teachers import Teacher, labelled
from spg.training.text import Joined, Spool
from spg.training.workers import Workers

Earlier = Callable[[Sequence[Network], Path], Sequence[Network]]
"""Given what `--init` had before the trained network, and the run's folder: what goes there now."""


@define(eq=False)
class Runner:
    """What a run and its control share."""

    corpus: Corpus
    text: Spool
    teachers: Sequence[Teacher]
    function: RewardFunction | None
    device: torch.device
    workers: Workers
    cleanup: ExitStack
    _labelled: dict[str, Spool] = field(init=False, factory=dict)

    def run(self, config: Config, earlier: Earlier, parent: Path | None) -> tuple[Loop, Path]:
        """Train or resume in the run's folder. A run inside another is resumed through `parent`."""
        corpus, workers = self.corpus, self.workers
        claim = cache(lambda: self.cleanup.enter_context(closing(RunFolder(config.run))))
        resumed = (
            workers.from_leader(lambda: claim().last_checkpoint()) if config.run.resume else None
        )
        if resumed:
            specs, progress, tensors = resumed
            _check_resumable(progress, config, corpus, workers)
            (*before, network), grew = map(Network, specs), False
        else:
            text = self.text.sample() if config.run.text else []
            (*before, network), grew = starting_networks(
                config, corpus, workers, text, self.teachers
            )
            progress, tensors = Progress(config.essentials(), corpus.digests, workers.size), {}
        deque(
            network.readable(chain(corpus.train, corpus.answered, corpus.dev, self.text)), maxlen=0
        )
        lengths = np.append(
            [len(e.sentence) for e in (*corpus.train, *corpus.answered)], self.text.lengths
        )
        problems = self._problems(config, network.to(self.device), lengths)

        path, plan = workers.from_leader(lambda: claim().path), phases(config)
        folder, board = claim() if workers.leads else None, None
        with nullcontext() if parent else advice_on_failure(path, config.run):
            if folder:
                folder.write_config(as_toml(config.flat(), config.paths()))
            model = Model([*(before if resumed else earlier(before, path)), network])
            model.modules.to(self.device)
            if folder:
                storage.save_specs(model, path)
                board = Board(path, progress.step)
                board.hyperparameters(config.flat(), problems[MAIN].metric.key)
            if resumed:
                log.info(f"Resuming after {plan[progress.phase].name} epoch {progress.epoch}")
            log.info(
                f"Training in {path}; watch with: tensorboard --logdir {shlex.quote(str(path))}"
            )
            place = self.device, workers, folder, board, grew or bool(corpus.feedback)
            loop = Loop(config.run, plan, model, problems, lengths, corpus, progress, *place)
            loop.train(tensors)
            if folder:
                folder.write_metrics(progress)
        return loop, path

    def _problems(self, config: Config, network: Network, lengths: Ints) -> dict[str, Problem]:
        """One for each head. A companion that some teacher lacks learns from the corpus alone."""
        train, inputs = self.corpus.train, Joined(self.corpus.train, self.text)
        of_text = range(len(train), len(inputs))
        if not self._labelled:
            consulted = range(len(inputs)) if config.trainer.needs_teacher else of_text
            for teacher in self.teachers:
                teacher.refuse_unmatched(network, train)
            for teacher in self.teachers:
                teacher.encode(inputs, lengths, consulted, config.run, self.cleanup)
        feedback = self.corpus.feedback
        problems, run, has_gold = {}, config.run, self.corpus.has_gold
        for name, head in network.heads.items():
            if head.companion and not has_gold:
                continue
            task, mdp = head.task, head.mdp
            reward, metric, verifier = task.reward(mdp), metric_of(task), verifier_of(task)
            if self.function and name == MAIN:
                reward, metric, verifier = custom_reward(self.function, task, mdp, has_gold)
            if feedback and self.corpus.dev is feedback.judges:
                metric = AgreementScore(task)
            if verifier:
                self.cleanup.enter_context(verifier.running(run.jobs, run.verify_timeout))
            elif name == MAIN and (run.jobs > 1 or run.verify_timeout):
                raise SpgError(
                    "--jobs and --verify-timeout are for a verifier, and this run has none"
                )
            is_taught = all(name in teacher.network.heads for teacher in self.teachers)
            if name not in self._labelled:
                found = labelled(self.teachers, name, mdp, inputs, of_text) if is_taught else ()
                self._labelled[name] = Spool(found, self.cleanup)
            problems[name] = Problem(
                Joined(
                    with_gold_of(head.companion, train),
                    feedback.by_head[name] if feedback else self._labelled[name],
                ),
                mdp,
                head.policy,
                reward,
                task.oracle(mdp) if has_gold else None,
                metric,
                len(train),
                partial(self._views, name) if is_taught else None,
                Agreement(task, mdp) if feedback else None,
            )
        return problems

    def _views(self, head: str, ids: Ints) -> list[TeacherView]:
        return [teacher.view(ids, head) for teacher in self.teachers]


def _check_resumable(progress: Progress, config: Config, corpus: Corpus, workers: Workers) -> None:
    refuse_changes(progress.settings, {key: config.flat().get(key) for key in progress.settings})
    for split, digest in progress.digests.items():
        if corpus.digests.get(split) != digest:
            raise SpgError(
                f"cannot resume: the {split} data has changed since the run began; "
                "restore it, or start a new run with --init"
            )
    if progress.workers != workers.size:
        raise SpgError(f"cannot resume: the run has {progress.workers} workers, not {workers.size}")


@contextmanager
def advice_on_failure(path: Path, run: RunOptions) -> Iterator[None]:
    """Say what is left and how to go on."""

    def kept() -> str:
        exists = all((path / name).exists() for name in (SPEC_FILE, WEIGHTS_FILE))
        return f"The best model so far is in {path}" if exists else "No epoch was finished"

    quoted = shlex.quote(str(path))
    resume = f"spg train --resume --out {quoted}"
    for key in TO_REPEAT:
        resume += f" {flag(key)} {shlex.quote(value)}" if (value := getattr(run, key)) else ""
    try:
        yield
    except KeyboardInterrupt:
        log.warning(f"Interrupted. {kept()}. To go on: {resume}")
        raise
    except DivergedError as error:
        start = f" with --init {quoted} and" if (path / WEIGHTS_FILE).exists() else " with"
        raise SpgError(f"{error}. {kept()}. Start a new run{start} a lower learning rate") from None
    except VerifierError as error:
        raise SpgError(f"{error}. {kept()}. Once that is mended, go on: {resume}") from error
    except OSError as error:
        where = f"cannot write {error.filename or path}: {error.strerror}"
        raise SpgError(f"{where}. {kept()}. Once that is mended, go on: {resume}") from error

"""`spg.train`: from settings to a trained model."""

import shlex
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from attrs import define, field
from torch import Tensor

from spg.console import log
from spg.core.arrays import Ints
from spg.core.errors import SpgError
from spg.core.process import interrupt_on_sigterm
from spg.core.reward import FunctionReward
from spg.model import storage
from spg.model.hardware import choose_device, set_threads
from spg.model.host import own_arithmetic, own_randomness
from spg.model.model import Model
from spg.model.spec import SPEC_FILE, ModelSpec, read_spec
from spg.reporting.board import Board
from spg.reporting.progress import control_table, final_table
from spg.reporting.significance import paired_bootstrap
from spg.settings.config import Config, refuse_changes, resolve
from spg.settings.files import CONFIG_FILE, as_toml
from spg.settings.schedule import control_of, phases, settle, with_tags_if_any
from spg.trainers.batch import Problem
from spg.training.corpus import Corpus, load_corpus
from spg.training.custom_reward import RewardFunction, WithMeanReward, find_reward, reward_name
from spg.training.folder import CONTROL_FOLDER, PRETRAINED_FOLDER, Progress, RunFolder, refuse_taken
from spg.training.loop import DivergedError, Loop
from spg.training.start import starting_model
from spg.training.teachers import Teacher, labelled
from spg.training.text import Joined, Spool, digest_of, read_text
from spg.training.workers import Workers, joined_workers


def train(task: Any = None, algo: Any = None, **settings: Any) -> Model:
    """Train a model, and return the best one on dev.

    The settings are the flags of `spg train`, with underscores. `task`, `algo` and `encoder` may
    also be classes, and `reward` a function.
    """
    function = settings.get("reward")
    if callable(function):
        settings["reward"] = reward_name(function)
    with interrupt_on_sigterm(), joined_workers() as workers, ExitStack() as cleanup:
        config = resolve({"task": task, "algo": algo, **settings}, workers.from_leader)
        if not callable(function):
            function = find_reward(config.run.reward) if config.run.reward else None
        device = choose_device(config.run.device)
        if device.type == "cuda":
            cleanup.enter_context(torch.cuda.device(device))
        for context in (own_arithmetic(), own_randomness(device), torch.enable_grad()):
            cleanup.enter_context(context)  # type: ignore[arg-type]
        workers.from_leader(lambda: refuse_taken(config.run))
        config.task.metric()  # It may refuse its options, which should happen before any work.
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        set_threads(config.run.threads)

        config, corpus = load_corpus(config)
        teachers = [Teacher(folder, device) for folder in config.run.teacher]
        text = read_text(config, corpus.train, cleanup)
        if teachers:
            corpus.digests["text"] = digest_of(example.sentence for example in text)
            corpus.digests["teacher"] = " ".join(teacher.digest for teacher in teachers)
        if any(digests != corpus.digests for digests in workers.gather([corpus.digests])):
            raise SpgError("the workers read different data; give each the same files")
        config = with_tags_if_any(config, chain(corpus.train, text))
        config = settle(config, corpus.train, device, int(text.lengths.sum()))

        session = _Session(corpus, text, teachers, function, device, workers, cleanup)
        loop, path = session.run(config)
        records, metric = loop.last_phase(), loop.problem.metric
        summary = final_table(records, metric)
        if config.run.control:
            log.info("The control is further supervision from the same start.")
            with _advice_on_failure(path):
                places = path / CONTROL_FOLDER, path / PRETRAINED_FOLDER
                control, _ = session.run(control_of(config, *places), advise=False)
            counts = (np.array(run.dev_counts(), float) for run in (control, loop))
            test = paired_bootstrap(metric, *counts)
            summary += "\n\n" + control_table(records, control.last_phase(), metric, test)
        log.info(f"\n{summary}\n\nThe best model is in {path}")
        return loop.model


@define(eq=False)
class _Session:
    """What a run and its control share."""

    corpus: Corpus
    text: Spool
    teachers: Sequence[Teacher]
    function: RewardFunction | None
    device: torch.device
    workers: Workers
    cleanup: ExitStack
    _labelled: Spool | None = field(init=False, default=None)

    def run(self, config: Config, advise: bool = True) -> tuple[Loop, Path]:
        corpus, workers, cleanup = self.corpus, self.workers, self.cleanup
        folder: RunFolder | None = None

        def claim_folder() -> Path:
            nonlocal folder
            folder = folder or cleanup.enter_context(closing(RunFolder(config.run)))
            return folder.path

        def last_checkpoint() -> tuple[ModelSpec, Progress, dict[str, Tensor]] | None:
            if not (config.run.resume and (claim_folder() / CONFIG_FILE).exists()):
                return None
            assert folder is not None
            found = folder.last_checkpoint()
            return found and (read_spec(folder.path), *found)

        tensors: Mapping[str, Tensor] = {}
        if resumed := workers.from_leader(last_checkpoint):
            spec, progress, tensors = resumed
            _check_resumable(progress, config, corpus, workers)
            model = Model(spec)
        else:
            model = starting_model(config, corpus.train, workers, self.text.sample(), self.teachers)
            progress = Progress(config.essentials(), corpus.digests, workers.size)
        deque(model.readable(chain(corpus.train, corpus.dev, self.text)), maxlen=0)
        model.network.to(self.device)
        lengths = np.append([len(e.sentence) for e in corpus.train], self.text.lengths)
        problem = self._problem(config, model, lengths)

        path, plan = workers.from_leader(claim_folder), phases(config)
        with _advice_on_failure(path) if advise else nullcontext():
            board = None
            if folder:
                folder.write_config(as_toml(config.flat()))
                storage.save_spec(model.spec, folder.path)
                board = cleanup.enter_context(closing(Board(folder.path, progress.step)))
                board.hyperparameters(config.flat(), problem.metric.key)
            if resumed:
                log.info(f"Resuming after {plan[progress.phase].name} epoch {progress.epoch}")
            log.info(
                f"Training in {path}; watch with: tensorboard --logdir {shlex.quote(str(path))}"
            )
            place = self.device, workers, folder, board
            loop = Loop(config.run, plan, model, problem, lengths, corpus.dev, progress, *place)
            loop.train(tensors)
            if folder:
                folder.write_metrics(progress)
        return loop, path

    def _problem(self, config: Config, model: Model, lengths: Ints) -> Problem:
        task, mdp, train, teachers = model.task, model.mdp, self.corpus.train, self.teachers
        reward, metric = task.reward(mdp), task.metric()
        if self.function:
            reward = FunctionReward(mdp, self.function, task.present)
            metric = WithMeanReward(metric, reward)
        if self._labelled is None:
            inputs = Joined(train, self.text)
            of_text = range(len(train), len(inputs))
            consulted = range(len(inputs)) if config.trainer.needs_teacher else of_text
            for teacher in teachers:
                teacher.refuse_unmatched(model, train)
            for teacher in teachers:
                teacher.encode(inputs, lengths, consulted, config.run, self.cleanup)
            self._labelled = Spool(labelled(teachers, mdp, inputs, of_text), self.cleanup)
        return Problem(
            Joined(train, self._labelled),
            mdp,
            model.policy,
            reward,
            task.oracle(mdp),
            metric,
            len(train),
            lambda ids: [teacher.view(ids) for teacher in teachers],
        )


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
def _advice_on_failure(path: Path) -> Iterator[None]:
    """Say what is left and how to go on."""

    def kept() -> str:
        exists = all((path / name).exists() for name in (SPEC_FILE, storage.WEIGHTS_FILE))
        return f"The best model so far is in {path}" if exists else "No epoch was finished"

    quoted = shlex.quote(str(path))
    resume = f"spg train --resume --out {quoted}"
    try:
        yield
    except KeyboardInterrupt:
        log.warning(f"Interrupted. {kept()}. To go on: {resume}")
        raise
    except DivergedError as error:
        start = f" with --init {quoted} and" if (path / storage.WEIGHTS_FILE).exists() else " with"
        raise SpgError(f"{error}. {kept()}. Start a new run{start} a lower learning rate") from None
    except OSError as error:
        where = f"cannot write {error.filename or path}: {error.strerror}"
        raise SpgError(f"{where}. {kept()}. Once that is mended, go on: {resume}") from error

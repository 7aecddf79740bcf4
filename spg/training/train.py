"""`spg.train`: from settings to a trained model."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from spg.console import log
from spg.core.errors import SpgError
from spg.core.process import interrupt_on_sigterm
from spg.core.reward import FunctionReward
from spg.model import storage
from spg.model.hardware import choose_device, set_threads
from spg.model.host import own_arithmetic, own_randomness
from spg.model.model import Model
from spg.model.spec import SPEC_FILE, ModelSpec, read_spec
from spg.reporting.board import Board
from spg.reporting.progress import final_table
from spg.settings.config import Config, refuse_changes, resolve
from spg.settings.files import CONFIG_FILE, as_toml
from spg.settings.schedule import phases, settle
from spg.trainers.base import Problem
from spg.training.corpus import Corpus, load_corpus
from spg.training.custom_reward import RewardFunction, WithMeanReward, find_reward, reward_name
from spg.training.folder import Progress, RunFolder, refuse_taken
from spg.training.loop import DivergedError, Loop
from spg.training.start import starting_model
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

        corpus = load_corpus(config.task, config.run, config.read)
        if any(digests != corpus.digests for digests in workers.gather([corpus.digests])):
            raise SpgError("the workers read different data; give each the same files")
        config = settle(config, corpus.train, device)
        return _run(config, corpus, function, device, workers, cleanup)


def _run(
    config: Config,
    corpus: Corpus,
    function: RewardFunction | None,
    device: torch.device,
    workers: Workers,
    cleanup: ExitStack,
) -> Model:
    folder: RunFolder | None = None

    def claim_folder() -> str:
        nonlocal folder
        folder = folder or cleanup.enter_context(closing(RunFolder(config.run)))
        return str(folder.path)

    def last_checkpoint() -> tuple[ModelSpec, Progress, dict[str, Tensor]] | None:
        if not (config.run.resume and Path(claim_folder(), CONFIG_FILE).exists()):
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
        model = starting_model(config, corpus.train, workers)
        progress = Progress(config.essentials(), corpus.digests, workers.size)
    for split in (corpus.train, corpus.dev):
        list(model.readable(split))
    model.network.to(device)

    task, mdp = model.task, model.mdp
    reward, metric = task.reward(mdp), task.metric()
    if function:
        reward = FunctionReward(mdp, function, task.present)
        metric = WithMeanReward(metric, reward)
    problem = Problem(corpus.train, mdp, model.policy, reward, task.oracle(mdp))

    path, plan = workers.from_leader(claim_folder), phases(config)
    with _advice_on_failure(Path(path)):
        board = None
        if folder:
            folder.write_config(as_toml(config.flat()))
            storage.save_spec(model.spec, folder.path)
            board = cleanup.enter_context(closing(Board(folder.path, progress.step)))
            board.hyperparameters(config.flat(), metric.key)
        if resumed:
            log.info(f"Resuming after {plan[progress.phase].name} epoch {progress.epoch}")
        log.info(f"Training in {path}; watch with: tensorboard --logdir {shlex.quote(path)}")
        loop = Loop(
            config.run,
            plan,
            model,
            problem,
            corpus.dev,
            metric,
            progress,
            device,
            workers,
            folder,
            board,
        )
        loop.train(tensors)
        if folder:
            folder.write_metrics(progress)

    records = [record for record in progress.history if record["phase"] == plan[-1].name]
    log.info(f"\n{final_table(records, metric)}\n\nThe best model is in {path}")
    return model


def _check_resumable(progress: Progress, config: Config, corpus: Corpus, workers: Workers) -> None:
    refuse_changes(progress.settings, {key: config.flat().get(key) for key in progress.settings})
    for split, digest in progress.digests.items():
        if corpus.digests[split] != digest:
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

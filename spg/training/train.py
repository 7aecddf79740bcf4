"""`spg.train`: from settings to a trained model."""

from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch

from spg.console import log
from spg.core.errors import SpgError
from spg.core.process import interruptible
from spg.model import storage
from spg.model.hardware import choose_device, set_threads
from spg.model.host import own_arithmetic, own_randomness
from spg.model.model import Model
from spg.reporting.progress import control_table, final_table
from spg.reporting.significance import paired_bootstrap
from spg.settings.config import Config, resolve
from spg.settings.schedule import control_of, settle, with_tags_if_any
from spg.training.corpus import load_corpus
from spg.training.custom_reward import RewardFunction, find_reward, reward_name
from spg.training.folder import CONTROL_FOLDER, PRETRAINED_FOLDER, SEGMENTER_FOLDER, refuse_taken
from spg.training.runner import Runner, advice_on_failure
from spg.training.teachers import Teacher
from spg.training.text import digest_of, read_text
from spg.training.workers import Workers, joined_workers


def train(task: Any = None, algo: Any = None, **settings: Any) -> Model:
    """Train a model, and return the best one on dev.

    The settings are the flags of `spg train`, with underscores. `task`, `algo` and `encoder` may
    also be classes, and `reward` a function.
    """
    function = settings.get("reward")
    if callable(function):
        settings["reward"] = reward_name(function)
    with interruptible(), joined_workers() as workers, ExitStack() as cleanup:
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

        return _trained(config, function, device, workers, cleanup)


def _trained(
    config: Config,
    function: RewardFunction | None,
    device: torch.device,
    workers: Workers,
    cleanup: ExitStack,
    parent: Path | None = None,
) -> Model:
    config, corpus = load_corpus(config)
    teachers = [Teacher(folder, device) for folder in config.run.teacher]
    given = [storage.load(config.run.segmenter, device=str(device))] if config.run.segmenter else []
    splitters = (model.splitter for model in (*given, *(teacher.model for teacher in teachers)))
    text = read_text(config, corpus.train, next(filter(None, splitters), None), cleanup)
    if teachers:
        corpus.digests["text"] = digest_of(example.sentence for example in text)
        corpus.digests["teacher"] = " ".join(teacher.digest for teacher in teachers)
    if any(digests != corpus.digests for digests in workers.gather([corpus.digests])):
        raise SpgError("the workers read different data; give each the same files")
    config = with_tags_if_any(config, chain(corpus.train, text))
    config = settle(config, corpus.train, device, int(text.lengths.sum()))

    def add_segmenter(model: Model, path: Path) -> None:
        if config.task.segmenter and not given:
            own = _segmenter_config(config, model.segmenter, path, workers)
            log.info(f"First the segmenter, {config.task.segmenter}, learns to split raw text.")
            given.append(_trained(own, None, device, workers, cleanup, path))
        if given:
            model.take_segmenter(given[0])

    runner = Runner(corpus, text, teachers, function, device, workers, cleanup, add_segmenter)
    loop, path = runner.run(config, parent)
    records, metric = loop.last_phase(), loop.problem.metric
    summary = final_table(records, metric)
    if config.run.control:
        log.info("The control is further supervision from the same start.")
        given[:] = filter(None, [loop.model.segmenter])
        places = path / CONTROL_FOLDER, path / PRETRAINED_FOLDER
        with advice_on_failure(path, config.run):
            control, _ = runner.run(control_of(config, *places), parent=path)
        theirs, own = (np.array(run.dev_counts(), float) for run in (control, loop))
        test = paired_bootstrap(metric, theirs, own)
        summary += "\n\n" + control_table(records, control.last_phase(), metric, test)
    log.info(f"\n{summary}\n\nThe best model is in {path}")
    return loop.model


def _segmenter_config(config: Config, start: Model | None, path: Path, workers: Workers) -> Config:
    """A supervised run of its own on the same files, inside the folder of this one."""
    run, init = config.run, path / f"{SEGMENTER_FOLDER}-start" if start else None
    if start and init:
        workers.from_leader(lambda: storage.save(start, init))
    shared = "data", "train", "dev", "train_limit", "seed", "threads", "device", "precision"
    settings = {name: getattr(run, name) for name in shared} | attrs.asdict(config.read)
    settings |= {"plugin": run.plugin} if run.plugin else {}
    settings |= {"task": config.task.segmenter, "epochs": run.segmenter_epochs, "init": init}
    return resolve(settings | {"out": path / SEGMENTER_FOLDER, "resume": True}, workers.from_leader)

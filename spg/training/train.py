"""`spg.train`: from settings to a trained model."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import attrs
import numpy as np
import torch

from spg.console import log
from spg.core.errors import SpgError
from spg.core.process import interruptible
from spg.core.reward import Metric
from spg.model import storage
from spg.model.hardware import choose_device, set_threads
from spg.model.host import own_arithmetic, own_randomness
from spg.model.model import Model
from spg.model.network import Network
from spg.model.pipeline import joined
from spg.reporting.progress import control_table, final_table
from spg.reporting.significance import paired_bootstrap
from spg.settings.config import Config, resolve
from spg.settings.schedule import control_of, settle
from spg.training.corpus import load_corpus
from spg.training.custom_reward import RewardFunction, find_reward, is_verifier, reward_name
from spg.training.folder import CONTROL_FOLDER, PRETRAINED_FOLDER, SEGMENTER_FOLDER, refuse_taken
from spg.training.runner import Runner, advice_on_failure
from spg.training.teachers import Teacher
from spg.training.text import digest_of, read_text
from spg.training.workers import Workers, joined_workers


def train(task: Any = None, algo: Any = None, **settings: Any) -> Model:
    """Train a model, and return the best one on dev.

    The settings are the flags of `spg train`, with underscores. `task`, `algo` and `encoder` may
    also be classes, `reward` a function, and `feedback` a list of the records of such a file.
    """
    return trained_run({"task": task, "algo": algo, **settings}).model


class Outcome(NamedTuple):
    """`records` are the dev scores of the last phase, by the `metric`."""

    model: Model
    records: list[dict[str, Any]]
    metric: Metric


def trained_run(settings: dict[str, Any]) -> Outcome:
    function = settings.get("reward")
    if callable(function):
        settings["reward"] = reward_name(function)
    with interruptible(), joined_workers() as workers, ExitStack() as cleanup:
        records = settings.get("feedback")
        if isinstance(records, list) and any(isinstance(record, dict) for record in records):
            settings["feedback"] = Path(cleanup.enter_context(TemporaryDirectory()), "feedback")
            settings["feedback"].write_text("".join(f"{json.dumps(r)}\n" for r in records))
        config = resolve(settings, workers.from_leader)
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
) -> Outcome:
    config, corpus = load_corpus(config, bool(function and is_verifier(function)))
    teachers = [Teacher(folder, device) for folder in config.run.teacher]
    given = storage.load(config.run.segmenter, device=str(device)) if config.run.segmenter else None
    splitters = (model.splitter for model in (given, *(t.model for t in teachers)) if model)
    text = read_text(config, corpus.train, next(filter(None, splitters), None), cleanup)
    if teachers:
        corpus.digests["text"] = digest_of(example.sentence for example in text)
        corpus.digests["teacher"] = " ".join(teacher.digest for teacher in teachers)
    if any(digests != corpus.digests for digests in workers.gather([corpus.digests])):
        raise SpgError("the workers read different data; give each the same files")
    examples, text_words = corpus.answered or corpus.train, int(text.lengths.sum())
    has_new_label = bool(corpus.feedback and corpus.feedback.has_new_label)
    config = settle(config, examples, text, text_words, device, has_new_label)

    def earlier_networks(inherited: Sequence[Network], path: Path) -> Sequence[Network]:
        if given:
            return joined([*given.networks[:1], *inherited])
        if config.run.feedback or not config.task.segmenter:
            return inherited
        log.info(f"First the segmenter, {config.task.segmenter}, learns to split raw text.")
        has_one = any(network.task.name == config.task.segmenter for network in inherited)
        own = resolve(_segmenter_settings(config, has_one, path), workers.from_leader)
        trained = _trained(own, None, device, workers, cleanup, path).model
        return joined([trained.network, *inherited])

    runner = Runner(corpus, text, teachers, function, device, workers, cleanup)
    loop, path = runner.run(config, earlier_networks, parent)
    records, metric = loop.last_phase(), loop.problem.metric
    summary = final_table(records, metric)
    if config.run.control:
        log.info("The control is further supervision from the same start.")
        supervised = control_of(config, path / CONTROL_FOLDER, path / PRETRAINED_FOLDER)
        with advice_on_failure(path, config.run):
            control, _ = runner.run(supervised, lambda *_: loop.model.networks[:-1], path)
        theirs, own = (np.array(run.dev_counts(), float) for run in (control, loop))
        test = paired_bootstrap(metric, theirs, own)
        summary += "\n\n" + control_table(records, control.last_phase(), metric, test)
    log.info(f"\n{summary}\n\nThe best model is in {path}")
    return Outcome(loop.model, records, metric)


def _segmenter_settings(config: Config, is_inherited: bool, path: Path) -> dict[str, Any]:
    """A supervised run of its own on the same files, inside the folder of this one."""
    run = config.run
    shared = "data train dev train_limit preset seed threads device precision plugin".split()
    settings = {name: getattr(run, name) for name in shared} | attrs.asdict(config.read)
    settings |= {"task": config.task.segmenter, "epochs": run.segmenter_epochs}
    init = run.init if is_inherited else None
    return settings | {"init": init, "out": path / SEGMENTER_FOLDER, "resume": True}

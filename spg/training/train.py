"""`spg.train`: from settings to a trained model."""

from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np
import torch

from spg.console import log
from spg.core.errors import SpgError
from spg.core.process import interrupt_on_sigterm
from spg.model.hardware import choose_device, set_threads
from spg.model.host import own_arithmetic, own_randomness
from spg.model.model import Model
from spg.reporting.progress import control_table, final_table
from spg.reporting.significance import paired_bootstrap
from spg.settings.config import resolve
from spg.settings.schedule import control_of, settle, with_tags_if_any
from spg.training.corpus import load_corpus
from spg.training.custom_reward import find_reward, reward_name
from spg.training.folder import CONTROL_FOLDER, PRETRAINED_FOLDER, refuse_taken
from spg.training.runner import Runner
from spg.training.teachers import Teacher
from spg.training.text import digest_of, read_text
from spg.training.workers import joined_workers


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

        runner = Runner(corpus, text, teachers, function, device, workers, cleanup)
        loop, path = runner.run(config)
        records, metric = loop.last_phase(), loop.problem.metric
        summary = final_table(records, metric)
        if config.run.control:
            log.info("The control is further supervision from the same start.")
            places = path / CONTROL_FOLDER, path / PRETRAINED_FOLDER
            control, _ = runner.run(control_of(config, *places), parent=path)
            theirs, own = (np.array(run.dev_counts(), float) for run in (control, loop))
            test = paired_bootstrap(metric, theirs, own)
            summary += "\n\n" + control_table(records, control.last_phase(), metric, test)
        log.info(f"\n{summary}\n\nThe best model is in {path}")
        return loop.model

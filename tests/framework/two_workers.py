"""Runs under torchrun for test_workers.py: `two_workers.py RUNS.json`."""

import json
import sys
from pathlib import Path

import torch.distributed as dist

import spg
from spg.training.optimiser import Optimiser


def train_with_a_break(settings):
    step = Optimiser.step

    def interrupted(optimiser, number, steps):
        if number > steps / 2:
            raise KeyboardInterrupt
        return step(optimiser, number, steps)

    Optimiser.step = interrupted
    try:
        spg.train(**settings)
        raise AssertionError("the run was not interrupted")
    except KeyboardInterrupt:
        Optimiser.step = step
    spg.train(resume=True, out=settings["out"])


if __name__ == "__main__":
    dist.init_process_group("gloo")
    for settings in json.loads(Path(sys.argv[1]).read_text()):
        if dist.get_rank():  # Stands for another machine, which cannot see the leader's folder.
            settings["out"] += "-elsewhere"
        if settings.pop("interrupt", False):
            train_with_a_break(settings)
        else:
            spg.train(**settings)
    dist.destroy_process_group()

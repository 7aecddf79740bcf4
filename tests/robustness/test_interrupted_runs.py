"""However a run stops, a good model is left, and resuming gives what an unbroken run gives."""

import ctypes
import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numba
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import spg
from spg.settings.run import RunOptions
from spg.trainers.supervised import Supervised
from spg.training.folder import RunFolder
from support import SMALL_BILSTM, SMALL_FLAT, flags, history, refusal, weights

STATEFUL = {
    "memory": {"algo": "apg", "strategy": "memory", "forget": 0.3, **SMALL_FLAT},
    "running": {"algo": "reinforce", "baseline": "running", "gold": True, **SMALL_BILSTM},
    "critic": {"algo": "ppo", "kl": 0.1, "samples": 2, **SMALL_FLAT},
}


@pytest.fixture
def settings(treebank):
    schedule = {"pretrain_epochs": 2, "epochs": 2, "pretrain_learning_rate": 0.02}
    return {"task": "dep.arc_standard", "data": treebank, "train_limit": 8, **schedule}


def outcome(folder):
    scores = [(record["phase"], record["step"], record["dev"]) for record in history(folder)]
    best, pretrained = weights(folder), weights(folder / "pretrained")
    return best, pretrained, weights(folder, "resume.safetensors"), scores


def stop_at_write(patch, number, error):
    """Every file becomes visible by a rename, so stopping before each reaches every disk state."""
    replace, writes = Path.replace, count(1)

    def interrupted(path, target):
        if next(writes) == number:
            raise error
        return replace(path, target)

    patch.setattr(Path, "replace", interrupted)


@pytest.mark.parametrize(("kind", "stride"), [("memory", 1), ("running", 4), ("critic", 5)])
def test_resuming_from_any_state_of_the_disk(settings, tmp_path, kind, stride):
    settings |= STATEFUL[kind]
    spg.train(out=tmp_path / "unbroken", **settings)
    expected = outcome(tmp_path / "unbroken")
    for write in count(1, stride):
        out = tmp_path / str(write)
        with pytest.MonkeyPatch.context() as patch:
            stop_at_write(patch, write, KeyboardInterrupt)
            try:
                spg.train(out=out, **settings)
                break
            except KeyboardInterrupt:
                pass
        spg.train(out=out, resume=True, **settings)
        assert outcome(out) == expected, write
    assert write > 20


def test_resuming_after_kill_9(cli, settings, tmp_path):
    settings |= STATEFUL["memory"] | {"epochs": 25}
    out = tmp_path / "killed"
    command = [sys.executable, "-m", "spg", "train", *flags(settings), "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("apg 2/"))
        time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL and history(out)[-1]["epoch"] < 25

    moved = out.rename(tmp_path / "moved")
    status, _, err = cli("train", "--resume", "--out", moved)
    assert status == 0 and "Resuming after apg epoch" in err
    spg.train(out=tmp_path / "unbroken", **settings)
    assert outcome(moved) == outcome(tmp_path / "unbroken")
    assert not list(moved.rglob("*.partial"))
    events = EventAccumulator(str(moved / "tensorboard")).Reload()
    steps = [event.step for event in events.Scalars("train/loss")]
    assert steps == sorted(set(steps))


def test_sigterm_ends_a_run_as_ctrl_c_does(settings, tmp_path):
    settings |= STATEFUL["memory"] | {"epochs": 1000}
    command = [sys.executable, "-m", "spg", "train", *flags(settings), "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("apg 2/"))
        process.terminate()
        assert "To go on: spg train --resume" in process.stderr.read().splitlines()[-1]
    assert process.returncode == 130 and not list(tmp_path.rglob("*.partial"))


def test_resume_names_what_changed(cli, settings, treebank, tmp_path):
    data = shutil.copytree(treebank, tmp_path / "data")
    spg.train(out=tmp_path / "run", **settings | STATEFUL["memory"] | {"data": data})
    resume = ["train", "--resume", "--out", tmp_path / "run"]
    assert "the run has --samples 8, not 4" in refusal(cli(*resume, "--samples", 4))
    assert "the run has --algo apg, not supervised" in refusal(cli(*resume, "--algo", "supervised"))
    assert cli(*resume, "--data", treebank)[0] == 0

    dev = data / "toy-ud-dev.conllu"
    dev.write_text(dev.read_text().replace("nsubj", "obj", 1))
    assert "the dev data has changed" in refusal(cli(*resume, "--data", data))
    config = tmp_path / "run/config.toml"
    config.write_text(config.read_text().replace("seed = 1", "seed = 2"))
    assert "the run has --seed 1, not 2" in refusal(cli(*resume, "--data", treebank))


def test_two_processes_cannot_train_in_one_folder(cli, settings, tmp_path):
    folder = RunFolder(RunOptions(out=str(tmp_path)))
    assert "another process" in refusal(cli("train", *flags(settings), "--out", tmp_path))
    folder.close()


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), 2, "No space left on device"),
    ],
)
def test_a_stop_leaves_a_model_and_advice(
    cli, settings, tmp_path, monkeypatch, error, status, cause
):
    stop_at_write(monkeypatch, 10, error)
    result = cli("train", *flags(settings | STATEFUL["memory"]), "--out", tmp_path)
    message = result[2].splitlines()[-1]
    assert result[0] == status and cause in message
    assert f"is in {tmp_path}" in message and f"spg train --resume --out {tmp_path}" in message
    dev = settings["data"] / "toy-ud-dev.conllu"
    assert spg.load(tmp_path).evaluate(dev) == history(tmp_path)[0]["dev"]
    assert not list(tmp_path.rglob("*.partial"))


@pytest.fixture
def foreground():
    """A shell's background job ignores SIGINT, and spg leaves it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("foreground")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_inside_a_kernel_is_an_interrupt(cli, settings, tmp_path, monkeypatch, number):
    send = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("PyErr_SetInterruptEx", ctypes.pythonapi))
    loss, before, sent = Supervised.loss, signal.getsignal(number), []

    @numba.njit
    def kernel(number):
        send(number)
        return np.zeros(1), np.ones(1)

    def signalled(*arguments):
        if not sent:
            sent.extend(kernel(int(number)))
        return loss(*arguments)

    monkeypatch.setattr(Supervised, "loss", signalled)
    status, _, err = cli("train", *flags(settings | SMALL_FLAT), "--out", tmp_path)
    assert status == 130 and "Interrupted." in err
    assert signal.getsignal(number) == before


@pytest.mark.parametrize("algo", ["supervised", "apg"])
def test_a_non_finite_loss_leaves_the_last_good_model(cli, parser, treebank, tmp_path, algo):
    command = ["train", "--init", parser, "--algo", algo, "--data", treebank, "--out", tmp_path]
    message = refusal(cli(*command, "--learning-rate", "1e30"))
    assert "not finite" in message and f"--init {tmp_path} and a lower learning rate" in message
    assert weights(tmp_path) == weights(parser)


def test_a_non_finite_loss_is_caught_even_if_its_gradient_is_finite(parser, tmp_path, monkeypatch):
    loss = Supervised.loss
    monkeypatch.setattr(Supervised, "loss", lambda *given: loss(*given) + float("inf"))
    with pytest.raises(spg.SpgError, match="not finite in supervised 1/"):
        spg.train(init=parser, out=tmp_path)

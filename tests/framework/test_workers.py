"""Two gloo ranks on loopback against one process, on the same global batches."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spg
from support import SMALL_FLAT, history, weights

ALGORITHMS = {
    "supervised": {"algo": "supervised"},
    "dynamic-oracle": {"algo": "dynamic-oracle"},
    "lols": {"algo": "lols"},
    "ppo": {"algo": "ppo", "kl": 0.1},
    "running": {"algo": "reinforce", "baseline": "running"},
    "memory": {"algo": "apg", "strategy": "memory", "forget": 0.3},
    "mapo": {"algo": "mapo", "search": 8},
    "steered": {"algo": "reinforce", "credit": "standardised", "entropy_target": 1},
    "corpus": {"algo": "reinforce", "credit": "corpus"},
    "distill": {"algo": "distill"},
}
# Dropout differs between workers, and Adam would magnify rounding. So would ReLU: workers add in
# another order, and the last bit of an input near 0 can turn a unit's gradient on or off.
# The last batch of an epoch has one sentence, which leaves a worker idle.
COMMON = SMALL_FLAT | {
    **dict.fromkeys(("dropout", "word_dropout", "hidden_dropout", "pretrain_epochs"), 0),
    "task": "dep.arc_standard",
    "activation": "tanh",
    "optimizer": "sgd",
    "learning_rate": 0.1,
    "epochs": 3,
    "train_limit": 11,
    "batch_sentences": 5,
}


def torchrun(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    address = ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [*launcher, *address, *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | loopback, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_two_workers_train_as_one_does_and_can_resume(treebank, tmp_path):
    common = COMMON | {"data": str(treebank)}
    # From scratch, a run this short might be refused as untrained.
    spg.train(out=tmp_path / "start", **common | {"epochs": 0})
    common["init"] = str(tmp_path / "start")
    runs = {name: common | settings for name, settings in ALGORITHMS.items()}
    runs["distill"]["teacher"] = str(tmp_path / "supervised-alone")
    for name, settings in runs.items():
        spg.train(out=tmp_path / f"{name}-alone", **settings)
    runs["unbroken"] = runs["memory"] | {"dropout": 0.3, "optimizer": "soap"}
    runs["resumed"] = runs["unbroken"] | {"interrupt": True}
    listed = [settings | {"out": str(tmp_path / name)} for name, settings in runs.items()]
    (tmp_path / "runs.json").write_text(json.dumps(listed))
    messages = torchrun(Path(__file__).with_name("two_workers.py"), tmp_path / "runs.json")

    assert messages.count("The best model is in") == len(runs)
    assert not list(tmp_path.glob("*-elsewhere"))
    for name in ALGORITHMS:
        two, one = (
            weights(tmp_path / run, "resume.safetensors") for run in (name, f"{name}-alone")
        )
        assert two.keys() == one.keys()
        for key in one:
            np.testing.assert_allclose(two[key], one[key], atol=1e-5, err_msg=f"{name} {key}")
        assert history(tmp_path / name)[-1]["dev"] == history(tmp_path / f"{name}-alone")[-1]["dev"]
    unbroken, resumed = (
        weights(tmp_path / r, "resume.safetensors") for r in ("unbroken", "resumed")
    )
    assert unbroken == resumed
    with pytest.raises(spg.SpgError, match="the run has 2 workers, not 1"):
        spg.train(resume=True, out=tmp_path / "resumed")

"""What the training loop gives a trainer, and the control beside it."""

import tomllib

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import spg
from spg.registry import registry
from spg.rollout import Walk, sample
from support import SMALL_FLAT, flags, history, refusal, weights


@pytest.fixture(autouse=True)
def fresh_registry():
    yield
    registry.cache_clear()


def test_every_update_and_the_frozen_copy_see_the_samples_dropout(parser, treebank, tmp_path):
    class Repeating(spg.Trainer):
        name, pretrains = "repeating", True

        def needs_reference(self):
            return True

        def update_losses(self, batch):
            rollout = batch.roll_out(Walk(np.arange(len(batch)), sample(batch.seeds())))
            first = batch.step_log_probs(rollout)
            yield first.sum()
            second = batch.step_log_probs(rollout)
            batch.log("moved", (second - first).abs().max().item())
            batch.log("kl", batch.step_divergences(rollout).abs().max().item())
            yield second.sum()

    for rate in (0, 0.01):
        out = tmp_path / str(rate)
        spg.train(
            None, Repeating, init=parser, data=treebank, out=out, epochs=1, learning_rate=rate
        )
        logged = history(out)[-1]["train"]
        assert (logged["moved"] > 0, logged["kl"] > 1e-6) == (rate > 0, rate > 0)


def test_a_trainers_network_is_trained_but_not_saved(parser, treebank, tmp_path, capsys):
    class Counting(spg.Trainer):
        name = "counting"

        def own_network(self, hidden):
            self.guess = torch.nn.Linear(1, 1)
            return self.guess

        def loss(self, batch):
            return 100 * (self.guess(torch.zeros(1)) - 3).square().sum()

    settings = {"init": parser, "data": treebank, "epochs": 10, "learning_rate": 0.1}
    spg.train(None, Counting, out=tmp_path / "a", **settings)
    assert weights(tmp_path / "a", "resume.safetensors")["own.bias"] == pytest.approx([3], abs=0.1)
    assert weights(tmp_path / "a").keys() == weights(parser).keys()

    class Forgetful(Counting):
        def own_network(self, hidden):
            super().own_network(hidden)

    spg.train(None, Forgetful, out=tmp_path / "b", **settings | {"epochs": 0})
    assert "not counting's guess" in capsys.readouterr().err


def test_tensorboard_shows_ppos_figures(parser, treebank, tmp_path):
    spg.train(None, "ppo", init=parser, data=treebank, out=tmp_path, epochs=1, kl=0.1)
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()["scalars"]
    assert {"train/kl", "train/clipped_share", "train/explained_variance"} <= set(tags)


@pytest.mark.parametrize("pretrain_epochs", [0, 2])
def test_the_control_differs_only_in_its_loss(cli, treebank, tmp_path, pretrain_epochs):
    """With a supervised share of 1, GRPO is its own control, update for update."""
    settings = SMALL_FLAT | {"task": "dep.swap", "algo": "grpo", "data": treebank, "epochs": 2}
    settings |= {"supervised_share": 1, "updates": 2, "pretrain_epochs": pretrain_epochs}
    status, _, err = cli("train", *flags(settings), "--control", "--out", tmp_path)
    own, control = (weights(run, "resume.safetensors") for run in (tmp_path, tmp_path / "control"))
    for name in (name for name in own if name.startswith("network.")):
        np.testing.assert_allclose(own[name], control[name], atol=1e-5, err_msg=name)
    rows = {line.split()[0]: line.split()[1:] for line in err.splitlines() if line.strip()}
    assert status == 0 and rows["control"] == rows["grpo"] and "p = 1 " in err
    stored = tomllib.loads((tmp_path / "control/config.toml").read_text())
    assert (stored["algo"], stored["updates"]) == ("supervised", 2)

    before = history(tmp_path / "control")
    assert "p = 1 " in cli("train", "--resume", "--out", tmp_path)[2]
    assert history(tmp_path / "control") == before


def test_supervision_has_no_control(cli):
    assert "name one with --algo" in refusal(cli("train", "--task", "seq.tag", "--control"))

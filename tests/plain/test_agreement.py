"""A plain tagger and the batched `seq.tag` are the same task."""

import pytest
import torch

import spg
from spg_seq.tasks import TagTask
from support import SMALL_FLAT

SETTINGS = SMALL_FLAT | {"spelling_width": 0, "train_limit": 40, "batch_words": 100, "epochs": 2}


@pytest.mark.parametrize(
    "algorithm",
    [
        {"algo": "supervised"},
        {"algo": "dynamic-oracle"},
        {"algo": "reinforce", "pretrain_epochs": 1, "baseline": "fixed"},
        {"algo": "apg", "pretrain_epochs": 1, "strategy": "memory", "sampling": "distinct"},
    ],
    ids=lambda settings: settings["algo"],
)
def test_both_forms_learn_the_same_weights(plain_tagger, algorithm, tmp_path):
    batched = spg.train("seq.tag", window=1, out=tmp_path / "batched", **SETTINGS, **algorithm)

    class Twin(plain_tagger):
        actions = batched.network.mdp.labels  # The same order gives the same initial weights.
        sample = TagTask.sample

    plain = spg.train(Twin, out=tmp_path / "plain", **SETTINGS, **algorithm)

    torch.testing.assert_close(
        plain.network.state_dict(), batched.network.state_dict(), rtol=0, atol=0
    )
    sentences = [example.sentence.words for example in TagTask().sample()[100:110]]
    ranked = [[(list(tags), p) for tags, p in best] for best in plain.nbest(sentences, 3)]
    assert ranked == batched.nbest(sentences, 3)

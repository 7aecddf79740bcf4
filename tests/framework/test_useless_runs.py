"""A run that learned nothing is no success, and a run shows only what it measured."""

import pytest

import spg
from support import SMALL_FLAT, flags, history

pytestmark = pytest.mark.usefixtures("forgets_tasks")

COLD = SMALL_FLAT | {"train_limit": 20, "pretrain_epochs": 0, "epochs": 3}


@pytest.mark.parametrize("algo", ["reinforce", "apg", "grpo", "ppo", "lols"])
def test_a_reward_that_never_differs_stops_the_first_epoch(algo, tmp_path):
    with pytest.raises(spg.SpgError, match="no sample's reward differed"):
        spg.train("seq.tag", algo, reward=lambda output, gold: len(gold), out=tmp_path, **COLD)
    assert [record["epoch"] for record in history(tmp_path)] == [0]


def test_keeping_the_untrained_start_is_an_error(tmp_path):
    with pytest.raises(spg.SpgError, match="the model is untrained"):
        spg.train("seq.tag", "reinforce", learning_rate=0, out=tmp_path, **COLD)


def test_a_pipeline_reports_no_scores_for_the_words_that_it_was_given(cli, treebank, tmp_path):
    settings = SMALL_FLAT | {"data": treebank, "train_limit": 4, "epochs": 1, "out": tmp_path}
    status, _, err = cli("train", "--task=ud.pipeline", "--segmenter-epochs=0", *flags(settings))
    assert status == 0 and " words_f1" not in err
    assert not {"sentences_f1", "words_f1"} & history(tmp_path)[-1]["dev"].keys()


def test_training_shows_its_first_example_as_it_was_read(cli, tmp_path):
    (file := tmp_path / "a.txt").write_text("Ada B-PER\nwon O\n\nIt O\nrains O\n")
    settings = SMALL_FLAT | {"train": file, "dev": file, "epochs": 0, "out": tmp_path / "run"}
    err = cli("train", "--task=seq.ner", *flags(settings))[2]
    assert "words: ('Ada', 'won')" in err and "label='PER', start=0, end=1" in err

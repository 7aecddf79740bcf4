"""--reward: training on the user's own function."""

import json
import sys

import pytest

import spg
from authoring.toy import Lengths
from support import SMALL_FLAT, flags

QUICK = SMALL_FLAT | {"use_tags": False, "pretrain_epochs": 0, "learning_rate": 0.05}
REWARDS = """
def leftward(output, gold):
    return sum(0 < head < word for word, head in enumerate(output.heads, 1)) / len(gold.heads)

def one_argument(output):
    return 0

def wordy(output, gold):
    return "good"
"""


@pytest.fixture
def rewards(tmp_path, monkeypatch):
    (tmp_path / "own_rewards.py").write_text(REWARDS)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("own_rewards", None)


@pytest.mark.parametrize("name", ["own_rewards:leftward", "own_rewards.py:leftward"])
def test_the_model_learns_the_users_reward_and_is_selected_by_it(cli, rewards, tmp_path, name):
    settings = QUICK | {"task": "dep.arc_standard", "algo": "reinforce", "train_limit": 40}
    assert cli("train", *flags(settings), "--epochs=3", "--out=run", "--reward", name)[0] == 0
    lines = (tmp_path / "run/metrics.jsonl").read_text().splitlines()
    means = [json.loads(line)["dev"]["mean_reward"] for line in lines]
    assert max(means) > means[0]
    [tree] = spg.load("run").predict([["the", "otter", "slept"]], [["DET", "NOUN", "VERB"]])
    assert tree.heads[0] == 0  # Gold would make the last word the root.


def test_a_function_can_be_given_in_python_and_may_oppose_the_tasks_own(tmp_path):
    def errors(output, gold):
        return sum(tag != true for tag, true in zip(output, gold, strict=True))

    model = spg.train(Lengths, "lols", reward=errors, oracle_share=0, out=tmp_path, **QUICK)
    assert model.predict([["a", "kettle"]]) == [("long", "short")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leftward", "MODULE:FUNCTION"),
        ("absent_rewards:leftward", "cannot import absent_rewards"),
        ("absent.py:leftward", "absent.py is not a Python file"),
        ("own_rewards:rightward", "has no function rightward"),
        ("own_rewards:one_argument", "must take two arguments"),
        ("own_rewards:wordy", "returned 'good' for the sentence at"),
    ],
)
def test_a_wrong_reward_gets_one_line(cli, rewards, name, message):
    settings = QUICK | {"task": "dep.swap", "algo": "apg", "train_limit": 5, "reward": name}
    status, _, err = cli("train", *flags(settings))
    assert status == 2
    assert message in err.splitlines()[-1]

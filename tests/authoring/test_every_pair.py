"""Tasks and algorithms combine freely."""

import numpy as np
import pytest

import spg
from spg.options import fields_of
from spg.registry import Registry, registry
from spg.rollout import Walk, greedy
from support import SMALL_FLAT, flags, history, refusal, train_briefly

TASKS, ALGORITHMS = (sorted(Registry().usable(kind)) for kind in ("task", "algorithm"))
UNTAGGED = SMALL_FLAT | {"use_tags": False}


@pytest.mark.parametrize("task", TASKS)
def test_a_task_trains_with_just_the_algorithms_that_the_table_shows(cli, tmp_path, task):
    table = cli("list")[1].partition("Which pairs work")[2].splitlines()
    [row] = [line.split() for line in table if line.startswith(f"{task} ")]
    shown = dict(zip(table[0].split(), row[1:], strict=True))
    oracle = shown.pop("oracle")
    assert sorted(shown) == ALGORITHMS

    few_steps = UNTAGGED | {"train_limit": 8, "batch_sentences": 3, "epochs": 1}
    few_steps |= {"segmenter_epochs": 1} if task == "ud.pipeline" else {}
    for algo, mark in shown.items():
        out = tmp_path / algo
        settings = few_steps | {"task": task, "algo": algo, "pretrain_epochs": 0, "out": out}
        own = fields_of(registry().find("algorithm", algo).Options)
        settings |= {key: size for key, size in (("samples", 6), ("search", 24)) if key in own}
        if algo == "distill":  # It comes after the algorithms that every task has.
            settings["teacher"] = tmp_path / "apg"
        if algo == "feedback":  # It needs answers, and tests/feedback gives them for each task.
            assert mark == ("-" if task == "seq.segment" else "yes")
            continue
        lacks_oracle = (algo, oracle) in [
            ("supervised", "none"),
            ("dynamic-oracle", "none"),
            ("dynamic-oracle", "static"),
        ]
        assert mark == ("-" if lacks_oracle else "yes")
        if lacks_oracle:
            assert "oracle" in refusal(cli("train", *flags(settings)))
            assert not out.exists()
        else:
            # Three steps need not beat the start on dev. The next test shows that more do.
            train_briefly(**settings)
            last = history(out)[-1]
            assert last["step"] == 3
            assert last["train"]["gradient_norm"] > 0


def share_of_best_reward(model, examples):
    reward, walk = model.task.reward(model.network.mdp), Walk(np.arange(len(examples)), greedy)
    final = model.network.roll_out([example.sentence for example in examples], walk).final
    return reward(final, examples).sum() / reward.maximum(examples).sum()


@pytest.mark.parametrize("task", ["seq.tag", "con.top_down"], ids=["count", "F1"])
@pytest.mark.parametrize("algo", [algo for algo in ALGORITHMS if algo != "feedback"])
def test_each_algorithm_raises_the_reward_and_its_negative_lowers_it(tmp_path, task, algo):
    chosen, trainer = Registry().usable("task")[task](), Registry().usable("algorithm")[algo]
    short = sorted(chosen.sample(), key=lambda example: len(example.sentence))[:120]
    file, unseen = tmp_path / "short", short[1::2]
    file.write_text("".join(chosen.format().write(e, e.gold) for e in short[::2]), "utf-8")
    settings = SMALL_FLAT | {"train": file, "dev": file, "pretrain_epochs": 0, "hidden": 64}
    settings |= {"batch_sentences": 6, "learning_rate": 0.01, "hidden_dropout": 0, "dropout": 0}
    settings |= {"word_width": 16, "tag_width": 16}
    if trainer.needs_teacher:
        spg.train(task, epochs=6, out=tmp_path / "teacher", **settings)
        settings |= {"teacher": tmp_path / "teacher", "supervised_share": 0}

    class Flipped(trainer):
        def update_losses(self, batch):
            return (-loss for loss in super().update_losses(batch))

    def reward(trainer, epochs, name):
        model = spg.train(task, trainer, epochs=epochs, out=tmp_path / name, **settings)
        return share_of_best_reward(model, unseen)

    before = reward(trainer, 0, "start")
    assert reward(trainer, 6, "trained") > before + 0.25
    if task == "seq.tag":
        settings["init"] = tmp_path / "trained"
        reward(Flipped, 6, "flipped")
        records = history(tmp_path / "flipped")
        first, *_, last = (line["dev"][chosen.metric().key] for line in records)
        assert last < first - 10

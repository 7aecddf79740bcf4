import itertools
import json

import numpy as np
import pytest

import spg
from spg.reporting.significance import paired_bootstrap
from spg_seq.entities import EntityScores
from support import refusal


def test_the_bootstrap_agrees_with_all_resamples_of_a_tiny_corpus():
    a = np.array([[1, 2, 2], [0, 1, 3], [2, 3, 2], [1, 1, 1], [0, 2, 1]], float)
    b = np.array([[2, 2, 2], [1, 1, 2], [1, 3, 3], [1, 1, 1], [2, 2, 3]], float)

    def gain(rows):
        before, after = (counts[list(rows)].sum(0) for counts in (a, b))
        return 200 * (after[0] / after[1:].sum() - before[0] / before[1:].sum())

    gains, delta = np.array(list(map(gain, itertools.product(range(5), repeat=5)))), gain(range(5))
    result = paired_bootstrap(EntityScores(), a, b, "f1")
    assert result["delta"] == pytest.approx(delta)
    assert result["p_value"] == pytest.approx(np.mean(abs(gains - delta) >= delta), abs=0.02)
    assert result["interval"] == pytest.approx(np.percentile(gains, [2.5, 97.5]), abs=3)


class Mean(spg.Metric):
    key = "mean"

    def count(self, output, example):
        return output, 1

    def scores(self, totals):
        return {"mean": totals[0] / totals[1]}


def rejections(seeds, seed_deviation, gain=0.0, trials=200):
    """How often p < 0.05. Each method has its luck in sentences, in seeds, and in their pairs."""
    rng, found = np.random.default_rng(0), 0
    for trial in range(trials):
        values = rng.normal(size=(2, 1, 50)) + rng.normal(size=(2, seeds, 50))
        values += seed_deviation * rng.normal(size=(2, seeds, 1))
        values[1] += gain
        a, b = np.stack([values, np.ones_like(values)], axis=-1)
        found += paired_bootstrap(Mean(), a, b, resamples=99, seed=trial)["p_value"] <= 0.05
    return found / trials


@pytest.mark.parametrize(("seeds", "seed_deviation"), [(2, 0.5), (3, 0), (3, 3)])
def test_equal_methods_are_rarely_found_to_differ(seeds, seed_deviation):
    assert rejections(seeds, seed_deviation) <= 0.08  # 5%, and two standard errors.


def test_one_seed_is_fooled_by_its_luck_and_several_find_a_true_gain():
    assert rejections(1, 0.5, trials=50) > 0.25
    assert rejections(5, 0.5, gain=2, trials=50) > 0.9


def test_seeds_alone_give_the_paired_t_test():
    """With two degrees of freedom, p is 1 - t / sqrt(2 + t^2)."""
    a, b = (np.array([[[value, 1]] for value in side], float) for side in ([1, 5, 3], [2, 7, 6]))
    t = 2 / (1 / np.sqrt(3))
    p_value = paired_bootstrap(Mean(), a, b)["p_value"]
    assert p_value == pytest.approx(1 - t / np.sqrt(2 + t**2), abs=0.01)


def test_comparing_files(cli, parser, treebank, tmp_path):
    gold, guess = treebank / "toy-ud-train.conllu", tmp_path / "guess.conllu"
    spg.load(parser).predict_file(gold, guess)
    command = "compare", "--task", "dep.swap", "--resamples", 500, gold
    first, again = (json.loads(cli(*command, guess, gold, "--json")[1]) for _ in range(2))
    assert first == again
    assert (first["a"], first["b"]) == (spg.score("dep.swap", gold, guess)["las"], 100)
    assert 0 < first["interval"][0] < first["delta"] and first["p_value"] < 0.01

    same = spg.compare("dep.swap", gold, guess, guess, resamples=50)
    assert (same["delta"], same["p_value"]) == (0, 1)
    assert "--score must be one of" in refusal(cli(*command, guess, gold, "--score", "bleu"))


@pytest.mark.parametrize(("lower_is_better", "better"), [(False, "B"), (True, "A")])
def test_the_better_file_is_named(
    cli, parser, treebank, tmp_path, monkeypatch, lower_is_better, better
):
    gold, guess, model = treebank / "toy-ud-train.conllu", tmp_path / "a.conllu", spg.load(parser)
    model.predict_file(gold, guess)
    monkeypatch.setattr(type(model.task.metric()), "lower_is_better", lower_is_better)
    out = cli("compare", "--task", "dep.swap", "--resamples", 9, gold, guess, gold)[1]
    assert ["better", better] in map(str.split, out.splitlines())
    assert ("Lower las is better" in cli("analyze", parser, gold)[1]) == lower_is_better


@pytest.mark.parametrize("wrong", [None, {"a": 1}])
def test_input_of_the_wrong_type_is_told_what_is_accepted(parser, treebank, wrong):
    gold = treebank / "toy-ud-dev.conllu"
    for function, arguments in (
        (spg.compare, {"task": "dep.swap", "gold": gold, "predicted_a": gold, "predicted_b": gold}),
        (spg.analyze, {"model": parser, "gold": gold}),
    ):
        for name in arguments:
            with pytest.raises(spg.SpgError, match=r"must be|is a name"):
                function(**arguments | {name: wrong})
    with pytest.raises(spg.SpgError, match="--resamples must be"):
        spg.compare("dep.swap", gold, gold, gold, resamples=wrong)

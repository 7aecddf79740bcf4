import statistics

import numpy as np
import pytest
import torch

from spg.rollout import Walk, sample
from spg.trainers.apg import APG, APGOptions
from spg.trainers.buffer import Buffer
from spg.trainers.dynamic_oracle import DynamicOracleOptions, DynamicOracleTrainer
from spg.trainers.losses import leave_one_out, optimal_set_loss, running_moments, tempered_weights
from spg.trainers.reinforce import Reinforce, ReinforceOptions
from spg.trainers.supervised import Supervised
from tiny_problem import TinyProblem, error, estimate, exact_gradient


@pytest.mark.parametrize(("baseline", "samples"), [("fixed", 1), ("leave-one-out", 3)])
def test_reinforce_is_unbiased(baseline, samples):
    problem = TinyProblem(copies=30_000 // samples)
    trainer = Reinforce(ReinforceOptions(samples=samples, baseline=baseline))
    assert error(estimate(problem, trainer), exact_gradient(problem)) < 0.05


@pytest.mark.parametrize("strategy", ["random", "memory"])
@pytest.mark.parametrize("form", [{"weighting": "paper"}, {"weighting": "tempered", "alpha": 1.0}])
def test_apg_over_all_trajectories_is_the_exact_gradient(strategy, form):
    problem = TinyProblem()
    trainer = APG(APGOptions(strategy=strategy, samples=64, sampling="distinct", **form))
    assert error(estimate(problem, trainer), exact_gradient(problem)) < 1e-4


def test_tempered_apg_descends_the_risk_of_the_tempered_distribution():
    problem = TinyProblem()
    _, log_probs, rewards = problem.enumerated()
    expected = problem.gradient(((0.25 * log_probs).softmax(0) * rewards).sum() / 0.25)
    trainer = APG(APGOptions(samples=64, sampling="distinct", alpha=0.25))
    assert error(estimate(problem, trainer), expected) < 1e-4


@pytest.mark.parametrize("weighting", ["paper", "tempered"])
def test_rl_oracle_is_equation_4_on_the_gold_path(weighting):
    problem = TinyProblem()
    paths, log_probs, _ = problem.enumerated()
    gold = log_probs[paths.index(tuple(problem.problem.gold_path(0)))]
    expected = problem.gradient((3 - 1.5) * (gold.exp() if weighting == "paper" else gold))
    trainer = APG(APGOptions(strategy="oracle", weighting=weighting))
    assert error(estimate(problem, trainer), expected) < 1e-4


def test_one_sample_keeps_a_gradient():
    assert estimate(TinyProblem(), APG(APGOptions(samples=1))).norm() > 0.01


def test_fried_and_kleins_estimator():
    problem = TinyProblem()
    paths, log_probs, rewards = problem.enumerated()
    batch = problem.batch()
    drawn = batch.roll_out(Walk([0] * 10, sample(batch.seeds(10)))).actions()
    chosen = [paths.index(tuple(path)) for path in (problem.problem.gold_path(0), *drawn[1:])]
    seen, expected = [], 0
    for candidate in chosen:
        seen.append(rewards[candidate].item())
        if len(set(seen)) > 1:
            z = (seen[-1] - statistics.mean(seen)) / statistics.stdev(seen)
            expected -= z * log_probs[candidate].item() / 10
    trainer = Reinforce(ReinforceOptions(samples=10, baseline="running", gold=True))
    assert expected and trainer.loss(problem.batch()).item() == pytest.approx(expected, abs=1e-5)


def test_supervision_is_the_likelihood_of_the_gold_path():
    problem = TinyProblem()
    paths, log_probs, _ = problem.enumerated()
    gold = log_probs[paths.index(tuple(problem.problem.gold_path(0)))]
    assert Supervised().loss(problem.batch()).item() == pytest.approx(-gold.item())


def test_dynamic_oracle_training_is_supervision_when_one_path_is_optimal():
    problem = TinyProblem([(0, 1, 2), (2, 3, 0)])
    trainer = DynamicOracleTrainer(DynamicOracleOptions(exploration=0, samples=3))
    assert error(estimate(problem, trainer), estimate(problem, Supervised())) < 1e-4


def test_the_optimal_set_loss_and_its_margin():
    logits = torch.tensor([[1.0, 2.0, 5.0]]).log()
    optimal = torch.tensor([[True, True, False]])
    assert optimal_set_loss(logits, optimal).item() == pytest.approx(-np.log(3 / 8))
    assert optimal_set_loss(logits, optimal, 1).item() == pytest.approx(-np.log(3 / (3 + 5 * np.e)))


def test_weights_and_baselines_stay_within_their_groups():
    group = np.array([0, 0, 0, 1, 1])
    assert leave_one_out(np.array([1.0, 2, 6, 10, 20]), group).tolist() == [4, 3.5, 1.5, 20, 10]
    log_probs = np.log([0.01, 0.04, 0.04, 0.1, 0.9]) - [0, 0, 0, 5000, 5000]
    assert tempered_weights(log_probs, group, 0.5) == pytest.approx([0.2, 0.4, 0.4, 0.25, 0.75])


def test_running_moments_carry_over_between_batches():
    rewards = np.random.default_rng(0).random(9)
    moments, _, first = running_moments(np.zeros(3), rewards[:4])
    _, means, deviations = running_moments(moments, rewards[4:])
    assert first[0] == 0
    assert (means[-1], deviations[-1]) == pytest.approx((rewards.mean(), rewards.std(ddof=1)))


def test_memory_follows_algorithm_1():
    old, lost = Buffer({b"a": 1, b"b": 5, b"c": 3}), np.array([False, False, True])
    offered = {b"b": 5, b"d": 1}
    assert old.with_top(offered | {b"e": 2}, 3, lost & False).paths == {b"b": 5, b"c": 3, b"e": 2}
    assert old.with_top(offered, 3, lost).paths == {b"a": 1, b"b": 5, b"d": 1}


def test_memory_ends_with_the_best_trajectories_and_survives_a_restore():
    problem = TinyProblem()
    options = APGOptions(strategy="memory", samples=2, forget=0)
    trainer, restored = APG(options), APG(options)
    for seed in range(100):
        trainer.loss(problem.batch(seed=seed))
    assert trainer.state()["rewards"].tolist() == sorted(problem.enumerated()[2].tolist())[-2:]
    restored.restore(trainer.state())
    assert restored.loss(problem.batch()) == trainer.loss(problem.batch())

"""mapo, mml and hard-em, against enumeration."""

import numpy as np
import pytest
import torch

import spg
from spg.rollout.search import Search
from spg.trainers.buffer import Buffer
from spg.trainers.buffered import BufferOptions
from spg.trainers.mapo import MAPO, MAPOOptions
from spg.trainers.marginal import MML, HardEM
from tiny_problem import TinyProblem, error, estimate, exact_gradient


class Changed(spg.Reward):
    def __init__(self, problem, change):
        self.reward, self.change = problem.problem.reward, change
        problem.problem.reward = self

    def __call__(self, state, examples):
        return self.change(self.reward(state, examples))

    def maximum(self, examples):
        raise AssertionError("there may be no highest reward")


def best_log_probs(problem):
    _, log_probs, rewards = problem.enumerated()
    assert 1 < (rewards == rewards.max()).sum() < len(rewards)
    return log_probs[rewards == rewards.max()]


def direction(gradient):
    return gradient / gradient.norm()


@pytest.mark.parametrize("change", [lambda r: r, lambda r: r / 1000 - 7, lambda r: 1.0 * (r > 1)])
@pytest.mark.parametrize(("algo", "objective"), [(MML, torch.logsumexp), (HardEM, torch.amax)])
def test_the_likelihood_of_the_best_trajectories(algo, objective, change):
    problem = TinyProblem()
    Changed(problem, change)
    expected = problem.gradient(objective(best_log_probs(problem), 0))
    assert error(estimate(problem, algo()), expected) < 1e-4


def test_mapo_without_clipping_follows_the_expected_reward():
    problem = TinyProblem(copies=3000)
    found = estimate(problem, MAPO(MAPOOptions(buffer_weight=0, search=16, samples=4)))
    assert error(direction(found), direction(exact_gradient(problem))) < 0.05


def test_mapo_raises_the_weight_of_an_improbable_buffer():
    problem = TinyProblem(copies=3000)
    _, log_probs, rewards = problem.enumerated()
    inside, chances = rewards == rewards.max(), log_probs.exp().detach()
    mass = chances[inside].sum()
    assert mass < 0.8
    weights = chances * torch.where(inside, 0.9 / mass, 0.1 / (1 - mass))
    expected = problem.gradient((weights * (rewards - chances @ rewards)) @ log_probs)
    found = estimate(problem, MAPO(MAPOOptions(buffer_weight=0.9, search=16, samples=4)))
    assert error(direction(found), direction(expected)) < 0.05


def test_mapo_ignores_the_scale_and_the_sign_of_rewards():
    plain, changed = TinyProblem(copies=5), TinyProblem(copies=5)
    Changed(changed, lambda rewards: 1000 * rewards - 1e4)
    assert error(estimate(changed, MAPO()), estimate(plain, MAPO())) < 1e-4


@pytest.mark.parametrize("limit", [5, 1000])
def test_the_search_repeats_nothing_and_enumerates_a_small_space(limit):
    problem = TinyProblem([(0, 1), (2, 0, 2), (0, 1, 2)])
    batch, paths = problem.batch(), set(problem.paths(1))
    rollout = batch.roll_out(Search(batch.seeds(), limit, [1]), keep_states=False)
    found = {tuple(actions) for actions in rollout.actions()}
    assert set(rollout.example) == {1}
    assert found <= paths
    assert len(found) == len(rollout) == min(limit, len(paths))


def test_a_buffer_holds_the_best_only_once_something_was_worse():
    buffer = Buffer({}).with_best({b"a": -3, b"b": -3})
    assert not buffer.paths
    buffer = buffer.with_best({b"c": -2})
    assert buffer.with_best({b"a": -3, b"d": -2}).paths == {b"c": -2, b"d": -2}
    assert buffer.with_best({b"e": -1}).paths == {b"e": -1}


@pytest.mark.parametrize("algo", [MAPO, MML, HardEM])
def test_empty_buffers_give_no_gradient_and_are_counted(algo):
    problem = TinyProblem(copies=2)
    Changed(problem, lambda rewards: 0 * rewards + 5)
    batch = problem.batch()
    assert algo().loss(batch) == 0
    assert batch.logged["empty_buffers"] == 1


def test_a_tasks_own_search_is_trusted_and_asked_once_even_after_a_restore():
    problem, asked = TinyProblem([(2, 0, 2), (0, 1, 2)]), []
    paths = problem.paths()

    class Searching(Changed):
        def search(self, example, limit):
            asked.append(limit)
            return paths if example is problem.examples[0] else []

    Searching(problem, lambda rewards: 0 * rewards)
    trainer, restored = MML(BufferOptions(buffer=3)), MML(BufferOptions(buffer=3))
    trainer.loss(problem.batch())
    restored.restore(trainer.state())
    batch = problem.batch()
    assert restored.loss(batch) == trainer.loss(problem.batch())
    assert (asked, batch.logged["empty_buffers"]) == ([3, 3], 0.5)
    assert restored.state()["actions"].tolist() == np.concatenate(paths[:3]).tolist()

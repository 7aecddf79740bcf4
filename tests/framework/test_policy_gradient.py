"""GRPO, PPO and the regularisers, against the gradients that enumeration gives."""

from collections import defaultdict
from functools import partial

import numpy as np
import pytest
import torch

from spg.rollout import Walk, sample
from spg.trainers import clipped_loss, generalised_advantages
from spg.trainers.apg import APG, APGOptions
from spg.trainers.grpo import GRPO, GRPOOptions
from spg.trainers.ppo import PPO, PPOOptions
from spg.trainers.reinforce import Reinforce, ReinforceOptions
from tiny_problem import TinyProblem, error, estimate, exact_gradient


def ppo(**options):
    trainer = PPO(PPOOptions(**options))
    trainer.own_network(8)
    return trainer


def test_grpo_follows_the_exact_gradient():
    problem = TinyProblem(copies=8_000)
    trainer = GRPO(GRPOOptions(samples=4, standardise=False))
    # A sample is part of its own baseline, which scales the gradient by (k - 1) / k.
    assert error(estimate(problem, trainer), 0.75 * exact_gradient(problem)) < 0.05


def test_grpo_with_two_samples_raises_the_chance_of_winning():
    """Standardised advantages are then +1 and -1, whatever the rewards' gap."""
    problem = TinyProblem(copies=15_000)
    _, log_probs, rewards = problem.enumerated()
    wins = (rewards[:, None] - rewards).sign() @ log_probs.exp().detach()
    expected = problem.gradient(log_probs.exp() @ wins)
    assert error(estimate(problem, GRPO(GRPOOptions(samples=2))), expected) < 0.05


@pytest.mark.parametrize("dense", [True, False])
def test_ppo_is_unbiased_with_any_critic_at_lambda_one(dense, monkeypatch):
    problem = TinyProblem(copies=6_000)
    if not dense:
        monkeypatch.setattr("spg.Batch.loss_so_far", lambda _: None)
    trainer = ppo(gae_lambda=1.0)
    torch.nn.init.normal_(trainer.critic[-1].weight, std=0.1)
    assert error(estimate(problem, trainer), exact_gradient(problem)) < 0.05


def test_the_critic_learns_the_exact_values():
    problem, trainer = TinyProblem(copies=600), ppo(updates=1, samples=1)
    optimiser = torch.optim.Adam(trainer.critic.parameters(), 0.02)
    explained = []
    for seed in range(60):
        optimiser.zero_grad()
        next(trainer.update_losses(batch := problem.batch(seed=seed))).backward()
        optimiser.step()
        explained.append(batch.logged["explained_variance"])
    assert explained[0] < 0.1 < 0.3 < explained[-1] <= 1

    _, log_probs, rewards = problem.enumerated()
    batch = problem.batch([0])
    rollout, steps, errors = trainer._sample(batch)
    first = trainer._value(batch, rollout, steps, errors)()[0].item()
    assert first == pytest.approx((log_probs.exp() @ rewards).item() - 3, abs=0.15)


@pytest.mark.parametrize("name", ["dep.arc_standard", "dep.arc_eager", "dep.swap"])
def test_what_is_lost_so_far_is_lost_on_every_path(name):
    problem = TinyProblem([(2, 0, 2)], name=name)
    paths, _, rewards = problem.enumerated()
    lost = problem.problem.reward.loss_so_far(problem.examples)
    for path, reward in zip(paths, rewards.tolist(), strict=True):
        state, seen = problem.mdp.start([problem.examples[0].sentence]), [0]
        for action in path:
            problem.mdp.advance(state, np.array([action]))
            seen += lost(state).tolist()
        assert seen == sorted(seen) and seen[-1] == 3 - reward


def test_advantages_match_their_definition():
    rewards, values = np.array([1.0, 0, 2, 5]), np.array([0.5, 1, 3, 4])
    found = generalised_advantages(rewards, values, np.array([0, 0, 0, 1]), 0.5)
    deltas = 1 + 1 - 0.5, 0 + 3 - 1, 2 - 3
    assert found.tolist() == [deltas[0] + deltas[1] / 2 + deltas[2] / 4, 1.5, -1, 1]


def test_clipping_stops_only_the_steps_that_have_moved_far_their_own_way():
    batch = TinyProblem().batch()
    log_probs = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1]).log().requires_grad_()
    clipped_loss(batch, log_probs, torch.zeros(5), np.array([1.0, -1, 1, -1, 2]), 0.2).backward()
    assert log_probs.grad.tolist() == pytest.approx([0, 1.5, -0.5, 0, -2.2])
    assert batch.logged["clipped_share"] == pytest.approx(0.8)


def summed_over_decisions(paths, now, before):
    """The entropy and the KL of a path's decisions, from whole paths' probabilities, on average."""

    def choices(prefix, probabilities):
        totals = defaultdict(float)
        for path, probability in zip(paths, probabilities.tolist(), strict=True):
            if path[: len(prefix)] == prefix:
                totals[path[len(prefix)]] += probability
        return np.array([*totals.values()]) / sum(totals.values())

    prefixes = [path[:step] for path in paths for step in range(len(path))]
    pairs = [(choices(prefix, now), choices(prefix, before)) for prefix in prefixes]
    return np.sum([(-p @ np.log(p), p @ np.log(p / q)) for p, q in pairs], axis=0) / len(paths)


@pytest.mark.parametrize(
    "trainer",
    [
        lambda **own: Reinforce(ReinforceOptions(**own)),
        lambda **own: GRPO(GRPOOptions(**own)),
        ppo,
        lambda **own: APG(APGOptions(**own)),
    ],
    ids=["reinforce", "grpo", "ppo", "apg"],
)
def test_the_regularisers_have_their_enumerated_values(trainer):
    problem = TinyProblem(copies=500)
    before = problem.enumerated()[1].detach()
    with torch.no_grad():
        problem.policy.output.weight.add_(torch.randn_like(problem.policy.output.weight))
    paths, log_probs, _ = problem.enumerated()
    log_probs = log_probs.detach()

    def loss(**own):
        torch.manual_seed(0)
        return next(trainer(**own).update_losses(problem.batch())).item() / 500

    plain, gold = loss(), log_probs[paths.index(tuple(problem.problem.gold_path(0)))].item()
    probabilities = log_probs.exp()
    entropy, divergence = -probabilities @ log_probs, probabilities @ (log_probs - before)
    close = {"rel": 0.05}
    if isinstance(trainer(), APG):  # It averages over distinct trajectories: here, all of them.
        trainer, close = partial(trainer, sampling="distinct", samples=len(paths)), {"rel": 1e-3}
        plain = loss()
        entropy, divergence = summed_over_decisions(paths, probabilities, before.exp())
    assert plain - loss(entropy=1.0) == pytest.approx(entropy.item(), **close)
    assert loss(kl=1.0) - plain == pytest.approx(divergence.item(), **close)
    if not isinstance(trainer(), PPO):  # Its critic's loss is not shared out.
        assert loss(supervised_share=0.25) == pytest.approx(0.75 * plain - 0.25 * gold, abs=1e-3)


def test_a_share_in_the_corpus_score_is_linear_in_the_counts():
    problem = TinyProblem([(2, 0, 2), (0, 1)])
    batch = problem.batch()
    rollout = batch.roll_out(Walk([0] * 20 + [1] * 20, sample(batch.seeds(20))))
    correct, words = batch.rewards(rollout), batch.lengths[rollout.example]
    slopes = (correct - correct.sum() / words.sum() * words) / words.sum()
    assert batch.metric_shares(rollout) == pytest.approx(slopes, rel=0.01)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        # Centred, they are (-1, -1, 2) and (0, 0, 0). The mean square of those that differ is 2.
        ([1, 1, 4, 7, 7, 7], np.array([-1, -1, 2, 0, 0, 0]) / np.sqrt(2)),
        # A metric that tells none apart gives way to the rewards: (-1, 0, 1) and (-2, -2, 4).
        ([1, 1, 1, 7, 7, 7], np.array([-1, 0, 1, -2, -2, 4]) / np.sqrt(26 / 5)),
    ],
)
def test_corpus_credit_is_centred_by_sentence_and_scaled_by_the_batch(shares, expected):
    batch = TinyProblem([(2, 0, 2), (0, 1)]).batch()
    rollout = batch.roll_out(Walk([0, 0, 0, 1, 1, 1], sample(batch.seeds(3))))
    batch.rewards = lambda _: np.array([0.0, 1, 2, 0, 0, 6])
    batch.metric_shares = lambda _: np.array(shares, float)
    credits = GRPO(GRPOOptions(credit="corpus")).rewards(batch, rollout)
    assert credits == pytest.approx(expected)

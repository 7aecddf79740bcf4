import numpy as np
import pytest
import torch

from spg.trainers import lols
from spg.trainers.lols import LOLS, LOLSOptions
from tiny_problem import TinyProblem

SHAPES = (2, 0, 2), (0, 1, 4, 2), (3, 3, 0)


@pytest.mark.parametrize("oracle_share", [0.0, 1.0])
def test_trying_everything_gives_the_gradient_of_the_enumerated_expected_cost(oracle_share):
    tiny = TinyProblem([(2, 0, 2)])
    paths, log_probs, rewards = tiny.enumerated()

    def below(prefix):
        return [number for number, path in enumerate(paths) if path[: len(prefix)] == prefix]

    def choices(prefix):
        actions = sorted({paths[number][len(prefix)] for number in below(prefix)})
        masses = [log_probs[below((*prefix, action))].logsumexp(0) for action in actions]
        return actions, torch.stack(masses).softmax(0)

    def finished_greedily(prefix):
        while prefix not in paths:
            actions, probabilities = choices(prefix)
            prefix = (*prefix, actions[probabilities.argmax()])
        return prefix

    def value(prefix):
        if oracle_share:
            return rewards[below(prefix)].max()
        return rewards[paths.index(finished_greedily(prefix))]

    roll_in, expected = finished_greedily(()), 0
    for step in range(len(roll_in)):
        actions, probabilities = choices(roll_in[:step])
        values = torch.stack([value((*roll_in[:step], action)) for action in actions])
        expected = expected + probabilities @ (values.max() - values)

    loss = LOLS(LOLSOptions(99, 99, oracle_share, alpha=1.0)).loss(tiny.batch())
    wanted = tiny.gradient(expected)
    assert wanted.norm() > 0.01
    torch.testing.assert_close(tiny.gradient(loss), wanted, atol=1e-5, rtol=1e-4)


def test_a_batch_has_the_sum_of_its_sentences_gradients():
    tiny, trainer = TinyProblem(SHAPES), LOLS(LOLSOptions(states=2))
    alone = sum(tiny.gradient(trainer.loss(tiny.batch([n]))) for n in range(len(SHAPES)))
    torch.testing.assert_close(tiny.gradient(trainer.loss(tiny.batch())), alone)


def test_a_batch_of_forced_actions_has_no_loss():
    assert LOLS().loss(TinyProblem([(0,)]).batch()).item() == 0


def test_states_are_sampled_in_proportion_to_their_weights():
    weights, sentences = np.array([0.6, 0.3, 0.1]), 20_000
    draws = np.random.default_rng(0).random(3 * sentences)
    example = np.repeat(np.arange(sentences), 3)
    rows = lols._close_calls(np.tile(-np.log(weights), sentences), draws, example, 1)
    np.testing.assert_allclose(np.bincount(rows % 3) / sentences, weights, atol=0.015)

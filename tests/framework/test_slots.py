import numpy as np
import pytest
import torch

import spg
from spg.nn import SlotLayer, dropout_mask
from spg.nn.bags import portable_sum_bags, sum_bags
from spg.rollout.scoring import ILLEGAL, masked

INDEX = np.array([[0, 2, 3, 2, 1], [0, 3, 1, 1, 1]])


def values_and_gradients(function, *inputs):
    result = function()
    weights = torch.arange(result.numel()).view_as(result).sin()
    return result, torch.autograd.grad((result * weights).sum(), inputs)


def test_the_compiled_sum_of_rows_equals_torchs():
    left, right = torch.randn(5, 3, requires_grad=True), torch.randn(2, 3, requires_grad=True)
    bags = torch.tensor([[0, 4, 1], [-1, -1, -1], [4, 4, 0], [-1, 2, 1]])
    torch.testing.assert_close(
        values_and_gradients(lambda: sum_bags(left, right, bags, 2), left, right),
        values_and_gradients(lambda: portable_sum_bags(left, right, bags, 2), left, right),
    )


def test_illegal_actions_get_no_probability_and_no_gradient():
    legal, rows = np.random.default_rng(0).random((6, 4)) < 0.6, np.array([0, 2, 5])
    visits, logits = spg.Visits(*[rows] * 4, legal, rows), torch.randn(3, 4, requires_grad=True)
    illegal = torch.from_numpy(~legal[rows])
    torch.testing.assert_close(
        values_and_gradients(lambda: masked(logits, visits), logits),
        values_and_gradients(lambda: logits.masked_fill(illegal, ILLEGAL), logits),
    )
    with pytest.raises(ValueError, match=r"shape \(3, 3\), not \(3, 4\)"):
        masked(logits[:, :3], visits)


def test_a_slot_layer_is_a_linear_layer_over_the_concatenated_slots():
    layer, vectors = SlotLayer(3, 2, [4], spg.PolicyOptions(hidden=5)).eval(), torch.randn(4, 3)
    encoding = layer.encode(spg.TokenVectors(vectors, INDEX, np.array([3, 1])))
    hidden = layer(encoding, np.array([0, 1]), np.array([[1, 2, 3], [-1, 1, -1]]))
    first, second = layer.project.weight.view(2, 5, 3)
    symbol = layer.symbols["4"][3] @ layer.project_symbols[0]
    sums = torch.stack([first @ vectors[2] + second @ vectors[3] + symbol, second @ vectors[3]])
    torch.testing.assert_close(hidden, (sums + layer.bias).relu())
    for observation, message in (([5, 0, 0], "past the end"), ([0, 0, 4], "out of range")):
        with pytest.raises(IndexError, match=message):
            layer(encoding, np.array([0]), np.array([observation]))


def test_sharing_states_that_look_alike_changes_no_logit_and_no_gradient():
    layer, output = SlotLayer(3, 2, [2], spg.PolicyOptions(hidden=5)), torch.nn.Linear(5, 2)
    vectors, rng = torch.randn(4, 3, requires_grad=True), np.random.default_rng(0)
    states = rng.integers(2, size=200), rng.integers(-1, 2, (200, 3))

    def encoded():
        torch.manual_seed(0)
        return layer.encode(spg.TokenVectors(vectors, INDEX, np.array([3, 1])))

    torch.testing.assert_close(
        values_and_gradients(lambda: layer.logits(encoded(), *states, output), vectors),
        values_and_gradients(lambda: output(layer(encoded(), *states)), vectors),
    )


def test_a_dropout_mask_has_its_rate_and_a_mean_of_one():
    first, second = (dropout_mask((301, 333), 0.3, torch.device("cpu")) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.015)
    assert not torch.equal(first, second)

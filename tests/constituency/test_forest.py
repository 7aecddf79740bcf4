import numpy as np
import pytest
import torch

from spg.nn import ForestLSTM, Table

PARENTS = np.array([0, 2, 1, 2, 3, 6, 0, 5])


def as_torch_cell(lstm):
    """Torch orders the gates input, forget, candidate, output."""
    cell = torch.nn.LSTMCell(len(lstm.input), lstm.width).double()
    with torch.no_grad():
        cell.weight_ih.copy_((lstm.input * lstm.input_mask).T.roll(-lstm.width, 0))
        cell.weight_hh.copy_((lstm.recurrent * lstm.recurrent_mask).T.roll(-lstm.width, 0))
        cell.bias_ih.copy_(lstm.bias.roll(-lstm.width))
        cell.bias_hh.zero_()
    return cell


@pytest.mark.parametrize("groups", [1, 2])
def test_values_and_gradients_are_those_of_an_lstm_cell(groups):
    torch.manual_seed(0)
    lstm = ForestLSTM(6, 4, groups).double()
    inputs = torch.randn(len(PARENTS), 6, dtype=torch.double, requires_grad=True)
    seeds = torch.randn(2, 8, dtype=torch.double, requires_grad=True)
    cell, states = as_torch_cell(lstm), list(seeds)
    for row, parent in zip(inputs, PARENTS, strict=True):
        states.append(torch.cat(cell(row, states[parent].chunk(2))))
    expected, found = torch.stack(states[2:]), lstm(inputs, PARENTS, seeds)
    torch.testing.assert_close(found, expected)

    weights = torch.randn_like(found)
    *ours, recurrent = torch.autograd.grad(found, (inputs, seeds, lstm.recurrent), weights)
    *theirs, weight_hh = torch.autograd.grad(expected, (inputs, seeds, cell.weight_hh), weights)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(recurrent, weight_hh.roll(4, 0).T * lstm.recurrent_mask)


def test_groups_do_not_mix():
    lstm, inputs = ForestLSTM(6, 4, groups=2), torch.randn(len(PARENTS), 6)
    before = lstm(inputs, PARENTS, torch.zeros(2, 8))
    inputs[:, 3:] += 1
    changed = (lstm(inputs, PARENTS, torch.zeros(2, 8)) != before).any(0)
    assert changed.tolist() == [False, False, True, True] * 2


def test_growing_a_table_in_pieces_has_the_true_gradient():
    lstm = ForestLSTM(3, 2).double()

    def grow(inputs, seeds):
        table = Table(seeds)
        for piece in slice(0, 1), slice(1, 5), slice(5, None):
            lstm.grow(table, inputs[piece], PARENTS[piece])
        return table.read(np.arange(2, len(table)))

    inputs = torch.randn(len(PARENTS), 3, dtype=torch.double, requires_grad=True)
    seeds = torch.randn(2, 4, dtype=torch.double, requires_grad=True)
    torch.testing.assert_close(grow(inputs, seeds), lstm(inputs, PARENTS, seeds))
    assert torch.autograd.gradcheck(grow, (inputs, seeds))


def test_a_parent_must_come_first():
    with pytest.raises(IndexError, match="earlier step"):
        ForestLSTM(3, 2)(torch.zeros(1, 3), np.array([1]), torch.zeros(1, 4))

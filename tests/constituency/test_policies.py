import random

import numpy as np
import pytest
import torch

from constituency.forestry import TASKS, random_example, system, wander
from spg import PolicyOptions, TokenVectors
from spg.rollout import Walk, roll_out, sample
from spg_con.systems.stack import FIRST_OPEN, REDUCE, SHIFT
from spg_con.tasks import InOrderTask, RnngTask

WIDTH = 6
EXAMPLES = [random_example(random.Random(words), words) for words in (5, 1, 9, 3)]
SENTENCES = [example.sentence for example in EXAMPLES]
VECTORS = torch.randn(11, WIDTH, generator=torch.Generator().manual_seed(0))


def tokens(sentences):
    lengths = np.array(list(map(len, sentences)))
    return TokenVectors(
        VECTORS, np.minimum(np.arange(max(lengths) + 2), lengths[:, None] + 1), lengths
    )


def untrained(task):
    torch.manual_seed(0)
    task, mdp, _ = system(task, EXAMPLES)
    return mdp, task.policy(mdp, WIDTH, PolicyOptions(hidden=16))


def log_probs(policy, encoding, visits, memory):
    illegal = torch.from_numpy(~visits.legal[visits.undecided])
    return policy.score(encoding, visits, memory).masked_fill(illegal, -1e4).log_softmax(1)


def path_log_probs(mdp, policy, sentences, owners, paths):
    rollout = roll_out(mdp, sentences, Walk(owners, scripts=paths))
    encoding, visits = policy.encode(tokens(sentences)), rollout.visits
    table = np.zeros(visits.legal.shape)
    table[visits.undecided] = log_probs(policy, encoding, visits, policy.memory(encoding)).detach()
    trajectory, node, action = rollout.steps
    return np.bincount(trajectory, table[node, action])


@pytest.mark.parametrize("task", TASKS)
def test_a_sentence_scores_the_same_alone_and_in_a_batch(task):
    mdp, policy = untrained(task)
    policy.eval()
    rollout = wander(mdp, SENTENCES, walkers=3)
    together = path_log_probs(mdp, policy, SENTENCES, rollout.example, rollout.actions())
    alone = [
        path_log_probs(mdp, policy, [SENTENCES[owner]], [0], [path])[0]
        for owner, path in zip(rollout.example, rollout.actions(), strict=True)
    ]
    assert together == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_stepping_and_one_pass_give_the_same_scores_and_gradients_under_dropout(task):
    mdp, policy = untrained(task)
    encoding = policy.encode(tokens(SENTENCES))
    memory, steps = policy.memory(encoding), []

    def scorer(visits):
        steps.append(log_probs(policy, encoding, visits, memory))
        return steps[-1].detach().numpy()

    owners = np.repeat(np.arange(len(SENTENCES)), 4)
    visits = roll_out(mdp, SENTENCES, Walk(owners, sample(np.arange(len(owners)))), scorer).visits
    passes = torch.cat(steps), log_probs(policy, encoding, visits, policy.memory(encoding))
    torch.testing.assert_close(*passes)

    weights = torch.randn_like(passes[0]) * torch.from_numpy(visits.legal[visits.undecided])
    parameters = [parameter for parameter in policy.parameters() if parameter.numel()]
    gradients = [torch.autograd.grad(p, parameters, weights, retain_graph=True) for p in passes]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def run_lstm(lstm, inputs, state):
    for row in inputs:
        [state] = lstm(row[None], np.array([0]), state[None])
    return state[: lstm.width]


@pytest.mark.parametrize("task", [RnngTask, InOrderTask])
def test_the_stack_is_that_of_a_plain_push_and_pop_implementation(task):
    mdp, policy = untrained(task)
    rollout = wander(mdp, SENTENCES, walkers=2)
    encoding = policy.encode(tokens(SENTENCES))
    memory = policy.memory(encoding)
    policy.score(encoding, rollout.visits, memory)

    for owner, path, leaf in zip(rollout.example, rollout.actions(), rollout.leaves, strict=True):
        words, stack = iter(encoding.words[owner, 1:]), [(-1, policy.markers[0])]
        for action in path:
            if action != REDUCE:
                item = next(words) if action == SHIFT else policy.markers[action]
                stack.append((action - FIRST_OPEN, item))
                continue
            marker = max(place for place, (label, _) in enumerate(stack) if label >= 0)
            label, first = stack.pop(marker)[0], marker - mdp.adopts_first_child
            children = torch.stack([item for _, item in stack[first:]])
            both_ways = torch.cat([children, children.flip(0)], 1)
            read = run_lstm(policy.children_lstm, both_ways, policy.label_states[label])
            stack[first:] = [(-1, policy.phrase(read).tanh())]
        expected = run_lstm(
            policy.stack, [item for _, item in stack], torch.zeros(2 * policy.width)
        )
        found = memory.stack.read(np.array([leaf + 1]))[0, : policy.width]
        torch.testing.assert_close(found, expected)

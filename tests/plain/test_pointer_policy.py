import numpy as np
import torch

import spg
from spg.nn.pointer import PointerPolicy

FIXED, WIDTH = 2, 5


def logits(policy, vectors, lengths, example, focus, offered):
    """`vectors` has a row for each position of each sentence, edges included."""
    starts = np.cumsum([0, *[length + 2 for length in lengths[:-1]]])
    steps = np.arange(max(lengths) + 2)
    index = starts[:, None] + np.minimum(steps, np.array(lengths)[:, None] + 1)
    legal = np.zeros((len(example), FIXED + max(lengths)), bool)
    for row, words in enumerate(offered):
        legal[row, [0, *(FIXED + word for word in words)]] = True
    none = np.full(len(example), -1)
    observation = np.array(focus, np.int64)[:, None]
    visits = spg.Visits(
        np.array(example, int), none, none, observation, legal, np.arange(len(example))
    )
    encoding = policy.encode(spg.TokenVectors(vectors, index, np.array(lengths)))
    return policy.score(encoding, visits, None)


def test_a_row_scores_the_same_alone_as_in_any_batch():
    torch.manual_seed(0)
    policy = PointerPolicy(WIDTH, 1, [], FIXED, spg.PolicyOptions(hidden=7)).eval()
    lengths = [3, 12, 2]
    vectors = [torch.randn(length + 2, WIDTH) for length in lengths]
    rows = [(1, 4, [0, 11]), (0, -1, [0, 1, 2]), (1, 12, [3]), (0, 2, []), (1, 0, [5, 6])]

    together = logits(policy, torch.cat(vectors), lengths, *zip(*rows, strict=True))

    for row, (sentence, focus, offered) in zip(together, rows, strict=True):
        alone = logits(policy, vectors[sentence], [lengths[sentence]], [0], [focus], [offered])[0]
        torch.testing.assert_close(row[: len(alone)], alone)


def test_a_batch_with_nothing_to_decide_still_has_a_gradient():
    policy = PointerPolicy(WIDTH, 1, [], FIXED, spg.PolicyOptions(hidden=7))
    scores = logits(policy, torch.randn(3, WIDTH), [1], [], [], [])
    assert scores.shape == (0, FIXED + 1)
    scores.log_softmax(dim=1).sum().backward()
    assert not policy.words.weight.grad.any()

"""Are spg's own CPU kernels still faster than torch's public operations?

    python examples/benchmarks/kernels.py

Times are CPU milliseconds on one thread, the best of eight alternating calls. The shapes are
those of the default dependency parsers. A kernel that no longer wins should be deleted.
"""

import string
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

import spg
from spg.nn.bags import portable_sum_bags, sum_bags
from spg.nn.bilstm import BiLSTM
from spg.nn.dropout import dropout_mask
from spg.nn.lexicon import Spelling

Call = Callable[[], object]
TOKENS, LABELS = (torch.randn(rows, 200, requires_grad=True) for rows in (18 * 300, 12 * 50))
rng = np.random.default_rng(0)


def with_gradient(function: Callable[[], Tensor]) -> Call:
    @torch.enable_grad()
    def call() -> object:
        result = function()
        return torch.autograd.grad(result, (TOKENS, LABELS), result)

    return call


def bags(states: int) -> list[Callable[[], Tensor]]:
    """18 token slots and 12 label slots, of which half are empty."""
    slots = np.hstack(
        [rng.integers(len(TOKENS), size=(states, 18)), rng.integers(len(LABELS), size=(states, 12))]
    )
    slots[rng.random(slots.shape) < 0.5] = -1
    arguments = TOKENS, LABELS, torch.from_numpy(slots), 18
    return [partial(sum_bags, *arguments), partial(portable_sum_bags, *arguments)]


def dropout() -> list[Call]:
    shape, rate = (600, 320), 0.3
    return [
        partial(dropout_mask, shape, rate, torch.device("cpu")),
        lambda: torch.rand(shape).ge_(rate).div_(1 - rate),
    ]


def bilstm() -> list[Call]:
    """A batch of prediction: 8,000 positions, a third of them padding, and Zipfian words."""
    lengths = rng.integers(8, 24, 320)
    index = spg.padded([[0, *rng.zipf(1.2, n) % 1500 + 2, 1] for n in lengths], fill=1)
    tokens = spg.TokenVectors(torch.randn(1502, 164), index, lengths)
    padded = BiLSTM(164, 160, 2, dropout=0.0).train()  # In training it calls torch's LSTM.
    packed = BiLSTM(164, 160, 2, dropout=0.0).eval()
    return [torch.no_grad()(partial(packed, tokens)), partial(padded, tokens)]


def spelling() -> list[Call]:
    """The distinct words of such a batch."""
    letters = list(string.ascii_lowercase)
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 12, 1500)]
    ours, theirs = Spelling(letters, 128).eval(), Spelling(letters, 128).train()
    return [partial(ours, words), partial(theirs, words)]


def milliseconds(call: Call) -> float:
    return 1000 * timeit.timeit(call, timer=time.process_time, number=1)


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    cases = {
        "sums of rows, a rollout's step": bags(200),
        "sums of rows, with gradient": [with_gradient(call) for call in bags(4000)],
        "a dropout mask": dropout(),
        "a BiLSTM in prediction": bilstm(),
        "a character convolution": spelling(),
    }
    print(f"{'':32}{'spg':>8}{'torch':>8}{'ratio':>7}")
    for name, calls in cases.items():
        ours, theirs = np.min([[milliseconds(call) for call in calls] for _ in range(8)], axis=0)
        print(f"{name:32}{ours:8.2f}{theirs:8.2f}{theirs / ours:7.1f}")


if __name__ == "__main__":
    main()

"""Running a model's heads over a stream of examples, in batches of similar length."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import torch
from attrs import evolve, frozen

from spg.core.errors import SpgError
from spg.core.example import Example, Sentence
from spg.core.policy import TokenVectors
from spg.core.process import signals_between_kernels
from spg.core.task import Segmenter
from spg.data.batching import prediction_batches, windows
from spg.model.heads import MAIN, Decoder, Head, with_outputs
from spg.model.host import own_arithmetic
from spg.model.jobs import in_processes
from spg.model.results import CONFIDENCE

_WINDOW_WORDS, _WINDOW_CHARACTERS = 50_000, 200_000
"""A stream is sorted by length within windows of this size, which bounds its memory."""
_BATCH_WORDS, _NARROW_BATCH_WORDS, _NARROW = 8_000, 64_000, 128
"""Where token vectors are this narrow, a step's fixed cost needs more rows to spread over."""
_LIMITS = {"beam": 1024, "nbest": 1024, "jobs": 256}

Encode = Callable[[Sequence[Sentence]], TokenVectors]


@frozen
class Search:
    """The flags of `spg predict` that say how to decode."""

    beam: int = 1
    nbest: int | None = None
    keep: bool = False
    confidence: bool = False
    jobs: int = 1

    def __attrs_post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            value = 1 if name == "nbest" and self.nbest is None else getattr(self, name)
            if not (isinstance(value, Integral) and 1 <= int(value) <= limit):
                raise SpgError(f"--{name} must be from 1 to {limit}, not {value!r}")
        if self.confidence and self.nbest:
            raise SpgError("pass --confidence or --nbest, not both")

    @property
    def width(self) -> int:
        return max(self.beam, self.nbest or 1)


def decoded(
    heads: Mapping[str, Head],
    encode: Encode,
    token_width: int,
    examples: Iterable[Example],
    search: Search,
) -> Iterator[tuple[Example, Any]]:
    """Any number of jobs gets the same windows, and so gives the same bytes."""
    sized = ((example, len(example.sentence.words)) for example in examples)
    size = _WINDOW_CHARACTERS if isinstance(heads[MAIN].task, Segmenter) else _WINDOW_WORDS
    stream = windows(sized, size // (search.nbest or 1))
    rows = 8 if search.confidence else min(search.width, 8)
    words = _NARROW_BATCH_WORDS if token_width <= _NARROW and rows == 1 else _BATCH_WORDS // rows
    decode = partial(_window, heads, encode, search, words)
    if search.jobs == 1:
        finished: Iterable[Any] = ((window, decode(window)) for window in stream)
    else:
        finished = in_processes(decode, stream, list if search.keep else _bare, search.jobs)
    for window, results in finished:
        for example, (output, others) in zip(window, results, strict=True):
            if search.keep:  # A format then keeps what rests on answers that have not changed.
                example = evolve(example, gold=output)
            yield with_outputs(example, others) if others else example, output
        window.clear()  # The next one can then reuse its memory.


def _bare(window: list[Example]) -> list[Example]:
    return [Example(example.sentence) for example in window]


def _window(
    heads: Mapping[str, Head], encode: Encode, search: Search, words: int, window: list[Example]
) -> list[tuple[Any, dict[str, Any]]]:
    results: list[Any] = [None] * len(window)
    lengths = np.array([len(example.sentence.words) for example in window])
    for batch in prediction_batches(lengths, words):
        found = _batch(heads, encode, search, [window[number] for number in batch.tolist()])
        for number, outputs in zip(batch.tolist(), found, strict=True):
            results[number] = outputs.pop(MAIN), outputs
    return results


@signals_between_kernels()
@own_arithmetic()
@torch.no_grad()
def _batch(
    heads: Mapping[str, Head], encode: Encode, search: Search, examples: list[Example]
) -> list[dict[str, Any]]:
    tokens = encode([example.sentence for example in examples])
    outputs: dict[str, list[Any]] = {}
    confidences = {}
    for name, head in heads.items():
        decoder = Decoder(head, examples, tokens, search.keep)
        if name == MAIN and search.nbest:
            outputs[name] = decoder.ranked(search.width, search.nbest)
        else:
            outputs[name] = decoder.best(search.width if name == MAIN else 1)
        if search.confidence:
            confidences[name] = decoder.confidences(outputs[name])
    if confidences:
        outputs[CONFIDENCE] = _by_example(confidences)
    return _by_example(outputs)


def _by_example(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

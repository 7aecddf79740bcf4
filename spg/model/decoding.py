"""Running a network's heads over a stream of examples, in batches of similar length."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import torch
from attrs import evolve, frozen

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.parts import Part
from spg.core.prediction import MAIN, Prediction
from spg.core.process import signals_between_kernels
from spg.core.task import Segmenter
from spg.data.batching import prediction_batches, windows
from spg.model.decoder import Decoder
from spg.model.host import own_arithmetic
from spg.model.jobs import in_processes
from spg.model.network import Network
from spg.model.pipeline import attributes_of, earlier_steps, sentences_of, tags_for, with_tags
from spg.options import require_count

_WINDOW_WORDS, _WINDOW_CHARACTERS = 50_000, 200_000
"""A stream is sorted by length within windows of this size, which bounds its memory."""
_BATCH_WORDS, _NARROW_BATCH_WORDS, _NARROW = 8_000, 64_000, 128
"""Where token vectors are this narrow, a step's fixed cost needs more rows to spread over."""
_LIMITS = {"beam": 1024, "nbest": 1024, "jobs": 256}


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
            if (value := getattr(self, name)) is not None:
                require_count(name, value, maximum=limit)
        if self.confidence and self.nbest:
            raise SpgError("pass --confidence or --nbest, not both")

    @property
    def width(self) -> int:
        return max(self.beam, self.nbest or 1)


def decoded(
    networks: Sequence[Network], examples: Iterable[Example], search: Search
) -> Iterator[tuple[Example, Prediction]]:
    """Each example in order with its prediction, or once for each entry of its k-best list.

    The prediction is the last network's. Any number of jobs gets the same windows, and so gives the
    same bytes.
    """
    first, *later = networks
    if search.keep and later:
        raise SpgError("--keep is for one model; run the pipeline's models one after another")
    sized = ((example, len(example.sentence.words)) for example in first.readable(examples))
    size = _WINDOW_CHARACTERS if isinstance(first.task, Segmenter) else _WINDOW_WORDS
    stream = windows(sized, size // (search.nbest or 1))
    decode = partial(_through, networks, search) if later else partial(_window, first, search)
    if search.jobs == 1:
        finished: Iterable[Any] = ((window, decode(window)) for window in stream)
    else:
        message = list if search.keep or later else _bare
        finished = in_processes(decode, stream, message, search.jobs)
    for window, results in finished:
        for example, predictions in zip(window, results, strict=True):
            for prediction in predictions:
                yield example, prediction
        window.clear()  # The next one can then reuse its memory.


@signals_between_kernels()
@own_arithmetic()
@torch.no_grad()
def marginals(
    network: Network, head: str, examples: list[Example], samples: int
) -> list[dict[Part, float]]:
    """For each example, the probability of every part that some sampled output has."""
    results: list[Any] = [None] * len(examples)
    lengths = np.array([len(example.sentence) for example in examples])
    for batch in prediction_batches(lengths, _BATCH_WORDS // 8):
        own = [examples[number] for number in batch]
        decoder = Decoder(
            network.heads[head], own, network.tokens([e.sentence for e in own]), False
        )
        for number, shares in zip(batch, decoder.marginals(samples), strict=True):
            results[number] = shares
    return results


def _bare(window: list[Example]) -> list[Example]:
    return [Example(example.sentence) for example in window]


def _through(
    networks: Sequence[Network], search: Search, window: list[Example]
) -> list[list[Prediction]]:
    """Each network in turn. All but the last read single sentences."""
    tasks = [network.task for network in networks]
    parts = [sentences_of(e) if networks[-1].reads_documents else [e] for e in window]
    sentences = list(chain(*parts))
    earlier: list[list[Prediction]] = [[] for _ in sentences]

    def tags(network: Network) -> Iterator[tuple[str, ...] | None]:
        for sentence, own in zip(sentences, earlier, strict=True):
            steps = earlier_steps(tasks, sentence, own) if network.encoder.needs_tags else ()
            yield tags_for(network, attributes_of(steps))

    def run(network: Network, how: Search, inputs: list[Example], given: list[Any]) -> Any:
        found = _window(network, how, list(network.readable(map(with_tags, inputs, given))))
        return [[p._replace(tags=own) for p in row] for row, own in zip(found, given, strict=True)]

    for network in networks[:-1]:
        found = run(network, evolve(search, nbest=None), sentences, list(tags(network)))
        for own, predictions in zip(earlier, found, strict=True):
            own += predictions
    by_sentence, rows = tags(networks[-1]), iter(earlier)
    joined = [tuple(t for own in islice(by_sentence, len(p)) for t in own or ()) for p in parts]
    found = run(networks[-1], search, window, [own or None for own in joined])
    before = (list(islice(rows, len(part))) for part in parts)
    return [[p._replace(earlier=own) for p in row] for row, own in zip(found, before, strict=True)]


def _window(network: Network, search: Search, window: list[Example]) -> list[list[Prediction]]:
    rows = 8 if search.confidence else min(search.width, 8)
    is_narrow = network.encoder.width <= _NARROW and rows == 1
    words = _NARROW_BATCH_WORDS if is_narrow else _BATCH_WORDS // rows
    results: list[Any] = [None] * len(window)
    lengths = np.array([len(example.sentence.words) for example in window])
    for batch in prediction_batches(lengths, words):
        found = _batch(network, search, [window[number] for number in batch.tolist()])
        for number, predictions in zip(batch.tolist(), found, strict=True):
            results[number] = predictions
    return results


@signals_between_kernels()
@own_arithmetic()
@torch.no_grad()
def _batch(network: Network, search: Search, examples: list[Example]) -> list[list[Prediction]]:
    tokens = network.tokens([example.sentence for example in examples])
    outputs, confidences = {}, {}
    for name, head in network.heads.items():
        known, keep = examples, search.keep and head.companion is None
        if search.keep and head.companion and (given := head.companion.given):
            known, keep = [evolve(example, gold=given(example)) for example in examples], True
        decoder = Decoder(head, known, tokens, keep)
        if name == MAIN and search.nbest:
            outputs[name] = decoder.ranked(search.width, search.nbest)
        else:
            outputs[name] = decoder.best(search.width if name == MAIN else 1)
        if search.confidence:
            confidences[name] = decoder.confidences(outputs[name])
    if search.nbest:
        return [
            [Prediction(row | {MAIN: o}, None, n, p) for n, (o, p) in enumerate(row[MAIN], 1)]
            for row in _by_example(outputs)
        ]
    pairs = zip_longest(_by_example(outputs), _by_example(confidences))
    return [[Prediction(*pair)] for pair in pairs]


def _by_example(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

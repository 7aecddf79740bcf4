"""Running a network's heads over a stream of examples, in batches of similar length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from attrs import evolve, fields_dict

from spg.core.errors import SpgError
from spg.core.example import Example, Sentence
from spg.core.optional import has
from spg.core.parts import Constraint, Part
from spg.core.policy import TokenVectors
from spg.core.prediction import MAIN, Prediction
from spg.core.process import signals_between_kernels
from spg.core.task import Segmenter
from spg.data.batching import prediction_batches, windows
from spg.model.best_of import best_verified
from spg.model.decoder import Decoder
from spg.model.host import own_arithmetic
from spg.model.jobs import in_processes
from spg.model.network import Head, Network
from spg.model.search import Search
from spg.model.steps import earlier_steps, informed, sentences_of

_WINDOW_WORDS, _WINDOW_CHARACTERS = 100_000, 200_000
"""A stream is sorted by length within windows of this size, which bounds its memory."""
_BATCH_WORDS, _NARROW_BATCH_WORDS, _NARROW = 8_000, 64_000, 128
"""Where token vectors are this narrow, a step's fixed cost needs more rows to spread over."""
_MANY_ROWS = 8
"""A batch shrinks with the trajectories of each example, but by no more than this."""
_INPUT = attrgetter(*(f"sentence.{own}" for own in fields_dict(Sentence)), "location")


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
    if search.is_verified and not has(networks[-1].task, "verify"):
        cause = f"--best-of and --time-limit need a verifier, and {networks[-1].task.name} has none"
        raise SpgError(f"{cause}; --beam searches by probability")
    sized = ((example, len(example.sentence.words)) for example in first.readable(examples))
    size = _WINDOW_CHARACTERS if isinstance(first.task, Segmenter) else _WINDOW_WORDS
    stream = windows(sized, size // (search.nbest or search.samples or search.best_of or 1))
    decode = partial(_through, networks, search) if later else partial(_window, first, search)
    if search.jobs == 1:
        finished: Iterable[Any] = ((window, decode(window)) for window in stream)
    else:
        message = list if search.keep or later else _Inputs
        finished = in_processes(decode, stream, message, search.jobs)
    for window, results in finished:
        for example, predictions in zip(window, results, strict=True):
            for prediction in predictions:
                yield example, prediction
        window.clear()  # The next one can then reuse its memory.


def marginals(network: Network, head: str, examples: list[Example]) -> list[dict[Part, float]]:
    """For each example, the probability of every part that some sampled output has."""

    def of_batch(batch: list[Example], tokens: TokenVectors) -> list[dict[Part, float]]:
        return Decoder(network.heads[head], batch, tokens, False).marginals()

    return _in_batches(network, examples, _MANY_ROWS, of_batch)


class _Inputs(list[Example]):
    """Examples that are pickled as their inputs alone, in plain tuples, which is much quicker."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (list(map(_INPUT, self)),)


def _rebuilt(inputs: list[Any]) -> list[Example]:
    return [
        Example(Sentence(words, tags, fields=fields, breaks=breaks), location=location)
        for words, tags, fields, breaks, location in inputs
    ]


def _through(
    networks: Sequence[Network], search: Search, window: list[Example]
) -> list[list[Prediction]]:
    """Each network in turn. All but the last read single sentences."""
    tasks = [network.task for network in networks]
    parts = [sentences_of(e) if networks[-1].reads_documents else [e] for e in window]
    sentences = list(chain(*parts))
    earlier: list[list[Prediction]] = [[] for _ in sentences]

    def run(network: Network, how: Search, inputs: list[Example], sizes: list[int]) -> Any:
        """`sizes` are the inputs' numbers of sentences."""
        steps = (earlier_steps(tasks, *pair) for pair in zip(sentences, earlier, strict=True))
        if network.reads_earlier:
            inputs = [
                informed(network, e, list(islice(steps, n)))
                for e, n in zip(inputs, sizes, strict=True)
            ]
        found = zip(_window(network, how, list(network.readable(inputs))), inputs, strict=True)
        return [[p._replace(tags=e.sentence.tags) for p in row] for row, e in found]

    plain = Search(search.beam, confidence=search.confidence)
    for network in networks[:-1]:
        found = run(network, plain, sentences, [1] * len(sentences))
        for own, predictions in zip(earlier, found, strict=True):
            own += predictions
    found, rows = run(networks[-1], search, window, list(map(len, parts))), iter(earlier)
    before = (list(islice(rows, len(part))) for part in parts)
    return [[p._replace(earlier=own) for p in row] for row, own in zip(found, before, strict=True)]


def _window(network: Network, search: Search, window: list[Example]) -> list[list[Prediction]]:
    rows = _MANY_ROWS if search.confidence else min(search.samples or search.width, _MANY_ROWS)
    return _in_batches(network, window, rows, partial(_batch, network, search))


@signals_between_kernels()
@own_arithmetic()
@torch.no_grad()
def _in_batches(
    network: Network, examples: list[Example], rows: int, decode: Callable[..., list[Any]]
) -> list[Any]:
    """What `decode` makes of each example, given a batch and its vectors. Each takes `rows`."""
    is_narrow = network.encoder.width <= _NARROW and rows == 1
    words = _NARROW_BATCH_WORDS if is_narrow else _BATCH_WORDS // rows
    results: dict[int, Any] = {}
    lengths = np.array([len(example.sentence.words) for example in examples])
    for numbers in map(np.ndarray.tolist, prediction_batches(lengths, words)):
        batch = [examples[number] for number in numbers]
        found = decode(batch, network.tokens([example.sentence for example in batch]))
        results.update(zip(numbers, found, strict=True))
    return [results[number] for number in range(len(examples))]


def _batch(
    network: Network, search: Search, examples: list[Example], tokens: TokenVectors
) -> list[list[Prediction]]:
    outputs, confidences = {}, {}
    for name, head in network.heads.items():
        keep = search.keep and not (head.companion and head.companion.given is None)
        known = _with_given(head, examples) if keep else examples
        decoder = Decoder(head, known, tokens, keep)
        if name != MAIN:
            outputs[name] = decoder.best(1)
        elif search.nbest:
            outputs[name] = decoder.ranked(search.width, search.nbest)
        elif search.samples:
            _, distinct, drawn = decoder.samples(range(search.samples), search.seed)
            outputs[name] = [
                [(distinct[n], 0.0) for n in row] for row in drawn.reshape(len(known), -1)
            ]
        else:
            outputs[name] = decoder.best(search.width)
            if search.is_verified:
                outputs[name] = best_verified(decoder, outputs[name], search)
        if search.confidence:
            confidences[name] = decoder.confidences(outputs[name])
    if search.nbest or search.samples:
        return [
            [Prediction(row | {MAIN: o}, None, n, p) for n, (o, p) in enumerate(row[MAIN], 1)]
            for row in _by_example(outputs)
        ]
    pairs = zip_longest(_by_example(outputs), _by_example(confidences))
    return [[Prediction(*pair)] for pair in pairs]


def _with_given(head: Head, examples: Sequence[Example]) -> list[Example]:
    """Copies for the decoder alone, which know what the inputs hold of this head's output."""
    task, oracle = head.task, head.task.oracle(head.mdp)
    read = (head.companion and head.companion.given) or task.format().given

    def known(example: Example, given: Any) -> Example:
        if isinstance(given, Example):
            return given
        if oracle and has(oracle, "completed"):  # It reads gold with gaps.
            return evolve(example, gold=given)
        parts = () if given is None else task.parts(example.sentence, given)
        return evolve(example, constraint=Constraint(frozenset(parts)))

    bare = (evolve(example, constraint=None) for example in examples)
    return [known(example, read(example)) for example in bare]


def _by_example(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

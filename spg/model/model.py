"""A task with a network: what `spg.train` and `spg.load` return."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from spg.core.errors import InputError, SpgError
from spg.core.example import Example, Sentence
from spg.core.policy import Policy, TokenVectors
from spg.core.reward import Metric
from spg.core.settings import PolicyOptions
from spg.data.batching import prediction_batches, windows
from spg.model.host import own_arithmetic
from spg.model.inputs import python_examples
from spg.model.outputs import output_stream
from spg.model.scoring import configured, corpus_scores, reported_examples
from spg.model.spec import ModelSpec
from spg.nn.documents import encoded_in_pieces
from spg.nn.fields import FieldEmbeddings, field_fault
from spg.options import build
from spg.registry import find_encoder, find_task
from spg.rollout import Beam, Chooser, Rollout, Walk, greedy, roll_out
from spg.rollout.loop import CostFunction
from spg.rollout.scoring import step_scorer

_WINDOW_WORDS = 50_000
"""A stream is sorted by length within windows of this size, which bounds its memory."""
_BATCH_WORDS = 8_000
_MAX_BEAM = 1024


class Model:
    """Its public methods are `predict`, `nbest`, `predict_file` and `evaluate`."""

    @own_arithmetic()
    def __init__(self, spec: ModelSpec) -> None:
        task = find_task(spec.task)
        encoder, _ = find_encoder(spec.encoder)
        self.spec = spec
        self.task = task(build(task.Options, spec.task_options))
        self._reads_documents = self.task.format().reads_documents
        self.mdp = self.task.mdp(spec.task_inventory)
        self.encoder = encoder(spec.encoder_inventory, build(encoder.Options, spec.encoder_options))
        self.policy = self.task.policy(
            self.mdp, self.encoder.width, build(PolicyOptions, spec.policy_options)
        )
        self.network = nn.ModuleDict({"encoder": self.encoder, "policy": self.policy})
        if kinds := self.task.input_fields:
            width = self.encoder.fields_width()
            self.network["fields"] = FieldEmbeddings(kinds, spec.field_inventory, width)
        self.network.eval()
        if spec.policy_options.get("history") and type(self.policy).memory is Policy.memory:
            raise SpgError(f"the policy of {spec.task} has no memory, so it cannot take --history")

    def predict(
        self,
        sentences: Iterable[Any],
        tags: Iterable[Sequence[str]] | None = None,
        *,
        beam: int = 1,
    ) -> list[Any]:
        """An output for each input: a list of words, or a `Sentence` if it has fields.

        A document is a list of such lists.
        """
        pairs = self.annotate(python_examples(self.task, sentences, tags), beam)
        return [self.task.present(output, example.sentence) for example, output in pairs]

    def nbest(
        self,
        sentences: Iterable[Any],
        k: int,
        tags: Iterable[Sequence[str]] | None = None,
        *,
        beam: int = 1,
    ) -> list[list[tuple[Any, float]]]:
        """Up to `k` distinct outputs for each sentence, with their log-probabilities, best first.

        An output's log-probability is that of the likeliest derivation that was found for it.
        """
        return [
            [(self.task.present(output, example.sentence), log_prob) for output, log_prob in ranked]
            for example, ranked in self.annotate(
                python_examples(self.task, sentences, tags), beam, k
            )
        ]

    def predict_file(
        self,
        source: str | Path,
        output: str | Path | None = None,
        *,
        beam: int = 1,
        nbest: int | None = None,
        **settings: Any,
    ) -> None:
        """Stream a file, or "-", through the model, to a file or else to standard output."""
        task, reading = configured(self.task, settings)
        file_format = task.format()
        examples = reported_examples(source, file_format, reading, gold=False)
        with output_stream(output, source) as stream:
            for example, result in self.annotate(examples, beam, nbest):
                if nbest is None:
                    stream.write(file_format.write(example, result).encode())
                    continue
                for rank, (candidate, log_prob) in enumerate(result, 1):
                    text = file_format.write_ranked(example, candidate, rank, log_prob)
                    stream.write(text.encode())

    def evaluate(self, gold: str | Path, *, beam: int = 1, **settings: Any) -> dict[str, float]:
        """Predict a gold file and score the result. `settings` are for reading and scoring."""
        task, reading = configured(self.task, settings)
        examples = reported_examples(gold, task.format(), reading)
        return corpus_scores(task.metric(), self.counts(examples, task.metric(), beam), gold)

    def counts(
        self, examples: Iterable[Example], metric: Metric, beam: int = 1
    ) -> Iterator[Sequence[float]]:
        return (metric.count(output, example) for example, output in self.annotate(examples, beam))

    def annotate(
        self, examples: Iterable[Example], beam: int = 1, nbest: int | None = None
    ) -> Iterator[tuple[Example, Any]]:
        """Each example in order, with its output, or with its k-best list."""
        for name, value in (("beam", beam), ("nbest", 1 if nbest is None else nbest)):
            if not (isinstance(value, Integral) and 1 <= value <= _MAX_BEAM):
                raise SpgError(f"--{name} must be from 1 to {_MAX_BEAM}, not {value!r}")
        width = max(beam, nbest or 1)
        sized = ((example, len(example.sentence.words)) for example in self.readable(examples))
        for window in windows(sized, _WINDOW_WORDS // (nbest or 1)):
            results: list[Any] = [None] * len(window)
            lengths = np.array([len(example.sentence.words) for example in window])
            for batch in prediction_batches(lengths, _BATCH_WORDS // min(width, 8)):
                sentences = [window[number].sentence for number in batch.tolist()]
                found = (
                    self._best(sentences, width)
                    if nbest is None
                    else self._ranked(sentences, width, nbest)
                )
                for number, result in zip(batch.tolist(), found, strict=True):
                    results[number] = result
            yield from zip(window, results, strict=True)
            window.clear()  # The next one can then reuse its memory.

    def readable(self, examples: Iterable[Example]) -> Iterator[Example]:
        """The same examples, unless one lacks the tags or the fields that the encoder reads."""
        kinds = self.task.input_fields
        for example in examples:
            if self.encoder.needs_tags and example.sentence.tags is None:
                raise InputError(
                    example.location,
                    "the model needs part-of-speech tags, and this sentence has none; "
                    "tag the input, or train with --no-use-tags",
                )
            if kinds and (cause := field_fault(self.task.spell(example.sentence), kinds)):
                raise InputError(example.location, cause)
            yield example

    def encode(self, sentences: Sequence[Sentence]) -> Any:
        return self.policy.encode(self.tokens(sentences))

    def tokens(self, sentences: Sequence[Sentence]) -> TokenVectors:
        def encode(parts: Sequence[Sentence]) -> TokenVectors:
            if not self.task.input_fields:
                return self.encoder(parts)
            add_fields = partial(self.network["fields"], sentences=parts)
            return self.encoder.forward_with_fields(parts, add_fields)

        spelled = [self.task.spell(sentence) for sentence in sentences]
        if self._reads_documents:
            return encoded_in_pieces(spelled, self.task.input_fields, encode)
        return encode(spelled)

    @own_arithmetic()
    @torch.no_grad()
    def roll_out(
        self,
        sentences: Sequence[Sentence],
        chooser: Chooser,
        costs: CostFunction | None = None,
        *,
        keep_states: bool = False,
        normalise: bool = True,
    ) -> Rollout:
        scorer = step_scorer(self.policy, self.encode(sentences), normalise)
        return roll_out(self.mdp, sentences, chooser, scorer, costs, keep_states=keep_states)

    def _best(self, sentences: Sequence[Sentence], width: int) -> list[Any]:
        count = len(sentences)
        chooser = Walk(np.arange(count), greedy) if width == 1 else Beam(count, width)
        final = self.roll_out(sentences, chooser, normalise=width > 1).final
        return self.mdp.output(final.take(np.searchsorted(final.example, range(count))), sentences)

    def _ranked(
        self, sentences: Sequence[Sentence], width: int, k: int
    ) -> list[list[tuple[Any, float]]]:
        beam = Beam(len(sentences), width)
        final = self.roll_out(sentences, beam).final
        ranked: list[list[tuple[Any, float]]] = [[] for _ in sentences]
        outputs = self.mdp.output(final, sentences)
        for number, output, log_prob in zip(final.example, outputs, beam.keys(), strict=True):
            if len(ranked[number]) < k and all(output != seen for seen, _ in ranked[number]):
                ranked[number].append((output, float(log_prob)))

        # Derivations of one output can crowd a full beam, so search those sentences more widely.
        full = np.bincount(final.example) == width
        crowded = [n for n in np.flatnonzero(full).tolist() if len(ranked[n]) < k]
        if crowded and width < 16 * k:
            wider = self._ranked([sentences[number] for number in crowded], 4 * width, k)
            for number, candidates in zip(crowded, wider, strict=True):
                ranked[number] = candidates
        return ranked

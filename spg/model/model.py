"""A task with a network: what `spg.train` and `spg.load` return."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, groupby, repeat, tee
from numbers import Integral
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from torch import nn

from spg.core.errors import InputError, SpgError
from spg.core.example import Example, Sentence
from spg.core.policy import Policy, TokenVectors
from spg.core.reward import Metric
from spg.core.settings import PolicyOptions
from spg.core.task import Segmenter, Task
from spg.data.batching import prediction_batches, windows
from spg.data.conll import ConllRows
from spg.data.reading import Splitter, text_examples
from spg.model.heads import MAIN, Decoder, Head, companion_task, with_outputs
from spg.model.host import own_arithmetic
from spg.model.inputs import python_examples, text_lines
from spg.model.outputs import output_stream, written
from spg.model.results import CONFIDENCE, Document
from spg.model.scoring import configured, reported_examples, scores_of
from spg.model.spec import ModelSpec
from spg.nn.documents import encoded_in_pieces
from spg.nn.fields import FieldEmbeddings, field_fault
from spg.options import build
from spg.registry import find_encoder, find_task
from spg.rollout import Chooser, Rollout, roll_out
from spg.rollout.loop import CostFunction
from spg.rollout.scoring import step_scorer

_WINDOW_WORDS = 50_000
"""A stream is sorted by length within windows of this size, which bounds its memory."""
_BATCH_WORDS = 8_000
_MAX_BEAM = 1024


class Model:
    """Its public methods are `predict`, `nbest`, `predict_file` and `evaluate`.

    Calling it with a string gives a `Document`.
    """

    @own_arithmetic()
    def __init__(self, spec: ModelSpec) -> None:
        task = find_task(spec.task)
        encoder, _ = find_encoder(spec.encoder)
        self.spec = spec
        self.task = task(build(task.Options, spec.task_options))
        self._reads_documents = self.task.format().reads_documents
        self.encoder = encoder(spec.encoder_inventory, build(encoder.Options, spec.encoder_options))
        self.heads = {MAIN: self._head(self.task, spec.task_inventory, self.task.format().given)}
        self.mdp, self.policy = self.heads[MAIN].mdp, self.heads[MAIN].policy
        self.network = nn.ModuleDict({"encoder": self.encoder, "policy": self.policy})
        if kinds := self.task.input_fields:
            width = self.encoder.fields_width()
            self.network["fields"] = FieldEmbeddings(kinds, spec.field_inventory, width)
        for name, inventory in spec.companion_inventories.items():
            companion = self.task.companions()[name]
            self.heads[name] = self._head(companion_task(companion), inventory, companion.given)
            self.network[f"companion_{name}"] = self.heads[name].policy
        self.segmenter: Model | None = None
        if spec.segmenter:
            self.take_segmenter(Model(ModelSpec(**spec.segmenter)))
        self.network.eval()
        if spec.policy_options.get("history") and type(self.policy).memory is Policy.memory:
            raise SpgError(f"the policy of {spec.task} has no memory, so it cannot take --history")

    def _head(self, task: Task, inventory: Mapping[str, Any], given: Any) -> Head:
        mdp, options = task.mdp(inventory), build(PolicyOptions, self.spec.policy_options)
        return Head(task, mdp, task.policy(mdp, self.encoder.width, options), given)

    def take_segmenter(self, segmenter: "Model") -> None:
        """It becomes a frozen part of this model, and is stored with it."""
        self.segmenter = segmenter
        self.network["segmenter"] = segmenter.network.requires_grad_(False)
        self.spec = attrs.evolve(self.spec, segmenter=attrs.asdict(segmenter.spec, recurse=False))

    def __call__(self, text: str, *, beam: int = 1, confidence: bool = False) -> Document:
        """Annotate raw text or, if the model has no segmenter, one tokenised sentence a line."""
        if not isinstance(text, str):
            raise SpgError(f"a model is called with a string, not {type(text).__name__}")
        return self._documents([text], beam, confidence)[0]

    def predict(
        self,
        sentences: Iterable[Any],
        tags: Iterable[Sequence[str]] | None = None,
        *,
        beam: int = 1,
    ) -> Any:
        """An output for each input: a list of words, or a `Sentence` if it has fields.

        A document is a list of such lists. A model with a segmenter also takes a string, or a list
        of them, and gives a `Document` for each.
        """
        if self.splitter and tags is None:
            if isinstance(sentences, str):
                return self(sentences, beam=beam)
            if isinstance(sentences, list | tuple) and all(isinstance(s, str) for s in sentences):
                return self._documents(sentences, beam, confidence=False)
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
        keep: bool = False,
        confidence: bool = False,
        **settings: Any,
    ) -> None:
        """Stream a file, or "-", through the model, to a file or else to standard output."""
        task, reading = configured(self.task, settings)
        file_format = task.format()
        examples = reported_examples(source, file_format, reading, False, self.splitter)
        with output_stream(output, source) as stream:
            for example, result in self._annotated(examples, beam, nbest, keep, confidence):
                stream.write(written(file_format, example, result, nbest is not None).encode())

    def evaluate(
        self, gold: str | Path, *, beam: int = 1, by_label: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """Predict a gold file and score the result. `settings` are for reading and scoring.

        If the metric aligns words and the model has a segmenter, it starts from the file's text.
        """
        task, reading = configured(self.task, settings)
        metric, examples = task.metric(), reported_examples(gold, task.format(), reading)
        if self.segmenter and metric.aligns and reading.input_format != "native":
            assert isinstance(self.segmenter.task, Segmenter) and self.splitter
            examples, sources = tee(examples)
            found = self.splitter(str(gold), self.segmenter.task.text(sources), count(1))
            pairs = metric.aligned(examples, self.annotate(found, beam))
        else:
            pairs = self.annotate(examples, beam)
        return scores_of(metric, pairs, gold, by_label)

    @property
    def splitter(self) -> Splitter | None:
        """What cuts raw text into sentences."""
        model = self.segmenter or self
        if not isinstance(model.task, Segmenter):
            return None
        return partial(model.task.sentences, annotate=model.annotate)

    def counts(
        self, examples: Iterable[Example], metric: Metric, beam: int = 1
    ) -> Iterator[Sequence[float]]:
        return (metric.count(output, example) for example, output in self.annotate(examples, beam))

    def annotate(
        self,
        examples: Iterable[Example],
        beam: int = 1,
        nbest: int | None = None,
        keep: bool = False,
        confidence: bool = False,
    ) -> Iterator[tuple[Example, Any]]:
        """Each example in order, with its output, or with its k-best list.

        The example gains fields for its companions' outputs, and for the confidences.
        """
        _check_search(beam, nbest, confidence)
        width = max(beam, nbest or 1)
        sized = ((example, len(example.sentence.words)) for example in self.readable(examples))
        for window in windows(sized, _WINDOW_WORDS // (nbest or 1)):
            results: list[Any] = [None] * len(window)
            lengths = np.array([len(example.sentence.words) for example in window])
            for batch in prediction_batches(
                lengths, _BATCH_WORDS // min(width + 7 * confidence, 8)
            ):
                chosen = [window[number] for number in batch.tolist()]
                found = self._decode(chosen, width, nbest, keep, confidence)
                for number, result in zip(batch.tolist(), found, strict=True):
                    results[number] = result
            window.clear()  # The next one can then reuse its memory.
            yield from results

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

    def _documents(self, texts: Sequence[str], beam: int, confidence: bool) -> list[Document]:
        file_format = self.task.format()
        examples = (
            example
            for number, text in enumerate(texts)
            for example in text_examples(
                f"<text {number + 1}>", text_lines(text), file_format, self.splitter
            )
        )
        found: dict[str, list[Any]] = {f"<text {n + 1}>": [] for n in range(len(texts))}
        for pair in self._annotated(examples, beam, None, False, confidence):
            found[pair[0].location.path].append(pair)
        return [Document.of(self.task, *both) for both in zip(texts, found.values(), strict=True)]

    def _annotated(
        self,
        examples: Iterable[Example],
        beam: int,
        nbest: int | None,
        keep: bool,
        confidence: bool,
    ) -> Iterator[tuple[Example, Any]]:
        """The sentences that this model itself has cut from raw text need nothing more."""
        _check_search(beam, nbest, confidence)
        cuts = isinstance(self.task, Segmenter)
        for is_cut, group in groupby(examples, lambda e: cuts and isinstance(e.source, ConllRows)):
            if not is_cut:
                yield from self.annotate(group, beam, nbest, keep, confidence)
            elif nbest or keep or confidence:
                raise SpgError("--nbest, --keep and --confidence do not apply to splitting text")
            else:
                yield from zip(group, repeat(None))

    @own_arithmetic()
    @torch.no_grad()
    def _decode(
        self, examples: list[Example], width: int, nbest: int | None, keep: bool, confidence: bool
    ) -> Iterable[tuple[Example, Any]]:
        tokens = self.tokens([example.sentence for example in examples])
        outputs, confidences = {}, {}
        for name, head in self.heads.items():
            decoder = Decoder(head, examples, tokens, keep)
            if name == MAIN and nbest:
                outputs[name] = decoder.ranked(width, nbest)
            else:
                outputs[name] = decoder.best(width if name == MAIN else 1)
            if confidence:
                confidences[name] = decoder.confidences(outputs[name])
        main = outputs.pop(MAIN)
        if confidence:
            outputs[CONFIDENCE] = _by_example(confidences)
        if outputs:
            examples = list(map(with_outputs, examples, _by_example(outputs)))
        return zip(examples, main, strict=True)


def _check_search(beam: int, nbest: int | None, confidence: bool) -> None:
    for name, value in (("beam", beam), ("nbest", 1 if nbest is None else nbest)):
        if not (isinstance(value, Integral) and 1 <= value <= _MAX_BEAM):
            raise SpgError(f"--{name} must be from 1 to {_MAX_BEAM}, not {value!r}")
    if confidence and nbest:
        raise SpgError("pass --confidence or --nbest, not both")


def _by_example(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

"""A task with a network: what `spg.train` and `spg.load` return."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import count, groupby, repeat, tee
from pathlib import Path
from typing import Any

import attrs
import torch
from torch import nn

from spg.core.errors import InputError, Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.format import ReadOptions
from spg.core.policy import Policy, TokenVectors
from spg.core.reward import Metric
from spg.core.settings import PolicyOptions
from spg.core.task import Segmenter, Task
from spg.data.conll import ConllRows
from spg.data.reading import Splitter, text_examples
from spg.model.decoding import Search, decoded
from spg.model.heads import MAIN, Head, companion_task
from spg.model.host import own_arithmetic, own_randomness
from spg.model.inputs import python_examples, text_lines
from spg.model.outputs import output_stream, written
from spg.model.results import Document
from spg.model.scoring import configured, reported_examples, scores_of
from spg.model.spec import ModelSpec
from spg.model.splitting import split_text
from spg.nn.documents import encoded_in_pieces
from spg.nn.fields import FieldEmbeddings, field_fault
from spg.nn.int8 import quantise
from spg.options import build
from spg.registry import find_encoder, registry
from spg.rollout import Chooser, Rollout, roll_out
from spg.rollout.loop import CostFunction
from spg.rollout.scoring import step_scorer


class Model:
    """Its public methods are `predict`, `nbest`, `predict_file` and `evaluate`.

    Calling it with a string gives a `Document`.
    """

    @own_arithmetic()
    def __init__(self, spec: ModelSpec) -> None:
        task = registry().find("task", spec.task)
        encoder, _ = find_encoder(spec.encoder)
        self.spec, self.is_quantised = spec, False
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

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew from the spec and the weights, as compiled parts do not pickle."""
        sources = registry().sources(type(self.task), type(self.encoder))
        return _rebuilt, (sources, self.spec, self.network.state_dict(), self.is_quantised)

    def quantise(self) -> None:
        with own_arithmetic():
            quantise(self.network)
        self.is_quantised = True

    def _head(self, task: Task, inventory: Mapping[str, Any], given: Any) -> Head:
        mdp, options = task.mdp(inventory), build(PolicyOptions, self.spec.policy_options)
        return Head(task, mdp, task.policy(mdp, self.encoder.width, options), given)

    def take_segmenter(self, segmenter: "Model") -> None:
        """It becomes a frozen part of this model, and is stored with it."""
        self.segmenter = segmenter
        self.network["segmenter"] = segmenter.network.requires_grad_(False)
        self.spec = attrs.evolve(self.spec, segmenter=attrs.asdict(segmenter.spec, recurse=False))

    def __call__(
        self, text: str, *, beam: int = 1, confidence: bool = False, sentence_per_line: bool = False
    ) -> Document:
        """Annotate raw text or, if the model has no segmenter, one tokenised sentence a line."""
        if not isinstance(text, str):
            raise SpgError(f"a model is called with a string, not {type(text).__name__}")
        return self._documents([text], Search(beam, confidence=confidence), sentence_per_line)[0]

    def predict(
        self,
        sentences: Iterable[Any],
        tags: Iterable[Sequence[str]] | None = None,
        *,
        beam: int = 1,
        sentence_per_line: bool = False,
    ) -> Any:
        """An output for each input: a list of words, or a `Sentence` if it has fields.

        A document is a list of such lists. A model with a segmenter also takes a string, or a list
        of them, and gives a `Document` for each.
        """
        if self.splitter and tags is None:
            if isinstance(sentences, str):
                return self(sentences, beam=beam, sentence_per_line=sentence_per_line)
            sentences = list(sentences) if isinstance(sentences, Iterator) else sentences
            if isinstance(sentences, list | tuple) and all(isinstance(s, str) for s in sentences):
                return self._documents(sentences, Search(beam), sentence_per_line)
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
        jobs: int = 1,
        **settings: Any,
    ) -> None:
        """Stream a file, or "-", through the model, to a file or else to standard output."""
        task, reading = configured(self.task, settings)
        file_format, search = task.format(), Search(beam, nbest, keep, confidence, jobs)
        if jobs > 1 and not all(weights.is_cpu for weights in self.network.parameters()):
            raise SpgError("--jobs is for the CPU; add --device cpu, or drop it")
        examples = reported_examples(source, file_format, reading, False, self.splitter)
        results = self._annotated(examples, search)
        with output_stream(output, source) as stream, closing(results):
            for example, result in results:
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
            found = self.splitter(str(gold), self.segmenter.task.text(sources), count(1), False)
            pairs = metric.aligned(examples, self.annotate(found, beam))
        else:
            pairs = self.annotate(examples, beam)
        return scores_of(metric, pairs, gold, by_label)

    @property
    def splitter(self) -> Splitter | None:
        """What cuts raw text into sentences."""
        model = self.segmenter or self
        if not isinstance(task := model.task, Segmenter):
            return None
        return partial(split_text, task, model.annotate)

    def counts(
        self, examples: Iterable[Example], metric: Metric, beam: int = 1
    ) -> Iterator[Sequence[float]]:
        return (metric.count(output, example) for example, output in self.annotate(examples, beam))

    def annotate(
        self, examples: Iterable[Example], beam: int = 1, nbest: int | None = None
    ) -> Iterator[tuple[Example, Any]]:
        """Each example in order, with its output, or with its k-best list.

        The example gains a field for each companion's output.
        """
        return self._decoded(examples, Search(beam, nbest))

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

    def _decoded(
        self, examples: Iterable[Example], search: Search
    ) -> Iterator[tuple[Example, Any]]:
        return decoded(self.heads, self.tokens, self.encoder.width, self.readable(examples), search)

    def _documents(
        self, texts: Sequence[str], search: Search, per_line: bool = False
    ) -> list[Document]:
        options = ReadOptions(sentence_per_line=True) if per_line else None
        examples = (
            example
            for number, text in enumerate(texts)
            for example in self._read(f"<text {number + 1}>", text, options)
        )
        found: dict[str, list[Any]] = {f"<text {n + 1}>": [] for n in range(len(texts))}
        for pair in self._annotated(examples, search):
            found[pair[0].location.path].append(pair)
        return [Document.of(self.task, *both) for both in zip(texts, found.values(), strict=True)]

    def _read(self, name: str, text: str, options: ReadOptions | None) -> Iterator[Example]:
        if not self.task.reads_strings:
            return text_examples(name, text_lines(text), self.task.format(), self.splitter, options)
        lines = [line for line in text_lines(text) if line.text.strip()]
        examples = python_examples(self.task, [line.text for line in lines], None)
        return (attrs.evolve(example, location=Location(name, 1)) for example in examples)

    def _annotated(
        self, examples: Iterable[Example], search: Search
    ) -> Generator[tuple[Example, Any], None, None]:
        """The sentences that this model itself has cut from raw text need nothing more."""
        cuts = isinstance(self.task, Segmenter)
        for is_cut, group in groupby(examples, lambda e: cuts and isinstance(e.source, ConllRows)):
            if not is_cut:
                yield from self._decoded(group, search)
            elif search != Search():
                raise SpgError("splitting text takes no flag for decoding, such as --beam")
            else:
                yield from zip(group, repeat(None))


def _rebuilt(
    sources: Sequence[Any], spec: ModelSpec, weights: dict[str, Any], is_quantised: bool
) -> Model:
    for source in sources:
        registry().add_source(source)
    with own_randomness():
        model = Model(spec)
    model.network.to(next(iter(weights.values())).device).load_state_dict(weights)
    if is_quantised:
        model.quantise()
    return model

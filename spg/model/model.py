"""What `spg.train` and `spg.load` return: a pipeline, with the methods that users call."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from attrs import evolve

from spg.core.errors import SpgError
from spg.core.format import ReadOptions
from spg.core.parts import Constraint
from spg.core.prediction import MAIN
from spg.core.process import signals_between_kernels
from spg.core.task import verifier_of
from spg.data.feedback import read_judgements
from spg.model.evaluation import evaluated
from spg.model.host import own_arithmetic, own_randomness
from spg.model.inputs import are_texts, listed, python_examples
from spg.model.network import Network
from spg.model.outputs import FormatWriter, JsonWriter, write_results
from spg.model.pipeline import Pipeline, Weights
from spg.model.questions import Questions
from spg.model.results import Document
from spg.model.scoring import reported_examples
from spg.model.search import Search
from spg.model.spec import Spec
from spg.nn.int8 import quantise
from spg.registry import registry


class Model(Pipeline):
    """Its public methods are predict, nbest, sample, predict_file, evaluate and questions.

    Calling it with a string gives a `Document`.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew from the specs and the weights, as compiled parts do not pickle."""
        classes = (type(part) for each in self.networks for part in (each.task, each.encoder))
        stored = self.specs, self.modules.state_dict(), self._device(), self._is_int8
        return assembled, (*stored, registry().sources(*classes), self._tokenizer)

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
        best_of: int | None = None,
        time_limit: float | None = None,
        seed: int = 1,
    ) -> Any:
        """An output for each input: a list of words, or a `Sentence` if it has fields.

        A document is a list of such lists. A model with a segmenter also takes a string, or a list
        of them, and gives a `Document` for each. With `best_of` or `time_limit`, the task's
        verifier picks among that many outputs, or those of that many seconds.
        """
        search = Search(beam, best_of=best_of, time_limit=time_limit, seed=seed)
        if self.splitter and tags is None:
            if isinstance(sentences, str):
                return self._documents([sentences], search, sentence_per_line)[0]
            if are_texts(sentences := listed(sentences)):
                return self._documents(sentences, search, sentence_per_line)
        pairs = self.annotate(python_examples(self.task, sentences, tags), search)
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
        return self._listed(sentences, tags, Search(beam, k))

    def sample(
        self,
        inputs: Iterable[Any],
        n: int,
        tags: Iterable[Sequence[str]] | None = None,
        *,
        seed: int = 1,
    ) -> list[list[Any]]:
        """`n` independent samples of each input's output, which may repeat."""
        found = self._listed(inputs, tags, Search(samples=n, seed=seed))
        return [[output for output, _ in own] for own in found]

    def predict_file(
        self,
        source: str | Path,
        output: str | Path | None = None,
        *,
        json: bool = False,
        **settings: Any,
    ) -> None:
        """Stream a file, or "-", through the model, to a file or else to standard output.

        The output is in the task's format or, with `json`, a `Document` on each line. `settings`
        are the other flags of `spg predict`.
        """
        search = _taken_search(settings, "nbest", "keep", "confidence", "jobs")
        model, reading = self.configured(settings)
        if search.jobs > 1 and self._device().type != "cpu":
            raise SpgError("--jobs is for the CPU; add --device cpu, or drop it")
        if json and search.nbest:
            raise SpgError("pass --json or --nbest, not both")
        writer = (JsonWriter if json else FormatWriter)(model.task.format(), model.tasks)
        examples = writer.read(source, reading, self.splitter)
        if search.keep:  # What the format writes back may then rest on what was given.
            examples = (evolve(example, constraint=Constraint()) for example in examples)
        results = model.predictions(examples, search, writer.shows_every_step)
        with closing(results):
            write_results(results, writer, source, output)

    @signals_between_kernels()
    def evaluate(
        self,
        gold: str | Path,
        *,
        by_label: bool = False,
        html: str | Path | None = None,
        jobs: int = 1,
        verify_timeout: float | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        """Predict a gold file and score the result. `settings` are the command's other flags.

        If the metric aligns words and the model has a segmenter, it starts from the file's text.
        `html` names a page of its errors to write. `jobs` and `verify_timeout` are for a verifier.
        """
        search = _taken_search(settings)
        model, reading = self.configured(settings)
        verifier = verifier_of(model.task)
        with verifier.running(jobs, verify_timeout) if verifier else nullcontext():
            return evaluated(model, gold, reading, search, by_label, html)

    def questions(
        self, inputs: Any, n: int, *, feedback: str | Path | None = None, layer: str = MAIN
    ) -> list[dict[str, Any]]:
        """The `n` questions whose answers would teach most, as unanswered lines of a feedback file.

        `inputs` are as for `predict`, or a file's `Path`. Those in `feedback` are not asked again.
        """
        inputs = [inputs] if isinstance(inputs, str) else inputs
        inputs = list(inputs) if isinstance(inputs, Iterator) else inputs
        if isinstance(inputs, Path):
            examples = reported_examples(
                inputs, self.task.format(), ReadOptions(), False, self.splitter
            )
        elif isinstance(inputs, list | tuple) and all(isinstance(item, str) for item in inputs):
            examples = (e for text in inputs for e in self.read("<text>", text, None))
        else:
            examples = python_examples(self.task, inputs, None)
        questions = Questions(
            self.network, n, read_judgements(feedback, self.task) if feedback else (), layer
        )
        list(questions.search(examples))
        return list(map(questions.record, islice(iter(questions.best, None), n)))

    def _listed(self, inputs: Any, tags: Any, search: Search) -> list[list[tuple[Any, float]]]:
        ranked: list[list[tuple[Any, float]]] = []
        for example, prediction in self.predictions(
            python_examples(self.task, inputs, tags), search
        ):
            ranked += [[]] if prediction.rank == 1 else []
            output = self.task.present(prediction.output, prediction.view(example).sentence)
            ranked[-1].append((output, prediction.log_prob))
        return ranked

    def _documents(self, texts: Sequence[str], search: Search, per_line: bool) -> list[Document]:
        options = ReadOptions(sentence_per_line=True) if per_line else None
        examples = (self.read(f"<text {n}>", text, options) for n, text in enumerate(texts, 1))
        return self.documents(texts, examples, search)


def assembled(
    specs: Sequence[Spec],
    weights: Weights,
    device: torch.device,
    is_int8: bool = False,
    sources: Sequence[Any] = (),
    tokenizer: str | None = None,
) -> Model:
    """A trained model. `sources` are the classes and files of its plugins, if not installed."""
    registry().add_sources(sources)
    with own_randomness(), own_arithmetic():
        model = Model([Network(spec) for spec in specs], is_int8, tokenizer)
        model.set_weights(weights)
        model.modules.to(device)
        if is_int8:
            quantise(model.modules)
    return model


def _taken_search(settings: dict[str, Any], *others: str) -> Search:
    """Those of the settings that say how to decode, which it takes out of them."""
    names = settings.keys() & {"beam", "best_of", "time_limit", "seed", *others}
    return Search(**{name: settings.pop(name) for name in names})

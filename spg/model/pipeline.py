"""Networks in a row, which take examples to predictions."""

import copy
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, repeat, tee
from typing import Any, Self

import torch
from attrs import evolve
from torch import Tensor, nn

from spg.core.errors import Location, SpgError
from spg.core.example import Example
from spg.core.format import ReadOptions
from spg.core.prediction import MAIN, Prediction
from spg.core.task import Segmenter
from spg.data.reading import Splitter, text_examples
from spg.data.splitting import library_tokeniser, split_by_rule, split_text
from spg.model.decoding import decoded
from spg.model.documents import document_of
from spg.model.inputs import python_examples, text_lines
from spg.model.network import Network
from spg.model.results import Document
from spg.model.scoring import configured
from spg.model.search import GREEDY, Search

Weights = dict[str, Tensor]


class Pipeline:
    """The last of its `networks` does its `task`. Other models may come before it in `steps`.

    Raw text is cut by its `splitter`, which is a rule or else the first network, a `segmenter`.
    """

    def __init__(
        self, networks: Sequence[Network], is_int8: bool = False, tokenizer: str | None = None
    ) -> None:
        self.networks, self.modules = networks, nn.ModuleList(networks)
        self.network, self.task = networks[-1], networks[-1].task
        self.specs = [network.spec for network in networks]
        self.segmenter = networks[0] if isinstance(networks[0].task, Segmenter) else None
        self.steps = networks[1:] if self.segmenter and networks[1:] else networks
        self.tasks = [network.task for network in self.steps]
        self._is_int8, self._tokenizer = is_int8, tokenizer
        self.splitter = self._splitter()

    def configured(self, settings: Mapping[str, Any]) -> tuple[Self, ReadOptions]:
        """The same weights under a command's settings of the task, and how it is to read files."""
        network = copy.copy(self.network)
        network.task, reading = configured(self.task, settings)
        network.heads = network.heads | {MAIN: evolve(network.heads[MAIN], task=network.task)}
        return type(self)([*self.networks[:-1], network], self._is_int8, self._tokenizer), reading

    def annotate(
        self, examples: Iterable[Example], search: Search = GREEDY
    ) -> Iterator[tuple[Example, Any]]:
        """Each example and its output, as a metric, a format or a picture takes them."""
        return _outputs(self._needed(), examples, search)

    def predictions(
        self, examples: Iterable[Example], search: Search, every: bool = False
    ) -> Generator[tuple[Example, Prediction], None, None]:
        """Unless `every` is set, earlier models run only if the last may read them.

        The sentences that a lone segmenter has cut from raw text need nothing more.
        """
        cuts = isinstance(self.task, Segmenter)
        for is_cut, group in groupby(examples, lambda e: cuts and hasattr(e.source, "spelled")):
            if not is_cut:
                yield from decoded(self.steps if every else self._needed(), group, search)
            elif search != GREEDY:
                raise SpgError("splitting text takes no flag for decoding, such as --beam")
            else:
                yield from zip(group, repeat(Prediction({})))

    def documents(
        self, texts: Sequence[str], examples: Iterable[Iterable[Example]], search: Search
    ) -> list[Document]:
        """A document for each text, given the examples that each was cut into."""
        owners, inputs = tee((n, example) for n, own in enumerate(examples) for example in own)
        found: list[list[tuple[Example, Prediction]]] = [[] for _ in texts]
        pairs = self.predictions((example for _, example in inputs), search, every=True)
        for pair, (number, _) in zip(pairs, owners, strict=True):
            found[number].append(pair)
        return list(map(partial(document_of, self.tasks), texts, found))

    def read(self, name: str, text: str, options: ReadOptions | None) -> Iterator[Example]:
        """The examples in a string."""
        if not self.task.reads_strings:
            return text_examples(name, text_lines(text), self.task.format(), self.splitter, options)
        lines = [line.text for line in text_lines(text) if line.text.strip()]
        examples = python_examples(self.task, lines, None)
        return (evolve(example, location=Location(name, 1)) for example in examples)

    def set_weights(self, weights: Weights) -> None:
        try:
            self.modules.load_state_dict(weights)
        except RuntimeError as error:
            detail = " ".join(str(error).split()[:40])
            raise SpgError(
                f"the stored weights do not fit the network that {self.task.name} now builds; "
                f"was its plugin changed since? ({detail})"
            ) from error

    def _splitter(self) -> Splitter | None:
        if self._tokenizer is not None:
            if self.segmenter or self.task.reads_strings:
                has = "has a segmenter" if self.segmenter else "reads no sentences"
                raise SpgError(f"the model {has}, so it takes no --tokenizer")
            return partial(split_by_rule, library_tokeniser(self._tokenizer))
        if isinstance(first := self.networks[0].task, Segmenter):
            return partial(split_text, first, partial(_outputs, self.networks[:1]))
        rules = [task.tokeniser() for task in self.tasks]
        return partial(split_by_rule, rules[0]) if rules[0] and all(rules) else None

    def _needed(self) -> Sequence[Network]:
        return self.steps if self.network.reads_earlier else [self.network]

    def _device(self) -> torch.device:
        return next(self.network.parameters()).device


def joined(networks: Sequence[Network]) -> list[Network]:
    """The networks of several models, in order. The first segmenter cuts the text for all."""
    segmenters = [network for network in networks if isinstance(network.task, Segmenter)]
    others = [network for network in networks if network not in segmenters]
    for network in others:
        name = network.task.name
        if network.task.reads_strings and len(networks) > 1:
            raise SpgError(f"{name} reads no sentences, so it cannot be part of a pipeline")
        if network.reads_documents and network is not others[-1]:
            raise SpgError(f"{name} reads whole documents, so it must be the pipeline's last model")
    return segmenters[:1] + others


def _outputs(
    networks: Sequence[Network], examples: Iterable[Example], search: Search = GREEDY
) -> Iterator[tuple[Example, Any]]:
    pairs = decoded(networks, examples, search)
    return ((prediction.view(example), prediction.output) for example, prediction in pairs)

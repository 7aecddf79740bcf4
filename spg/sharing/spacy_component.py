"""The spaCy component "spg". spaCy imports this whenever it starts, so torch comes in later."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import extract_stack
from typing import TYPE_CHECKING, Any

import numpy as np
import srsly
from spacy import language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.util import minibatch, registry

import spg.core.forks  # noqa: F401  It must see this process before spaCy forks it.
from spg.core.arrays import Bools
from spg.core.errors import Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.format import MAX_CUT_TOKENS
from spg.model.hub import SPEC_FILE, WEIGHTS_FILE

if TYPE_CHECKING:
    from spg.model.model import Model
    from spg.model.results import Document

_FILES = SPEC_FILE, WEIGHTS_FILE
_DEFAULTS = {"model": None, "plugin": None, "beam": 1, "device": "auto", "precision": "float32"}
_FILLED = "lemma", "pos", "tag", "morph", "head", "dep", "is_sent_start", "ent_iob", "ent_type"
_SCORERS = {"SENT_START": "senter", "LEMMA": "lemmatizer", "POS": "morphologizer"}
_SCORERS |= {"TAG": "tagger", "DEP": "parser", "ENT_IOB": "ner"}
_LABEL_KEYS = "labels", "types", "roles", "chains"


class Component:
    """The model is loaded on first use, since `from_disk` may replace the one in the config."""

    def __init__(self, model: Any, plugin: Any, beam: int, device: str, precision: str) -> None:
        if not model:
            raise SpgError('name a model, as in nlp.add_pipe("spg", config={"model": "runs/en"})')
        self._source, self._beam, self._is_users = model, beam, _is_added_by_user()
        self._how = {"device": device, "precision": precision, "plugin": plugin}
        if not self._is_users:
            del self._how["plugin"]
        self._model: Model | None = None

    @property
    def spg_model(self) -> Model:
        """Not `model`, which spaCy would look at before `from_disk`."""
        from spg.model.storage import load

        self._model = self._model or load(self._source, **self._how)
        return self._model

    @property
    def labels(self) -> list[str]:
        """spaCy also asks just before `from_disk`, when the config's model may be long gone."""
        with suppress(SpgError):
            steps = self.spg_model.steps if self._model or self._is_users else ()
            inventories = (own for step in steps for own in step.spec.heads.values())
            known = (x for own in inventories for key in _LABEL_KEYS for x in own.get(key, ()))
            return sorted({str(label) for chain in known for label in np.ravel(chain)})
        return []

    def score(self, examples: Sequence[Any], **settings: Any) -> dict[str, Any]:
        """The scores that spaCy's own components give, for whatever was predicted."""
        scores: dict[str, Any] = {}
        for attribute, name in _SCORERS.items():
            if any(example.predicted.has_annotation(attribute) for example in examples):
                scores |= registry.scorers.get(f"spacy.{name}_scorer.v1")()(examples, **settings)
        return scores

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        from spg.model.conversions import fill_spacy
        from spg.model.search import Search

        for batch in minibatch(docs, batch_size):
            self._split(batch)
            places = [np.flatnonzero(doc.to_array("IS_SPACE") == 0).tolist() for doc in batch]
            words = list(map(_strings, batch, places, repeat("ORTH")))
            examples = map(self._examples, batch, places, words)
            found = self.spg_model.documents([*map(" ".join, words)], examples, Search(self._beam))
            for doc, own, document in zip(batch, places, found, strict=True):
                fill_spacy(doc, own, document)
                yield doc

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        from spg.model.storage import save
        from spg.sharing.export import without_paths

        save(without_paths(self.spg_model), path)

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> Component:
        from spg.model.storage import load

        self._model = load(Path(path).absolute(), **self._how)
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return srsly.msgpack_dumps([Path(folder, name).read_bytes() for name in _FILES])

    def from_bytes(self, data: bytes, exclude: Iterable[str] = ()) -> Component:
        with TemporaryDirectory() as folder:
            for name, content in zip(_FILES, srsly.msgpack_loads(data), strict=True):
                Path(folder, name).write_bytes(content)
            return self.from_disk(folder)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self.spg_model, "_source": None}

    def _split(self, docs: list[Doc]) -> None:
        """The segmenter, or else a rule, decides wherever no earlier component has."""
        from spg.model.model import Model

        docs = [doc for doc in docs if not doc.has_annotation("SENT_START", require_complete=True)]
        if segmenter := self.spg_model.segmenter:
            cut = Model([segmenter]).predict([doc.text for doc in docs])
            guesses = map(_starts, docs, cut)
        else:
            guesses = Sentencizer().predict(docs)
        for doc, starts in zip(docs, guesses, strict=True):
            given = doc.to_array("SENT_START").astype(np.int64)
            flags = np.where(given, given, np.where(starts, 1, -1))
            doc.from_array("SENT_START", flags.astype(np.uint64))

    def _examples(self, doc: Doc, places: list[int], words: list[str]) -> Iterator[Example]:
        from spg.data.reading import as_document

        tags = self._tags(doc, places)
        starts = np.searchsorted(places, np.flatnonzero(doc.to_array("SENT_START") == 1)).tolist()
        bounds = pairwise(sorted({0, *starts, len(places)}))
        cuts = [at for start, end in bounds for at in range(start, end, MAX_CUT_TOKENS)]
        sentences = (
            Example(
                Sentence(words[a:b], tags and tags[a:b], fields=self._fields(doc, places[a:b])),
                location=Location("<doc>", number),
            )
            for number, (a, b) in enumerate(pairwise([*cuts, len(places)]), 1)
        )
        return as_document(sentences) if self.spg_model.network.reads_documents else sentences

    def _fields(self, doc: Doc, places: list[int]) -> dict[str, Any]:
        """The entities of spaCy's earlier components, if the first model reads entities."""
        if self.spg_model.steps[0].task.input_fields.get("entities") != "spans":
            return {}
        within = doc[places[0] : places[-1] + 1].ents
        spans = ((e.label_, *np.searchsorted(places, [e.start, e.end]).tolist()) for e in within)
        return {"entities": [span for span in spans if span[1] < span[2]]}

    def _tags(self, doc: Doc, places: list[int]) -> tuple[str, ...] | None:
        """Those of spaCy's earlier components, if the first model reads tags."""
        from spg.model.steps import tags_for

        if not (first := self.spg_model.steps[0]).encoder.needs_tags:
            return None
        columns = {"upos": _strings(doc, places, "POS"), "xpos": _strings(doc, places, "TAG")}
        return tags_for(first, {name: tags for name, tags in columns.items() if all(tags)})


def _strings(doc: Doc, places: list[int], attribute: str) -> list[str]:
    return list(map(doc.vocab.strings.__getitem__, doc.to_array(attribute)[places].tolist()))


def _starts(doc: Doc, sentences: Document) -> Bools:
    """The tokens at which sentences of the same text begin."""
    firsts = np.searchsorted([token.idx for token in doc], [own[0].start for own in sentences[1:]])
    return np.isin(np.arange(len(doc)), [0, *firsts])


def _is_added_by_user() -> bool:
    """Whether the settings come from a call of `add_pipe`, and not from a stored `config.cfg`,
    which may be a stranger's. spaCy gives a factory the same arguments either way.
    """
    callers = {frame.name for frame in extract_stack() if frame.filename == language.__file__}
    return callers - {"add_pipe", "replace_pipe"} == {"create_pipe"}


@language.Language.factory(
    "spg",
    default_config=_DEFAULTS,
    assigns=[*(f"token.{name}" for name in _FILLED), "doc.ents", "doc.spans"],
)
def make(
    nlp: Any, name: str, model: Any, plugin: Any, beam: int, device: str, precision: str
) -> Component:
    return Component(model, plugin, beam, device, precision)

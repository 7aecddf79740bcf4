"""The spaCy component "spg". spaCy imports this whenever it starts, so torch comes in later."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.util import minibatch

import spg.core.forks  # noqa: F401  It must see this process before spaCy forks it.
from spg.core.errors import Location, SpgError
from spg.core.example import Example, Sentence

if TYPE_CHECKING:
    from spg.model.model import Model

_DEFAULTS = {"model": None, "beam": 1, "device": "auto", "precision": "float32"}
_FILLED = "lemma", "pos", "tag", "morph", "head", "dep", "is_sent_start", "ent_iob", "ent_type"


class Component:
    """The model is loaded on first use, since `from_disk` may replace the one in the config."""

    def __init__(self, model: Any, beam: int, device: str, precision: str) -> None:
        if not model:
            raise SpgError('name a model, as in nlp.add_pipe("spg", config={"model": "runs/en"})')
        self._source, self._beam = model, beam
        self._how = {"device": device, "precision": precision}
        self._model: Model | None = None

    @property
    def model(self) -> Model:
        from spg.model.storage import load

        self._model = self._model or load(self._source, **self._how)
        return self._model

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        from spg.model.conversions import fill_spacy
        from spg.model.decoding import Search

        for batch in minibatch(docs, batch_size):
            texts = [doc.text for doc in batch]
            places = [[token.i for token in doc if not token.is_space] for doc in batch]
            examples = map(self._examples, batch, places, self._sentence_starts(batch))
            found = self.model.documents(texts, examples, Search(self._beam))
            for doc, own, document in zip(batch, places, found, strict=True):
                fill_spacy(doc, own, document.words, document.spans)
                yield doc

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        from spg.model.storage import save
        from spg.sharing.export import without_paths

        save(without_paths(self.model), path)

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> Component:
        from spg.model.storage import load

        self._model = load(Path(path).absolute(), **self._how)
        return self

    def _sentence_starts(self, docs: list[Doc]) -> list[list[int]]:
        """A document's own first tokens, or else the segmenter's, or else those of a rule."""
        from spg.model.model import Model

        unsplit = [doc for doc in docs if not doc.has_annotation("SENT_START")]
        if segmenter := self.model.segmenter:
            cut = Model([segmenter]).predict([doc.text for doc in unsplit])
            for doc, sentences in zip(unsplit, cut, strict=True):
                offsets = [token.idx for token in doc]
                firsts = {0, *(bisect_left(offsets, own[0].start) for own in sentences[1:])}
                doc.from_array("SENT_START", _flags(len(doc), firsts))
        flags = (
            [token.is_sent_start for token in doc]
            if doc.has_annotation("SENT_START")
            else Sentencizer().predict([doc])[0]
            for doc in docs
        )
        return [[n for n, is_start in enumerate(own) if is_start] for own in flags]

    def _examples(self, doc: Doc, places: list[int], starts: list[int]) -> Iterator[Example]:
        from spg.data.reading import as_document, within_limits

        words, tags = [doc[n].text for n in places], self._tags(doc, places)
        bounds = sorted({0, *(bisect_left(places, start) for start in starts), len(places)})
        pieces = (Sentence(words[a:b], tags and tags[a:b]) for a, b in pairwise(bounds))
        sentences = (
            within_limits(Example(piece, location=Location("<doc>", number)))
            for number, piece in enumerate(pieces, 1)
        )
        return as_document(sentences) if self.model.network.reads_documents else sentences

    def _tags(self, doc: Doc, places: list[int]) -> tuple[str, ...] | None:
        """Those of spaCy's earlier components, if the first model reads tags."""
        from spg.model.pipeline import tags_for

        first = self.model.steps[0]
        columns = {"upos": [doc[n].pos_ for n in places], "xpos": [doc[n].tag_ for n in places]}
        given = {name: tags for name, tags in columns.items() if all(tags)}
        return tags_for(first, given) if first.encoder.needs_tags else None


def _flags(length: int, firsts: set[int]) -> Any:
    return np.array([1 if n in firsts else -1 for n in range(length)]).astype(np.uint64)


@Language.factory(
    "spg",
    default_config=_DEFAULTS,
    assigns=[*(f"token.{name}" for name in _FILLED), "doc.ents", "doc.spans"],
)
def make(nlp: Language, name: str, model: Any, beam: int, device: str, precision: str) -> Component:
    return Component(model, beam, device, precision)

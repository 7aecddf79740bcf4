"""What a model gives for a string: a document of sentences that know their words."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from attrs import field, frozen

from spg.console import inert, table
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.extras import SPANS
from spg.core.format import listed_confidences
from spg.core.prediction import Confidences
from spg.data import ConllFormat
from spg.model.conversions import nltk_view, spacy_doc
from spg.model.steps import Step, attributes_of

_DRAWN_SENTENCES, _DRAWN_WORDS = 10, 100


class Word(NamedTuple):
    """`text[start:end]` is the word, or its whole token if that is not spelled as its words are.

    `id` and `head` count from 1 within the sentence, and a root's head is 0. `entity` is an IOB2
    tag. What the model does not predict is None.
    """

    id: int
    text: str
    start: int
    end: int
    lemma: str | None = None
    upos: str | None = None
    xpos: str | None = None
    feats: str | None = None
    head: int | None = None
    deprel: str | None = None
    entity: str | None = None


class Span(NamedTuple):
    """An entity, a phrase, a role or a mention, from the character `start` up to `end`.

    It covers `document.words[first_word:end_word]`. Spans that belong together, as the roles of one
    predicate and the mentions of one entity do, have the same `group`.
    """

    label: str
    text: str
    start: int
    end: int
    first_word: int
    end_word: int
    group: int | None = None
    confidence: float | None = None


class Link(NamedTuple):
    """A relation from one span to another."""

    label: str
    head: Span
    tail: Span
    confidence: float | None = None


@frozen(repr=False)
class Result(Sequence[Word]):
    """One sentence: its `words`, its `text`, and the `output` that `predict` gives for the words.

    If it was asked for, `confidence[""]` has the probability of each `Part` of the output, and
    `confidence["upos"]` and so on that of a companion's. In a pipeline, these are of the last model
    that reads sentences, and `outputs` has each one's output by the name of its task.
    """

    words: tuple[Word, ...]
    text: str
    outputs: Mapping[str, Any] = field(hash=False)
    confidence: Confidences | None
    _example: Example = field(eq=False)
    _steps: Sequence[Step] = field(eq=False)

    @property
    def output(self) -> Any:
        return [*self.outputs.values()][-1] if self.outputs else [w.text for w in self.words]

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, number: Any) -> Any:
        return self.words[number]

    def __repr__(self) -> str:
        return f"<Result {self.text!r:.70}>"

    def __str__(self) -> str:
        """A table of the words and, where an output is more than that, its task's format."""
        shown = [
            inert(step.task.format().write(step.example, step.prediction.output).rstrip("\n"))
            for step, output in zip(self._steps, self.outputs.values(), strict=True)
            if hasattr(output, "pformat") or not step.attributes()
        ]
        if len(shown) < max(len(self._steps), 1):
            names = [name for name in Word._fields if name not in ("start", "end")]
            names = [name for name in names if getattr(self.words[0], name) is not None]
            rows = [[inert(str(getattr(word, name))) for name in names] for word in self.words]
            shown.insert(0, table([names, *rows], left=len(names)))
        return "\n".join(shown)

    def _repr_png_(self) -> bytes | None:
        return _png([self])

    def picture(self) -> Any:
        """A PIL image by the last model that draws one, or else None."""
        pictures = (
            task.draw(Example(example.sentence, prediction.output), prediction.output)
            for task, example, prediction in reversed(self._steps)
        )
        return next((picture for picture in pictures if picture is not None), None)

    def to_conllu(self) -> str:
        """An entity tag goes into MISC, as `NER=B-PER`."""
        attributes = attributes_of(self._steps)
        for task, example, prediction in reversed(self._steps):
            if isinstance(file_format := task.format(), ConllFormat):
                both = file_format.with_attributes(example, attributes), prediction.output
                if prediction.confidences:
                    return file_format.write_confident(*both, prediction.confidences)
                return file_format.write(*both)
        return ConllFormat.write_columns(ConllFormat.with_attributes(self._example, attributes), {})

    def to_nltk(self) -> Any:
        """A `Tree` of phrases, a `DependencyGraph`, a `Tree` of entities, or else tagged words."""
        return nltk_view(self.outputs.values(), self.words)

    def _as_dict(self) -> dict[str, Any]:
        words = list(map(_given, self.words))
        own: dict[str, Any] = {
            "start": self.words[0].start,
            "end": self.words[-1].end,
            "words": words,
        }
        for step, (name, output) in zip(self._steps, self.outputs.items(), strict=True):
            has_spans = step.task.span_group not in (None, SPANS)
            if not (has_spans or step.attributes()):
                own.setdefault("outputs", {})[name] = json.loads(json.dumps(output, default=str))
            for head, parts in (step.prediction.confidences or {}).items():
                if has_spans and not head:
                    continue
                if len({part.start for part in parts}) < len(parts):  # A word holds only one.
                    listed = json.loads(json.dumps(listed_confidences({"": parts}), default=str))
                    own.setdefault("confidence", {})[head or name] = listed
                    continue
                for part, value in parts.items():
                    words[part.start].setdefault("confidence", {})[head or name] = value
        return own


@frozen(repr=False)
class Document(Sequence[Result]):
    """A `text`, its `sentences`, its `spans` by their kind, such as "entities", and `relations`."""

    text: str
    sentences: tuple[Result, ...]
    spans: Mapping[str, list[Span]] = field(hash=False)
    relations: list[Link] = field(factory=list, hash=False)

    @cached_property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def entities(self) -> list[Span]:
        return self.spans.get("entities", [])

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, number: Any) -> Any:
        return self.sentences[number]

    def __repr__(self) -> str:
        return f"<Document of {len(self):,} sentences: {self.text[:50]!r}>"

    def __str__(self) -> str:
        """The sentences, and then any spans that reach across them."""
        shown = list(map(str, self.sentences))
        told = {step.task.span_group for sentence in self.sentences[:1] for step in sentence._steps}
        for name in self.spans.keys() - told:
            rows = [[str(span.group), inert(span.text)] for span in self.spans[name]]
            shown.append(table([["group", name], *rows], left=2))
        return "\n\n".join(shown)

    def _repr_png_(self) -> bytes | None:
        return _png(self.sentences[:_DRAWN_SENTENCES])

    def to_dict(self) -> dict[str, Any]:
        """Only what JSON can hold, as `spg predict --json` writes it."""
        spans = {name: list(map(_given, own)) for name, own in self.spans.items()}
        spans |= {"relations": list(map(_given, self.relations))} if self.relations else {}
        return {"text": self.text, "sentences": [s._as_dict() for s in self.sentences], **spans}

    def to_conllu(self) -> str:
        return "".join(sentence.to_conllu() for sentence in self.sentences)

    def to_nltk(self) -> list[Any]:
        return [sentence.to_nltk() for sentence in self.sentences]

    def to_spacy(self, vocab: Any = None) -> Any:
        """A spaCy `Doc` with this text, but for whitespace and respelled multiword tokens."""
        try:
            return spacy_doc(self, vocab)
        except ImportError:
            raise SpgError("to_spacy needs spaCy; pip install spacy") from None


def _given(record: Word | Span | Link) -> dict[str, Any]:
    pairs = zip(record._fields, record, strict=True)
    return {name: _given(v) if type(v) is Span else v for name, v in pairs if v is not None}


def _png(sentences: Sequence[Result]) -> bytes | None:
    from PIL import Image

    drawn = (sentence.picture() for sentence in sentences if len(sentence) <= _DRAWN_WORDS)
    if not (pictures := [picture for picture in drawn if picture is not None]):
        return None
    size = max(p.width for p in pictures), sum(p.height for p in pictures)
    page, top = Image.new("RGB", size, "white"), 0
    for picture in pictures:
        page.paste(picture, (0, top))
        top += picture.height
    page.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()

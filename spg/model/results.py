"""What a model gives for a string: a document of sentences that know their words."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any, Self
from unicodedata import normalize

from attrs import field, fields, frozen

from spg.console import inert, table
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.prediction import Confidences, Prediction
from spg.core.task import Task
from spg.data import ConllColumn, ConllFormat, ConllRows
from spg.model.conversions import conll_rows, nltk_view, spacy_doc

_DRAWN_SENTENCES, _DRAWN_WORDS = 10, 100
_NOT_SPACE = re.compile(r"[^\s\ufeff]|(?<=.)\ufeff", re.DOTALL)


@frozen
class Word:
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


@frozen(repr=False)
class Result(Sequence[Word]):
    """One sentence: its `words`, its `text`, and the `output` that `predict` gives for the words.

    If it was asked for, `confidence[""]` has the probability of each `Part` of the output, and
    `confidence["upos"]` and so on that of a companion's.
    """

    words: tuple[Word, ...]
    text: str
    output: Any
    confidence: Confidences | None
    _task: Task = field(eq=False)
    _example: Example = field(eq=False)
    _raw: Any = field(eq=False)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, number: Any) -> Any:
        return self.words[number]

    def __repr__(self) -> str:
        return f"<Result {self.text!r:.70}>"

    def __str__(self) -> str:
        """A table of the words or, if the output is more than that, the task's format."""
        is_tabular = self._raw is None or self._task.attributes(self._example, self._raw)
        if hasattr(self.output, "pformat") or not is_tabular:
            return inert(self._task.format().write(self._example, self._raw).rstrip("\n"))
        names = [f.name for f in fields(Word) if f.name not in ("start", "end")]
        names = [name for name in names if getattr(self.words[0], name) is not None]
        rows = [[inert(str(getattr(word, name))) for name in names] for word in self.words]
        return table([names, *rows], left=len(names))

    def _repr_png_(self) -> bytes | None:
        return _png([self])

    def picture(self) -> Any:
        """A PIL image, or None if the task draws none."""
        if self._raw is None:
            return None
        return self._task.draw(Example(self._example.sentence, self._raw), self._raw)

    def to_conllu(self) -> str:
        file_format = self._task.format()
        if not isinstance(file_format, ConllFormat):
            return conll_rows(self._example, self.words)
        if self.confidence:
            return file_format.write_confident(self._example, self._raw, self.confidence)
        return file_format.write(self._example, self._raw)

    def to_nltk(self) -> Any:
        """A `DependencyGraph`, a `Tree` of phrases or of entities, or else tagged words."""
        return nltk_view(self.output, self.words)


@frozen(repr=False)
class Document(Sequence[Result]):
    """A `text` and its `sentences`."""

    text: str
    sentences: tuple[Result, ...]

    @classmethod
    def of(cls, task: Task, text: str, pairs: Sequence[tuple[Example, Prediction]]) -> Self:
        sentences, position = [], 0
        for given, prediction in pairs:
            example, output = prediction.view(given), prediction.output
            spans = list(_spans(example, text, position))
            position, sentence = spans[-1][1], example.sentence
            columns = {} if output is None else task.attributes(example, output)
            words = tuple(
                Word(n + 1, word, *spans[n], **{name: cells[n] for name, cells in columns.items()})
                for n, word in enumerate(sentence.words)
            )
            shown = list(sentence.words) if output is None else task.present(output, sentence)
            public = words, text[spans[0][0] : position], shown, prediction.confidences
            sentences.append(Result(*public, task, example, output))
        return cls(text, tuple(sentences))

    @property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence]

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, number: Any) -> Any:
        return self.sentences[number]

    def __repr__(self) -> str:
        return f"<Document of {len(self):,} sentences: {self.text[:50]!r}>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.sentences))

    def _repr_png_(self) -> bytes | None:
        return _png(self.sentences[:_DRAWN_SENTENCES])

    def to_conllu(self) -> str:
        return "".join(sentence.to_conllu() for sentence in self.sentences)

    def to_nltk(self) -> list[Any]:
        return [sentence.to_nltk() for sentence in self.sentences]

    def to_spacy(self, vocab: Any = None) -> Any:
        """A spaCy `Doc` with this text, but for whitespace and respelled multiword tokens."""
        try:
            return spacy_doc([sentence.words for sentence in self.sentences], vocab)
        except ImportError:
            raise SpgError("to_spacy needs spaCy; pip install spacy") from None


def _spans(example: Example, text: str, position: int) -> Iterator[tuple[int, int]]:
    """Where each word lies in the text, from a position on."""
    tokens = [(word, [word]) for word in example.sentence.words]
    if isinstance(rows := example.source, ConllRows):
        form = ConllColumn.FORM
        tokens = [(cells[form], [word[form] for word in words]) for cells, words in rows.tokens()]
    for token, words in tokens:
        for piece in words if "".join(words) == token else [token]:
            start, position = _span(piece, text, position)
            yield from [(start, position)] * (1 if piece is not token else len(words))


def _span(piece: str, text: str, position: int) -> tuple[int, int]:
    """Its accents may have been composed, but decomposed it is as long as its source."""
    missing, start = len(normalize("NFD", "".join(piece.split()))), None
    for match in _NOT_SPACE.finditer(text, position):
        if missing <= 0:
            break
        missing -= len(normalize("NFD", match[0]))
        start, position = match.start() if start is None else start, match.end()
    return position if start is None else start, position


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

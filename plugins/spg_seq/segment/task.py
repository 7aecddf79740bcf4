"""The task `seq.segment`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NoReturn

from attrs import evolve

from spg import Example, Line, Part, Segmenter, Sentence, SpgError, Tally, draw_parts, marks
from spg_seq.segment import stream
from spg_seq.segment.characters import Token, as_input, forms
from spg_seq.segment.cutter import Cutter
from spg_seq.segment.files import ParagraphFormat, running_text
from spg_seq.segment.multiwords import dictionary
from spg_seq.segment.sample import paragraph_corpus, tiny_corpus
from spg_seq.segment.scores import SegmentScores
from spg_seq.segment.spacing import respaced
from spg_seq.tasks import SequenceOptions, TreebankTask

_PIECE = 160
"""Training cuts paragraphs to about this many characters, for a batch to have many rows."""


class SegmentTask(TreebankTask, Segmenter):
    name = "seq.segment"
    summary = "raw text into sentences, tokens and words, learned from CoNLL-U files"
    Options = SequenceOptions
    pieces = staticmethod(stream.windows)
    sentences = staticmethod(stream.sentences)
    sample = staticmethod(paragraph_corpus)
    tiny_examples = staticmethod(tiny_corpus)

    @classmethod
    def defaults(cls, encoder: str, algo: str) -> Mapping[str, Any]:
        widths = {"use_tags": True, "word_width": 32, "tag_width": 16, "spelling_width": 0}
        characters = widths | {"min_count": 2, "word_dropout": 0.02, "dropout": 0.1}
        policy = {"hidden": 64, "hidden_dropout": 0.1}
        schedule = {"batch_words": 3072, "pretrain_epochs": 12, "pretrain_learning_rate": 1e-2}
        if encoder == "chen-manning":  # It has no context.
            return characters | policy | schedule | {"window": 6}
        if encoder == "bilstm":
            return characters | policy | schedule | {"layers": 1, "lstm_width": 64}
        return {}

    @classmethod
    def preset(cls, name: str, encoder: str) -> Mapping[str, Any]:
        """It is small already, and a pretrained encoder reads no single characters."""
        return {}

    def format(self) -> ParagraphFormat:
        return ParagraphFormat()

    def metric(self) -> SegmentScores:
        return SegmentScores()

    def select(self, examples: Sequence[Example], tally: Tally) -> Sequence[Example]:
        is_tokenised = all(
            form.endswith(" ") for e in examples for form, _ in forms(e.sentence.words, e.gold)
        )
        return [piece for e in examples for piece in _pieces(respaced(e, is_tokenised))]

    def inventory(self, examples: Sequence[Example]) -> dict[str, Any]:
        tokens = [
            (form.rstrip(), words)
            for e in examples
            for form, words in forms(e.sentence.words, e.gold)
        ]
        return {
            "multiwords": dictionary(token for token in tokens if token[1]),
            "spaces": any(" " in form for form, _ in tokens),
        }

    def grow_inventory(
        self, inventory: Mapping[str, Any], found: Mapping[str, Any]
    ) -> dict[str, Any]:
        """A known token keeps its expansion."""
        known = inventory["multiwords"]
        new = {token: words for token, words in found["multiwords"].items() if token not in known}
        return {"multiwords": known | new, "spaces": inventory["spaces"] or found["spaces"]}

    def mdp(self, inventory: Mapping[str, Any]) -> Cutter:
        return Cutter(inventory, self.options.window)

    def python_input(self, item: Any) -> Any:
        if not isinstance(item, Sentence):
            raise SpgError(f"a segmenter takes strings, not {type(item).__name__}")
        return item

    def slot(self, part: Part) -> NoReturn:
        raise SpgError("a segmenter takes no feedback; correct its CoNLL-U and train with --init")

    def draw(self, example: Example, output: Any) -> Any:
        found, wanted = (
            [
                Part("end" * token.ends_sentence, a.end, token.end)
                for a, token in pairwise([Token(0), *own])
            ]
            for own in (output, example.gold or output)
        )
        return draw_parts(example.sentence.words, marks(found, wanted))

    def text(self, sentences: Iterable[Example]) -> Iterator[Line]:
        number = 1
        for rows in (example.source for example in sentences):
            if rows.comment("newpar") is not None or rows.comment("newdoc") is not None:
                yield Line(number + 1, "")
                number += 2
            yield Line(number, running_text(rows))


def _pieces(example: Example) -> Iterator[Example]:
    """A piece may end within a sentence. That teaches nothing, as its last action is forced."""
    text, start, tokens = example.sentence.words, 0, []
    for end, words, ends_sentence in example.gold:
        is_last = end == len(text) or (end - start >= _PIECE and len(text) - end > _PIECE // 4)
        tokens.append(Token(end - start, words, ends_sentence or is_last))
        if is_last:
            yield evolve(example, sentence=as_input(text[start:end]), gold=tuple(tokens))
            start, tokens = end, []

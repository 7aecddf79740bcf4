"""The encoders that are trained from scratch."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from attrs import frozen

from spg.core.example import Sentence
from spg.core.policy import Encoder, TokenVectors
from spg.core.settings import setting
from spg.nn.bilstm import BiLSTM
from spg.nn.lexicon import Lexicon, LexiconOptions


class ChenManningEncoder(Encoder):
    name = "chen-manning"
    summary = "word and tag embeddings without context; the fastest"
    Options: ClassVar[type] = LexiconOptions
    defaults: ClassVar[Mapping[str, Any]] = {
        "use_tags": True,
        "word_width": 50,
        "spelling_width": 0,
    }

    def __init__(self, inventory: Mapping[str, Any], options: LexiconOptions) -> None:
        super().__init__(inventory, options)
        self.lexicon = Lexicon(inventory, options)
        self.width = self.lexicon.width
        self.needs_tags = options.use_tags

    @classmethod
    def inventory(
        cls, sentences: Sequence[Sentence], options: LexiconOptions, argument: str
    ) -> dict[str, Any]:
        return Lexicon.inventory(sentences, options)

    def load_pretrained(self) -> None:
        self.lexicon.load_pretrained()

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        return self.lexicon(sentences, per_occurrence=False)


@frozen
class BiLSTMOptions(LexiconOptions):
    layers: int = setting(2, "BiLSTM layers", minimum=1, fixed=True)
    lstm_width: int = setting(160, "BiLSTM units in each direction", minimum=1, fixed=True)


class BiLSTMEncoder(ChenManningEncoder):
    name = "bilstm"
    summary = "a BiLSTM over words and characters; it reads tags only with --use-tags"
    Options = BiLSTMOptions
    defaults: ClassVar[Mapping[str, Any]] = {"dropout": 0.3, "word_dropout": 0.2}

    def __init__(self, inventory: Mapping[str, Any], options: BiLSTMOptions) -> None:
        super().__init__(inventory, options)
        self.bilstm = BiLSTM(self.width, options.lstm_width, options.layers, options.dropout)
        self.width = self.bilstm.width

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        return self.bilstm(self.lexicon(sentences, per_occurrence=True))

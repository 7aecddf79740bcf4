"""The encoders that are trained from scratch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from attrs import evolve, frozen

from spg.core.example import Sentence
from spg.core.growth import merged
from spg.core.policy import Encoder, TokenVectors
from spg.core.settings import MAX_LAYERS, setting, width
from spg.nn.bilstm import BiLSTM
from spg.nn.lexicon import Lexicon, LexiconOptions
from spg.nn.resizable import carry_over


class ChenManningEncoder(Encoder):
    name = "chen-manning"
    summary = "word and tag embeddings without context; the fastest"
    Options: ClassVar[type] = LexiconOptions
    defaults: ClassVar[Mapping[str, Any]] = {
        "use_tags": True,
        "word_width": 50,
        "spelling_width": 0,
    }
    text_defaults: ClassVar[Mapping[str, Any]] = {"min_count": 3, "dropout": 0.1}
    inherit_weights = carry_over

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

    def grow_inventory(
        self, inventory: dict[str, Any], sentences: Sequence[Sentence]
    ) -> dict[str, Any]:
        # A new pretrained vector would change what the model predicts, and needs their file.
        found = Lexicon.inventory(sentences, evolve(self.lexicon.options, vectors=None))
        if not self.lexicon.options.spelling_width:
            del found["characters"]
        return merged(inventory, found)

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        return self.lexicon(sentences, per_occurrence=False)


@frozen
class BiLSTMOptions(LexiconOptions):
    layers: int = setting(2, "BiLSTM layers", minimum=1, maximum=MAX_LAYERS, fixed=True)
    lstm_width: int = width(160, "BiLSTM units in each direction")


class BiLSTMEncoder(ChenManningEncoder):
    name = "bilstm"
    summary = "a BiLSTM over words and characters; it reads tags only with --use-tags"
    Options = BiLSTMOptions
    defaults: ClassVar[Mapping[str, Any]] = {"dropout": 0.3, "word_dropout": 0.2}
    text_defaults: ClassVar[Mapping[str, Any]] = {
        "min_count": 2,
        "lstm_width": 192,
        "dropout": 0.2,
        "word_dropout": 0.1,
    }
    verifier_defaults: ClassVar[Mapping[str, Any]] = {
        "word_width": 64,
        "spelling_width": 32,
        "layers": 1,
        "lstm_width": 96,
        "dropout": 0.1,
        "word_dropout": 0.05,
        "pretrain_learning_rate": 4e-3,
    }

    def __init__(self, inventory: Mapping[str, Any], options: BiLSTMOptions) -> None:
        super().__init__(inventory, options)
        self.bilstm = BiLSTM(self.width, options.lstm_width, options.layers, options.dropout)
        self.width = self.bilstm.width

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        return self.bilstm(self.lexicon(sentences, per_occurrence=True))

    def forward_with_fields(
        self, sentences: Sequence[Sentence], add_fields: Callable[[TokenVectors], TokenVectors]
    ) -> TokenVectors:
        return self.bilstm(add_fields(self.lexicon(sentences, per_occurrence=True)))

    def fields_width(self) -> int:
        return self.lexicon.width

"""The encoders that are trained from scratch."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from attrs import frozen
from torch import nn

from spg.core.example import Sentence
from spg.core.policy import Encoder, TokenVectors
from spg.core.settings import setting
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
        vectors, index = self.lexicon(sentences, per_occurrence=False)
        return TokenVectors(vectors, index, np.array([len(sentence) for sentence in sentences]))


@frozen
class BiLSTMOptions(LexiconOptions):
    layers: int = setting(2, "BiLSTM layers", minimum=1, fixed=True)
    lstm_width: int = setting(160, "BiLSTM units in each direction", minimum=1, fixed=True)


class BiLSTMEncoder(ChenManningEncoder):
    """A token's vector is its forward state, then its backward state."""

    name = "bilstm"
    summary = "a BiLSTM over words and characters; it reads tags only with --use-tags"
    Options = BiLSTMOptions
    defaults: ClassVar[Mapping[str, Any]] = {"dropout": 0.3, "word_dropout": 0.2}

    def __init__(self, inventory: Mapping[str, Any], options: BiLSTMOptions) -> None:
        super().__init__(inventory, options)
        self.width = 2 * options.lstm_width
        widths = [self.lexicon.width] + [self.width] * (options.layers - 1)
        self.forwards = nn.ModuleList(_lstm(width, options.lstm_width) for width in widths)
        self.backwards = nn.ModuleList(_lstm(width, options.lstm_width) for width in widths)

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        vectors, index = self.lexicon(sentences, per_occurrence=True)
        lengths = np.array([len(sentence) for sentence in sentences])
        count, steps = index.shape

        # Packed sequences are slow on the CPU. Reversing each sentence in place keeps its padding
        # behind it in both directions, where it affects nothing.
        step, last = np.arange(steps)[:, None], lengths + 1
        mirrored = np.where(step <= last, last - step, step) * count + np.arange(count)
        rows = torch.from_numpy(np.stack([index.T.ravel(), mirrored.ravel()])).to(vectors.device)
        states, mirror = vectors.index_select(0, rows[0]), rows[1]
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            ahead = forward(states.view(steps, count, -1))[0].flatten(0, 1)
            behind = backward(states.index_select(0, mirror).view(steps, count, -1))[0]
            behind = behind.flatten(0, 1).index_select(0, mirror)
            states = self.lexicon.drop(torch.cat([ahead, behind], dim=1))

        index = (np.minimum(step, last) * count + np.arange(count)).T
        return TokenVectors(states, np.ascontiguousarray(index), lengths)


def _lstm(inputs: int, units: int) -> nn.LSTM:
    lstm = nn.LSTM(inputs, units)
    for name, parameter in lstm.named_parameters():
        if name.startswith("weight"):
            nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        else:
            nn.init.zeros_(parameter)
    return lstm

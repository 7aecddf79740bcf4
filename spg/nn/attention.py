"""A policy over candidates whose state also attends to the whole input."""

from typing import Any

import numpy as np
import torch
from attrs import asdict, define
from torch import Tensor, nn

from spg.core.policy import TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.candidates import CandidateEncoding, CandidatePolicy
from spg.nn.pointer import BySentence

_KEY_WIDTH = 64


@define(eq=False, kw_only=True)
class AttentionEncoding(CandidateEncoding):
    """`keys` and `values` are [sentences, positions, width]."""

    keys: Tensor
    values: Tensor
    is_word: Tensor


class AttentionPolicy(CandidatePolicy):
    """For choices that rest on words which no slot can know in advance."""

    def _add_scorers(self, token_width: int, options: PolicyOptions) -> None:
        super()._add_scorers(token_width, options)
        self.query = nn.Linear(options.hidden, _KEY_WIDTH)
        self.keys_and_values = nn.Linear(token_width, _KEY_WIDTH + options.hidden)

    def encode(self, tokens: TokenVectors) -> AttentionEncoding:
        projected = self.keys_and_values(tokens.vectors).float()
        index = torch.from_numpy(tokens.index).to(projected.device)
        keys, values = nn.functional.embedding(index, projected).tensor_split([_KEY_WIDTH], dim=2)
        is_word = torch.from_numpy(np.arange(index.shape[1]) <= tokens.lengths[:, None])
        slots = asdict(super().encode(tokens), recurse=False)
        return AttentionEncoding(**slots, keys=keys, values=values, is_word=is_word.to(keys.device))

    def _state(self, encoding: Any, visits: Visits, memory: Any) -> Tensor:
        hidden, example = super()._state(encoding, visits, memory), visits.example[visits.undecided]
        by_sentence = BySentence(example, len(encoding.keys), hidden.device)
        scores = by_sentence.multiply(self.query(hidden).float(), encoding.keys.mT)
        is_word = encoding.is_word[torch.from_numpy(example).to(hidden.device)]
        weights = (scores * _KEY_WIDTH**-0.5).masked_fill(~is_word, -torch.inf).softmax(dim=1)
        return hidden + by_sentence.multiply(weights, encoding.values)

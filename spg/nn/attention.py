"""A policy over candidates whose state also attends to the whole input."""

from typing import Any

import numpy as np
import torch
from attrs import asdict, define
from torch import Tensor, nn

from spg.core.policy import TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.candidates import CandidateEncoding, CandidatePolicy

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
        # The queries are laid out by sentence, so that no sentence's keys are copied.
        order = example.argsort(kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - np.searchsorted(example[order], example[order])
        sentences, most = len(encoding.keys), rank.max(initial=0) + 1
        cells = torch.from_numpy(example * most + rank).to(hidden.device)
        queries = self.query(hidden).float()
        grid = queries.new_zeros(sentences * most, _KEY_WIDTH).index_copy(0, cells, queries)
        scores = grid.view(sentences, most, -1) @ encoding.keys.mT * _KEY_WIDTH**-0.5
        weights = scores.masked_fill(~encoding.is_word[:, None], -torch.inf).softmax(dim=2)
        return hidden + (weights @ encoding.values).flatten(0, 1).index_select(0, cells)

"""A feed-forward policy whose actions point at words."""

from typing import Any

import numpy as np
import torch
from attrs import asdict, define
from torch import Tensor, nn

from spg.core.arrays import Ints
from spg.core.policy import TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.resizable import ResizableOutput
from spg.nn.slot_policy import SlotPolicy
from spg.nn.slots import SlotEncoding

_REACH = 8
"""Words that are further from the first slot count as equally far."""


@define(eq=False, kw_only=True)
class PointerEncoding(SlotEncoding):
    """`keys` and `values` are [sentences, words, hidden]."""

    keys: Tensor
    values: Tensor
    ordered: bool


class PointerPolicy(SlotPolicy):
    """Logits for `actions` fixed actions, then for each word of the batch's longest sentence.

    The hidden layer is a `SlotLayer` that also sees the mean of the words on offer. A word's logit
    is its match with that layer, plus a term for its distance from the word in the first slot.
    """

    def _add_scorers(self, token_width: int, options: PolicyOptions) -> None:
        self.words = nn.Linear(token_width, 2 * options.hidden)
        self.output = ResizableOutput(options.hidden, self.actions + 2 * _REACH + 1)

    def encode(self, tokens: TokenVectors) -> PointerEncoding:
        index = torch.from_numpy(tokens.index[:, 1:-1]).to(tokens.vectors.device)
        words = self.words(tokens.vectors).float().index_select(0, index.flatten())
        keys, values = words.view(*index.shape, -1).chunk(2, dim=2)
        slots = asdict(super().encode(tokens), recurse=False)
        return PointerEncoding(
            **slots, keys=keys.contiguous(), values=values.contiguous(), ordered=tokens.ordered
        )

    def score(self, encoding: PointerEncoding, visits: Visits, memory: Any) -> Tensor:
        rows, device = visits.undecided, encoding.keys.device
        recalled = self._recalled(encoding, visits, memory)
        if not len(rows):  # An empty slice of the graph, since a loss may be built on it.
            return encoding.keys.flatten()[:0].view(0, 1).expand(0, visits.legal.shape[1])
        example, observation = visits.example[rows], visits.observation[rows]
        by_sentence = BySentence(example, len(encoding.keys), device)

        offered = torch.from_numpy(visits.legal[rows, self.actions :]).to(device).float()
        shares = offered / offered.sum(dim=1, keepdim=True).clamp(min=1)
        mean = by_sentence.multiply(shares, encoding.values)
        hidden = self.slots(
            encoding, example, observation, mean if recalled is None else mean + recalled
        )

        matches = by_sentence.multiply(hidden, encoding.keys.transpose(1, 2))
        logits = self.output(hidden)
        offsets = np.arange(1, offered.shape[1] + 1) - observation[:, :1].clip(min=0)
        offsets *= encoding.ordered
        distances = torch.from_numpy(self.actions + _REACH + offsets.clip(-_REACH, _REACH))
        words = matches + logits.gather(1, distances.to(device))
        return torch.cat([logits[:, : self.actions], words], dim=1)


class BySentence:
    """Multiplies each row by its sentence's matrix, without copying a matrix for each row."""

    def __init__(self, example: Ints, sentences: int, device: torch.device) -> None:
        order, counts = np.argsort(example, kind="stable"), np.bincount(example)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        self._sentences, self._depth = sentences, int(counts.max(initial=1))
        self._places = torch.from_numpy(example * self._depth + rank).to(device)

    def multiply(self, rows: Tensor, matrices: Tensor) -> Tensor:
        padded = rows.new_zeros(self._sentences * self._depth, rows.shape[1])
        padded = padded.index_copy(0, self._places, rows).unflatten(0, (-1, self._depth))
        return padded.bmm(matrices).flatten(0, 1).index_select(0, self._places)

"""A recurrent memory of the actions so far, for the feed-forward policies."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.arrays import Ints
from spg.core.growth import Origins
from spg.core.policy import TokenVectors, Visits
from spg.nn.forest import ForestLSTM
from spg.nn.table import Table

_INPUT_WIDTH = 64


class History(nn.Module):
    """An LSTM down the prefix tree. Each step reads its action and the word in the first slot.

    Pointers and candidates all count as one action, so that word is what tells them apart.
    """

    def __init__(self, token_width: int, actions: int, hidden: int) -> None:
        super().__init__()
        self.actions = nn.Embedding(actions + 2, _INPUT_WIDTH)
        self.words = nn.Linear(token_width, _INPUT_WIDTH)
        self.lstm = ForestLSTM(2 * _INPUT_WIDTH, hidden)
        self.summary = nn.Linear(hidden, hidden, bias=False)

    def encode(self, tokens: TokenVectors) -> Tensor:
        return self.words(tokens.vectors).float()

    def memory(self) -> Table:
        """Row v + 1 is the state at node v."""
        return Table(self.summary.weight.new_zeros(1, 2 * self.lstm.width))

    def forward(self, words: Tensor, index: Ints, visits: Visits, memory: Table) -> Tensor:
        """[undecided, hidden], to be added to a hidden layer."""
        position = visits.observation[:, 0].clip(0, index.shape[1] - 1)
        action = np.minimum(visits.action + 1, self.actions.num_embeddings - 1)
        rows = torch.from_numpy(np.stack([action, index[visits.example, position]])).to(
            words.device
        )
        inputs = torch.cat([self.actions(rows[0]), words.index_select(0, rows[1])], dim=1)
        states = self.lstm.grow(memory, inputs, visits.parent + 1)[:, : self.lstm.width]
        return self.summary(states[torch.from_numpy(visits.undecided).to(words.device)])

    def resized(self, old: Self, origins: Origins) -> dict[str, Tensor]:
        return {"actions.weight": old.actions.weight[origins.rows(len(old.actions.weight), 1)]}

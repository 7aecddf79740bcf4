"""A feed-forward policy whose actions choose among things that the state offers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spg.core.policy import TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.slot_policy import SlotBasedPolicy
from spg.nn.slots import SlotEncoding, SlotLayer


class CandidateEncoding(NamedTuple):
    state: SlotEncoding
    candidate: SlotEncoding


class CandidatePolicy(SlotBasedPolicy[CandidateEncoding]):
    """Logits for `actions` fixed actions, then for each candidate: a span, a cluster or a rule.

    An observation has the state's columns, as for `SlotPolicy`, then as many for each candidate as
    `candidate_slots` and `candidate_symbols` say. Only legal candidates are read. Each gets a
    hidden layer of its own, which also sees the state's, and is matched against it.
    """

    def __init__(
        self,
        token_width: int,
        token_slots: int,
        symbols: Sequence[int],
        actions: int,
        candidate_slots: int,
        candidate_symbols: Sequence[int],
        options: PolicyOptions,
    ) -> None:
        super().__init__(token_width, token_slots, symbols, actions, options)
        self.actions = actions
        self._columns = token_slots + len(symbols), candidate_slots + len(candidate_symbols)
        self.candidate = SlotLayer(token_width, candidate_slots, candidate_symbols, options)
        self.context = nn.Linear(options.hidden, options.hidden, bias=False)
        self.output = nn.Linear(options.hidden, actions + options.hidden)

    def encode(self, tokens: TokenVectors) -> CandidateEncoding:
        return CandidateEncoding(self._encode_slots(tokens), self.candidate.encode(tokens))

    def score(self, encoding: CandidateEncoding, visits: Visits, memory: Any) -> Tensor:
        rows, (own, each) = visits.undecided, self._columns
        example, hidden = visits.example[rows], self._state(encoding, visits, memory)
        fixed, queries = self.output(hidden).tensor_split([self.actions], dim=1)
        logits = nn.functional.pad(fixed, (0, visits.legal.shape[1] - self.actions))

        owner, number = visits.legal[rows, self.actions :].nonzero()
        if not len(owner):
            return logits
        columns = own + each * number[:, None] + np.arange(each)
        described = visits.observation[rows[owner, None], columns]
        places = np.stack([owner, owner * logits.shape[1] + self.actions + number])
        owners, cells = torch.from_numpy(places).to(logits.device)
        context = self.context(hidden).index_select(0, owners)
        vectors = self.candidate(encoding.candidate, example[owner], described, context)
        scores = (vectors * queries.index_select(0, owners)).sum(dim=1)
        return logits.flatten().scatter(0, cells, scores).view_as(logits)

    def state_vectors(self, encoding: CandidateEncoding, visits: Visits) -> Tensor:
        rows = visits.undecided
        seen = visits.observation[rows, : self._columns[0]]
        return self.slots(encoding.state, visits.example[rows], seen)

    def _state(self, encoding: CandidateEncoding, visits: Visits, memory: Any) -> Tensor:
        rows, recalled = visits.undecided, self._recalled(encoding.state, visits, memory)
        seen = visits.observation[rows, : self._columns[0]]
        return self.slots(encoding.state, visits.example[rows], seen, recalled)

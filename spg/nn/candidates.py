"""A feed-forward policy whose actions choose among things that the state offers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from attrs import asdict, define
from torch import Tensor, nn

from spg.core.policy import TokenVectors, Visits
from spg.core.settings import PolicyOptions
from spg.nn.resizable import ResizableOutput
from spg.nn.slot_policy import SlotPolicy
from spg.nn.slots import SlotEncoding, SlotLayer


@define(eq=False, kw_only=True)
class CandidateEncoding(SlotEncoding):
    candidate: SlotEncoding


class CandidatePolicy(SlotPolicy):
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
        self._described_by = candidate_slots, candidate_symbols
        super().__init__(token_width, token_slots, symbols, actions, options)

    def _add_scorers(self, token_width: int, options: PolicyOptions) -> None:
        self.candidate = SlotLayer(token_width, *self._described_by, options)
        self.context = nn.Linear(options.hidden, options.hidden, bias=False)
        self.output = ResizableOutput(options.hidden, self.actions + options.hidden)

    def encode(self, tokens: TokenVectors) -> CandidateEncoding:
        slots = asdict(super().encode(tokens), recurse=False)
        return CandidateEncoding(**slots, candidate=self.candidate.encode(tokens))

    def score(self, encoding: CandidateEncoding, visits: Visits, memory: Any) -> Tensor:
        rows, own, each = visits.undecided, self.slots.columns, self.candidate.columns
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

    def _state(self, encoding: Any, visits: Visits, memory: Any) -> Tensor:
        rows, recalled = visits.undecided, self._recalled(encoding, visits, memory)
        seen = visits.observation[rows, : self.slots.columns]
        return self.slots(encoding, visits.example[rows], seen, recalled)

"""The policies of the two span parsers: one head for structure, and one for labels.

A span's features are differences of the vectors at its ends, so a linear layer over spans is a
linear layer over fenceposts. Each fencepost is projected once, and a state only gathers and adds.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spg import Bools, Ints, Likeliest, Policy, PolicyOptions, TokenVectors, Visits
from spg.nn import ResizableOutput, SlotEncoding, SlotLayer, carry_over
from spg_con.policies.fenceposts import Fenceposts
from spg_con.systems.chains import WIDTH_CLASS, WIDTH_CLASSES, ChainMDP
from spg_con.systems.span import FIRST_LABEL


class Encodings(NamedTuple):
    structure: SlotEncoding
    label: SlotEncoding


class _TwoHeads(Policy[Encodings]):
    """The structure head reads two adjacent spans, and the label head one."""

    span_columns: tuple[int, int, int]
    """Where an observation has the current span's ends and width."""
    choices: int
    """How many scores the structure head gives."""
    inherit_weights = carry_over

    def __init__(self, mdp: ChainMDP, fenceposts: Fenceposts, options: PolicyOptions) -> None:
        super().__init__()
        self.fenceposts = fenceposts
        self.structure = SlotLayer(fenceposts.width, 3, [WIDTH_CLASSES] * 2, options)
        self.structure_output = nn.Linear(options.hidden, self.choices)
        self.label = SlotLayer(fenceposts.width, 2, [WIDTH_CLASSES], options)
        self.label_output = ResizableOutput(options.hidden, len(mdp.symbols))

    def encode(self, tokens: TokenVectors) -> Encodings:
        fenceposts = self.fenceposts(tokens)
        return Encodings(self.structure.encode(fenceposts), self.label.encode(fenceposts))

    def state_vectors(self, encoding: Encodings, visits: Visits) -> Tensor:
        span = visits.observation[visits.undecided].take(self.span_columns, 1)
        return self.label(encoding.label, visits.example[visits.undecided], span)


class SpanPolicy(_TwoHeads):
    span_columns = 1, 2, 4
    choices = FIRST_LABEL

    def score(self, encoding: Encodings, visits: Visits, memory: None) -> Tensor:
        example, seen = visits.example[visits.undecided], visits.observation[visits.undecided]
        logits = self.label_output.weight.new_zeros((len(seen), visits.legal.shape[1]))
        if len(rows := np.flatnonzero(seen[:, 5] == 0)):
            spans, output = seen[rows, :5], self.structure_output
            scores = self.structure.logits(encoding.structure, example[rows], spans, output)
            logits[_index(rows, logits), :FIRST_LABEL] = scores
        if len(rows := np.flatnonzero(seen[:, 5])):
            span = seen[rows].take(self.span_columns, 1)
            scores = self.label.logits(encoding.label, example[rows], span, self.label_output)
            logits[_index(rows, logits), FIRST_LABEL:] = scores
        return logits

    def likeliest(self, encoding: Encodings) -> Likeliest | None:
        structure = self.structure.likeliest(encoding.structure, self.structure_output)
        label = self.label.likeliest(encoding.label, self.label_output, FIRST_LABEL)

        def choose(example: Ints, seen: Ints, legal: Bools) -> Ints:
            assert structure and label
            if seen[0, 5]:  # All rows are at the same step, so a label is due in all or in none.
                return label(example, seen.take(self.span_columns, 1), legal)
            return structure(example, seen[:, :5].copy(), legal)

        return choose if structure else None


class TopDownPolicy(_TwoHeads):
    """A split is a pointer: the structure head scores the two parts at each fencepost."""

    span_columns = 0, 1, 2
    choices = 1

    def score(self, encoding: Encodings, visits: Visits, memory: None) -> Tensor:
        example, seen = visits.example[visits.undecided], visits.observation[visits.undecided]
        logits = self.label_output.weight.new_zeros((len(seen), visits.legal.shape[1]))
        symbols = self.label_output.out_features
        if len(rows := np.flatnonzero(seen[:, 3] == 0)):
            span = seen[rows, :3]
            scores = self.label.logits(encoding.label, example[rows], span, self.label_output)
            logits[_index(rows, logits), :symbols] = scores
        rows, split = visits.legal[visits.undecided, symbols:].nonzero()
        if len(rows):
            start, end = seen[rows, 0], seen[rows, 1]
            parts = start, split, end, WIDTH_CLASS[split - start], WIDTH_CLASS[end - split]
            spans, output = np.stack(parts, 1), self.structure_output
            scores = self.structure.logits(encoding.structure, example[rows], spans, output)
            cells = torch.from_numpy(rows * logits.shape[1] + symbols + split).to(logits.device)
            logits.view(-1).scatter_(0, cells, scores[:, 0])
        return logits


def _index(rows: Ints, logits: Tensor) -> slice | Tensor:
    """One step of a rollout often has rows of a single kind, and a slice is faster to fill."""
    return slice(None) if len(rows) == len(logits) else torch.from_numpy(rows).to(logits.device)

"""A policy that reads the encoded sentence again for each predicate.

Marking the predicate in the input would run the whole encoder for each, and would need the
predicates before encoding. Here the encoder runs once, and only a small BiLSTM sees the mark.
"""

import numpy as np
import torch
from attrs import define, field
from torch import Tensor, nn

from spg import Ints, Policy, PolicyOptions, TokenVectors, Visits
from spg.nn import ResizableOutput, SlotEncoding, SlotLayer, carry_over
from spg_sem.roles.labeller import (
    DISTANCES,
    PREDICATE_SLOT,
    TOKEN_SLOTS,
    WORD_SLOT,
    RoleLabeller,
    distance_buckets,
)


@define(eq=False)
class RoleEncoding:
    """`as_word` and `as_predicate` are each token vector's two shares of the reader's input."""

    slots: SlotEncoding
    as_word: Tensor
    as_predicate: Tensor
    index: Ints
    lengths: Ints


@define(eq=False)
class Readings:
    """The reader's `states[row, word]`, and the row of each frame in progress, by its key."""

    states: Tensor
    rows: dict[int, int] = field(factory=dict)


class PredicateReader(nn.Module):
    """A BiLSTM over each word together with the predicate and its distance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.distances = nn.Embedding(DISTANCES, width)
        self.forwards, self.backwards = nn.LSTM(width, width), nn.LSTM(width, width)

    def forward(self, encoding: RoleEncoding, example: Ints, predicate: Ints) -> Tensor:
        """[frames, words, 2 * width]. `predicate` counts from 1, as in `TokenVectors`."""
        count, lengths = len(example), encoding.lengths[example]
        word = np.arange(lengths.max())[:, None]
        inputs = _rows(encoding.as_word, encoding.index[example, word + 1])
        inputs = inputs + _rows(encoding.as_predicate, encoding.index[example, predicate])
        inputs = inputs + _rows(self.distances.weight, distance_buckets(word + 1 - predicate))
        inputs = inputs.relu()
        # Reversing each sentence in place keeps its padding behind it, where it affects nothing.
        mirror = np.where(word < lengths, lengths - 1 - word, word) * count + np.arange(count)
        behind = self.backwards(_rows(inputs.flatten(0, 1), mirror))[0]
        states = [self.forwards(inputs)[0], _rows(behind.flatten(0, 1), mirror)]
        return torch.cat(states, dim=2).transpose(0, 1)


class RolePolicy(Policy[RoleEncoding]):
    inherit_weights = carry_over

    def __init__(
        self, mdp: RoleLabeller, token_width: int, width: int, options: PolicyOptions
    ) -> None:
        super().__init__()
        self.width = width
        self.slots = SlotLayer(token_width, TOKEN_SLOTS, mdp.symbols, options)
        # Without the norm, an encoder's small vectors would be lost beside the distances.
        self.project = nn.Sequential(nn.Linear(token_width, 2 * width), nn.LayerNorm(2 * width))
        self.reader = PredicateReader(width)
        self.summary = nn.Linear(2 * width, options.hidden, bias=False)
        self.output = ResizableOutput(options.hidden, len(mdp.names))

    def encode(self, tokens: TokenVectors) -> RoleEncoding:
        as_word, as_predicate = self.project(tokens.vectors).float().chunk(2, dim=1)
        slots = self.slots.encode(tokens)
        return RoleEncoding(slots, as_word, as_predicate, tokens.index, tokens.lengths)

    def memory(self, encoding: RoleEncoding) -> Readings:
        return Readings(encoding.as_word.new_zeros(0, encoding.lengths.max(), 2 * self.width))

    def score(self, encoding: RoleEncoding, visits: Visits, memory: Readings) -> Tensor:
        return self.output(self._hidden(encoding, visits, memory))

    def state_vectors(self, encoding: RoleEncoding, visits: Visits) -> Tensor:
        return self._hidden(encoding, visits, self.memory(encoding))

    def _hidden(self, encoding: RoleEncoding, visits: Visits, memory: Readings) -> Tensor:
        predicate = visits.observation[:, PREDICATE_SLOT]
        keys = np.where(predicate > 0, visits.example * encoding.index.shape[1] + predicate, 0)
        self._read(encoding, keys, memory)

        rows = visits.undecided
        example, seen, keys = visits.example[rows], visits.observation[rows], keys[rows]
        if not keys.any():
            return self.slots(encoding.slots, example, seen)
        frame = np.array([memory.rows.get(key, 0) for key in keys.tolist()])
        places = frame * memory.states.shape[1] + seen[:, WORD_SLOT] - 1
        read = _rows(memory.states.flatten(0, 1), places)
        if not keys.all():  # A row that is finding predicates has nothing to read.
            read = read * torch.from_numpy(keys > 0).to(read)[:, None]
        return self.slots(encoding.slots, example, seen, self.summary(read))

    def _read(self, encoding: RoleEncoding, keys: Ints, memory: Readings) -> None:
        """Run the reader for frames that are new. They take the rows of those that have ended."""
        wanted = set(keys.tolist()) - {0}
        if not (new := sorted(wanted - memory.rows.keys())):
            return
        if (lacking := len(wanted) - len(memory.states)) > 0:
            memory.states = nn.functional.pad(memory.states, (0, 0, 0, 0, 0, lacking))
        kept = {key: row for key, row in memory.rows.items() if key in wanted}
        free = sorted(set(range(len(memory.states))) - set(kept.values()))[: len(new)]
        states = self.reader(encoding, *np.divmod(np.array(new), encoding.index.shape[1]))
        memory.states[free, : states.shape[1]] = states
        memory.rows = kept | dict(zip(new, free, strict=True))


def _rows(table: Tensor, rows: Ints) -> Tensor:
    chosen = table.index_select(0, torch.from_numpy(rows.ravel()).to(table.device))
    return chosen.unflatten(0, rows.shape)

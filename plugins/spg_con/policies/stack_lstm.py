"""The stack LSTM of Dyer et al. (2016), over the prefix tree of a whole batch.

Every action pushes one item, so each node of the prefix tree is also a cell of the stack, and
points to the cell beneath it. Nothing is ever copied or popped. `score` evaluates the nodes that it
is handed in dependency order: phrases by height, stack cells by depth, the history by time.
"""

from itertools import pairwise
from typing import Self

import numpy as np
import torch
from attrs import define
from torch import Tensor, nn

from spg import Ints, Origins, Policy, PolicyOptions, TokenVectors, Visits, compiled
from spg.nn import (
    ForestLSTM,
    ResizableOutput,
    SlotEncoding,
    SlotLayer,
    Table,
    carry_over,
    dropout_mask,
)
from spg_con.policies.fenceposts import Fenceposts
from spg_con.systems.stack import FIRST_OPEN, REDUCE, SHIFT, StackMDP

_ACTION_WIDTH, _HISTORY_WIDTH = 16, 32
_BELOW, _ITEM, _LABEL, _HEIGHT = range(4)


@define(eq=False)
class StackEncoding:
    """`words` and `buffers` are [sentences, positions, width]. A buffer's position is the number
    of words left in it."""

    fenceposts: SlotEncoding
    words: Tensor
    buffers: Tensor
    lengths: Ints


@define(eq=False)
class StackMemory:
    """`items` has rows for the actions, the words, and then each phrase that has been composed.

    `cells` has a row for each node: the node beneath it, its item, its label if it is an open
    phrase, and its item's height. The states of node v are row v + 1 of `stack` and `history`.
    """

    items: Table
    stack: Table
    history: Table
    cells: Ints


class StackLstmPolicy(Policy[StackEncoding]):
    """Its hidden layer reads the stack, the buffer, the history, and the observed fenceposts."""

    inherit_weights = carry_over

    def __init__(
        self, mdp: StackMDP, fenceposts: Fenceposts, options: PolicyOptions, width: int
    ) -> None:
        super().__init__()
        self.adopts_first_child = mdp.adopts_first_child
        self.fenceposts = fenceposts
        self.width = width
        self.dropout = options.hidden_dropout
        self.word = nn.Linear(fenceposts.token_width, width)
        self.markers = nn.Parameter(torch.randn(mdp.actions, width) * 0.3)
        self.buffer = nn.LSTM(width, width, batch_first=True)
        self.stack = ForestLSTM(width, width)
        self.action = nn.Embedding(mdp.actions + 1, _ACTION_WIDTH)
        self.history = ForestLSTM(_ACTION_WIDTH, _HISTORY_WIDTH)
        # One group reads a phrase's children forwards and one backwards, both from its label.
        self.children_lstm = ForestLSTM(2 * width, 2 * (width // 2), groups=2)
        self.label_states = nn.Parameter(torch.randn(len(mdp.labels), 4 * (width // 2)) * 0.3)
        self.phrase = nn.Linear(self.children_lstm.width, width)
        self.summary = nn.Linear(2 * width + _HISTORY_WIDTH, options.hidden, bias=False)
        self.hidden = SlotLayer(fenceposts.width, 3, [], options)
        self.output = ResizableOutput(options.hidden, mdp.actions)

    def encode(self, tokens: TokenVectors) -> StackEncoding:
        device = tokens.vectors.device
        index = torch.from_numpy(tokens.index).to(device)
        words = nn.functional.embedding(index, self.word(tokens.vectors).float()).relu()
        if self.training and self.dropout:
            words = words * dropout_mask(words.shape, self.dropout, device)
        sentences, positions = tokens.index.shape
        backwards = np.maximum(tokens.lengths[:, None] + 1 - np.arange(positions), 0)
        backwards += positions * np.arange(sentences)[:, None]
        unread = nn.functional.embedding(
            torch.from_numpy(backwards).to(device), words.flatten(0, 1)
        )
        buffers = self.buffer(unread)[0].float().contiguous()
        return StackEncoding(
            self.hidden.encode(self.fenceposts(tokens)), words, buffers, tokens.lengths
        )

    def memory(self, encoding: StackEncoding) -> StackMemory:
        return StackMemory(
            Table(torch.cat([self.markers, encoding.words.flatten(0, 1)])),
            Table(self.markers.new_zeros((1, 2 * self.width))),
            Table(self.markers.new_zeros((1, 2 * _HISTORY_WIDTH))),
            np.empty((0, 4), np.int64),
        )

    def score(self, encoding: StackEncoding, visits: Visits, memory: StackMemory) -> Tensor:
        device, positions = self.markers.device, encoding.words.shape[1]
        shifted = visits.observation[:, 2]
        cells = self._push(memory, visits, len(self.markers) + visits.example * positions + shifted)
        items = memory.items.read(cells[:, _ITEM])
        stack = self.stack.grow(memory.stack, items, cells[:, _BELOW] + 1)
        actions = self.action(torch.from_numpy(visits.action + 1).to(device))
        history = self.history.grow(memory.history, actions, visits.parent + 1)

        rows = visits.undecided
        example = visits.example[rows]
        left = example * positions + encoding.lengths[example] - shifted[rows]
        recurrent = torch.cat([stack[:, : self.width], history[:, :_HISTORY_WIDTH]], 1)
        parts = [
            recurrent.index_select(0, torch.from_numpy(rows).to(device)),
            encoding.buffers.flatten(0, 1).index_select(0, torch.from_numpy(left).to(device)),
        ]
        summary = self.summary(torch.cat(parts, 1))
        return self.output(
            self.hidden(encoding.fenceposts, example, visits.observation[rows], summary)
        )

    def state_vectors(self, encoding: StackEncoding, visits: Visits) -> Tensor:
        rows = visits.undecided
        return self.hidden(encoding.fenceposts, visits.example[rows], visits.observation[rows])

    def resized(self, old: Self, origins: Origins) -> dict[str, Tensor]:
        return {
            "markers": old.markers[origins.actions],
            "action.weight": old.action.weight[origins.rows(len(old.action.weight), 1)],
            "label_states": old.label_states[np.array(origins.actions[FIRST_OPEN:]) - FIRST_OPEN],
        }

    def _push(self, memory: StackMemory, visits: Visits, last_word: Ints) -> Ints:
        """The cells of the visited nodes. The phrases that they close are composed."""
        start = len(memory.stack) - 1
        end = start + len(visits.action)
        if end > len(memory.cells):
            memory.cells = np.concatenate([memory.cells, np.empty((end, 4), np.int64)])
        closed, sizes, labels = _link(
            memory.cells, start, visits.parent, visits.action, last_word, self.adopts_first_child
        )
        if len(closed):
            children, parents, last, levels = _schedule(
                memory.cells,
                closed,
                visits.parent[closed - start],
                sizes,
                labels,
                len(self.label_states),
                len(memory.items),
            )
            last_children = torch.from_numpy(last).to(self.markers.device)
            for (phrase, child), (next_phrase, next_child) in pairwise(levels.tolist()):
                inputs = memory.items.read(children[child:next_child]).flatten(1)
                states = self.children_lstm(inputs, parents[child:next_child], self.label_states)
                states = states.index_select(0, last_children[phrase:next_phrase])
                memory.items.append(self.phrase(states[:, : self.children_lstm.width]).tanh())
        return memory.cells[start:end]


@compiled
def _link(
    cells: Ints, start: int, parent: Ints, action: Ints, last_word: Ints, adopts_first_child: bool
) -> tuple[Ints, Ints, Ints]:
    """Fill in the new cells, except the items of closed phrases.

    Returns the nodes that close a phrase, with its number of children and its label.
    """
    closed = start + np.flatnonzero(action == REDUCE)
    sizes, labels = np.zeros(len(closed), np.int64), np.empty(len(closed), np.int64)
    phrase = 0
    for row in range(len(action)):
        cell = cells[start + row]
        cell[_BELOW], cell[_LABEL], cell[_HEIGHT] = parent[row], action[row] - FIRST_OPEN, 0
        cell[_ITEM] = last_word[row] if action[row] == SHIFT else max(action[row], 0)
        if action[row] != REDUCE:
            continue
        top, label = parent[row], -1
        while True:
            popped = cells[top]
            if top >= start:  # Older phrases are composed already.
                cell[_HEIGHT] = max(cell[_HEIGHT], popped[_HEIGHT])
            top = popped[_BELOW]
            if popped[_LABEL] < 0:
                sizes[phrase] += 1
                if label >= 0:
                    break
            else:
                label = popped[_LABEL]
                if not adopts_first_child:
                    break
        cell[_BELOW], labels[phrase] = top, label
        cell[_HEIGHT] += 1
        phrase += 1
    return closed, sizes, labels


@compiled
def _schedule(
    cells: Ints, closed: Ints, tops: Ints, sizes: Ints, labels: Ints, seeds: int, first_item: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """Number the closed phrases' items, lowest first, and lay out the steps that compose them.

    Returns each step's two items (one for each direction) and its parent; each phrase's last step;
    and the first phrase and step of each height. Steps are numbered within their height.
    """
    children, parents = np.empty((sizes.sum(), 2), np.int64), np.empty(sizes.sum(), np.int64)
    last, levels = np.empty(len(closed), np.int64), np.empty((len(closed) + 1, 2), np.int64)
    by_height = np.argsort(cells[closed, _HEIGHT] * len(closed) + np.arange(len(closed)))
    step = height = 0
    for number, phrase in enumerate(by_height):
        cell, size, top = cells[closed[phrase]], sizes[phrase], tops[phrase]
        cell[_ITEM] = first_item + number
        if cell[_HEIGHT] > height:
            levels[height, 0], levels[height, 1] = number, step
            height += 1
        local = step - levels[height - 1, 1]
        for index in range(size):
            if cells[top, _LABEL] >= 0:  # In order, the marker stands after the first child.
                top = cells[top, _BELOW]
            children[step + size - 1 - index, 0] = children[step + index, 1] = cells[top, _ITEM]
            parents[step + index] = seeds + local + index - 1 if index else labels[phrase]
            top = cells[top, _BELOW]
        last[number] = local + size - 1
        step += size
    levels[height, 0], levels[height, 1] = len(closed), step
    return children, parents, last, levels[: height + 1]

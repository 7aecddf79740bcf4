"""Choosers that keep the k best prefixes of each sentence."""

import numpy as np

from spg.core.arrays import Bools, Floats, Ints, compiled
from spg.rollout.loop import Chooser, Frontier
from spg.rollout.noise import mix, uniform

_NOISE_BINS = 256
_NOISE_CEILINGS = np.append(-np.log(-np.log(np.arange(1, _NOISE_BINS) / _NOISE_BINS)), np.inf)
"""The most Gumbel noise that a uniform draw in each bin can give."""


class Beam(Chooser):
    """Beam search. Each sentence gets up to `width` trajectories, the likeliest first."""

    def __init__(self, sentences: int, width: int) -> None:
        self._keys: Floats = np.zeros(sentences)
        self._ended_keys = np.full((sentences, width), -np.inf)
        self._ended_nodes = np.full((sentences, width), -1, np.int64)

    def choose(self, frontier: Frontier) -> tuple[Ints, Ints]:
        return self._keep_best(frontier, self._keys[:, None] + frontier.log_probs)

    def leaves(self) -> Ints:
        return self._ended_nodes[self._ended_nodes >= 0]

    def keys(self) -> Floats:
        """What ranked each trajectory: for beam search, its log-probability."""
        return self._ended_keys[self._ended_nodes >= 0]

    def _keep_best(self, frontier: Frontier, child_keys: Floats) -> tuple[Ints, Ints]:
        rows, actions, self._keys = _select(
            frontier.state.example.astype(np.int64, copy=False),
            frontier.first_node,
            frontier.finished,
            frontier.legal,
            self._keys,
            child_keys,
            self._ended_keys,
            self._ended_nodes,
        )
        return rows, actions


class Distinct(Beam):
    """Sampling without replacement, by stochastic beam search (Kool et al. 2019).

    Each sentence gets `count` distinct trajectories, or all that it has. `seeds` has one entry for
    each sentence.
    """

    def __init__(self, seeds: Ints, count: int) -> None:
        super().__init__(len(seeds), count)
        self._seeds = seeds
        self._log_probs = np.zeros(len(seeds))

    def choose(self, frontier: Frontier) -> tuple[Ints, Ints]:
        log_probs = self._log_probs[:, None] + frontier.log_probs
        floors = self._floors(frontier.state.example)
        keys = _perturb(log_probs, frontier.legal, self._keys, floors, self._seeds)
        rows, actions = self._keep_best(frontier, keys)
        self._log_probs = log_probs[rows, actions]
        self._seeds = _child_seeds(self._seeds, rows, actions)
        return rows, actions

    def _floors(self, example: Ints) -> Floats:
        """Each row passes its key to a child, so nothing enters a full beam below its last key."""
        counts = np.bincount(example)[example]
        last = np.searchsorted(example, example, side="right") - 1
        return np.where(counts == self._ended_keys.shape[1], self._keys[last], -np.inf)


@compiled
def _perturb(
    log_probs: Floats, legal: Bools, parent_keys: Floats, floors: Floats, seeds: Ints
) -> Floats:
    """Add Gumbel noise, conditioned on each row's maximum being its parent's key.

    Logarithms are the main cost, so a key that must fall below its row's floor is left at -inf.
    """
    keys, draws = np.full(legal.shape, -np.inf), np.empty(legal.shape[1])
    ceilings = np.empty(legal.shape[1])
    for row, parent in enumerate(parent_keys):
        top = -np.inf
        for action in range(len(draws)):
            draws[action] = uniform(seeds[row], 2 * action)
            noise = _NOISE_CEILINGS[int(draws[action] * _NOISE_BINS)]
            ceilings[action] = log_probs[row, action] + noise
            if legal[row, action] and ceilings[action] >= top:
                top = max(top, log_probs[row, action] - np.log(-np.log(draws[action])))
        # The least unconditioned key that reaches the floor, with room for rounding.
        least = -np.logaddexp(np.log(-np.expm1(floors[row] - parent)) - floors[row], -top) - 1e-6
        for action in range(len(draws)):
            if legal[row, action] and not ceilings[action] < least:
                key = log_probs[row, action] - np.log(-np.log(draws[action]))
                # -log(exp(-parent) - exp(-top) + exp(-key)), without overflow.
                gap = -np.expm1(key - top)
                excess = parent - key + np.log(gap) if gap > 0 else -np.inf
                keys[row, action] = parent - max(excess, 0.0) - np.log1p(np.exp(-abs(excess)))
    return keys


@compiled
def _child_seeds(seeds: Ints, rows: Ints, actions: Ints) -> Ints:
    children = np.empty(len(rows), np.int64)
    for child in range(len(rows)):
        children[child] = mix(seeds[rows[child]], 2 * actions[child] + 1)
    return children


@compiled
def _insert(keys: Floats, items: Ints, key: float, item: int) -> None:
    """Put an item into a list of fixed length that is sorted best first; -1 marks a free place."""
    place = len(keys)
    while place > 0 and (items[place - 1] == -1 or key > keys[place - 1]):
        if place < len(keys):
            keys[place], items[place] = keys[place - 1], items[place - 1]
        place -= 1
    if place < len(keys):
        keys[place], items[place] = key, item


@compiled
def _select(
    example: Ints,
    first_node: int,
    finished: Bools,
    legal: Bools,
    keys: Floats,
    child_keys: Floats,
    ended_keys: Floats,
    ended_nodes: Ints,
) -> tuple[Ints, Ints, Floats]:
    """The best children of each sentence's rows. Finished trajectories compete for the places."""
    width, n_actions = ended_keys.shape[1], legal.shape[1]
    rows, actions = np.empty(ended_keys.size, np.int64), np.empty(ended_keys.size, np.int64)
    kept_keys = np.empty(ended_keys.size)
    best_keys, best = np.empty(width), np.empty(width, np.int64)
    count = start = 0
    while start < len(example):
        sentence, end = example[start], start
        while end < len(example) and example[end] == sentence:
            if finished[end]:
                _insert(ended_keys[sentence], ended_nodes[sentence], keys[end], first_node + end)
            end += 1
        for place in range(width):
            best_keys[place] = ended_keys[sentence, place]
            best[place] = -1 if ended_nodes[sentence, place] < 0 else -2
        for row in range(start, end):
            for action in range(n_actions):
                key = child_keys[row, action]
                if legal[row, action] and (best[-1] == -1 or key > best_keys[-1]):
                    _insert(best_keys, best, key, row * n_actions + action)
        for place in range(width):
            if best[place] >= 0:
                rows[count], actions[count] = divmod(best[place], n_actions)
                kept_keys[count] = best_keys[place]
                count += 1
        start = end
    return rows[:count], actions[:count], kept_keys[:count]

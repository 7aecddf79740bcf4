"""Grouping sentences of similar length, so that little of a batch is padding."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from spg.core.arrays import Ints

Item = TypeVar("Item")

_ENOUGH_ROWS, _MAX_GROWTH, _MAX_PADDED = 64, 7, 1.25


def batches_by_length(lengths: Ints, words: int, order: Ints | None = None) -> list[Ints]:
    """Cut the sentences into runs whose padded size is at most `words`, shortest first."""
    order = np.argsort(lengths, kind="stable") if order is None else order
    cuts, start, longest = [], 0, 0
    for position, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length)
        if position > start and (position - start + 1) * longest > words:
            cuts.append(position)
            start, longest = position, length
    return np.split(order, cuts) if len(order) else []


def prediction_batches(lengths: Ints, words: int) -> list[Ints]:
    """Like `batches_by_length`, but long sentences of similar length share a larger batch.

    A step has a fixed cost, which a handful of rows would not spread.
    """
    merged: list[Ints] = []
    for batch in batches_by_length(lengths, words):
        if merged and len(merged[-1]) < _ENOUGH_ROWS:
            joined = np.concatenate([merged[-1], batch])
            size = len(joined) * lengths[batch[-1]]
            if size <= min(_MAX_GROWTH * words, _MAX_PADDED * lengths[joined].sum()):
                merged[-1] = joined
                continue
        merged.append(batch)
    return merged


def shuffled_batches(lengths: Ints, words: int, rng: np.random.Generator) -> list[Ints]:
    """An epoch's batches. Their sizes are the same in every epoch; their members are not."""
    batches = batches_by_length(lengths, words, np.lexsort((rng.random(len(lengths)), lengths)))
    return [batches[number] for number in rng.permutation(len(batches))]


def random_batches(count: int, size: int, rng: np.random.Generator) -> list[Ints]:
    """An epoch's batches of `size` sentences of any length. The last may be smaller."""
    return np.split(rng.permutation(count), range(size, count, size))


def windows(items: Iterable[tuple[Item, int]], size: int) -> Iterator[list[Item]]:
    """Cut a stream of items with sizes into lists whose sizes add up to about `size`."""
    window, total = [], 0
    for item, item_size in items:
        window.append(item)
        total += item_size
        if total >= size:
            yield window
            window, total = [], 0
    if window:
        yield window

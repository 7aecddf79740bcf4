"""Counter-based random numbers.

A draw depends only on its seed and its counter, never on what was drawn before. A sentence thus
gets the same samples in any batch and on any worker.
"""

import numpy as np

from spg.core.arrays import Floats, Ints, compiled


@compiled
def mix(seed: int, counter: int) -> int:
    """A new seed, by the SplitMix64 function."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@compiled
def uniform(seed: int, counter: int) -> float:
    """A number strictly between 0 and 1."""
    return ((mix(seed, counter) >> 11) + 0.5) / 2.0**52


@compiled
def uniforms(seeds: Ints, counter: int) -> Floats:
    draws = np.empty(len(seeds))
    for index in range(len(seeds)):
        draws[index] = uniform(seeds[index], counter)
    return draws


@compiled
def spawn(seeds: Ints, counters: Ints) -> Ints:
    """[seeds * counters]: a new seed for each pair, grouped by the old seed."""
    children = np.empty((len(seeds), len(counters)), np.int64)
    for row in range(len(seeds)):
        for column in range(len(counters)):
            children[row, column] = mix(seeds[row], counters[column])
    return children.ravel()

"""RL-Memory's store of the best trajectories of each example (Le & Fokkens, Algorithm 1)."""

from collections.abc import Iterable, Mapping

import numpy as np

from spg.core.arrays import Ints

Remembered = dict[bytes, float]
"""Action sequences, as the bytes of int32 arrays, with their rewards."""


def packed(actions: Ints) -> bytes:
    return actions.astype(np.int32).tobytes()


def unpacked(actions: bytes) -> Ints:
    return np.frombuffer(actions, np.int32)


def updated(
    old: Remembered, forgotten: Iterable[bool], new: Iterable[tuple[bytes, float]], capacity: int
) -> Remembered:
    """Forget some sequences, then let each new one fill a free place or displace the worst."""
    kept = {path: old[path] for path, lost in zip(old, forgotten, strict=False) if not lost}
    for path, reward in new:
        if path in kept:
            continue
        if len(kept) == capacity:
            worst = min(kept, key=kept.__getitem__)
            if reward <= kept[worst]:
                continue
            del kept[worst]
        kept[path] = reward
    return kept


def to_arrays(memory: Mapping[int, Remembered]) -> dict[str, np.ndarray]:
    entries = [(i, path, reward) for i in sorted(memory) for path, reward in memory[i].items()]
    return {
        "ids": np.array([number for number, _, _ in entries], np.int64),
        "lengths": np.array([len(path) // 4 for _, path, _ in entries], np.int64),
        "actions": unpacked(b"".join(path for _, path, _ in entries)).copy(),
        "rewards": np.array([reward for _, _, reward in entries], np.float64),
    }


def from_arrays(arrays: Mapping[str, np.ndarray]) -> dict[int, Remembered]:
    memory: dict[int, Remembered] = {}
    paths = np.split(arrays["actions"], np.cumsum(arrays["lengths"]))[:-1]
    for number, path, reward in zip(arrays["ids"], paths, arrays["rewards"], strict=True):
        memory.setdefault(int(number), {})[packed(path)] = float(reward)
    return memory

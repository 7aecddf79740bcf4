"""Each example's best trajectories so far, and two rules for which of them to keep."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from spg.core.arrays import Bools, Floats, Ints
from spg.rollout import Rollout, Walk
from spg.trainers.batch import Batch

Paths = dict[bytes, float]
"""Distinct action sequences, as the bytes of int32 arrays, with their rewards."""


class Buffer(NamedTuple):
    """`floor` is the reward that a trajectory must beat to enter."""

    paths: Paths
    floor: float = math.inf

    def with_top(self, offered: Paths, capacity: int, forgotten: Bools) -> "Buffer":
        """Forget some, then let each fill a free place or displace the worst (Le & Fokkens)."""
        kept = dict(compress(self.paths.items(), ~forgotten))
        for path, reward in offered.items():
            kept[path] = reward
            if len(kept) > capacity:
                worst = min(kept, key=kept.__getitem__)
                del kept[worst if kept[worst] < reward else path]
        return Buffer(kept)

    def with_best(self, offered: Paths) -> "Buffer":
        """All that tie for the best reward so far, oldest first, if anything seen was worse.

        Only the order of rewards matters, so they may have any scale and sign.
        """
        paths = self.paths | offered
        best, floor = max(paths.values()), min(self.floor, *offered.values())
        if math.isclose(best, floor):
            return Buffer({}, floor)
        return Buffer({p: r for p, r in paths.items() if math.isclose(r, best)}, floor)

    def first(self, capacity: int) -> "Buffer":
        return Buffer(dict(list(self.paths.items())[:capacity]), self.floor)


class Buffers(dict[int, Buffer]):
    """By the example's number in the training set."""

    def store(self, batch: Batch, buffers: Sequence[Buffer]) -> None:
        """All workers must call it. An example may go to any of them next, so each keeps all."""
        if not batch.is_fresh:  # Generated examples never come again.
            self.update(batch.gather(list(zip(batch.ids.tolist(), buffers, strict=True))))

    def state(self) -> dict[str, np.ndarray]:
        numbers = sorted(self)
        owners, scripts, rewards = _flattened([self[number] for number in numbers])
        return {
            "ids": np.array(numbers, np.int64)[owners],
            "lengths": np.array([len(script) for script in scripts], np.int64),
            "actions": np.concatenate([np.zeros(0, np.int32), *scripts]),
            "rewards": rewards,
            "floors": np.array([(n, self[n].floor) for n in numbers], np.float64),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.update({int(n): Buffer({}, float(floor)) for n, floor in state.get("floors", ())})
        scripts = np.split(state["actions"], np.cumsum(state["lengths"]))[:-1]
        for number, script, reward in zip(state["ids"], scripts, state["rewards"], strict=True):
            self.setdefault(int(number), Buffer({})).paths[packed(script)] = float(reward)


def packed(actions: Ints) -> bytes:
    return actions.astype(np.int32).tobytes()


def offers(batch: Batch, rollout: Rollout, rewards: Floats) -> list[Paths]:
    """[examples]: the rollout's trajectories."""
    paths: list[Paths] = [{} for _ in batch.ids]
    for example, actions, reward in zip(rollout.example, rollout.actions(), rewards, strict=True):
        paths[example][packed(actions)] = float(reward)
    return paths


def replayed(batch: Batch, buffers: Sequence[Buffer]) -> tuple[Rollout, Floats]:
    """The trajectories in each example's buffer, and their rewards. Some buffer must have one."""
    examples, scripts, rewards = _flattened(buffers)
    return batch.roll_out(Walk(examples, scripts=scripts)), rewards


def _flattened(buffers: Sequence[Buffer]) -> tuple[Ints, list[Ints], Floats]:
    owners = np.array([n for n, buffer in enumerate(buffers) for _ in buffer.paths], np.int64)
    scripts = [np.frombuffer(path, np.int32) for buffer in buffers for path in buffer.paths]
    return owners, scripts, np.array([r for b in buffers for r in b.paths.values()], np.float64)

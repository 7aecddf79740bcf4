"""Candidate sets that several algorithms use."""

import numpy as np

from spg.core.arrays import Ints
from spg.rollout import Rule, Walk
from spg.trainers.batch import Batch


def walkers(batch: Batch, each: int, rule: Rule, gold: bool) -> Walk:
    """`each` walkers for every example. With `gold`, the first follows the static oracle."""
    scripts: list[Ints] | None = None
    if gold:
        free = [np.zeros(0, np.int64)] * (each - 1)
        scripts = [script for path in batch.gold_paths() for script in (path, *free)]
    return Walk(np.repeat(np.arange(len(batch)), each), rule, scripts)

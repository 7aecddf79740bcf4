"""`spg.compare`: a paired bootstrap over sentences. It needs no model, and no torch."""

from pathlib import Path
from typing import Any

import numpy as np

from spg.core.errors import SpgError
from spg.core.task import Task
from spg.model.scoring import aligned, scoring_task
from spg.reporting.significance import RESAMPLES, paired_bootstrap

_MAX_RESAMPLES = 10_000_000


def compare(
    task: str | type[Task],
    gold: str | Path,
    predicted_a: str | Path,
    predicted_b: str | Path,
    *,
    score: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 1,
    **settings: Any,
) -> dict[str, Any]:
    """B's score less A's, with its 95% interval and a two-sided p-value.

    `score` is by default the task's main one. `settings` are for reading and scoring.
    """
    if not 1 <= resamples <= _MAX_RESAMPLES:
        raise SpgError(f"--resamples must be from 1 to {_MAX_RESAMPLES:,}, not {resamples}")
    if seed < 0:
        raise SpgError(f"--seed must be at least 0, not {seed}")
    if str(gold) == "-":
        raise SpgError("GOLD is read twice, so it must be a file")
    chosen, reading = scoring_task(task, settings)
    metric, counts = chosen.metric(), []
    for predicted in (predicted_a, predicted_b):
        pairs = aligned(gold, predicted, chosen.format(), reading)
        counts.append(np.array([metric.count(guess.gold, truth) for truth, guess in pairs], float))
    if not len(counts[0]):
        raise SpgError(f"{gold} holds no sentences")
    return paired_bootstrap(metric, counts[0], counts[1], score, resamples, seed)

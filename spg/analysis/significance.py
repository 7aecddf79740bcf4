"""`spg.compare`: a paired bootstrap over sentences. It needs no model, and no torch."""

from pathlib import Path
from typing import Any

import numpy as np

from spg.core.arrays import Floats
from spg.core.errors import SpgError
from spg.core.reward import Metric
from spg.core.task import Task
from spg.model.scoring import aligned, scoring_task

RESAMPLES = 10_000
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
    return paired_bootstrap(metric, counts[0], counts[1], score or metric.key, resamples, seed)


def paired_bootstrap(
    metric: Metric, a: Floats, b: Floats, score: str, resamples: int = RESAMPLES, seed: int = 1
) -> dict[str, Any]:
    """`a` and `b` are [sentences, counts]. Each resample is scored as a corpus."""
    known = [
        name for name, v in metric.scores(a.sum(axis=0).tolist()).items() if isinstance(v, float)
    ]
    if score not in (*known, metric.key):
        raise SpgError(f"--score must be one of {', '.join(known)}, not {score!r}")

    def scores(weights: Floats) -> list[float]:
        return [float(metric.scores((weights @ counts).tolist())[score]) for counts in (a, b)]

    rng, size = np.random.default_rng(seed), len(a)
    first, second = scores(np.ones(size))
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(resamples))
    deltas = np.diff([scores(draw.astype(float)) for draw in draws]).ravel()
    delta = second - first
    # Moved to a mean of zero, the resamples show how far chance alone takes the difference.
    as_extreme = int((np.abs(deltas - delta) >= abs(delta) - 1e-9).sum())
    return {
        "score": score,
        "a": first,
        "b": second,
        "delta": delta,
        "interval": np.percentile(deltas, [2.5, 97.5]).tolist(),
        "p_value": (as_extreme + 1) / (resamples + 1),
        "sentences": size,
        "resamples": resamples,
    }

"""Whether two systems' scores on the same sentences differ by more than chance."""

from typing import Any

import numpy as np

from spg.core.arrays import Floats
from spg.core.errors import SpgError
from spg.core.reward import Metric

RESAMPLES = 10_000


def paired_bootstrap(
    metric: Metric,
    a: Floats,
    b: Floats,
    score: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 1,
) -> dict[str, Any]:
    """B's score less A's, with its 95% interval and a two-sided p-value.

    `a` and `b` are [sentences, counts]. Each resample is scored as a corpus. `better` is "a" or
    "b", or None for a tie and for a score other than the metric's key, whose direction is unknown.
    """
    score = metric.key if score is None else score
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
    better = "a" if (delta > 0) == metric.lower_is_better else "b"
    return {
        "score": score,
        "a": first,
        "b": second,
        "delta": delta,
        "better": better if delta and score == metric.key else None,
        "interval": np.percentile(deltas, [2.5, 97.5]).tolist(),
        "p_value": (as_extreme + 1) / (resamples + 1),
        "sentences": size,
        "resamples": resamples,
    }

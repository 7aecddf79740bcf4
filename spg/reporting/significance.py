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

    `a` and `b` are [sentences, counts], or [seeds, sentences, counts] for runs paired by seed,
    whose scores are averaged. `better` is "a" or "b", or None for a tie and for a score other than
    the metric's key, whose direction is unknown.
    """
    name = metric.key if score is None else score
    counts = np.array([a, b], float).reshape(2, -1, *np.shape(a)[-2:])
    _, seeds, size, _ = counts.shape
    whole = metric.scores(counts[0, 0].sum(axis=0).tolist())
    known = [key for key, value in whole.items() if isinstance(value, float)]
    if name not in (*known, metric.key):
        raise SpgError(f"--score must be one of {', '.join(known)}, not {name!r}")

    def scores(weights: Floats) -> list[list[float]]:
        """[2, seeds]. The weighted sentences are scored as a corpus."""
        return [[metric.scores(run)[name] for run in side] for side in (weights @ counts).tolist()]

    rng = np.random.default_rng(seed)
    first, second = np.array(scores(np.ones(size)), float)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(resamples))
    deltas = np.diff([scores(draw.astype(float)) for draw in draws], axis=1).mean(axis=(1, 2))
    if seeds > 1:
        # Resampling a few seeds would understate their chance, so it is drawn from Student's t,
        # and added to that of the sentences as in the Behrens-Fisher test.
        error = np.std(second - first, ddof=1) / np.sqrt(seeds)
        deltas += error * rng.standard_t(seeds - 1, resamples)
    delta = float(np.mean(second - first))
    # Moved to a mean of zero, the resamples show how far chance alone takes the difference.
    as_extreme = int((np.abs(deltas - delta) >= abs(delta) - 1e-9).sum())
    better = "a" if (delta > 0) == metric.lower_is_better else "b"
    return {
        "score": name,
        "a": float(first.mean()),
        "b": float(second.mean()),
        "delta": delta,
        "better": better if delta and name == metric.key else None,
        "interval": np.percentile(deltas, [2.5, 97.5]).tolist(),
        "p_value": (as_extreme + 1) / (resamples + 1),
        "sentences": size,
        "seeds": seeds,
        "resamples": resamples,
    }

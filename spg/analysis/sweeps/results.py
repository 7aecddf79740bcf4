"""A sweep's results as data: means and deviations over seeds, and tests against the control."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from operator import itemgetter
from statistics import fmean, stdev
from typing import Any

import numpy as np

from spg.analysis.summary import TABLE_5, avoided
from spg.analysis.sweeps.grid import Grid
from spg.analysis.sweeps.jobs import Job
from spg.core.task import metric_of
from spg.reporting.progress import kept_record, percentages
from spg.reporting.significance import paired_bootstrap
from spg.training.custom_reward import REWARD_KEY

Record = dict[str, Any]


def collect(grid: Grid) -> Record:
    """A row for each task and method that has a trained run."""
    cells: dict[tuple[str, str], list[Job]] = {}
    for job in filter(Job.is_trained, grid.jobs):
        cells.setdefault((job.task, job.method), []).append(job)
    rows = [
        _row(jobs, [] if method == grid.control else cells.get((task, grid.control), []))
        for (task, method), jobs in cells.items()
    ]
    return {"control": grid.control, "rows": rows, "left_out": grid.refusals}


def _row(jobs: Sequence[Job], control: Sequence[Job]) -> Record:
    first, histories = jobs[0], [job.history() for job in jobs]
    metric = metric_of(first.config.task)
    key = REWARD_KEY if first.config.run.reward else metric.key
    merit = metric.merit if key == metric.key else itemgetter(key)
    kept = [kept_record(history, merit) for history in histories]
    own, others = ({job.config.run.seed: job.results() for job in side} for side in (jobs, control))
    row: Record = {
        "task": first.task,
        "method": first.method,
        "seeds": list(own),
        "kept_start": [seed for seed, line in zip(own, kept, strict=True) if not line["epoch"]],
        "lower_is_better": metric.lower_is_better,
        "scores": {
            "dev": _spreads([percentages(line["dev"]) for line in kept]),
            "last dev": _spreads([{key: history[-1]["dev"][key]} for history in histories]),
        },
        "against_control": {},
        "curve": _curve(histories, key),
    }
    for test in first.tests:
        if not all(test in results for results in own.values()):
            continue
        found = [results[test] for results in own.values()]
        shared = [seed for seed in own if test in others.get(seed, {})]
        sides = [[side[seed][test] for seed in shared] for side in (others, own)]
        if test.analyze:
            row["analysis"] = _spreads([{k: result[k] for k in TABLE_5} for result in found])
            if shared:
                errors = "decision_errors", "propagated_errors"
                before, after = ({k: sum(r[k] for r in side) for k in errors} for side in sides)
                row["avoided_propagated_share"] = avoided(after, before)["avoided_propagated_share"]
        else:
            scores = _spreads([percentages(result["scores"]) for result in found])
            # The test keeps gold's words, so it says nothing about cutting a text.
            shown = (name for name in scores if name not in metric.alignment_scores)
            row["scores"][test.title] = {name: scores[name] for name in shown}
            if shared:
                a, b = (np.array([result["counts"] for result in side]) for side in sides)
                row["against_control"][test.title] = paired_bootstrap(metric, a, b)
    return row


def _spreads(seeds: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    spreads = {}
    for name in seeds[0]:
        values = [value for seed in seeds if (value := seed[name]) is not None]
        mean, deviation = fmean(values) if values else None, stdev(values) if values[1:] else None
        spreads[name] = {"mean": mean, "deviation": deviation, "values": values}
    return spreads


def _curve(histories: Sequence[Sequence[Record]], key: str) -> dict[str, Any]:
    """Means over seeds. The seconds are those of training, without scoring dev."""
    epochs = list(zip(*histories, strict=False))
    seconds = (fmean(line.get("cpu_seconds", 0) for line in lines) for lines in epochs)
    return {
        "score": key,
        "epochs": [lines[0]["epoch"] for lines in epochs],
        "cpu_seconds": list(accumulate(seconds)),
        "dev": [fmean(line["dev"][key] for line in lines) for lines in epochs],
    }

"""What a run shows as it goes: a progress bar, a line an epoch, TensorBoard and a final table."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, TypeVar

from tqdm import tqdm

from spg.console import figure, log, table
from spg.core.reward import Metric
from spg.reporting.board import Board

Item = TypeVar("Item")
Record = TypeVar("Record", bound=Mapping[str, Any])

_STEPS_A_POINT = 20
_LATER_PHASE_COST = 2
"""Until a later phase starts, its epochs are guessed to take this many of the current ones."""


class EpochReport:
    """Collects one epoch's figures."""

    def __init__(
        self, phase: str, epoch: int, epochs: Sequence[int], batches: int, board: Board | None
    ) -> None:
        """`epochs` are the lengths of the phases still to finish, the current one first."""
        self.title = f"{phase} {epoch}/{epochs[0]}"
        self._board, self._batches = board, batches
        self._epochs_after = epochs[0] - epoch + _LATER_PHASE_COST * sum(epochs[1:])
        self._steps: list[tuple[Mapping[str, float], int]] = []
        self._started = self._point_time = time.perf_counter()
        self._cpu_started, self._point = time.process_time(), 0

    def add(self, values: Mapping[str, float], words: int, step: int) -> None:
        self._steps.append((values, words))
        done, now = len(self._steps), time.perf_counter()
        if self._board and (done % _STEPS_A_POINT == 0 or done == self._batches):
            self._board.scalars("train", self._means(self._point, now - self._point_time), step)
            self._point, self._point_time = done, now

    def summary(self) -> dict[str, Any]:
        seconds, cpu = time.perf_counter() - self._started, time.process_time() - self._cpu_started
        return {"seconds": seconds, "cpu_seconds": cpu, "train": self._means(0, seconds)}

    def announce(self, record: Mapping[str, Any], is_best: bool) -> None:
        train = record["train"]
        reward = f"  reward {train['reward']:.3f}" if "reward" in train else ""
        if "empty_buffers" in train:
            reward += f"  empty buffers {train['empty_buffers']:.1%}"
        seconds_left = (time.perf_counter() - self._started) * self._epochs_after
        left = f", {tqdm.format_interval(seconds_left)} left" if self._epochs_after else ""
        log.info(
            f"{self.title}  loss {train['loss']:.4f}{reward}  dev {scores_line(record['dev'])}"
            f"{' *' if is_best else '  '}  {tqdm.format_interval(record['seconds'])}{left}"
        )

    def _means(self, first: int, seconds: float) -> dict[str, float]:
        """Of the steps from `first` on. A step may lack some figures."""
        steps, words = zip(*self._steps[first:], strict=True)
        names = dict.fromkeys(name for step in steps for name in step)
        means = {name: fmean(step[name] for step in steps if name in step) for name in names}
        return means | {"words_per_second": sum(words) / seconds}


def tracked(items: Sequence[Item], title: str) -> Iterable[Item]:
    """The items, with a progress bar on a terminal."""
    shown = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    return tqdm(items, title, leave=False, unit="batch") if shown else items


def percentages(scores: Mapping[str, float]) -> dict[str, float]:
    """The scores without the counts."""
    return {name: value for name, value in scores.items() if isinstance(value, float)}


def scores_line(scores: Mapping[str, float]) -> str:
    return " ".join(f"{name} {figure(value)}" for name, value in percentages(scores).items())


def kept_record(records: Sequence[Record], merit: Callable[[Any], float]) -> Record:
    """The record of the model that a phase keeps: the first of the best.

    A start that has just grown predicts none of its new labels, and dev's score may not show that.
    So any epoch beats it, and of equals the one that has had the most time for them.
    """
    if records[0].get("grown"):
        records = records[:0:-1] or records
    return max(records, key=lambda record: merit(record["dev"]))


def final_table(records: Sequence[Mapping[str, Any]], metric: Metric) -> str:
    """Before and after, for the records of a run's last phase."""
    first, last = records[0], records[-1]
    best = kept_record(records, metric.merit)
    names = list(percentages(last["dev"]))
    rows = [(f"last, epoch {last['epoch']}", last), (f"best, epoch {best['epoch']} (kept)", best)]
    if first["epoch"] == 0:
        rows.insert(0, (f"before {first['phase']}", first))
    cells = [[title, *(figure(record["dev"][name]) for name in names)] for title, record in rows]
    if first["epoch"] == 0:
        cells.append(["gain", *(f"{best['dev'][n] - first['dev'][n]:+.2f}" for n in names)])
    return table([["dev", *names], *cells])


def control_table(
    records: Sequence[Mapping[str, Any]],
    control: Sequence[Mapping[str, Any]],
    metric: Metric,
    test: Mapping[str, Any],
) -> str:
    """An algorithm beside its control. `test` is the paired bootstrap of the kept models."""
    rows = [[f"dev {metric.key}", "last epoch", "kept", "its epoch"]]
    for name, run in (("control", control), (records[0]["phase"], records)):
        best = kept_record(run, metric.merit)
        scores = (figure(record["dev"][metric.key]) for record in (run[-1], best))
        rows.append([name, *scores, str(best["epoch"] or "the start")])
    last = records[-1]["dev"][metric.key] - control[-1]["dev"][metric.key]
    rows.append(["difference", f"{last:+.2f}", f"{test['delta']:+.2f}", ""])
    interval = "{:+.2f} to {:+.2f}".format(*test["interval"])
    return (
        f"{table(rows)}\n\nThe kept models differ with p = {test['p_value']:.2g} (95% interval "
        f"{interval}).\nThis bootstrap covers dev's sentences; spg sweep also covers the seeds."
    )

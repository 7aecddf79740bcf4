"""`spg.sweep`: run what is left of a grid, and report on it."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from threading import Event
from typing import Any

from spg.analysis.sweeps.grid import read_grid
from spg.analysis.sweeps.jobs import Job
from spg.analysis.sweeps.report import write_report
from spg.analysis.sweeps.results import collect
from spg.console import log
from spg.core.errors import SpgError
from spg.core.process import interruptible
from spg.data.files import as_path
from spg.model.gate import admit_writing

_GRACE_SECONDS = 0.5


@interruptible()
def sweep(
    file: str | Path, *, jobs: int = 1, dry_run: bool = False, **settings: Any
) -> dict[str, Any]:
    """Run the grid in a TOML file, `jobs` runs at a time, and return the table of its results.

    Finished runs are skipped, and interrupted ones resumed. `settings` replace the file's, and may
    include `out`. A dry run checks the file, and reports on what is finished without writing.
    """
    if not isinstance(jobs, Integral) or jobs < 1:
        raise SpgError(f"--jobs must be a whole number, at least 1, not {jobs!r}")
    grid = read_grid(as_path(file, "the sweep file"), settings)
    admit_writing(grid.out)
    for refusal in grid.refusals:
        log.info(f"Left out: {refusal}")
    waiting = [job for job in grid.jobs if not job.is_trained() or job.tests != [*job.results()]]
    untrained = sum(not job.is_trained() for job in waiting)
    log.info(f"{untrained} of {len(grid.jobs)} runs are to be done, in {grid.out}")
    if untested := len(waiting) - untrained:
        log.info(f"{untested} finished runs are to be tested")
    if dry_run:
        for job in waiting:
            log.info(f"  {job}")
        return collect(grid)

    if jobs == 1:
        causes = [_run_here(job, f"{n} of {len(waiting)}") for n, job in enumerate(waiting, 1)]
    else:
        causes = _run_side_by_side(waiting, jobs)
    results = collect(grid)
    table = write_report(results, grid.out, Path(file).stem)
    if failures := [f"{job}: {cause}" for job, cause in zip(waiting, causes, strict=True) if cause]:
        log.warning("\n".join(f"Failed: {failure}" for failure in failures))
        raise SpgError(
            f"{len(failures)} of {len(grid.jobs)} runs failed, and {table} has the others; "
            f"the first was {failures[0]}"
        )
    log.info(f"The table and the learning curves are in {table}")
    return results


def _run_here(job: Job, place: str) -> str | None:
    """Returns why it failed, if it did."""
    log.info(f"\nRun {place}: {job}")
    try:
        job.run()
    except SpgError as error:
        return str(error)
    return None


def _run_side_by_side(jobs: Sequence[Job], width: int) -> list[str | None]:
    """Each thread minds a process of its own.

    In a process pool one crash would end every run, and users' scripts would need a main guard.
    """
    futures: dict[Path, Future[str | None]] = {}
    stopping = Event()

    def run(job: Job) -> str | None:
        if job.parent is not None and job.parent.folder in futures:
            futures[job.parent.folder].result()
        return "interrupted" if stopping.is_set() else _run_in_worker(job, stopping)

    with ThreadPoolExecutor(width) as pool:
        try:
            for job in sorted(jobs, key=lambda job: job.parent is not None):
                futures[job.folder] = pool.submit(run, job)
            return [futures[job.folder].result() for job in jobs]
        finally:
            stopping.set()


def _run_in_worker(job: Job, stopping: Event) -> str | None:
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    file = job.folder.with_suffix(".log")
    log.info(f"Started {job}; its messages are in {file}")
    with file.open("ab") as messages:
        process = subprocess.Popen(
            [sys.executable, "-m", "spg.analysis.sweeps.worker", pickle.dumps(job).hex()],
            stdin=subprocess.DEVNULL,
            stdout=messages,
            stderr=messages,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    while process.returncode is None:
        # The worker may have had the signal too, and a second one would cut its clean-up short.
        overdue = stopping.is_set()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        if overdue:
            process.terminate()
    log.info(f"{'Stopped' if process.returncode else 'Finished'} {job}")
    if process.returncode < 0:
        return f"it was stopped by signal {-process.returncode}"
    last = file.read_text(errors="replace").strip().rpartition("\n")[2]
    return (last or f"exit status {process.returncode}") if process.returncode else None

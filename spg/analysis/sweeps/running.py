"""`spg.sweep`: run what is left of a grid, and report on it."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spg.analysis.sweeps.grid import read_grid
from spg.analysis.sweeps.jobs import Job
from spg.analysis.sweeps.report import collect, write_report
from spg.console import log
from spg.core.errors import SpgError

_POLL_SECONDS = 0.1


def sweep(
    file: str | Path, *, jobs: int = 1, dry_run: bool = False, **settings: Any
) -> dict[str, Any]:
    """Run the grid in a TOML file, `jobs` runs at a time, and return the table of its results.

    Finished runs are skipped, and interrupted ones resumed. `settings` replace the file's, and may
    include `out`. A dry run checks the file, and reports on what is finished without writing.
    """
    if jobs < 1:
        raise SpgError(f"--jobs must be at least 1, not {jobs}")
    grid = read_grid(file, settings)
    for refusal in grid.refusals:
        log.info(f"Left out: {refusal}")
    waiting = [job for job in grid.jobs if not job.is_finished()]
    log.info(f"{len(waiting)} of {len(grid.jobs)} runs are to be done, in {grid.out}")
    if dry_run:
        for job in waiting:
            log.info(f"  {job}")
        return collect(grid)

    failures = _run_here(waiting) if jobs == 1 else _run_side_by_side(waiting, jobs)
    results = collect(grid)
    table = write_report(results, grid.out, Path(file).stem)
    if failures:
        for job in waiting:
            if job.folder in failures:
                log.warning(f"Failed: {job}: {failures[job.folder]}")
        raise SpgError(
            f"{len(failures)} of {len(grid.jobs)} runs failed, and {table} has the others; "
            f"the first said: {next(iter(failures.values()))}"
        )
    log.info(f"The table and the learning curves are in {table}")
    return results


def _run_here(waiting: Sequence[Job]) -> dict[Path, str]:
    failures: dict[Path, str] = {}
    for number, job in enumerate(waiting, 1):
        if _inherits_failure(job, failures):
            continue
        log.info(f"\nRun {number} of {len(waiting)}: {job}")
        try:
            job.run()
        except SpgError as error:
            failures[job.folder] = str(error)
    return failures


def _run_side_by_side(jobs: Sequence[Job], width: int) -> dict[Path, str]:
    waiting = {job.folder: job for job in jobs}
    running: dict[Path, tuple[Job, subprocess.Popen[bytes]]] = {}
    failures: dict[Path, str] = {}
    try:
        while waiting or running:
            for job in list(waiting.values()):
                before = job.parent and job.parent.folder
                if len(running) < width and before not in waiting and before not in running:
                    del waiting[job.folder]
                    if not _inherits_failure(job, failures):
                        running[job.folder] = job, _start(job)
            time.sleep(_POLL_SECONDS)
            for job, process in list(running.values()):
                if process.poll() is not None:
                    del running[job.folder]
                    if process.returncode:
                        failures[job.folder] = _cause(job, process.returncode)
                    verb = "Failed" if process.returncode else "Finished"
                    log.info(f"{verb} {job}; {len(waiting) + len(running)} left")
    finally:
        for _, process in running.values():
            process.terminate()
            process.wait()
    return failures


def _inherits_failure(job: Job, failures: dict[Path, str]) -> bool:
    if job.parent is not None and job.parent.folder in failures:
        failures[job.folder] = "its pretraining failed"
    return job.folder in failures


def _start(job: Job) -> subprocess.Popen[bytes]:
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    file = job.folder.with_suffix(".log")
    log.info(f"Started {job}; its messages are in {file}")
    with file.open("ab") as messages:
        return subprocess.Popen(
            [sys.executable, "-m", "spg.analysis.sweeps.worker", job.to_json()],
            stdin=subprocess.DEVNULL,
            stdout=messages,
            stderr=messages,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )


def _cause(job: Job, status: int) -> str:
    if status < 0:
        return f"it was stopped by signal {-status}"
    lines = job.folder.with_suffix(".log").read_text(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"exit status {status}"

"""`spg.sweep`: run what is left of a grid, and report on it."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spg.analysis.sweeps.grid import read_grid
from spg.analysis.sweeps.jobs import Job
from spg.analysis.sweeps.report import write_report
from spg.analysis.sweeps.results import collect
from spg.console import log
from spg.core.child import Child
from spg.core.errors import SpgError
from spg.core.process import interruptible
from spg.data.files import as_path
from spg.model.gate import admit_writing
from spg.options import require_count

_POLL_SECONDS, _GRACE_SECONDS = 0.1, 0.5


@interruptible()
def sweep(
    file: str | Path, *, jobs: int = 1, dry_run: bool = False, **settings: Any
) -> dict[str, Any]:
    """Run the grid in a TOML file, `jobs` runs at a time, and return the table of its results.

    Finished runs are skipped, and interrupted ones resumed. `settings` replace the file's, and may
    include `out`. A dry run checks the file, and reports on what is finished without writing.
    """
    require_count("jobs", jobs)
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
    waiting, causes = sorted(jobs, key=lambda job: job.parent is not None), {}
    running: dict[Child, Job] = {}
    try:
        while unfinished := [*waiting, *running.values()]:
            for job in [j for j in waiting if j.parent not in unfinished][: width - len(running)]:
                waiting.remove(job)
                job.folder.parent.mkdir(parents=True, exist_ok=True)
                running[child := Child(job.run, job.folder.with_suffix(".log"))] = job
                log.info(f"Started {job}; its messages are in {child.log}")
            time.sleep(_POLL_SECONDS)
            for child in [child for child in running if child.poll() is not None]:
                job = running.pop(child)
                causes[job.folder] = child.failure()
                log.info(f"{'Stopped' if child.returncode else 'Finished'} {job}")
    finally:
        # A child may have had the signal too, and a second one would cut its clean-up short.
        time.sleep(_GRACE_SECONDS if running else 0)
        for child in running:
            child.terminate()
        for child in running:
            child.wait()
    return [causes[job.folder] for job in jobs]

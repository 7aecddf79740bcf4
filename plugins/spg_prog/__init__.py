"""Programs from answers: questions about a table become SQL."""

import spg
from spg_prog.tables import Table

__all__ = ["Table"]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_prog.task import TableTask

    return [TableTask]

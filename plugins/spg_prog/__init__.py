"""Programs from answers: questions about a table become SQL."""

import spg
from spg_prog.tables import Table
from spg_prog.task import TableTask

__all__ = ["Table", "TableTask"]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    return [TableTask]

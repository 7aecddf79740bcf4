"""From raw text to CoNLL-U, by the tasks of `spg_seq` and `spg_dep`."""

import spg
from spg_ud.files import TaggedTree

__all__ = ["TaggedTree"]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_ud.task import PipelineTask

    return [PipelineTask]

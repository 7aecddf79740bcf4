"""Semantic roles and coreference, in the CoNLL-2012 layout."""

import spg


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_sem.coref.task import CorefTask

    return [CorefTask]

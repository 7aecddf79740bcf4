"""Sequence labelling: part-of-speech tagging and named-entity recognition."""

import spg
from spg_seq.schemes import Entity

__all__ = ["Entity"]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_seq.tasks import EntityTask, TagTask

    return [TagTask, EntityTask]

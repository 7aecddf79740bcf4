"""Sequences: segmentation, tagging, lemmas, named entities and string transduction."""

import spg
from spg_seq.alignment import Stretch, stretches
from spg_seq.entities import EntityScores
from spg_seq.entity_files import EntityFormat
from spg_seq.schemes import Entity
from spg_seq.tag_files import TagFormat
from spg_seq.tagging import Accuracy

__all__ = [
    "Accuracy",
    "Entity",
    "EntityFormat",
    "EntityScores",
    "Stretch",
    "TagFormat",
    "stretches",
]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_seq.segment.task import SegmentTask
    from spg_seq.tasks import EntityTask, LemmaTask, TagTask
    from spg_seq.transduce.task import TransduceTask

    return [SegmentTask, TagTask, LemmaTask, EntityTask, TransduceTask]

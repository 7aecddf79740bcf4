"""Examples that a task generates. The seed decides them all, so a run resumes exactly."""

import json
from collections.abc import Sequence

import numpy as np

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.format import Line, ReadOptions
from spg.core.task import Task
from spg.data.reading import parsed_lines

DEV, FIRST, EPOCH = range(3)
"""The streams of a seed. The first examples give the inventory."""


def generated(task: Task, count: int, stream: Sequence[int]) -> list[Example]:
    """Each goes through the task's format, so it is read exactly as a file's line would be."""
    rng, name = np.random.default_rng(stream), f"<{type(task).__name__}.generate>"
    lines = [Line(number, _line(task.generate(rng), name)) for number in range(1, count + 1)]
    return list(parsed_lines(name, lines, task.format(), ReadOptions(), task.needs_gold()))


def _line(record: object, name: str) -> str:
    try:
        if isinstance(record, dict):
            return json.dumps(record, default=lambda array: array.tolist())
    except (AttributeError, TypeError):
        pass
    raise SpgError(f"{name} must return a dict that a JSON line could hold, not {record!r:.100}")

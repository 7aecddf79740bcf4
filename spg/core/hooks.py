"""The pluggy hooks. A plugin names its module under the entry-point group `spg`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from spg.core.policy import Encoder
    from spg.core.task import Task
    from spg.trainers.base import Trainer

hookspec = pluggy.HookspecMarker("spg")
hookimpl = pluggy.HookimplMarker("spg")


@hookspec
def spg_tasks() -> Iterable[type[Task]]:
    """The plugin's tasks."""
    return ()


@hookspec
def spg_algorithms() -> Iterable[type[Trainer]]:
    """The plugin's training algorithms."""
    return ()


@hookspec
def spg_encoders() -> Iterable[type[Encoder]]:
    """The plugin's encoders."""
    return ()

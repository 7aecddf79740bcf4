"""Transition-based dependency parsing: arc-standard, arc-eager and swap."""

import spg
from spg_dep.tree import DependencyTree

__all__ = ["DependencyTree"]


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_dep.tasks import ArcEagerTask, ArcStandardTask, SwapTask

    return [ArcStandardTask, ArcEagerTask, SwapTask]

import spg


@spg.hookimpl
def spg_tasks() -> list[type[spg.Task]]:
    from spg_reorder.task import Reorder

    return [Reorder]

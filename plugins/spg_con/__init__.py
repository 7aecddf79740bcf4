"""Four constituency parsers, with their dynamic oracles and an EVALB scorer."""

import spg


@spg.hookimpl
def spg_tasks() -> "list[type[spg.Task]]":
    from spg_con.tasks import InOrderTask, RnngTask, SpanTask, TopDownTask

    return [SpanTask, TopDownTask, RnngTask, InOrderTask]

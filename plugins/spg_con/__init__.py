"""Four constituency parsers, with their dynamic oracles and an EVALB scorer."""

import spg
from spg_con.evalb import BracketF1
from spg_con.penn import PennFormat
from spg_con.pictures import draw_tree
from spg_con.trees import to_nltk

__all__ = ["BracketF1", "PennFormat", "draw_tree", "to_nltk"]


@spg.hookimpl
def spg_tasks() -> "list[type[spg.Task]]":
    from spg_con.tasks import InOrderTask, RnngTask, SpanTask, TopDownTask

    return [SpanTask, TopDownTask, RnngTask, InOrderTask]

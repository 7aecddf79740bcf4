"""The supervised controls of tables.toml and arithmetic.toml, which know one program an example."""

import runpy
from pathlib import Path

from attrs import evolve

from spg_prog import TableTask

Arithmetic = runpy.run_path(Path(__file__).parents[1] / "tasks" / "arithmetic.py")["Arithmetic"]
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}


def with_gold(task, examples, choose):
    """The examples for which `choose` picks a right program, with its path as their gold."""
    for example in examples:
        paths = task.reward(None).search(example, 300)
        found = list(zip(task.programs(example), paths, strict=True))
        if chosen := choose(example, found):
            yield evolve(example, gold=chosen[1])


def replay(task, sentence, gold):
    state = task.start(sentence)
    for column in gold:
        yield (action := task.legal(sentence, state)[column])
        state = task.advance(sentence, state, action)


def calls(program):
    return bool(program.arguments) + sum(map(calls, program.arguments))


def prefix(program):
    if not program.arguments:
        return [program.value]
    return [_SIGNS[program.head.name], *prefix(program.arguments[0]), *prefix(program.arguments[1])]


class Shortest(TableTask):
    name = "shortest-query"
    gold_actions = replay

    def select(self, examples, tally):
        def shortest(example, found):
            return min(found, key=lambda pair: calls(pair[0]), default=None)

        return list(with_gold(self, examples, shortest))


class Answers(Arithmetic):
    name = "answers"


class Equations(Arithmetic):
    name = "equations"
    gold_actions = replay

    def select(self, examples, tally):
        def annotated(example, found):
            equation = example.sentence.fields["equation"]
            wanted = [part if part in _SIGNS.values() else float(part) for part in equation]
            return next((pair for pair in found if prefix(pair[0]) == wanted), None)

        return list(with_gold(self, examples, annotated))

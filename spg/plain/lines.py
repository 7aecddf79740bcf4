"""A plain task's JSON Lines, which its own methods check, and which may be partly annotated."""

from typing import Any

from attrs import evolve

from spg.core.example import NO_WORD, Example, Sentence
from spg.core.format import Block, ReadOptions
from spg.core.optional import has
from spg.core.parts import Constraint
from spg.core.values import immutable
from spg.plain.jsonl import JsonLines
from spg.plain.rules import has_numbers


class PlainLines(JsonLines):
    def __init__(self, task: Any) -> None:
        kinds = {name: kind for name, kind in task.input_fields.items() if kind != "spans"}
        super().__init__(kinds, task.reads_documents)
        self._task = task
        self._has_parts = has(task, "parts") and has(task, "assemble")
        self._needs_tokens = not has_numbers(task) or bool({*kinds.values()} - {"example"})

    def sentence(self, record: dict[str, Any]) -> Sentence:
        return super().sentence(record if self._needs_tokens else {"words": [NO_WORD]} | record)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        """With `"partial": true`, the output may have other parts than those that are given."""
        example = super().parse(block, options, gold)
        if gold and (fault := self._task.gold_fault(example.sentence, example.gold)):
            raise block.error(block.location.line, fault)
        if not (gold and self._has_parts and example.source.get("partial") is True):
            return example
        parts = frozenset(self._task.parts(example.sentence, example.gold))
        nearest = immutable(self._task.assemble(example.sentence, parts))
        return evolve(example, gold=nearest, constraint=Constraint(parts))

    def given(self, example: Example) -> Any:
        if not self._has_parts:
            return super().given(example)
        record = example.source or {}
        return immutable(record.get(getattr(record, "output_key", "output")))

"""Entities in JSON: tokens with tags, or text with character offsets."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve

from spg import Example, InputError, ReadOptions
from spg.readers.annotations import ExportFormat, Record
from spg.readers.exports import Export, find_export
from spg.readers.offsets import filled_span, read_span
from spg_seq.schemes import GAPS, Entity, Scheme, Spelling, in_order, is_tag, with_gold, with_tags


class EntityJson(ExportFormat):
    def __init__(self, scheme: Scheme | None, tag_names: Sequence[str]) -> None:
        self._scheme, self._names = scheme, tag_names

    def layout(self, records: list[dict[str, Any]], options: ReadOptions) -> Export:
        layout = find_export(records, options.named(), _is_tag)
        if "text" in layout.keys or layout.unit == "words":
            return layout
        lists = [own for r in records if isinstance(own := r.get(layout.keys["entities"]), list)]
        names = self._names if any(int in map(type, tags) for tags in lists) else ()
        cells = [c for tags in lists for c in _named([*tags, ""], names) if isinstance(c, str)]
        return evolve(layout, tagging=Spelling.of(cells)._replace(names=names))

    def annotated(self, example: Example, keep: bool) -> Example:
        """Among offsets, a gap is a span with a gap's mark as its label."""
        record: Record = example.source
        if keep and record.value.get(record.layout.keys["entities"]) is None:
            return with_gold(example, (), set(range(len(record.words))), keep)
        if spelling := record.layout.tagging:
            return with_tags(example, tag_cells(record), spelling, keep)
        entities, gaps = set[Entity](), set[int]()
        for span in record.answers():
            entity = Entity(*record.covered(read_span(span)))
            answer = isinstance(span, dict) and span.get("answer")
            if entity.label in GAPS or answer == "ignore":
                gaps.update(range(entity.start, entity.end))
            elif answer != "reject":
                entities.add(entity)
        return with_gold(example, in_order(entities), gaps, keep)

    def filled(self, example: Example, output: Iterable[Entity]) -> dict[str, Any]:
        record: Record = example.source
        layout, spelling = record.layout, record.layout.tagging
        if not spelling:
            spans = (record.roles(*entity) | {"id": n} for n, entity in enumerate(output))
            answers = [filled_span(layout.span, span) for span in spans]
        else:
            answers = spelling.tags(output, len(record.words), self._scheme)
            if spelling.names and (missing := set(answers) - set(spelling.names)):
                raise InputError(example.location, f"--tag-names lacks the tag {min(missing)!r}")
            answers = list(map(spelling.names.index, answers)) if spelling.names else answers
        outdated: Any = {"relations": []} if "relations" in record.value and not spelling else {}
        return record.value | {layout.keys["entities"]: answers} | outdated


def tag_cells(record: Record) -> list[str]:
    cells = _named(record.answers(), record.layout.tagging.names)
    if len(cells) != len(record.words):
        raise ValueError(f"{len(record.words)} words have {len(cells)} tags")
    for cell in cells:
        if not isinstance(cell, str):
            raise ValueError(
                f"the tag {json.dumps(cell):.40} has no name; list the names of 0, 1, 2 and "
                "so on, as in --tag-names O,B-PER,I-PER"
            )
    return cells


def _is_tag(item: Any) -> bool:
    return type(item) is int or (isinstance(item, str) and is_tag(item))


def _named(tags: Iterable[Any], names: Sequence[str]) -> list[Any]:
    return [names[tag] if type(tag) is int and 0 <= tag < len(names) else tag for tag in tags]

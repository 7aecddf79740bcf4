"""Entities with links, in the layouts of SpERT, DyGIE, brat, doccano, Label Studio and Prodigy."""

import json
from collections.abc import Container, Iterable
from itertools import count
from typing import Any

from attrs import evolve

from spg import Block, Constraint, Example, Part, ReadOptions, Sentence, SpgError
from spg.readers.annotations import ExportFormat, Record
from spg.readers.exports import SPERT, Export, find_export
from spg.readers.offsets import filled_span, read_span, roles_in, shift_of, span_fault

ENTITIES = "entities"
"""The field of an input whose entities are given, as (label, start, end)."""
Place = tuple[int, int]
Graph = tuple[Part, ...]
"""The entities, and then the links, whose anchor is their tail."""
_GAP = "?"
"""The label of a span that is not annotated."""
_IDS_OR_PLACES = (
    "the entities' IDs are not their places in the list, and a relation may name either; "
    "make each relation name places from 0, as SpERT's do, and remove the IDs"
)


class RelationFormat(ExportFormat):
    """Gold is a `Graph`, in which a link with a `symmetric` label goes from left to right."""

    layouts = (
        "brat's .ann beside its .txt, or the JSON of SpERT, DyGIE, doccano, Label Studio or Prodigy"
    )
    roles = ("words", "text", "entities", "relations")

    def __init__(self, given_entities: bool = False, symmetric: Container[str] = ()) -> None:
        self._given_entities, self._symmetric = given_entities, symmetric

    def layout(self, records: list[dict[str, Any]], options: ReadOptions) -> Export:
        return find_export(records, options.named(), lambda _: False, has_links=True)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        example = super().parse(block, options, gold)
        record = example.source  # If it has no entities, an earlier model may find them.
        if not self._given_entities or not (gold or record.layout.keys["entities"] in record.value):
            return example
        with self.located(example):
            given = [p[:3] for p in whole(_entities(record).values()) if p.label != _GAP]
        return evolve(example, sentence=evolve(example.sentence, fields={ENTITIES: given}))

    def annotated(self, example: Example, keep: bool) -> Example:
        """For `--keep`, the parts that a record has stay. Others may be added, within any gaps."""
        record = example.source
        entities, links = self._own(record, keep)
        gold = in_order([*(part for part in entities.values() if part.label != _GAP), *links])
        gold = whole(gold) if keep or self._given_entities else gold  # `filled` puts them back.
        gaps = {word for p in entities.values() if p.label == _GAP for word in range(*p[1:3])}
        settled = frozenset(range(len(record.words)) if gaps else ()) - gaps
        known = Constraint(frozenset(gold), settled=settled) if keep or gaps else None
        return evolve(example, gold=gold, constraint=known)

    def with_record(self, example: Example) -> Example:
        """Tokenised text is written in SpERT's layout."""
        if isinstance(example.source, Record):
            return example
        words = list(example.sentence.words)
        return evolve(example, source=Record({"tokens": words}, SPERT, words, None, None))

    def filled(self, example: Example, output: Iterable[Part]) -> dict[str, Any]:
        """Entities that were given or kept are written exactly as the record has them."""
        record, parts, layout = example.source, in_order(output), example.source.layout
        keeps = example.gold is None and example.constraint is not None
        own: dict[Part, tuple[Any, Any]] = {}
        if keeps or ENTITIES in example.sentence.fields:
            entities, links = self._own(record, keep=True, with_links=keeps)
            items = _accepted(record, "entities") if entities else []
            own = dict(zip(entities.values(), zip(entities, items, strict=True), strict=True))
            exact = [part for part in (*own, *links) if whole([part])[0] in parts]
            parts = in_order({*parts}.difference(whole(exact)).union(exact))
        names = {name for name, item in own.values() if _has_id(record, item)}
        free = (number for number in count() if number not in names)
        by_place, spans, written = {}, [], []
        for part in (part for part in parts if part.anchor is None):
            name, item = own.get(part, (None, None))
            roles = record.roles(*part[:3]) | {"id": name if name in names else next(free)}
            by_place[part[1:3]] = roles
            by_place.setdefault((+part.start, +part.end), roles)
            if isinstance(item, dict) and "id" in item:
                item = item | {"id": roles["id"]}
            spans.append(item or filled_span(layout.span, roles))
        for number, (label, start, end, tail) in enumerate(parts[len(spans) :]):
            roles = {"id": number, "label": label}
            places: dict[str, Any] = {"head": (start, end), "tail": tail}
            for side, place in places.items():
                span = by_place.get(place) or record.roles(None, *place)
                roles |= {f"{side}_{role}": value for role, value in span.items()}
            written.append(filled_span(layout.link, roles))
        return record.value | {layout.keys["entities"]: spans, layout.keys["relations"]: written}

    def _own(
        self, record: Record, keep: bool, with_links: bool = True
    ) -> tuple[dict[Any, Part], list[Part]]:
        """Its entities and links. To be kept, they may be missing."""
        present = {role for role, key in record.layout.keys.items() if record.value.get(key)}
        entities = _entities(record) if not keep or "entities" in present else {}
        has_links = with_links and (not keep or "relations" in present)
        links = _accepted(record, "relations") if has_links else []
        return entities, [_link(link, record, entities, self._symmetric) for link in links]


def in_order(parts: Iterable[Part]) -> Graph:
    """Without repeats."""
    return tuple(sorted(set(parts), key=_order))


def _order(part: Any) -> tuple[Any, ...]:
    edges = *part[1:3], *(part.anchor or ())
    return len(edges), [*map(int, edges)], part.label, [*map(shift_of, edges)]


def whole(parts: Iterable[Any]) -> tuple[Any, ...]:
    """With each span widened to whole words."""
    return in_order(Part(x, +a, +b, tail and (+tail[0], +tail[1])) for x, a, b, tail in parts)


def given_entities(sentence: Sentence) -> dict[Place, str] | None:
    """A label for each span, in order. None if they are to be found."""
    if (given := sentence.fields.get(ENTITIES)) is None:
        return None
    if cause := span_fault(ENTITIES, given, len(sentence)):
        raise SpgError(cause)
    return {part[1:3]: part.label for part in in_order(Part(*entity) for entity in given)}


def _accepted(record: Record, role: str) -> list[Any]:
    """In Prodigy, each span or link may have an answer of its own."""
    items = record.answers(role)
    return [i for i in items if not isinstance(i, dict) or i.get("answer", "accept") == "accept"]


def _entities(record: Record) -> dict[Any, Part]:
    """By their IDs, or else by their places in the list."""
    spans = _accepted(record, "entities")
    has_ids = any(_has_id(record, span) for span in spans)
    names = [
        span["id"] if _has_id(record, span) else (at,) if has_ids else at
        for at, span in enumerate(spans)
    ]
    if len(set(names)) < len(spans):
        raise ValueError("two entities have the same ID")
    for at, span in enumerate(() if has_ids or not record.value.get("relations") else spans):
        if isinstance(span, dict) and type(span.get("id")) is int and span["id"] != at:
            raise ValueError(_IDS_OR_PLACES)
    parts = (Part(*record.covered(read_span(span))) for span in spans)
    return dict(zip(names, parts, strict=True))


def _has_id(record: Record, span: Any) -> bool:
    return bool(record.text) and isinstance(span, dict) and type(span.get("id")) in (int, str)


def _link(link: Any, record: Record, entities: dict[Any, Part], symmetric: Container[str]) -> Part:
    roles, ends = roles_in(record.layout.link, link), []
    for side in "head", "tail":
        name, start, end = (roles.get(f"{side}_{role}") for role in ("id", "start", "end"))
        if type(start) is type(end) is int:
            ends.append(record.covered(("", start, end, None))[1:])
        elif type(name) in (int, str) and name in entities:
            ends.append(entities[name][1:3])
    if len(ends) < 2 or not (isinstance(label := roles.get("label"), str) and label):
        shapes = f"{json.dumps(record.layout.link)}, not {json.dumps(link):.100}"
        raise ValueError(f"a relation needs a label and two of the entities, as in {shapes}")
    head, tail = sorted(ends) if label in symmetric else ends
    return Part(label, *head, tail)

"""The layouts in which datasets and annotation tools export entities, and how to tell them."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain
from typing import Any

from attrs import evolve, field, frozen

from spg.readers import wrappers
from spg.readers.offsets import shape_of
from spg.readers.records import is_words
from spg.readers.wrappers import Value


@frozen
class Export:
    """A tool's layout. A file has it if its records have all the keys in `evidence`.

    `keys` has the key of each role. Those that it leaves out are found by their usual names, and
    failing that the entities go under `new_key`. `span` is the shape of an entity, unless the file
    shows another. `unit` is what offsets count where they leave it open. A record that has the key
    `done` is annotated, so it may leave out an empty list. `link` is the shape of a relation.
    `unpack` makes flat records of a nested one, and `pack` puts them back into it.
    """

    name: str
    evidence: Sequence[str] = ()
    keys: Mapping[str, str] = field(factory=dict)
    new_key: str = "entities"
    span: Any = field(factory=lambda: {"start": "start", "end": "end", "label": "label"})
    unit: str = "characters"
    done: str = ""
    link: Any = field(
        factory=lambda: {"id": "id", "from_id": "head_id", "to_id": "tail_id", "type": "label"}
    )
    unpack: Callable[[Value], list[Value] | None] | None = None
    pack: Callable[[Value, list[Value]], Any] = wrappers.alone
    seen: Container[str] = ()
    """The keys of a file's first records."""
    tagging: Any = None
    """How a file of words spells their tags."""

    def __str__(self) -> str:
        return self.name + "".join(f', {role} in "{key}"' for role, key in self.keys.items())


class Flat(Value):
    """A record that was unpacked from a `whole`, with its `others` and itself in order."""

    layout: Export
    whole: Value
    others: list[Value]


def unpacked(layout: Export, whole: Value, values: list[Value]) -> list[Value]:
    flats: list[Any] = list(map(Flat, values))
    for flat in flats:
        flat.layout, flat.whole, flat.others = layout, whole, flats
    return flats


_TRIPLE = "start", "end", "label"
_QUOTED = {role: role for role in ("id", "start", "end", "label", "text")}
_ENDS = {
    f"{key}_span": {role: f"{side}_{role}" for role in _TRIPLE}
    for key, side in (("head", "head"), ("child", "tail"))
}
_PRODIGY = Export(
    "Prodigy",
    new_key="spans",
    done="answer",
    link=_ENDS | {"label": "label"},
    pack=wrappers.with_tokens,
)
SPERT = Export(
    "SpERT",
    ("tokens", "entities", "relations"),
    {"entities": "entities", "relations": "relations"},
    span={"type": "label", "start": "start", "end": "end"},
    unit="words",
    link={"type": "label", "head": "head_id", "tail": "tail_id"},
)
_EXPORTS = (
    Export("Argilla", ("text", "annotation"), {"text": "text", "entities": "annotation"}),
    evolve(_PRODIGY, evidence=("text", "answer")),
    evolve(_PRODIGY, evidence=("text", "spans")),
    Export("spaCy", ("text", "ents")),
    Export("Label Studio's JSON-MIN", ("annotation_id",), unit="auto", done="annotation_id"),
    Export("doccano", ("id", "text", "label"), span=_TRIPLE, unit="auto"),
    Export(
        "doccano",
        ("text", "relations"),
        span={"id": "id", "label": "label", "start_offset": "start", "end_offset": "end"},
        unit="auto",
    ),
    SPERT,
    Export("JSON", span=_TRIPLE, unit="auto"),
)
NESTED = (
    Export(
        "DyGIE",
        new_key="ner",
        span=_TRIPLE,
        unit="words",
        link=("head_start", "head_end", "tail_start", "tail_end", "label"),
        unpack=wrappers.from_dygie,
        pack=wrappers.to_dygie,
    ),
    Export(
        "Label Studio",
        span={"id": "id", "start": "start", "end": "end", "text": "text", "labels": ["label"]},
        unit="auto",
        unpack=wrappers.from_label_studio,
        pack=wrappers.to_label_studio,
    ),
)
BRAT = Export("brat", span=_QUOTED, pack=wrappers.to_brat)
PAIRS = Export("spaCy's pairs", span=_TRIPLE, pack=wrappers.to_pair)

SHAPES = '{"tokens": ["Ada"], "ner_tags": ["B-PER"]} or {"text": "Ada", "label": [[0, 3, "PER"]]}'
_USUAL_KEYS = {
    "words": "(token|word)s?",
    "text": "text|sentence|content|data",
    "relations": "(predicted_)?relations",
    "entities": "((ner|bio|iob2?|entity|gold|pred|predicted)_)?((tag|label|span|ent)s?|entities)"
    "|(predicted_)?ner|bio|iob2?|annotations|pred(iction)?s?|predicted",
}


def find_export(
    records: Sequence[Value],
    named: Mapping[str, int | str],
    is_tag: Callable[[Any], bool],
    has_links: bool = False,
) -> Export:
    """The layout of a file with these first records, and the keys that the user has `named`."""
    keys = dict.fromkeys(chain(*records))
    values = {key: [r[key] for r in records if r.get(key) is not None] for key in keys}
    evidence = {*keys, "entities", "relations"} if has_links else keys.keys()
    known = (export for export in _EXPORTS if evidence >= set(export.evidence))
    layout = records[0].layout if isinstance(records[0], Flat) else next(known)
    if has_links and "words" in named and not layout.unpack:
        layout = SPERT
    named = named if "words" in named else {**layout.keys, **named}

    def find(role: str, holds: Callable[[list[Any]], bool]) -> str:
        """The key that is named, or the only usual one that holds the right values."""
        if isinstance(place := named.get(role), str):
            return place
        if place not in (None, -1):
            raise ValueError(f"in JSON, --columns takes keys, as in {role}=KEY")
        fits = [k for k in keys if re.fullmatch(_USUAL_KEYS[role], k.lower()) and holds(values[k])]
        if place is None and len(fits) > 1:
            cause = f'"{fits[0]}" and "{fits[1]}" may both hold the {role}; choose with --columns '
            raise ValueError(f"{cause}{role}={fits[0]}, or {role}=-1 for the later one")
        return fits[-1] if fits else ""

    def holds_entities(own: list[Any]) -> bool:
        """Parts of speech or a text's topics may have the same key, and must not be overwritten."""
        is_blank = list in map(type, own) and all(item in ("_", "?") for item in _items(own))
        return is_blank or any(_is_span(item) or (words and is_tag(item)) for item in _items(own))

    words = (
        "" if "text" in named else find("words", lambda own: any(map(is_words, filter(None, own))))
    )
    if not (given := words or find("text", lambda own: str in map(type, own))):
        cause = f"found neither words nor text; each record must be like {SHAPES}"
        raise ValueError(f"{cause}, or have its keys in --columns text=KEY,entities=KEY")
    entities, has_tags = find("entities", holds_entities), words and layout.unit != "words"
    if not entities and values.get(entities := "ner_tags" if has_tags else layout.new_key):
        cause = f'"{entities}" holds neither tags nor offsets; each record must be like '
        raise ValueError(f"{cause}{SHAPES}, or name a key: --columns entities=KEY")
    spans = list(filter(_is_span, _items(values.get(entities, []))))
    if has_tags and (spans or has_links):
        cause = f'"{entities}" holds spans, which may count words or characters; '
        cause += (
            f"for words, pass --columns words={words}" if has_links else "give a tag for each word"
        )
        raise ValueError(f"{cause} or, for characters, pass --columns text=KEY")
    found = {"words" if words else "text": given, "entities": entities}
    found |= {"relations": find("relations", lambda _: True) or "relations"} if has_links else {}
    shape = next(filter(None, map(shape_of, spans)), layout.span)
    if isinstance(shape, dict) and "id" in layout.span:  # Links need it.
        shape = {"id": "id"} | shape
    return evolve(layout, keys=found, span=shape, seen={*keys, "spans"})


def _items(values: list[Any]) -> list[Any]:
    return [item for value in values if isinstance(value, list) for item in value]


def _is_span(item: Any) -> bool:
    return isinstance(item, list | dict)

"""One entity with its character offsets, as each annotation tool writes it."""

import json
from collections.abc import Sequence
from typing import Any

from spg_seq.offsets import Tokenised
from spg_seq.schemes import Entity

_KEYS = {
    "start": ("start", "start_offset", "start_char", "begin"),
    "end": ("end", "end_offset", "end_char"),
    "label": ("label", "labels", "type", "entity", "entity_group", "tag"),
    "text": ("text",),
}


def read_span(span: Any, text: str) -> tuple[str, int, int]:
    """Its label and offsets."""
    quoted = None
    match _in_order(span) if isinstance(span, dict) else span:
        case [int(start), int(end), str(label)] | [str(label), int(start), int(end)] if label:
            pass
        case [int(start), int(end), str(label) | [str(label)], quoted] if label:
            pass
        case _:
            shapes = '[0, 3, "PER"] or {"start": 0, "end": 3, "label": "PER"}'
            raise ValueError(f"an entity must be like {shapes}, not {json.dumps(span):.60}")
    if isinstance(quoted, str) and _plain(quoted) != _plain(text[start:end]):
        cause = f"the offsets {start} and {end} enclose {text[start:end]!r:.40}, not {quoted!r:.40}"
        raise ValueError(f"{cause}; they must count characters from 0, and the end is exclusive")
    return label, start, end


def usual_span(spans: Sequence[Any], key: str) -> Any:
    """The pattern for new entities: one of the file's, or else what is usual under this key."""
    sound = (s for s in spans if isinstance(s, list) or None not in _in_order(s)[:3])
    return next(sound, {"start": 0, "end": 0, "label": ""} if key in ("spans", "ents") else [])


def written_span(entity: Entity, text: Tokenised, pattern: Any) -> Any:
    """It has the pattern's keys for the label, the offsets and the text, and no others."""
    label, (start, end) = entity.label, text.offsets(entity)
    if isinstance(pattern, list):
        is_label_first = bool(pattern) and isinstance(pattern[0], str)
        return [label, start, end] if is_label_first else [start, end, label]
    values = dict(zip(_KEYS, (start, end, label, text.text[start:end]), strict=True))
    own = {next((key for key in _KEYS[r] if key in pattern), None): values[r] for r in _KEYS}
    return {k: [own[k]] if isinstance(v, list) else own[k] for k, v in pattern.items() if k in own}


def _plain(text: str) -> list[str]:
    """Label Studio escapes the line breaks in what it quotes."""
    return text.replace("\\n", "\n").split()


def _in_order(span: dict[str, Any]) -> list[Any]:
    return [next((span[key] for key in keys if key in span), None) for keys in _KEYS.values()]

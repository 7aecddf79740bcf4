"""One entity with its character offsets, as each annotation tool writes it."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from spg_seq.offsets import Tokenised
from spg_seq.schemes import Entity

LABEL_STUDIO = "annotations.0.result"

_KEYS = {
    "start": ("start", "start_offset", "start_char", "begin"),
    "end": ("end", "end_offset", "end_char"),
    "label": ("label", "labels", "type", "entity", "entity_group", "tag"),
    "text": ("text",),
}
_OBJECT = {"start": 0, "end": 0, "label": ""}
_RESULT = {
    "value": {"start": 0, "end": 0, "text": "", "labels": []},
    "from_name": "label",
    "to_name": "text",
    "type": "labels",
}


def read_span(span: Any, text: str) -> tuple[str, int, int] | None:
    """Its label and offsets, or None for a result of Label Studio's that is no entity."""
    if _is_other_result(span):
        return None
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
    usual = {"spans": _OBJECT, "ents": _OBJECT, LABEL_STUDIO: _RESULT}
    sound = (s for s in spans if isinstance(s, list) or None not in _in_order(s)[:3])
    return next(sound, usual.get(key, []))


def write_spans(
    entities: Iterable[Entity], text: Tokenised, pattern: Any, old: Any, tokens: Any
) -> list[Any]:
    """New entities take new IDs, so that no relation between old ones points to them."""
    old = [span for span in old if isinstance(span, dict)] if isinstance(old, list) else []
    last_id = max((span["id"] for span in old if isinstance(span.get("id"), int)), default=0)
    spans: list[Any] = []
    for number, entity in enumerate(entities, last_id + 1):
        start, end = text.offsets(entity)
        values = {"label": entity.label, "start": start, "end": end, "text": text.text[start:end]}
        if isinstance(pattern, list):
            is_label_first = bool(pattern) and isinstance(pattern[0], str)
            spans.append(
                [entity.label, start, end] if is_label_first else [start, end, entity.label]
            )
        elif isinstance(pattern.get("value"), dict):
            controls = {key: pattern.get(key) for key in ("from_name", "to_name", "type")}
            spans.append({"value": _filled(pattern["value"], values)} | controls)
        else:
            ids = {"id": number} if isinstance(pattern.get("id"), int) else {}
            spans.append(ids | _filled(pattern, values) | _prodigy_tokens(tokens, start, end))
    return spans + list(filter(_is_other_result, old))


def _plain(text: str) -> list[str]:
    """Label Studio escapes the line breaks in what it quotes."""
    return text.replace("\\n", "\n").split()


def _is_other_result(span: Any) -> bool:
    is_result = isinstance(span, dict) and ("from_name" in span or "from_id" in span)
    return is_result and span.get("type", "labels") != "labels"


def _in_order(span: dict[str, Any]) -> list[Any]:
    span = span["value"] if isinstance(span.get("value"), dict) else span
    return [next((span[key] for key in keys if key in span), None) for keys in _KEYS.values()]


def _filled(pattern: Any, values: dict[str, Any]) -> dict[str, Any]:
    keys = {next((key for key in _KEYS[role] if key in pattern), None): role for role in _KEYS}
    return {
        key: [values[keys[key]]] if isinstance(old, list) else values[keys[key]]
        for key, old in pattern.items()
        if key in keys
    }


def _prodigy_tokens(tokens: Any, start: int, end: int) -> dict[str, int]:
    """Prodigy also wants the first and last of its own tokens."""
    inside = [
        number
        for number, token in enumerate(tokens if isinstance(tokens, list) else ())
        if isinstance(token, dict) and "text" in token and token.get("start") in range(start, end)
    ]
    return {"token_start": inside[0], "token_end": inside[-1]} if inside else {}

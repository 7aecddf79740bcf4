"""Layouts that nest or spread their annotation, as flat records. Each can be put together again.

An unpacker gives None for a record of another layout, and a ValueError for a faulty one.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, chain, combinations, count
from pathlib import Path
from typing import Any

from spg.readers.offsets import Tokenised
from spg.readers.records import is_words

Value = dict[str, Any]

BRAT_LINE = re.compile(r"([TREAMN#][0-9]+|\*)\t([^\t]+)\t?(.*)")
_DYGIE_KEYS = {"ner": 2, "relations": 4, "predicted_ner": 2, "predicted_relations": 4}
"""How many positions come before the label."""


def alone(_: Value, flats: list[Value]) -> Any:
    return flats[0]


def to_pair(_: Value, flats: list[Value]) -> list[Any]:
    return [flats[0].pop("text"), flats[0]]


def from_dygie(document: Value) -> list[Value] | None:
    """A record for each sentence, whose ends are exclusive and count from its own start."""
    sentences = document.get("sentences")
    is_flat = document.keys() & {"text", "tokens", "words"} and "doc_key" not in document
    if not isinstance(sentences, list) or (is_flat and not _is_nested(document.get("ner"))):
        return None
    if not all(words and is_words(words) for words in sentences):
        raise ValueError('"sentences" must be a list of lists of words, as in [["Go", "!"]]')
    flats: list[Value] = [{"tokens": words} for words in sentences]
    for key in filter(document.get, _DYGIE_KEYS):
        size, starts = _DYGIE_KEYS[key], accumulate(map(len, sentences[:-1]), initial=0)
        if len(document[key]) != len(sentences):
            raise ValueError(f'"{key}" must have a list for each sentence')
        for flat, start, items in zip(flats, starts, document[key], strict=True):
            flat[key] = [
                [*(at - start + n % 2 for n, at in enumerate(item[:size])), *item[size : size + 1]]
                for item in items
            ]
    return flats


def _is_nested(spans: Any) -> bool:
    match spans:
        case [[] | [list(), *_], *_]:
            return True
    return False


def to_dygie(document: Value, flats: list[Value]) -> Value:
    starts = accumulate((len(flat["tokens"]) for flat in flats), initial=0)
    placed = list(zip(starts, flats, strict=False))
    packed = {key: value for key, value in document.items() if key != "confidence"}
    packed["sentences"] = [flat["tokens"] for flat in flats]
    before = from_dygie(document) or []
    for key in filter(flats[0].__contains__, _DYGIE_KEYS):
        if [flat.get(key) for flat in before] == [flat[key] for flat in flats]:
            continue  # It keeps any scores.
        packed[key] = [
            [
                [*(at + start - n % 2 for n, at in enumerate(item[:-1])), item[-1]]
                for item in flat[key]
            ]
            for start, flat in placed
        ]
    return packed | (
        {"confidence": [f["confidence"] for f in flats]} if "confidence" in flats[0] else {}
    )


def from_label_studio(task: Value) -> list[Value] | None:
    """Gold is the only annotation, or the one that is marked as ground truth."""
    is_task = task.keys() & {"annotations", "predictions"} or task.keys() <= {"id", "data", "meta"}
    if not (isinstance(data := task.get("data"), dict) and is_task):
        return None
    texts = [data["text"]] if "text" in data else [v for v in data.values() if isinstance(v, str)]
    if len(texts) != 1:
        raise ValueError('"data" must hold one text, or have it under the key "text"')
    flat: Value = {"text": texts[0]}
    if len(done := _annotations(task)) != 1:
        cause = "and needs one, or one marked as ground truth"
        flat["fault"] = f"the task has {len(done)} annotations, {cause}"
    spans, links = [], []
    for item in (item for own in done for item in own["result"]):
        if item["type"] == "labels":
            spans.append({"id": item.get("id"), **item["value"]})
        elif item["type"].endswith("labels"):
            flat["fault"] = f"a result has the type {item['type']}, and only labels can be read"
        elif item["type"] == "relation":
            ends = item["from_id"], item["to_id"]
            ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(item.get("direction"))
            if not (labels := item.get("labels") or ()):
                flat["fault"] = f"the relation from {ends[0]} to {ends[1]} has no label"
            links += [
                {"from_id": a, "to_id": b, "type": x} for a, b in ways or [ends] for x in labels
            ]
    return [flat | {"entities": spans, "relations": links} if done else flat]


def _annotations(task: Value) -> list[Value]:
    done = [own for own in task.get("annotations") or () if not own.get("was_cancelled")]
    return [own for own in done if own.get("ground_truth")] or done


def to_label_studio(task: Value, flats: list[Value]) -> Value:
    """An entity that was kept has its own result, and results of other types stay."""
    [flat], old = flats, [item for own in _annotations(task)[:1] for item in own["result"]]
    regions = {str(item.get("id")): item for item in old if item["type"] == "labels"}
    like: Value = next(iter(regions.values()), {})
    names = {"from_name": like.get("from_name", "label"), "to_name": like.get("to_name", "text")}
    result, ids, kept = [], {}, {span["id"] for span in flat["entities"]} & regions.keys()
    free = (name for n in count() if (name := f"e{n}") not in kept)
    for span in map(dict, flat["entities"]):
        own = span.pop("id")
        new = {"id": own if own in kept else next(free), **names, "type": "labels", "value": span}
        result.append(regions[own] if own in kept else new)
        ids[own] = new["id"]
    for link in flat.get("relations", ()):
        ends = {key: ids[link[key]] for key in ("from_id", "to_id")}
        result.append(ends | {"type": "relation", "direction": "right", "labels": [link["type"]]})
    result += [item for item in old if item["type"] not in ("labels", "relation")]
    scores = {"confidence": flat["confidence"]} if "confidence" in flat else {}
    return task | {"annotations": [{"result": result}]} | scores


def from_brat(path: Path, lines: list[str], encoding: str | None) -> Value:
    """Events, attributes and notes are passed over. An equivalence links each pair of its spans."""
    try:  # Offsets may count a CR, and they count a byte order mark.
        text = path.with_suffix(".txt").read_bytes().decode(encoding or "utf-8")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"brat's annotations need their text beside them ({error})") from None
    flat: Value = {"text": text.replace("\ufeff", " "), "entities": [], "relations": []}
    for line in filter(str.strip, lines):
        if not (match := BRAT_LINE.fullmatch(line)):
            raise ValueError(f"{line!r:.60} is not an ID, a tab and an annotation")
        name, (label, *places) = match[1], match[2].replace(";", " ").split()
        if name[0] == "T":
            start, *inner, end = map(int, places)
            if any(text[a:b].strip() for a, b in zip(inner[::2], inner[1::2], strict=True)):
                flat["fault"] = f"{name} is discontinuous, but an entity must be one span"
            span = {
                "id": name,
                "start": start,
                "end": end,
                "label": label,
                "text": match[3] or None,
            }
            flat["entities"].append(span)
        elif name[0] in "R*":
            ends = [place.rpartition(":")[2] for place in sorted(places, key=_role)]
            if len(ends) < 2:
                raise ValueError(f"{line!r:.60} needs two arguments")
            pairs = combinations((end for end in ends if end[:1] != "E"), 2)
            flat["relations"] += [{"from_id": a, "to_id": b, "type": label} for a, b in pairs]
    return flat


def _role(argument: str) -> bool:
    """`Arg2:T1 Arg1:T2` is the same as `Arg1:T2 Arg2:T1`."""
    return argument.startswith("Arg2:")


def to_brat(_: Value, flats: list[Value]) -> str:
    """A span cannot hold a line break, so it has a piece on each line."""
    [flat], lines = flats, []
    numbers = {span["id"]: number for number, span in enumerate(flat["entities"], 1)}
    for number, span in enumerate(flat["entities"], 1):
        start = span["start"]
        pieces = list(re.finditer(r"[^\r\n]+", flat["text"][start : span["end"]]))
        places = ";".join(f"{start + piece.start()} {start + piece.end()}" for piece in pieces)
        text = " ".join(piece[0] for piece in pieces)
        lines.append(f"T{number}\t{_type(span['label'])} {places}\t{text}\n")
    for number, link in enumerate(flat["relations"], 1):
        arguments = f"Arg1:T{numbers[link['from_id']]} Arg2:T{numbers[link['to_id']]}"
        lines.append(f"R{number}\t{_type(link['type'])} {arguments}\n")
    return "".join(lines)


def _type(label: str) -> str:
    return "_".join(label.split()) or "_"


def with_tokens(_: Value, flats: list[Value]) -> Value:
    """Prodigy draws a link between the last tokens of its spans."""
    [flat] = flats
    if not flat.get("relations"):
        return flat
    if not flat.get("tokens"):
        text = Tokenised(flat["text"])
        tokens = (text.roles("", at, at + 1) | {"id": at} for at in range(len(text.words)))
        flat["tokens"] = [{k: v for k, v in token.items() if k != "label"} for token in tokens]
    try:
        starts, ends = ([int(token[key]) for token in flat["tokens"]] for key in ("start", "end"))
    except (TypeError, KeyError, ValueError):
        return flat  # They are not Prodigy's tokens.
    spans = [link[key] for link in flat["relations"] for key in ("head_span", "child_span")]
    for span in chain(spans, flat.get("spans") or ()):
        match span:
            case {"start": int(start), "end": int(end)}:
                span["token_start"] = bisect_right(ends, start)
                span["token_end"] = bisect_left(starts, end) - 1
    for link in flat["relations"]:
        link |= {"head": link["head_span"]["token_end"], "child": link["child_span"]["token_end"]}
    return flat

"""Entities, and the schemes that spell them as one tag for each word."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Scheme = Literal["iob1", "iob2", "bioes", "bilou"]

_TAG = re.compile(r"O|[BIESLU](-\S+)?")


class Entity(NamedTuple):
    """It covers `words[start:end]`."""

    label: str
    start: int
    end: int


def is_tag(text: str) -> bool:
    return text == "O" or _TAG.fullmatch(text) is not None


def decode(tags: Sequence[str]) -> tuple[Entity, ...]:
    """Read any scheme as conlleval does: a tag that continues nothing starts an entity."""
    entities = []
    label, start = None, 0
    for position, tag in enumerate([*tags, "O"]):
        if label is not None and (tag[0] not in "IEL" or tag[2:] != label):
            entities.append(Entity(label, start, position))
            label = None
        if label is None and tag != "O":
            label, start = tag[2:], position
        if label is not None and tag[0] in "ESLU":
            entities.append(Entity(label, start, position + 1))
            label = None
    return tuple(entities)


def encode(entities: Iterable[Entity], length: int, scheme: Scheme) -> list[str]:
    tags = ["O"] * length
    for label, start, end in sorted(entities, key=lambda entity: entity[1]):
        suffix = f"-{label}" if label else ""
        marks = ["B", *"I" * (end - start - 1)]
        if scheme == "iob1":
            follows_its_like = start > 0 and tags[start - 1] in ("B" + suffix, "I" + suffix)
            marks[0] = "B" if follows_its_like else "I"
        elif scheme != "iob2":
            last, single = "ES" if scheme == "bioes" else "LU"
            marks[-1] = last if len(marks) > 1 else single
        tags[start:end] = [mark + suffix for mark in marks]
    return tags


def detect(sentences: Iterable[Sequence[str]]) -> Scheme | None:
    """The scheme that explains the most entities, so a few slips do not matter."""
    votes: Counter[Scheme] = Counter()
    for tags in sentences:
        for _, start, end in decode(tags):
            if tags[end - 1][0] in "ESLU":
                votes["bioes" if tags[end - 1][0] in "ES" else "bilou"] += 1
            elif tags[start][0] == "I":
                votes["iob1"] += 1
            elif not start or tags[start - 1] == "O" or tags[start - 1][1:] != tags[start][1:]:
                votes["iob2"] += 1
    return votes.most_common(1)[0][0] if votes else None

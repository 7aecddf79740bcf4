"""Entities, and the schemes that spell them as one tag for each word."""

import re
from collections.abc import Iterable, Sequence, Set
from operator import eq
from typing import Literal, NamedTuple

from attrs import evolve

from spg import Constraint, Example, InputError, Location, Part

Scheme = Literal["io", "iob1", "iob2", "bioes", "bilou", "bmes"]

OUTSIDE = ("O", "o")
GAPS = ("_", "?")
"""In place of a tag, a word that is not annotated."""

TAG = re.compile(r"[Oo]|[BIESLUM]|[BIESLUMbieslum]-\S.*")
# B_PER and PER-B are prefixed tags in another spelling, not types.
_BARE_TYPE = re.compile(r"(?![BIESLUM][-_:.])[^\W\d_].*(?<![-_][BIESLUM])", re.IGNORECASE)
_SECOND_TAG = re.compile(r"[|+#;, ](O(?![^|+#;, ])|[BIESLUM]-)")


class Entity(NamedTuple):
    """It covers `words[start:end]`."""

    label: str
    start: int
    end: int


class Spelling(NamedTuple):
    """How a file writes its tags: `o` for `O`, `b-` for `B-`, or a bare `PER` for `I-PER`.

    In a file that never `marks_outside`, what looks like a gap may mean `O`. `names` are what
    the numbers stand for in a file that has numbers for tags.
    """

    outside: str = "O"
    lower: bool = False
    bare: bool = False
    marks_outside: bool = True
    scheme: Scheme | None = None
    names: Sequence[str] = ()

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Spelling":
        """An empty cell stands between two sentences."""
        values = set(cells).difference(GAPS, [""])
        inside = values.difference(OUTSIDE)
        marks = "".join(cell[0] for cell in inside if is_tag(cell))
        bare = inside != values and not marks and any(map(_BARE_TYPE.fullmatch, inside))
        outside = "o" if values & set(OUTSIDE) == {"o"} else "O"
        spelling = cls(outside, marks.islower(), bare, inside != values)
        scheme = "io" if bare else detect([[spelling.read(cell) or "O" for cell in cells]])
        return spelling._replace(scheme=scheme)

    def read(self, cell: str) -> str | None:
        """The tag in its usual spelling, or None if the cell holds none. A gap is no entity's."""
        if cell in OUTSIDE or cell in GAPS:
            return "O"
        if self.bare:
            return f"I-{cell}" if _BARE_TYPE.fullmatch(cell) else None
        return cell[0].upper() + cell[1:] if is_tag(cell) else None

    def tags(self, entities: Iterable[Entity], length: int, scheme: Scheme | None) -> list[str]:
        """In the file's scheme if no other is given, and in IOB2 if it has none."""
        tags = encode(entities, length, scheme := scheme or self.scheme or "iob2")
        if self.bare and scheme == "io":
            tags = [tag[2:] or tag for tag in tags]
        elif self.lower:
            tags = [tag[0].lower() + tag[1:] if tag[2:] else tag for tag in tags]
        return [self.outside if tag == "O" else tag for tag in tags]


def is_tag(text: str) -> bool:
    return text == "O" or TAG.fullmatch(text) is not None


def is_typed(text: str) -> bool:
    return text[1:2] == "-" and text[0] in "BIESLUM" and is_tag(text)


def _tag_fault(cell: str, spelling: Spelling, keep: bool) -> str | None:
    if len(cell) > 1 and _SECOND_TAG.search(cell):
        return f"{cell[:40]!r} is several tags, but entities cannot be nested; keep the outer one"
    if cell in GAPS and not (keep or spelling.marks_outside):
        cause = f"expected an entity tag, such as O or B-PER, found {cell!r}, which means that a "
        return f"{cause}word is not annotated; mark the words outside entities with O"
    if not spelling.read(cell):
        return f"expected an entity tag, such as O or B-PER, found {cell[:40]!r}"
    return None


def with_tags(
    example: Example,
    cells: Sequence[str],
    spelling: Spelling,
    keep: bool,
    lines: Sequence[int] = (),
) -> Example:
    """With the gold in these cells. `lines` are theirs, if each has its own."""
    for word, cell in enumerate(cells):
        if cell != "O" and (cause := _tag_fault(cell, spelling, keep)):
            path, line = example.location
            raise InputError(Location(path, lines[word] if lines else line), cause)
    gaps = {word for word, cell in enumerate(cells) if cell in GAPS}
    return with_gold(example, decode([spelling.read(cell) or "O" for cell in cells]), gaps, keep)


def with_gold(example: Example, gold: tuple[Entity, ...], gaps: Set[int], keep: bool) -> Example:
    """It has a constraint too if some words are not annotated, or for `--keep`."""
    if not (gaps or keep):
        return evolve(example, gold=gold)
    inside = (range(entity.start, entity.end) for entity in gold)
    settled = frozenset(range(len(example.sentence))).difference(gaps).union(*inside)
    constraint = Constraint(frozenset(Part(*entity) for entity in gold), settled=settled)
    return evolve(example, gold=gold, constraint=constraint)


def in_order(entities: Iterable[Entity]) -> tuple[Entity, ...]:
    """By their words, also where an edge lies inside one."""
    return tuple(sorted(entities, key=lambda e: (int(e.start), int(e.end), e.label)))


def taggable(entities: Iterable[Entity]) -> list[Entity]:
    """The nearest that tags can say: whole words, and of overlapping entities the first."""
    kept: list[Entity] = []
    whole = ((label, int(start), int(end)) for label, start, end, *_ in entities)
    for label, start, end in sorted(whole, key=lambda entity: (entity[1], -entity[2])):
        if not kept or kept[-1].end <= start:
            kept.append(Entity(label, start, end))
    return kept


def decode(tags: Sequence[str]) -> tuple[Entity, ...]:
    """Read any scheme as conlleval does: a tag that continues nothing starts an entity."""
    entities = []
    label, start = None, 0
    for position, tag in enumerate([*tags, "O"]):
        if label is not None and (tag[0] not in "IMEL" or tag[2:] != label):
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
    for label, start, end in taggable(entities):
        suffix = f"-{label}" if label else ""
        marks = ["B", *("M" if scheme == "bmes" else "I") * (end - start - 1)]
        if scheme in ("io", "iob1"):
            follows_its_like = start > 0 and tags[start - 1] in ("B" + suffix, "I" + suffix)
            marks[0] = "B" if follows_its_like and scheme == "iob1" else "I"
        elif scheme != "iob2":
            last, single = "LU" if scheme == "bilou" else "ES"
            marks[-1] = last if len(marks) > 1 else single
        tags[start:end] = [mark + suffix for mark in marks]
    return tags


def detect(sentences: Iterable[Sequence[str]]) -> Scheme | None:
    """The scheme that spells the most tags as they are, so a few slips do not matter."""
    tags = [tag for sentence in sentences for tag in (*sentence, "O")]
    entities, schemes = decode(tags), list[Scheme](["iob2", "iob1", "bioes", "bilou", "bmes"])
    fits = [sum(map(eq, tags, encode(entities, len(tags), scheme))) for scheme in schemes]
    return schemes[fits.index(max(fits))] if entities else None

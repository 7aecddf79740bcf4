"""The two phases of a trajectory: finding the mentions, and then linking them.

A phase is never changed. Its successor shares the document and the earlier decisions with it, so
forking a trajectory copies neither.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import define

from spg import Ints
from spg_sem.coref import memory
from spg_sem.coref.clusters import Span
from spg_sem.coref.document import KINDS, PRONOUNS, Document, Mentions
from spg_sem.coref.memory import BUCKETS, bucket

ACTIONS = ("SHIFT", "OPEN", "CLOSE", "EXTEND", "NEW")
SHIFT, OPEN, CLOSE, EXTEND, NEW = range(len(ACTIONS))
JOIN = len(ACTIONS)
"""The action that joins the first candidate."""
MAX_OPEN = 16

SLOTS = 3
_FINDING_SYMBOLS = [PRONOUNS + 1, BUCKETS, BUCKETS, BUCKETS, 8]
_LINKING_SYMBOLS = [PRONOUNS + 1, BUCKETS, BUCKETS, KINDS * 8, 7]
SYMBOLS = _FINDING_SYMBOLS + _LINKING_SYMBOLS
COLUMNS = SLOTS + len(SYMBOLS)

Trail = tuple[Any, ...]
"""A linked list: empty, or the earlier items' trail and the latest item."""


def unwound(trail: Trail) -> list[Any]:
    items = []
    while trail:
        trail, item = trail
        items.append(item)
    return items[::-1]


@define(eq=False)
class Finding:
    """Reads `word`, with a stack of the `starts` of open mentions.

    CLOSE ends the top one here. EXTEND does too, but keeps its start for a longer mention. What is
    still open at the end of a sentence is dropped.
    """

    document: Document
    candidates: int
    word: int = 0
    starts: tuple[int, ...] = ()
    may_open: bool = True
    found: Trail = ()

    finished = False

    def actions(self) -> list[int]:
        actions = [SHIFT, OPEN] if self.may_open and len(self.starts) < MAX_OPEN else [SHIFT]
        if self.starts:
            actions += [CLOSE] if self.word + 1 in self.document.sentence_ends else [CLOSE, EXTEND]
        return actions

    def observe(self, out: Ints) -> None:
        document, word, starts = self.document, self.word, self.starts
        is_last = word + 1 in document.sentence_ends
        out[: SLOTS + len(_FINDING_SYMBOLS)] = (
            word + 1,
            starts[-1] + 1 if starts else -1,
            word + 2,
            document.pronouns[word],
            bucket(len(starts)),
            bucket(word - starts[-1]) if starts else -1,
            bucket(word + 1 - self.found[1][1]) if self.found else -1,
            4 * is_last + 2 * document.capitals[word] + self.may_open,
        )

    def after(self, action: int) -> Finding | Linking:
        document, word, starts, found = self.document, self.word, self.starts, self.found
        if action == OPEN:
            return Finding(document, self.candidates, word, (*starts, word), False, found)
        if action != SHIFT:
            found = found, (starts[-1], word + 1)
        if action == CLOSE and (starts := starts[:-1]):
            return Finding(document, self.candidates, word, starts, False, found)
        if word + 1 == len(document.words):
            return Linking.start(document, self.candidates, sorted(unwound(found)))
        if word + 1 in document.sentence_ends:
            starts = ()
        return Finding(document, self.candidates, word + 1, starts, True, found)


@define(eq=False)
class Linking:
    """Places mention `number`, given the `rows` of its memory that are on offer.

    `links` has each earlier mention's cluster.
    """

    candidates: int
    spans: Sequence[Span]
    mentions: Mentions
    number: int
    links: Trail
    memory: Ints
    rows: Ints
    matches: Ints

    @classmethod
    def start(cls, document: Document, candidates: int, spans: Sequence[Span]) -> Linking:
        nothing = memory.EMPTY[:, 0]
        mentions = document.mentions(spans)
        return cls(candidates, spans, mentions, 0, (), memory.EMPTY, nothing, nothing)

    @property
    def finished(self) -> bool:
        return self.number == len(self.spans)

    def actions(self) -> range:
        return range(NEW, JOIN + len(self.rows))

    def observe(self, out: Ints) -> None:
        if self.finished or not self.number:
            return
        start, end, _, passage, _, pronoun, kind, nested, leads, *_ = self.mentions.item(
            self.number
        )
        out[:SLOTS] = end, start + 1, end + 1
        out[COLUMNS - len(_LINKING_SYMBOLS) : COLUMNS] = (
            pronoun,
            bucket(end - start),
            bucket(self.number),
            KINDS * (4 * (passage % 2) + 2 * nested + leads) + kind,
            self.matches.max(),
        )
        memory.describe(
            self.memory, self.mentions, self.number, self.rows, self.matches, out[COLUMNS:]
        )

    def after(self, action: int) -> Linking:
        mentions, number = self.mentions, self.number
        if action == NEW:
            known = memory.with_cluster(self.memory, number)
        else:
            known = memory.with_link(self.memory, mentions, number, self.rows[action - JOIN])
        links, offer = (self.links, known.item(0, memory.FIRST)), (self.rows[:0], self.matches[:0])
        if number + 1 < len(mentions):
            offer = memory.offered(known, mentions, number + 1, self.candidates)
        return Linking(self.candidates, self.spans, mentions, number + 1, links, known, *offer)

"""The clusters that a trajectory remembers, and how a mention sees them.

A memory is a matrix with a row for each cluster, the most recently mentioned first. A row has the
cluster's size, its latest mentions that differ in wording, and its first mention, which also
identifies it. Mentions are numbers, and -1 is none. Both sides of the matrix are bounded, so a step
costs the same in a document of any length.
"""

import numpy as np

from spg import Floats, Ints, compiled
from spg_sem.coref.document import KEY_WORDS, KINDS, PRONOUN, PRONOUNS, Mentions

CLUSTERS, _WORDINGS = 256, 10
SIZE, LATEST, FIRST = 0, 1, _WORDINGS + 1
EMPTY = np.zeros((0, FIRST + 1), np.int32)

_NO_MATCH, _HAS_ITS_HEAD, _HAS_MY_HEAD, _SAME_HEAD, _SHORT_FORM, _SAME_ENDS, _SAME_TEXT = range(7)
_MATCH_WEIGHT = 16
"""A cluster with matching words is offered as if it had been mentioned this much more recently."""

_EDGES = [1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 128]
BUCKETS = len(_EDGES) + 1
_BUCKET = np.searchsorted(_EDGES, np.arange(_EDGES[-1] + 1), side="right")
_PASSAGES = 8

CANDIDATE_SLOTS = 3
CANDIDATE_SYMBOLS = [
    *[BUCKETS] * 6,
    KINDS * (_SAME_TEXT + 1),
    KINDS * 2**KINDS,
    KINDS * 4,
    *[(PRONOUNS + 1) ** 2] * 2,
    *[2 * _PASSAGES] * 2,
]
"""The number of values in each column that `describe` writes after the slots."""


@compiled
def bucket(count: int) -> int:
    return _BUCKET[min(count, len(_BUCKET) - 1)]


def offered(memory: Ints, mentions: Mentions, number: int, limit: int) -> tuple[Ints, Ints]:
    """The rows that a mention may join, in order, and how well the words of each match its own.

    The choice does not depend on the inventory, so a teacher and a student offer the same.
    """
    matches = _matches(memory, mentions, number)
    if len(memory) <= limit:
        return np.arange(len(memory)), matches
    staleness = _staleness(memory, number) / np.where(matches, _MATCH_WEIGHT, 1)
    rows = np.sort(staleness.argsort(kind="stable")[:limit])
    return rows, matches[rows]


def with_cluster(memory: Ints, number: int) -> Ints:
    """A new memory, in which this mention has started a cluster."""
    if len(memory) == CLUSTERS:
        memory = np.delete(memory, _staleness(memory, number).argmax(), axis=0)
    row = np.array([[1, number, *[-1] * (_WORDINGS - 1), number]], np.int32)
    return np.concatenate([row, memory])


@compiled
def with_link(memory: Ints, mentions: Mentions, number: int, row: int) -> Ints:
    """A new memory, in which this mention has joined a row's cluster."""
    mention, joined = mentions[number], memory.copy()
    for column in range(FIRST + 1):
        for earlier in range(row):
            joined[earlier + 1, column] = memory[earlier, column]
        joined[0, column] = memory[row, column]
    joined[0, SIZE] += 1
    moved = number
    for column in range(LATEST, FIRST):
        joined[0, column], moved = moved, joined[0, column]
        other = mentions[moved]
        # The "I" of a quotation is not worded like the narrator's.
        if moved < 0 or (other.text == mention.text and other.passage % 2 == mention.passage % 2):
            break
    return joined


def _staleness(memory: Ints, number: int) -> Floats:
    return (number - memory[:, LATEST]) / memory[:, SIZE]


@compiled
def _matches(memory: Ints, mentions: Mentions, number: int) -> Ints:
    mention, best = mentions[number], np.zeros(len(memory), np.int32)
    for row in range(len(memory)):
        for column in range(LATEST, FIRST + 1):
            if memory[row, column] < 0:
                continue
            other, match = mentions[memory[row, column]], _NO_MATCH
            if other.text == mention.text:
                match = _SAME_TEXT
            elif other.head != mention.head:
                for key in range(KEY_WORDS):
                    match = max(match, _HAS_MY_HEAD * (other.words[key] == mention.head))
                    match = max(match, _HAS_ITS_HEAD * (mention.words[key] == other.head))
            elif other.words[0] == mention.words[0]:
                match = _SAME_ENDS
            else:
                match = _SHORT_FORM if min(other.words[1], mention.words[1]) < 0 else _SAME_HEAD
            best[row] = max(best[row], match)
    return best


@compiled
def describe(
    memory: Ints, mentions: Mentions, number: int, rows: Ints, matches: Ints, out: Ints
) -> None:
    """Write each candidate's slots and symbols into `out`, one after the other."""
    mention, written = mentions[number], 0
    quoted = mention.passage % 2
    for candidate, row in enumerate(rows):
        latest, first = mentions[memory[row, LATEST]], mentions[memory[row, FIRST]]
        # Pronouns change between narration and speech, so the latest of each is shown.
        same_voice = other_voice = PRONOUNS
        kinds, since_text, since_voice, gap = 0, -1, -1, mention.start
        for column in range(FIRST, SIZE, -1):
            if memory[row, column] < 0:
                continue
            other = mentions[memory[row, column]]
            kinds |= 1 << other.kind
            gap = min(gap, mention.start - other.end)
            if other.text == mention.text:
                since_text = bucket(number - memory[row, column])
            if other.kind == PRONOUN and other.passage % 2 == quoted:
                same_voice = other.pronoun
                since_voice = 2 * min(mention.passage - other.passage, _PASSAGES - 1) + quoted
            elif other.kind == PRONOUN:
                other_voice = other.pronoun
        for value in (
            np.int64(latest.end),
            np.int64(first.start + 1),
            np.int64(first.end),
            bucket(row),
            bucket(number - memory[row, LATEST]),
            bucket(mention.sentence - latest.sentence),
            bucket(max(gap + 1, 0)),  # 0 if one of the two is nested in the other.
            bucket(memory[row, SIZE]),
            since_text,
            KINDS * matches[candidate] + mention.kind,
            KINDS * kinds + mention.kind,
            KINDS * (2 * latest.nested + latest.leads) + latest.kind,
            (PRONOUNS + 1) * same_voice + mention.pronoun,
            (PRONOUNS + 1) * other_voice + mention.pronoun,
            2 * min(mention.passage - latest.passage, _PASSAGES - 1) + quoted,
            since_voice,
        ):
            out[written] = value
            written += 1

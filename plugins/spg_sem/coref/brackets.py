"""The coreference column of CoNLL-2012: `(7` opens a mention of cluster 7, and `7)` closes it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from spg import Block
from spg_sem.conll2012 import Row
from spg_sem.coref.clusters import Clusters, Span, cluster_numbers

EMPTY_CELLS = ("-", "_", "")
_BRACKET = re.compile(r"(\(?)([0-9]+)(\)?)")
_CELL = re.compile(r"(?:(?:\([0-9]++\)?+|[0-9]++\))\|?)+")


def read_brackets(rows: Sequence[Row], block: Block) -> list[tuple[Span, str]]:
    """Each mention, with its cluster's label."""
    mentions = []
    starts: dict[str, list[int]] = defaultdict(list)
    for word, (line, cells) in enumerate(rows):
        if (cell := cells[-1]) in EMPTY_CELLS:
            continue
        if not _CELL.fullmatch(cell):
            cause = f"the last column has {cell[:40]!r}; coreference is written like (1|(2) or 1)"
            raise block.error(line, cause + ", or - outside mentions")
        for opens, label, closes in _BRACKET.findall(cell):
            if opens:
                starts[label].append(word)
            if closes and not starts[label]:
                raise block.error(line, f"{label:.40}) closes a mention that was never opened")
            if closes:
                mentions.append(((starts[label].pop(), word + 1), label))
    if unclosed := [(words[0], label) for label, words in starts.items() if words]:
        word, label = min(unclosed)
        raise block.error(rows[word].line, f"({label:.40} opens a mention that is never closed")
    return mentions


def write_brackets(clusters: Clusters, words: int) -> list[str]:
    """Each word's cell, which is empty outside mentions."""
    opening, single, closing = ([list[str]() for _ in range(words)] for _ in range(3))
    for (start, end), number in sorted(cluster_numbers(clusters).items(), reverse=True):
        if end == start + 1:
            single[start].append(f"({number})")
        else:
            opening[start].append(f"({number}")
            closing[end - 1].append(f"{number})")
    # Where one mention ends and another begins, the order tells them apart.
    return [
        "|".join(closes + opens + own if opens else own + closes)
        for opens, own, closes in zip(opening, single, closing, strict=True)
    ]

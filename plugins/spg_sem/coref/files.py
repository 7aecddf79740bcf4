"""Coreference files: which of the three formats a file is in."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from attrs import evolve

from spg import Block, Confidences, Example, Format, Line, ReadOptions
from spg_sem.coref.clusters import GIVEN, Clusters, Span, cluster_numbers
from spg_sem.coref.corefud import CorefUD
from spg_sem.coref.json_files import CorefJson, Record
from spg_sem.coref.table_files import CorefTable
from spg_sem.tables import Table

_TABLE, _COREFUD, _JSON = CorefTable(), CorefUD(), CorefJson(documents=True)
_HEAD_LINES = 30


class CorefFormat(Format):
    """An output is written in its input's format, or as JSON Lines if that was tokenised text.

    With `given_mentions`, the file's mentions are also input, in the field "mentions".
    """

    suffixes = (*_TABLE.suffixes, ".conllu", ".jsonlines", *_JSON.suffixes)
    layouts = _TABLE.layouts
    roles = ("words", "tags", "clusters")
    reads_documents = True

    def __init__(self, given_mentions: bool = False) -> None:
        self._given_mentions = given_mentions

    def recognises(self, head: Sequence[str]) -> bool:
        return any(kind.recognises(head) for kind in (_JSON, _COREFUD, _TABLE))

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        lines = iter(lines)
        head = list(islice(lines, _HEAD_LINES))
        texts = [line.text for line in head]
        is_corefud = _COREFUD.recognises(texts) and not options.columns
        kind = _JSON if _JSON.recognises(texts) else _COREFUD if is_corefud else _TABLE
        return kind.split(path, chain(head, lines), options)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        kind = _TABLE if isinstance(block, Table) else _COREFUD if block.context else _JSON
        example = kind.parse(block, options, gold or self._given_mentions)
        if self._given_mentions:
            example = with_mentions(example, cluster_numbers(example.gold))
        return example if gold else evolve(example, gold=None)

    def predicted(self, example: Example) -> Clusters:
        return example.source.predicted if isinstance(example.source, Record) else example.gold

    def write(self, example: Example, output: Clusters, suffix: str = "", **notes: Any) -> str:
        """`notes` become comments or keys, and CorefUD's IDs get the `suffix`."""
        comments = [f"# {name} = {json.dumps(value)}" for name, value in notes.items()]
        if isinstance(example.source, Table):
            return "\n".join([*comments, _TABLE.write(example, output)])
        if isinstance(example.source, list):
            return _COREFUD.write(example, output, comments, suffix)
        return _JSON.write(example, output, **notes)

    def write_ranked(self, example: Example, output: Clusters, rank: int, log_prob: float) -> str:
        suffix = f"-rank{rank}" * (rank > 1)
        return self.write(example, output, suffix, rank=rank, log_prob=round(log_prob, 4))

    def write_confident(self, example: Example, output: Clusters, confidences: Confidences) -> str:
        """For each cluster: that of its first mention, then of each one's link to the previous."""
        of: dict[Any, float] = {
            (part[1:3], part.anchor): round(p, 2) for part, p in confidences[""].items()
        }
        links = (zip(spans, [None, *spans], strict=False) for spans in output)
        nested = [[of[link] for link in own] for own in links]
        return self.write(example, output, confidence=nested)


def with_mentions(example: Example, spans: Iterable[Span]) -> Example:
    """They are sorted, so that their order tells nothing about the clusters."""
    given = sorted(span for span in spans if len(span) == 2)
    return evolve(example, sentence=evolve(example.sentence, fields={GIVEN: given}))

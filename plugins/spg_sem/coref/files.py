"""Coreference files: the CoNLL-2012 layout, and JSON Lines with `sentences` and `clusters`."""

import json
import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from attrs import evolve

from spg import Block, Example, InputError, JsonLines, Line, ReadOptions, Sentence
from spg_sem.conll2012 import WORD, Conll2012Format, Row, Table
from spg_sem.coref.brackets import EMPTY_CELLS, read_brackets, write_brackets
from spg_sem.coref.clusters import GIVEN, Clusters, Span, grouped

log = logging.getLogger("spg")

_JSON = JsonLines(documents=True)
_SHAPE = '{"sentences": [["Ada", "knows", "she", "won"]], "clusters": [[[0, 0], [2, 2]]]}'


class CorefFormat(Conll2012Format):
    """An output is written in its input's format, or as JSON Lines if that was tokenised text.

    With `given_mentions`, the file's mentions are also input, in the field "mentions".
    """

    suffixes = (*Conll2012Format.suffixes, ".jsonlines", *_JSON.suffixes)
    reads_documents = True

    def __init__(self, given_mentions: bool = False) -> None:
        self._given_mentions = given_mentions

    def recognises(self, head: Sequence[str]) -> bool:
        return _JSON.recognises(head) or super().recognises(head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        rest, head = iter(lines), []
        for line in rest:
            head.append(line)
            if line.text.strip():
                split = _JSON.split if _is_json(line) else super().split
                yield from split(path, chain(head, rest), options)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        annotated = gold or self._given_mentions
        mentions: Sequence[tuple[Span, Hashable]]
        if _is_json(block.lines[0]):
            example = _parse_json(block, options)
            mentions = _json_mentions(example) if annotated else []
        else:
            table = self.read_table(block, options)
            sentences = ([row.cells[WORD] for row in rows] for rows in table.sentences)
            document = Sentence.document(sentences, tags=table.tags())
            example = Example(document, None, block.location, table)
            mentions = read_brackets(table.rows, block) if annotated else []
        labels = dict(reversed(mentions))
        if len(labels) < len(set(mentions)):
            log.warning(f"{block.location}: a mention is in two clusters, and stays in the first")
        if self._given_mentions:
            example = with_mentions(example, labels)
        return evolve(example, gold=grouped(labels.items()) if gold else None)

    def write(self, example: Example, output: Clusters) -> str:
        if not isinstance(table := example.source, Table):
            return _json_line(example, output)
        rows = table.rows
        if _clusters_in(rows) != output:  # Or else the file's own numbers stay.
            has_tabs = any("\t" in line.text for line in table.lines)
            blanks = (
                cell for cell in table.column(-1) if cell in EMPTY_CELLS and (cell or has_tabs)
            )
            blank, cells = next(blanks, "-"), write_brackets(output, len(rows))
            rows = [
                Row(row.line, [*row.cells[:-1], cell or blank])
                for row, cell in zip(rows, cells, strict=True)
            ]
            if _clusters_in(rows) != output:
                cause = "two mentions of a cluster cross, which only JSON Lines can show"
                log.warning(f"{example.location}: {cause}; their brackets read as nested")
        return table.text(row.cells for row in rows)

    def write_ranked(self, example: Example, output: Clusters, rank: int, log_prob: float) -> str:
        if isinstance(example.source, Table):
            return super().write_ranked(example, output, rank, log_prob)
        return _json_line(example, output, rank=rank, log_prob=round(log_prob, 4))


def with_mentions(example: Example, spans: Iterable[Span]) -> Example:
    """They are sorted, so that their order tells nothing about the clusters."""
    return evolve(example, sentence=evolve(example.sentence, fields={GIVEN: sorted(spans)}))


def _clusters_in(rows: Sequence[Row]) -> Clusters | None:
    try:
        return grouped(read_brackets(rows, Block("", [])))
    except InputError:  # An input's answers are not checked.
        return None


def _is_json(line: Line) -> bool:
    return line.text.lstrip().startswith(("{", "["))


def _parse_json(block: Block, options: ReadOptions) -> Example:
    number, text = block.lines[0]
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        raise block.error(number, f"invalid JSON; each line must be like {_SHAPE}") from None
    if not (isinstance(record, dict) and record.keys() & {"sentences", "words"}):
        raise block.error(number, f'there is no "sentences" key; each line must be like {_SHAPE}')
    return _JSON.parse(block, options, gold=False)


def _json_mentions(example: Example) -> Sequence[tuple[Span, Hashable]]:
    clusters, words = example.source.get("clusters"), len(example.sentence)
    if not (isinstance(clusters, list) and all(isinstance(c, list) for c in clusters)):
        raise InputError(example.location, f'"clusters" must be a list of lists, as in {_SHAPE}')

    def span(offsets: Any) -> Span:
        match offsets:
            case [int(first), int(last)] if 0 <= first <= last < words:
                return first, last + 1
        raise InputError(
            example.location,
            f"a mention is [first word, last word], from 0 to {words - 1} in this document, "
            f"not {offsets!r:.40}",
        )

    return [(span(offsets), n) for n, cluster in enumerate(clusters) for offsets in cluster]


def _json_line(example: Example, output: Clusters, **others: Any) -> str:
    record, document = example.source, example.sentence
    if not isinstance(record, dict):
        columns = {"sentences": document.words, "tags": document.tags}
        record = {
            key: [column[start:end] for start, end in document.bounds()]
            for key, column in columns.items()
            if column
        }
    clusters = [[(start, end - 1) for start, end in spans] for spans in output]
    text = json.dumps(record | {"clusters": clusters} | others, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode() + "\n"  # Escapes lone surrogates.

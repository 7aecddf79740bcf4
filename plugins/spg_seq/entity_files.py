"""Entity files: columns, words with bars, or JSON. Each is written back as it came."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from attrs import evolve

from spg import (
    Block,
    Confidences,
    Constraint,
    Example,
    Format,
    InputError,
    JsonLines,
    Line,
    ReadOptions,
)
from spg.data import layout_of
from spg_seq.detection import bar_of, has_columns
from spg_seq.entity_columns import Rows, parse_rows, split_rows
from spg_seq.entity_json import Record, parse_record, split_records
from spg_seq.layout import LAYOUTS, Layout
from spg_seq.schemes import Entity, Scheme

_HEAD_LINES, _JSON_LINES = 10_000, 30


class EntityFormat(Format):
    """Columns count from 0, and are detected if they are None. So is the scheme to write.

    `tag_names` are what the numbers 0, 1, 2 and so on stand for, where JSON has numbers for tags.
    """

    suffixes = (
        *(".iob2", ".iob", ".bio", ".bioes", ".bmes", ".conll", ".tsv", ".txt", ".csv"),
        *JsonLines.suffixes,
    )
    layouts = LAYOUTS
    roles = ("words", "entities", "text")

    def __init__(
        self,
        word: int | None = None,
        entity: int | None = None,
        scheme: Scheme | None = None,
        tag_names: Sequence[str] = (),
    ) -> None:
        self.word, self.entity, self.scheme, self.tag_names = word, entity, scheme, tag_names

    def recognises(self, head: Sequence[str]) -> bool:
        return layout_of(head) == "JSON" or bool(bar_of(head)) or has_columns(head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        lines = iter(lines)
        head = Block(path, list(islice(lines, _HEAD_LINES)))
        lines = chain(head.lines, lines)
        if layout_of([text for _, text in head.lines if text.strip()][:_JSON_LINES]) == "JSON":
            return split_records(head, lines, options, self.tag_names)
        stored = {"words": self.word, "entities": self.entity}
        places = [
            f"{role}={column + (column >= 0)}"
            for role, column in stored.items()
            if column is not None and role not in options.named()
        ]
        columns = ",".join(filter(None, [options.columns, *places]))
        return split_rows(head, lines, evolve(options, columns=columns), self.scheme)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        is_record = isinstance(block.context, Record | InputError)
        return parse_record(block, gold) if is_record else parse_rows(block, gold)

    def given(self, example: Example) -> Example:
        if isinstance(source := example.source, Rows | Record):
            return source.annotated(example, keep=True)
        return evolve(example, constraint=Constraint())

    def text(self, example: Example) -> str:
        return super().text(example) if self.gives_words(example) else example.source.text.text

    def gives_words(self, example: Example) -> bool:
        return not (isinstance(example.source, Record) and example.source.text)

    def write(self, example: Example, output: Iterable[Entity]) -> str:
        source = example.source
        if not isinstance(source, Rows | Record):
            source = Rows([[word] for word in example.sentence.words], Layout(ReadOptions()))
        return source.write(example, output, self.scheme)

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        if not isinstance(record := example.source, Record):
            return super().write_ranked(example, output, rank, log_prob)
        # Which rank is the last is not known here, so an array could not be closed.
        notes = {"rank": rank, "log_prob": round(log_prob, 4)}
        return evolve(record, before="", after="\n").write(example, output, self.scheme, **notes)

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        if not isinstance(record := example.source, Record):
            return super().write_confident(example, output, confidences)
        parts = [
            [part.label, *(record.text.offsets(part) if record.text else part[1:3]), round(p, 2)]
            for part, p in confidences[""].items()
        ]
        return record.write(example, output, self.scheme, confidence=parts)

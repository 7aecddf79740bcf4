"""Records of words or text with their entities, read and written back in their own layout."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attrs import define, evolve

from spg.core.errors import InputError
from spg.core.example import Example, Sentence
from spg.core.format import MAX_WORDS, Block, Line, ReadOptions, listed_confidences
from spg.core.prediction import Confidences
from spg.readers.exports import BRAT, NESTED, PAIRS, SHAPES, Export, Flat, unpacked
from spg.readers.offsets import (
    Counting,
    Covered,
    Offsets,
    Tokenised,
    passage_size,
    passages,
    read_span,
)
from spg.readers.prose import peek
from spg.readers.records import RecordFormat, as_record, dumped, is_words, loaded
from spg.readers.wrappers import BRAT_LINE, from_brat

_ARRAY = re.compile(r"\s*\[\s*[\[{]")
Tokeniser = Callable[[str], list[list[tuple[int, int]]]]
_HEAD_RECORDS, _FITTED_RECORDS = 1000, 500
_BINARY = (
    "the record is a yes or no about one span, and says nothing of the other words, "
    "so it is not gold; train on such a file with --feedback"
)


@define
class Record:
    """`fault` says why it is not gold. `before` and `after` are an array's punctuation."""

    value: dict[str, Any]
    layout: Export
    words: list[str]
    text: Tokenised | None
    fault: str | None
    before: str = ""
    after: str = "\n"

    def answers(self, role: str = "entities") -> list[Any]:
        """A ValueError says why there are none."""
        value, key = self.value, self.layout.keys[role]
        if self.fault or value.get("_is_binary", value.get("_view_id") == "ner"):
            raise ValueError(self.fault or _BINARY)
        for name, marks in (
            ("answer", ["reject", "ignore"]),
            ("status", ["Discarded"]),
            (key, [None]),
        ):
            if value.get(name, "") in marks:
                cause = f'"{name}" is {json.dumps(value[name])}, so the record is not gold'
                raise ValueError(f"{cause}; --skip-invalid drops such records")
        is_done = value.get(self.layout.done) is not None and key in self.layout.seen
        answers = value.get(key, [] if is_done else None)
        if not isinstance(answers, list):
            cause = f'there is no list "{key}"; add an empty one if there are no {role}'
            raise ValueError(f"{cause}, or name the key with --columns {role}=KEY")
        return answers

    def covered(self, span: Offsets) -> Covered:
        if self.text:
            return self.text.covered(*span)
        if not 0 <= span[1] < span[2] <= len(self.words):
            cause = f"a span of {span[0] or 'a relation'} is not within the {len(self.words)} words"
            raise ValueError(f"{cause} of its sentence")
        return span[:3]

    def roles(self, label: Any, start: int, end: int) -> dict[str, Any]:
        """What may be written about a span of words."""
        if self.text:
            return self.text.roles(label, start, end)
        return {"label": label, "start": start, "end": end, "text": " ".join(self.words[start:end])}


class ExportFormat(RecordFormat):
    """A block's context is its `Record`, or else the error that `parse` raises."""

    layouts = (
        "JSON with tokens and tags, or with text and offsets as Argilla, doccano, Label Studio, "
        "NER Annotator, Prodigy and spaCy export it; SpERT's or DyGIE's JSON; brat's .ann files"
    )
    suffixes = (".ann", *RecordFormat.suffixes)
    roles: tuple[str, ...] = ("words", "entities", "text")

    @abstractmethod
    def annotated(self, example: Example, keep: bool) -> Example:
        """With its record's gold, which for `--keep` may have gaps. A fault is a ValueError."""

    @abstractmethod
    def layout(self, records: list[dict[str, Any]], options: ReadOptions) -> Export:
        """That of a file with these first records. A fault is a ValueError."""

    def with_record(self, example: Example) -> Example:
        """A format that also writes other examples gives them a record."""
        return example

    def recognises(self, head: Sequence[str]) -> bool:
        return all(map(BRAT_LINE.fullmatch, head)) or super().recognises(head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        """An array's brackets go with its first and last sound records, as others are skipped."""
        head, lines = peek(lines)
        if ends := _ARRAY.match("".join(head)) and ("[\n", "\n]\n"):
            number, text = next(line for line in lines if line.text.strip())
            lines = chain([Line(number, text.replace("[", " ", 1))], lines)
        blocks = chain.from_iterable(map(_decoded, super().split(path, lines, options)))
        if path.endswith(".ann") or (head and BRAT_LINE.fullmatch(head[0])):
            blocks = chain(_from_brat(Block(path, list(lines) or [Line(1, "")]), options))
        match first := list(islice(blocks, _HEAD_RECORDS)):
            case [Block(context={"classes": classes, "annotations": [*pairs]}) as whole]:
                # NER Annotator keeps each blank line of its input, and a null for a skipped one.
                ends = f'{{"classes": {json.dumps(classes)}, "annotations": [\n', "\n]}\n"
                kept = (p for p in pairs if p and (not isinstance(p, list) or str(p[0]).strip()))
                first = [block for pair in kept for block in _decoded(whole, pair)]
        held, is_open = None, False
        for block in self._read(first, blocks, options):
            if isinstance(record := block.context, InputError):
                yield block
                continue
            if ends and getattr(record.value, "others", [record.value])[-1] is record.value:
                record.before, record.after, is_open = ",\n" if is_open else ends[0], "", True
            if held:
                yield held
            held = block
        if held:
            held.context.after = ends[1] if ends else "\n"
            yield held

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        if isinstance(record := block.context, InputError):
            raise record
        example = Example(Sentence(record.words), None, block.location, record)
        return self.given(example, keep=False) if gold else example

    def given(self, example: Example, keep: bool = True) -> Example:
        with self.located(example):
            return self.annotated(self.with_record(example), keep)

    @staticmethod
    @contextmanager
    def located(place: Example | Block) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InputError(place.location, str(error)) from None

    def text(self, example: Example) -> str:
        return super().text(example) if self.gives_words(example) else example.source.text.text

    def gives_words(self, example: Example) -> bool:
        return not self.with_record(example).source.text

    def write_scored(self, example: Example, output: Any, **scores: Any) -> str:
        """A record that holds several examples is written with the last of them."""
        record = (example := self.with_record(example)).source
        flat, flats = record.value, [self.filled(example, output) | scores]
        if isinstance(flat, Flat) and flat.others[1:] and "rank" not in scores:
            flat.update(flats[0])
            if flat is not (flats := flat.others)[-1]:
                return ""
        packed = record.layout.pack(getattr(flat, "whole", None), flats)
        if isinstance(packed, str):
            if scores:
                advice = "drop --nbest" if "rank" in scores else "pass --json"
                raise InputError(example.location, f"an .ann file holds no scores; {advice}")
            return packed
        text = dumped(
            packed | scores if "rank" in scores and isinstance(packed, dict) else packed, example
        )
        # Which rank is the last is not known here, so an array could not be closed.
        return text + "\n" if "rank" in scores else record.before + text + record.after

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        listed = listed_confidences(confidences)
        for entry in listed if (text := self.with_record(example).source.text) else ():
            entry[1:3], entry[4:] = text.offsets(*entry[1:3]), [text.offsets(*a) for a in entry[4:]]
        return self.write_scored(example, output, confidence=listed)

    def _read(
        self, head: list[Block], rest: Iterable[Block], options: ReadOptions
    ) -> Iterator[Block]:
        if not (records := [block.context for block in head if isinstance(block.context, dict)]):
            yield from chain(head, rest)
            return
        with self.located(head[0]):
            layout = self.layout(records, options)
        texts = [found for value in records if (found := _text_and_spans(value, layout))]
        counting = Counting(options.offsets, layout.unit, texts)
        # Older versions of Prodigy do not mark their questions.
        has_rejections = any(value.get("answer") == "reject" for value in records)
        is_binary = has_rejections and {len(spans) for _, spans in texts} == {1}
        for block in chain(head, rest):
            if isinstance(value := block.context, dict):
                found = _text_and_spans(value, layout)
                text, fault = counting.tokenised(*found) if found else (None, None)
                words: Any = text.words if text else value.get(layout.keys.get("words", ""))
                if getattr(value, "whole", None):  # Its unpacker may know why it is not gold.
                    fault = value.get("fault", fault)
                value = Record(value, layout, words, text, _BINARY if is_binary else fault)
                if not (words and is_words(words) and len(words) <= MAX_WORDS):
                    [(role, key), *_] = layout.keys.items()
                    cause = f'"{key}" must hold the {role}, with 1 to {MAX_WORDS:,} words'
                    value = InputError(block.location, f"{cause} and no half of a surrogate pair")
            yield Block(block.path, block.lines, value)


def fitted_to_text(options: Any, examples: Iterable[Example]) -> Any:
    """A task's options, with the `raw_text` and `passage_words` that suit its training file."""
    sources = (example.source for example in islice(examples, _FITTED_RECORDS))
    texts = [record.text for record in sources if isinstance(record, Record) and record.text]
    raw_text = bool(texts) if options.raw_text is None else options.raw_text
    size = options.passage_words or (passage_size(texts) if texts else 1)
    return evolve(options, raw_text=raw_text, passage_words=size)


def tokeniser_of(options: Any) -> Tokeniser | None:
    return partial(passages, size=options.passage_words or 1) if options.raw_text else None


def _decoded(block: Block, value: Any = None) -> list[Block]:
    try:
        match value := value or loaded(block, SHAPES):
            case [text, dict(rest)] if "text" not in rest:
                found: list[Any] = unpacked(
                    PAIRS, {}, [as_record(rest, block, SHAPES) | {"text": text}]
                )
            case _:
                found = _flattened(as_record(value, block, SHAPES), block)
    except InputError as error:
        found = [error]
    return [Block(block.path, block.lines, own) for own in found]


def _flattened(value: dict[str, Any], block: Block) -> list[Any]:
    for layout in NESTED:
        try:
            if layout.unpack and (flats := layout.unpack(value)) is not None:
                return unpacked(layout, value, flats)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                block.location, f"the record is not in {layout}'s layout: {error}"
            ) from None
    return [value]


def _from_brat(block: Block, options: ReadOptions) -> list[Block]:
    try:
        flat = from_brat(Path(block.path), [text for _, text in block.lines], options.encoding)
    except ValueError as error:
        return [block._replace(context=InputError(block.location, str(error)))]
    is_empty = not (flat["text"].strip() or flat["entities"] or flat["relations"])
    return [] if is_empty else [block._replace(context=unpacked(BRAT, flat, [flat])[0])]


def _text_and_spans(value: dict[str, Any], layout: Export) -> tuple[str, list[Offsets]] | None:
    """Spans that are unsound are refused in their turn."""
    if not isinstance(text := value.get(layout.keys.get("text", "")), str):
        return None
    with suppress(ValueError, TypeError):
        return text, list(map(read_span, value.get(layout.keys["entities"]) or ()))
    return text, []

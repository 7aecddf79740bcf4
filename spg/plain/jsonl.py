"""JSON Lines, the default format of plain tasks: {"words": [...], "output": ...} on each line."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

from spg.core.errors import SpgError
from spg.core.example import Example, Sentence
from spg.core.format import Block, Format, Line, ReadOptions
from spg.plain.values import immutable

_WORDS = '"words": ["A", "sentence"]'
_MAX_DEPTH = 200
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder()


class JsonLines(Format):
    """`tags` is optional, and each of `fields` is a key. Others are written back as they came.

    A document has `sentences`, a list of lists, in place of `words`. Its tags and its fields for
    words are nested likewise, where one string may stand for all the words of a sentence.
    """

    suffixes = (".jsonl", ".ndjson", ".json")

    def __init__(
        self,
        fields: Mapping[str, str] | None = None,
        documents: bool = False,
        gold_fault: Callable[[Sentence, Any], str | None] | None = None,
    ) -> None:
        self._fields, self.reads_documents, self._gold_fault = fields or {}, documents, gold_fault

    def recognises(self, head: Sequence[str]) -> bool:
        return any(re.match(r'\s*\[?\s*\{\s*"', text) for text in head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        for number, text in lines:
            for record in _records(text.strip()):
                yield Block(path, [Line(number, record)])

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        number, text = block.lines[0]
        try:
            record = _record(text, gold, self._shape())
            sentence = self._sentence(record)
        except json.JSONDecodeError as error:
            cause = f"invalid JSON at column {error.colno}; each line must be like {self._shape()}"
            raise block.error(number, cause) from None
        except ValueError as error:
            raise block.error(number, str(error)) from None
        answer = immutable(record["output"]) if gold else None
        if gold and self._gold_fault and (fault := self._gold_fault(sentence, answer)):
            raise block.error(number, fault)
        return Example(sentence, answer, block.location, record)

    def write(self, example: Example, output: Any) -> str:
        return self._line(example, output=output)

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        return self._line(example, output=output, rank=rank, log_prob=round(log_prob, 4))

    def _sentence(self, record: dict[str, Any]) -> Sentence:
        lengths: list[int] = []
        if self.reads_documents and "words" not in record:
            if not (
                isinstance(parts := record.get("sentences"), list)
                and all(map(_is_list_of_text, parts))
            ):
                raise ValueError(
                    '"sentences" must be a list of lists of words, as in [["Go", "!"]]'
                )
            lengths = list(map(len, parts))
            given = [key for key in self._by_word() if record.get(key) is not None]
            record = record | {key: _joined(key, record[key], lengths) for key in given}
            record["words"] = list(chain(*parts))
        if "words" not in record:
            raise ValueError(f'there is no "words" key; each line must be like {self._shape()}')
        if not _is_list_of_text(words := record["words"]):
            raise ValueError('"words" must be a list of non-empty strings, as in ["A", "sentence"]')
        tags = record.get("tags")
        if tags is not None and not (_is_list_of_text(tags) and len(tags) == len(words)):
            raise ValueError('"tags" must be a list with a string for each word')
        fields = {name: record[name] for name in self._fields if name in record}
        return Sentence(words, tags, fields=fields, breaks=accumulate(lengths[:-1]))

    def _shape(self) -> str:
        words = '"sentences": [["Go", "!"]]' if self.reads_documents else _WORDS
        return "{" + ", ".join([words, *(f'"{k}": ...' for k in (*self._fields, "output"))]) + "}"

    def _by_word(self) -> list[str]:
        return ["tags", *(name for name, kind in self._fields.items() if kind == "word")]

    def _line(self, example: Example, **answers: Any) -> str:
        record, sentence = example.source, example.sentence
        if not isinstance(record, dict):
            inputs = {"words": sentence.words, "tags": sentence.tags} | sentence.fields
            record = {key: value for key, value in inputs.items() if value is not None}
            if self.reads_documents:
                record = {"sentences": record.pop("words")} | record
                for key in record.keys() & {"sentences", *self._by_word()}:
                    record[key] = [record[key][start:end] for start, end in sentence.bounds()]
        return _dumped(record | answers, example)


def _records(text: str) -> Iterator[str]:
    """Joining files that lack a final line end puts two records on one line."""
    start = 0
    try:
        for _ in re.finditer("}\ufeff?{", text):
            end = _DECODER.raw_decode(text, start)[1]
            yield text[start:end]
            start = end + text.startswith("\ufeff", end)
    except (ValueError, RecursionError):
        pass  # The rest is one record, or `parse` will refuse it.
    if text[start:]:
        yield text[start:]


def _joined(key: str, value: Any, lengths: list[int]) -> list[Any]:
    if isinstance(value, list) and len(value) == len(lengths):
        parts = [[v] * n if isinstance(v, str) else v for v, n in zip(value, lengths, strict=True)]
        if [isinstance(part, list) and len(part) for part in parts] == lengths:
            return list(chain(*parts))
    raise ValueError(f'"{key}" must have a list for each sentence, of its length, or a string')


def _record(text: str, gold: bool, shape: str) -> dict[str, Any]:
    if text.count("[") + text.count("{") > _MAX_DEPTH and _depth(text) > _MAX_DEPTH:
        raise ValueError(f"the line is nested more than {_MAX_DEPTH} deep, which is the limit")
    record = json.loads(text)
    if not isinstance(record, dict) or not record.keys() & {"words", "sentences"}:
        raise ValueError(f'there is no "words" key; each line must be like {shape}')
    if gold and record.get("output") is None:
        raise ValueError(f'"output" is missing; each line must be like {shape}')
    return record


def _depth(text: str) -> int:
    depth = deepest = 0
    for token in _STRING_OR_BRACKET.findall(text):
        depth += (token in "[{") - (token in "]}")
        deepest = max(deepest, depth)
    return deepest


def _is_list_of_text(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(item, str) and item for item in value)
        and not _SURROGATE.search("".join(value))
    )


def _dumped(record: dict[str, Any], example: Example) -> str:
    try:
        text = json.dumps(record, ensure_ascii=False)
    except TypeError as error:
        raise SpgError(
            f"the output for {example.location} cannot be written as JSON ({error}); build it from "
            "strings, numbers, tuples and dicts, or give the task its own format"
        ) from None
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):x}", text) + "\n"

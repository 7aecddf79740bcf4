"""JSON Lines, the default format of plain tasks: {"words": [...], "output": ...} on each line."""

from collections.abc import Mapping
from itertools import accumulate, chain
from typing import Any

from spg.core.example import NO_WORD, Example, Sentence
from spg.core.format import Block, ReadOptions
from spg.core.values import from_json, immutable
from spg.readers.records import RecordFormat, is_words

_WORDS = '"words": ["A", "sentence"]'
_OWN_KEYS = "words", "sentences", "tags", "output", "answer"


class _Record(dict[str, Any]):
    """A record as it was read, and the key that its output is written to."""

    output_key, layout = "output", "JSON records"


class JsonLines(RecordFormat):
    """`tags` is optional, and each of `fields` is a key. Other keys are fields too, but `answer`.

    A document has `sentences`, a list of lists, in place of `words`. Its tags and its fields for
    words are nested likewise, where one string may stand for all the words of a sentence.
    """

    def __init__(self, fields: Mapping[str, str] | None = None, documents: bool = False) -> None:
        self._fields, self.reads_documents = fields or {}, documents
        self.roles = (*_OWN_KEYS, *map(str.lower, self._fields))

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        number, source = block.location.line, _Record(self.record(block, self._shape()))
        named = options.named()
        keys = {r: named[r.lower()] for r in (*_OWN_KEYS, *self._fields) if r.lower() in named}
        for role, key in keys.items():
            if key not in source and (gold or role not in ("output", "answer")):
                cause = f"--columns must name the {role} by a key: {', '.join(source):.200}"
                raise block.error(number, cause)
        source.output_key = str(keys.get("output", "output"))
        record = {key: value for key, value in source.items() if key not in keys.values()}
        record |= {role: source.get(str(key)) for role, key in keys.items()}
        try:
            sentence = self.sentence(record)
        except ValueError as error:
            raise block.error(number, str(error)) from None
        if gold and record.get("output") is None:
            cause = f'"output" is missing; each record must be like {self._shape()}'
            raise block.error(number, cause)
        output = immutable(record["output"]) if gold else None
        return Example(
            sentence, output, block.location, source, answer=from_json(record.get("answer"))
        )

    def sentence(self, record: dict[str, Any]) -> Sentence:
        """The input in a record. A fault is a ValueError."""
        lengths: list[int] = []
        if self.reads_documents and "words" not in record and "sentences" in record:
            if not (isinstance(parts := record["sentences"], list) and all(map(is_words, parts))):
                raise ValueError(
                    '"sentences" must be a list of lists of words, as in [["Go", "!"]]'
                )
            lengths = list(map(len, parts))
            given = [key for key in self._by_word() if record.get(key) is not None]
            record = record | {key: _joined(key, record[key], lengths) for key in given}
            record["words"] = list(chain(*parts))
        if "words" not in record and (lists := [record[k] for k in self._by_word() if k in record]):
            record = record | {
                "words": [NO_WORD] * len(lists[0]) if isinstance(lists[0], list) else None
            }
        if "words" not in record:
            cause = f'there is no "words" key; each record must be like {self._shape()}, '
            raise ValueError(cause + "or name its keys, as in --columns words=tokens")
        if not is_words(words := record["words"]):
            raise ValueError('"words" must be a list of non-empty strings, as in ["A", "sentence"]')
        tags = record.get("tags")
        if tags is not None and not (is_words(tags) and len(tags) == len(words)):
            raise ValueError('"tags" must be a list with a string for each word')
        fields = {name: from_json(value) for name, value in record.items() if name not in _OWN_KEYS}
        fields |= {
            k: record[k] for k, kind in self._fields.items() if k in record and kind != "vector"
        }
        return Sentence(words, tags, fields=fields, breaks=accumulate(lengths[:-1]))

    def _shape(self) -> str:
        words = '"sentences": [["Go", "!"]]' if self.reads_documents else _WORDS
        return "{" + ", ".join([words, *(f'"{k}": ...' for k in (*self._fields, "output"))]) + "}"

    def _by_word(self) -> list[str]:
        return ["tags", *(name for name, kind in self._fields.items() if kind != "example")]

    def filled(self, example: Example, output: Any) -> dict[str, Any]:
        record, sentence = example.source, example.sentence
        if not isinstance(record, dict):
            inputs = {"words": sentence.words, "tags": sentence.tags} | sentence.fields
            record = {key: value for key, value in inputs.items() if value is not None}
            if self.reads_documents:
                record = {"sentences": record.pop("words")} | record
                for key in record.keys() & {"sentences", *self._by_word()}:
                    record[key] = [record[key][start:end] for start, end in sentence.bounds()]
        return record | {getattr(record, "output_key", "output"): output}


def _joined(key: str, value: Any, lengths: list[int]) -> list[Any]:
    if isinstance(value, list) and len(value) == len(lengths):
        parts = [[v] * n if isinstance(v, str) else v for v, n in zip(value, lengths, strict=True)]
        if [isinstance(part, list) and len(part) for part in parts] == lengths:
            return list(chain(*parts))
    raise ValueError(f'"{key}" must have a list for each sentence, of its length, or a string')

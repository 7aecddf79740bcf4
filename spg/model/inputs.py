"""Checking what Python callers give a model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import attrs

from spg.core.errors import InputError, Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.format import Line
from spg.core.task import Task
from spg.data.reading import within_limits
from spg.data.vocabulary import TOO_MANY_MARKS, has_too_many_marks

_INPUT = 'the input is a list of sentences, as in [["A", "sentence"]]'
_SENTENCE = 'a sentence is a list of words, as in ["A", "sentence"]'
_DOCUMENT = 'a document is a list of sentences, as in [["It", "rains"], ["Run", "!"]]'


def python_examples(task: Task, inputs: Any, tags: Any) -> Iterator[Example]:
    items = listed(inputs)
    tag_lists: list[Any] = [None] * len(items)
    if tags is not None:
        tag_lists = listed(tags, 'tags are a list for each sentence, as in [["DET", "NOUN"]]')
    if len(tag_lists) != len(items):
        raise SpgError(f"there are {len(items)} sentences but {len(tag_lists)} lists of tags")
    documents = task.format().reads_documents
    for number, (item, own_tags) in enumerate(zip(items, tag_lists, strict=True), 1):
        location = Location("<sentences>", number)
        sentence = _sentence(task.python_input(item), documents, location)
        if (own_tags := sentence.tags if own_tags is None else own_tags) is not None:
            own_tags = _strings(own_tags, location, "a sentence's tags are a list of strings")
            if len(own_tags) != len(sentence):
                raise InputError(location, f"{len(sentence)} words have {len(own_tags)} tags")
            sentence = attrs.evolve(sentence, tags=own_tags)
        yield within_limits(Example(sentence, location=location))


def _sentence(item: Any, is_document: bool, location: Location) -> Sentence:
    if isinstance(item, Sentence):
        _strings(item.words, location, _SENTENCE)
        return item
    if is_document:
        parts = item if isinstance(item, list | tuple) else [item]
        return Sentence.document(_strings(part, location, _DOCUMENT) for part in parts)
    return Sentence(_strings(item, location, _SENTENCE))


def are_texts(items: list[Any]) -> bool:
    """Whether they are all strings. If only some are, the others are at fault."""
    others = [(number, item) for number, item in enumerate(items, 1) if not isinstance(item, str)]
    if 0 < len(others) < len(items):
        number, item = others[0]
        raise InputError(Location("<texts>", number), f"a text is a string, not {item!r:.60}")
    return not others


def listed(items: Any, accepted: str = _INPUT) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise SpgError(f"{accepted}, not {type(items).__name__}")
    return list(items)


def _strings(items: Any, location: Location, accepted: str) -> list[str]:
    if not isinstance(items, str | Mapping | Set) and isinstance(items, Iterable):
        items = list(items)
        if all(isinstance(item, str) and item for item in items):
            return items
    raise InputError(location, f"{accepted}, not {items!r:.60}")


def text_lines(text: str) -> Iterator[Line]:
    """Only LF, CRLF and CR end a line, as in a file."""
    if has_too_many_marks(text):
        raise SpgError(TOO_MANY_MARKS)
    lines = re.split("\r\n?|\n", text.removeprefix("\ufeff"))
    return (Line(number, line) for number, line in enumerate(lines, 1))

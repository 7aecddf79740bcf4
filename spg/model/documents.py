"""Putting a text, and what a pipeline predicted for it, together as a `Document`."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import count, repeat
from typing import Any

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.prediction import MAIN, Prediction
from spg.core.task import Task
from spg.data.reading import SplitDocument
from spg.model.offsets import word_offsets
from spg.model.results import Document, Link, Result, Span, Word
from spg.model.steps import Step, attributes_of, earlier_steps, is_link, sentences_of

_ATTRIBUTES = Word._fields[4:]


def document_of(
    tasks: Sequence[Task], text: str, pairs: Iterable[tuple[Example, Prediction]]
) -> Document:
    """`tasks` are the pipeline's, after any segmenter."""
    sentences: list[Result] = []
    words: list[Word] = []
    placed: list[tuple[Step, int]] = []
    reads_documents = tasks[-1].format().reads_documents
    for example, prediction in pairs:
        last = [Step.of(tasks[-1], example, prediction)] if prediction.outputs else []
        own: Sequence[Example] = [example]
        if reads_documents and (prediction.earlier or isinstance(example.source, SplitDocument)):
            placed.append((last.pop(), len(words)))
            own = sentences_of(example)
        for sentence, earlier in zip(own, prediction.earlier or repeat(()), strict=False):
            steps = earlier_steps(tasks, sentence, earlier) + last
            placed += [(step, len(words)) for step in steps]
            sentences.append(_result(sentence, steps, text, words[-1].end if words else 0))
            words += sentences[-1].words
    kinds = dict.fromkeys(task.span_group for task in tasks if task.span_group)
    by_kind = {kind: [pair for pair in placed if pair[0].task.span_group == kind] for kind in kinds}
    found = {kind: _spans(own, words, text) for kind, own in by_kind.items()}
    links = [link for _, own in found.values() for link in own]
    return Document(text, tuple(sentences), {kind: own for kind, (own, _) in found.items()}, links)


def _spans(
    placed: Iterable[tuple[Step, int]], words: Sequence[Word], text: str
) -> tuple[list[Span], list[Link]]:
    """Each step comes with the position of its first word. A span that two give counts once."""
    groups: dict[Hashable, int] = {}
    spans: list[Span] = []
    by_place: dict[tuple[int, int], Span] = {}
    givers: dict[Hashable, int] = {}
    links = []

    def span(label: str, first: int, last: int, *more: Any) -> Span:
        start, end = words[first].start, words[last - 1].end
        return Span(label, text[start:end], start, end, first, last, *more)

    for number, ((task, example, prediction), shift) in enumerate(placed):
        sure = (prediction.confidences or {}).get(MAIN, {})
        for part in sorted(task.spans(example.sentence, prediction.output), key=is_link):
            confidence = sure.get(part, sure.get(part._replace(anchor=None))) if sure else None
            place = shift + part.start, shift + part.end
            if is_link(part) and part.target:
                ends = place, (shift + part.target[0], shift + part.target[1])
                head, tail = (by_place.get(end) or span("", *end) for end in ends)
                links.append(Link(part.label, head, tail, confidence))
            elif givers.setdefault((part.label, place), number) == number:
                has_group = part.anchor is not None
                group = groups.setdefault((number, part.anchor), len(groups)) if has_group else None
                by_place[place] = span(part.label, *place, group, confidence)
                spans.append(by_place[place])
    return spans, links


def _result(example: Example, steps: Sequence[Step], text: str, position: int) -> Result:
    starts, ends = word_offsets(example, text, position)
    for name in (attributes := attributes_of(steps)).keys() - _ATTRIBUTES:
        raise SpgError(f"a task's attributes are among {', '.join(_ATTRIBUTES)}, not {name!r}")
    columns = map(attributes.get, _ATTRIBUTES, repeat(repeat(None)))
    rows = zip(count(1), example.sentence.words, starts, ends, *columns)
    words = tuple(map(tuple.__new__, repeat(Word), rows))  # `Word(...)` would take twice as long.
    outputs: dict[str, Any] = {}
    for number, (task, seen, prediction) in enumerate(steps, 1):
        name = f"{task.name} {number}" if task.name in outputs else task.name
        outputs[name] = task.present(prediction.output, seen.sentence)
    confidence = steps[-1].prediction.confidences if steps else None
    return Result(words, text[starts[0] : ends[-1]], outputs, confidence, example, steps)

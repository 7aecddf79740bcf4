"""Putting a text, and what a pipeline predicted for it, together as a `Document`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from spg.core.example import Example
from spg.core.prediction import MAIN, Prediction
from spg.core.task import Task
from spg.data.reading import SplitDocument
from spg.model.offsets import word_offsets
from spg.model.pipeline import Step, attributes_of, earlier_steps, sentences_of
from spg.model.results import Document, Result, Span, Word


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
    spans = {kind: list(_spans(own, words, text)) for kind, own in by_kind.items()}
    return Document(text, tuple(sentences), spans)


def _spans(placed: Iterable[tuple[Step, int]], words: Sequence[Word], text: str) -> Iterator[Span]:
    """Each step comes with the position of its first word."""
    groups: dict[Hashable, int] = {}
    for number, ((task, example, prediction), shift) in enumerate(placed):
        sure = (prediction.confidences or {}).get(MAIN, {})
        for part in task.spans(example.sentence, prediction.output):
            first, last = shift + part.start, shift + part.end
            start, end, group = words[first].start, words[last - 1].end, None
            if part.anchor is not None:
                group = groups.setdefault((number, part.anchor), len(groups))
            confidence = sure.get(part, sure.get(part._replace(anchor=None)))
            yield Span(part.label, text[start:end], start, end, first, last, group, confidence)


def _result(example: Example, steps: Sequence[Step], text: str, position: int) -> Result:
    offsets, columns = word_offsets(example, text, position), attributes_of(steps)
    words = tuple(
        Word(n + 1, word, *offsets[n], **{name: cells[n] for name, cells in columns.items()})
        for n, word in enumerate(example.sentence.words)
    )
    outputs: dict[str, Any] = {}
    for number, (task, seen, prediction) in enumerate(steps, 1):
        name = f"{task.name} {number}" if task.name in outputs else task.name
        outputs[name] = task.present(prediction.output, seen.sentence)
    confidence = steps[-1].prediction.confidences if steps else None
    return Result(words, text[offsets[0][0] : offsets[-1][1]], outputs, confidence, example, steps)

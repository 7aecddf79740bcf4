"""Scoring a pipeline on a gold file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, tee
from pathlib import Path
from typing import Any

from attrs import evolve

from spg.core.example import Example
from spg.core.format import ReadOptions
from spg.core.prediction import MAIN
from spg.core.task import Segmenter, metric_of
from spg.model.errors.findings import Case, write_errors
from spg.model.errors.page import page_stream
from spg.model.pipeline import Pipeline
from spg.model.scoring import reported_examples, scores_of
from spg.model.search import GREEDY, Search

_CONFIDENT_WORDS = 200_000
"""Confidence takes many samples, so a larger corpus has it for evenly spaced examples."""


def evaluated(
    model: Pipeline,
    gold: str | Path,
    reading: ReadOptions,
    search: Search,
    by_label: bool,
    html: str | Path | None,
) -> dict[str, Any]:
    task = model.task
    examples: Iterable[Example] = reported_examples(gold, task.format(), reading, task.needs_gold())

    def scored(outputs: Iterable[tuple[Example, Any]]) -> dict[str, Any]:
        aligned = _from_text(model, str(gold), examples, reading, search)
        return scores_of(task, aligned or outputs, gold, by_label)

    if not html:
        return scored(model.annotate(examples, search))
    with page_stream(html, gold) as page:  # A wrong path is found before the work is done.
        cases = _cases(model, examples := list(examples), search)
        scores = scored(case[:2] for case in cases)
        write_errors(page, model.network, cases, scores, is_greedy=search == GREEDY)
    return scores


def _from_text(
    model: Pipeline, name: str, gold: Iterable[Example], reading: ReadOptions, search: Search
) -> Iterator[tuple[Example, Any]] | None:
    """Gold beside the outputs for its raw text, if the model cuts text and the metric aligns."""
    first, metric = model.networks[0].task, metric_of(model.task)
    cuts = first is not model.task and metric.aligns and reading.input_format != "native"
    if not (cuts and isinstance(first, Segmenter) and model.splitter):
        return None
    gold, sources = tee(gold)
    found = model.splitter(name, first.text(sources), count(1), False)
    return metric.aligned(gold, model.annotate(found, search))


def _cases(model: Pipeline, examples: Sequence[Example], search: Search) -> list[Case]:
    words, numbers = sum(len(example.sentence) for example in examples), range(len(examples))
    has_gold = all(e.gold is not None for e in examples) and not isinstance(model.task, Segmenter)
    some, cases = numbers[:: 1 + words // _CONFIDENT_WORDS] if has_gold else range(0), {}
    others = [number for number in numbers if number not in some]
    for own, how in (some, evolve(search, confidence=True)), (others, search):
        pairs = model.predictions([examples[number] for number in own], how)
        for number, (example, found) in zip(own, pairs, strict=True):
            confidences = (found.confidences or {}).get(MAIN, {})
            cases[number] = Case(found.view(example), found.output, confidences)
    return [cases[number] for number in numbers]

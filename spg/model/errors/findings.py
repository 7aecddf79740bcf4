"""What `evaluate --html` shows: scores by label and length, confidence, and the worst examples."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from spg.core.example import Example
from spg.core.extras import marked_parts
from spg.core.oracle import OracleKind
from spg.core.parts import Part
from spg.core.reward import Metric
from spg.core.task import Task, metric_of, verifier_of
from spg.drawing import ERROR_COLOUR, INK
from spg.model.errors.page import Entry, Table, write_page
from spg.model.errors.propagation import MAX_DIAGNOSED_WORDS, diagnose
from spg.model.labels import LINK, LabelCounts, differences, scored_parts
from spg.model.network import Network
from spg.model.scoring import corpus_scores
from spg.model.showing import harms

_WORST, _FOR_A_FILTER, _LABELS, _SUREST, _BINS = 60, 5, 60, 25, 10
_BAND, _LAST_BAND = 10, 5


class Case(NamedTuple):
    example: Example
    output: Any
    confidences: Mapping[Part, float] = {}


def write_errors(
    stream: IO[bytes],
    network: Network,
    cases: Sequence[Case],
    scores: Mapping[str, Any],
    is_greedy: bool,
) -> None:
    task, metric = network.task, metric_of(network.task)
    counts = list(metric.counts(case[:2] for case in cases))
    tags: list[set[Any]] = [set() for _ in cases]
    plain = [[name, value] for name, value in scores.items() if isinstance(value, int | float)]
    tables = [Table("Scores", [["score", "value"], *plain]), *_by_label(task, cases, tags)]
    tables += [_by_length(metric, cases, counts, tags), *_by_confidence(task, cases, tags)]
    tables += _by_reward(task, cases, tags)

    own = [metric.scores(row)[metric.key] for row in counts]
    wrong = [n for n, case in enumerate(cases) if _is_wrong(metric, case, own[n])]
    harm = harms(metric, counts)
    chosen = most_telling(sorted(wrong, key=lambda n: -harm[n]), tags, tables)
    exact = is_greedy and task.oracle_kind == OracleKind.EXACT and cases[0].example.gold is not None
    short = [n for n in chosen if exact and len(cases[n].example.sentence) <= MAX_DIAGNOSED_WORDS]
    diagnosed = diagnose(network, [cases[number].example for number in short]) if short else []
    diagnoses = dict(zip(short, diagnosed, strict=True))
    entries = []
    for number in chosen:
        (example, output, _), note = cases[number], f"{metric.key} {own[number]:.4g}"
        outputs = {"Predicted": output} | ({} if example.gold is None else {"Gold": example.gold})
        diagnosis = diagnoses.get(number)
        is_same = diagnosis and diagnosis.attempts[0].output == output
        entries.append(
            Entry(
                example, outputs, note, tags[number], -harm[number], diagnosis if is_same else None
            )
        )
    title = f"{task.name} on {Path(cases[0].example.location.path).name}"
    kind = "outputs" if cases[0].example.gold is None else "wrong outputs"
    write_page(stream, task, title, tables, entries, f"{len(wrong):,} {kind}, the worst first")


def most_telling(
    ranked: Sequence[int], tags: Sequence[set[Any]], tables: Sequence[Table]
) -> list[int]:
    """The first of the ranked examples, and the first few of each filter, the most needed first."""
    by_tag: dict[Any, list[int]] = defaultdict(list)
    for number in ranked:
        for tag in tags[number]:
            by_tag[tag].append(number)
    filters = [tag for table in tables for tag in table.filters]
    rounds = [[n for tag in filters for n in by_tag[tag][k : k + 1]] for k in range(_FOR_A_FILTER)]
    return list(dict.fromkeys([*ranked[:10], *rounds[0], *ranked[:_WORST], *chain(*rounds[1:])]))


def band_of(example: Example) -> int:
    return min((len(example.sentence) - 1) // _BAND, _LAST_BAND)


def band_name(band: int) -> str:
    return f"{band * _BAND + 1}" + ("+" if band == _LAST_BAND else f"-{(band + 1) * _BAND}")


def _is_wrong(metric: Metric, case: Case, score: float) -> bool:
    if case.example.gold is None:
        return True
    return (
        case.output != case.example.gold
        and score != metric.scores(metric.count(case.example.gold, case.example))[metric.key]
    )


def _by_label(task: Task, cases: Sequence[Case], tags: Sequence[set[Any]]) -> Iterator[Table]:
    if not (parts := scored_parts(task)) or any(case.example.gold is None for case in cases):
        return
    labels = LabelCounts()
    for (example, output, _), own in zip(cases, tags, strict=True):
        labels.add(wanted := parts(example.gold, example), found := parts(output, example))
        for pair in differences(wanted, found):
            names = tuple(part.label for part in pair if part)
            own |= {("label", name) for name in names} | {("confusion", *names)}
    scores = labels.scores()
    confused = [(row["gold"], row["predicted"], row["count"]) for row in scores["confusions"]]
    rows = [["gold → predicted", "count"], *([f"{a} → {b}", count] for a, b, count in confused)]
    by_label = [[name, *row.values()] for name, row in islice(scores["labels"].items(), _LABELS)]
    heading = ["label", "precision", "recall", "f1", "gold", "predicted"]
    filters = [("label", row[0].removesuffix(LINK)) for row in by_label]
    yield Table("By label", [heading, *by_label], filters)
    yield Table("Commonest confusions", rows, [("confusion", *row[:2]) for row in confused])


def _by_length(
    metric: Metric, cases: Sequence[Case], counts: Sequence[Any], tags: Sequence[set[Any]]
) -> Table:
    bands, rows = [band_of(case.example) for case in cases], []
    for band, own in zip(bands, tags, strict=True):
        own.add(("words", band_name(band)))
    for band, numbers in groupby(np.argsort(bands).tolist(), bands.__getitem__):
        scores = corpus_scores(metric, (counts[number] for number in numbers), "")
        rows.append([band_name(band), bands.count(band), scores[metric.key]])
    filters = [("words", row[0]) for row in rows]
    return Table("By length", [["words", "examples", metric.key], *rows], filters)


def _by_confidence(task: Task, cases: Sequence[Case], tags: Sequence[set[Any]]) -> Iterator[Table]:
    judged = [
        (case.confidences[part], colour == INK, number, part)
        for number, case in enumerate(cases)
        for part, colour in (
            marked_parts(task, case.example, case.output) if case.confidences else ()
        )
        if colour == ERROR_COLOUR or (colour == INK and case.example.judges(part))
    ]
    if not judged:
        return
    sure, right = np.array([row[:2] for row in judged], float).T
    bins = np.searchsorted([0.5, 0.7, 0.9, 0.99], sure, side="right")
    names = "under 50%", "50 to 70%", "70 to 90%", "90 to 99%", "99% or more"
    rows = [
        [names[n], int((bins == n).sum()), float(100 * right[bins == n].mean())]
        for n in np.unique(bins)
    ]
    note = ""
    if 0 < right.sum() < len(right):
        wrong = np.sort(sure[right == 0])
        below = sum(np.searchsorted(wrong, sure[right == 1], side) for side in ("left", "right"))
        auroc = 50 * np.mean(below) / len(wrong)
        note = f"A right part is surer than a wrong one {auroc:.1f}% of the time (AUROC)."
    yield Table("Confidence", [["confidence", "parts", "right (%)"], *rows], note=note)

    errors = sorted((row for row in judged if not row[1]), key=lambda row: -row[0])[:_SUREST]
    surest = []
    for place, (confidence, _, number, part) in enumerate(errors):
        example = cases[number].example
        tags[number].add(("surest", place))
        where = f"{Path(example.location.path).name}:{example.location.line}"
        surest.append([where, task.question(example.sentence, part), confidence])
    note = "The model says yes, and gold says no. Gold itself is often the one that is wrong."
    filters = [("surest", place) for place in range(len(surest))]
    yield Table("Surest errors", [["file and line", "part", "confidence"], *surest], filters, note)


def _by_reward(task: Task, cases: Sequence[Case], tags: Sequence[set[Any]]) -> Iterator[Table]:
    if not (verifier := verifier_of(task)):
        return
    rewards = verifier.rewards([case[:2] for case in cases])
    edges = np.histogram_bin_edges(rewards, _BINS)
    bins = np.searchsorted(edges[1:-1], rewards, side="right").tolist()
    for number, own in zip(bins, tags, strict=True):
        own.add(("reward", number))
    sizes = sorted(Counter(bins).items())
    most = max(size for _, size in sizes)
    rows = [
        [f"{edges[n]:.4g} to {edges[n + 1]:.4g}", size, "█" * round(20 * size / most)]
        for n, size in sizes
    ]
    yield Table("Rewards", [["reward", "examples", ""], *rows], [("reward", n) for n, _ in sizes])

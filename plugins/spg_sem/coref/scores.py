"""MUC, B-cubed and CEAF-e, as Pradhan et al. (2014) define them for predicted mentions."""

from collections import Counter
from collections.abc import Sequence

from spg import Example, Metric
from spg_sem.coref.clusters import Clusters, cluster_numbers, has_singletons, without_singletons
from spg_sem.coref.matching import best_matching

_MEASURES = ("muc", "b_cubed", "ceaf_e")
_COUNTS = 4 * len(_MEASURES)


class CorefScores(Metric):
    """Singletons count if any gold document has one, so each document is counted both ways."""

    key = "conll_f1"

    def count(self, output: Clusters, example: Example) -> Sequence[float]:
        gold = example.gold
        linked = _counts(without_singletons(output), without_singletons(gold))
        return *_counts(output, gold), *linked, has_singletons(gold)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        f1s = _f1s(totals[:_COUNTS] if totals[-1] else totals[_COUNTS:-1])
        scores = {name: 100 * f1 for name, f1 in zip(_MEASURES, f1s, strict=True)}
        return scores | {"conll_f1": 100 * sum(f1s) / len(f1s)}


def conll_f1(output: Clusters, gold: Clusters) -> float:
    """One document's, from 0 to 1."""
    f1s = _f1s(_counts(output if has_singletons(gold) else without_singletons(output), gold))
    return sum(f1s) / len(f1s)


def overlaps(clusters: Clusters, others: Clusters) -> list[Counter[int]]:
    """For each cluster, how many mentions it shares with each of the others."""
    number = cluster_numbers(others)
    return [Counter(number[span] for span in spans if span in number) for spans in clusters]


def similarities(clusters: Clusters, others: Clusters) -> list[dict[int, float]]:
    """CEAF-e's: the Dice coefficient of each pair of clusters that overlap."""
    return [
        {other: 2 * count / (len(spans) + len(others[other])) for other, count in shared.items()}
        for spans, shared in zip(clusters, overlaps(clusters, others), strict=True)
    ]


def _counts(output: Clusters, gold: Clusters) -> list[float]:
    """For each measure, the numerator and the denominator of its recall, then of its precision."""
    muc: list[float] = []
    b_cubed: list[float] = []
    for clusters, others in ((gold, output), (output, gold)):
        mentions, links, share = sum(map(len, clusters)), 0, 0.0
        for spans, shared in zip(clusters, overlaps(clusters, others), strict=True):
            links += shared.total() - len(shared)
            share += sum(count * count for count in shared.values()) / len(spans)
        muc += links, mentions - len(clusters)
        b_cubed += share, mentions
    weights = similarities(gold, output)
    aligned = sum(weights[row][column] for row, column in best_matching(weights).items())
    return [*muc, *b_cubed, aligned, len(gold), aligned, len(output)]


def _f1s(counts: Sequence[float]) -> list[float]:
    ratios = [
        part / whole if whole else 0.0
        for part, whole in zip(counts[::2], counts[1::2], strict=True)
    ]
    return [
        2 * recall * precision / (recall + precision) if recall else 0.0
        for recall, precision in zip(ratios[::2], ratios[1::2], strict=True)
    ]

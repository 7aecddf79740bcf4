"""MUC, B-cubed and CEAF-e, as Pradhan et al. (2014) define them for predicted mentions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from spg import Example, Metric, Part
from spg_sem.coref.clusters import Clusters, GoldAndPrediction, cluster_numbers
from spg_sem.coref.matching import best_matching

_MEASURES = ("muc", "b_cubed", "ceaf_e")


class CorefScores(Metric):
    """As in the CoNLL reference scorer, every cluster counts, even one of a single mention."""

    key = "conll_f1"

    def count(self, output: Clusters, example: Example) -> Sequence[float]:
        return _counts(_scored(output, example), example.gold)

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        f1s = _f1s(totals)
        scores = {name: 100 * f1 for name, f1 in zip(_MEASURES, f1s, strict=True)}
        return scores | {"conll_f1": 100 * sum(f1s) / len(f1s)}

    def parts(self, output: Clusters, example: Example) -> Iterable[Part]:
        """Each mention, with the one before it in its cluster."""
        return [
            Part("later" if before else "first", span[0], span[1], (span, before))
            for spans in _scored(output, example)
            for before, span in pairwise([(), *spans])
        ]


def conll_f1(output: Clusters, gold: Clusters) -> float:
    """One document's, from 0 to 1."""
    f1s = _f1s(_counts(output, gold))
    return sum(f1s) / len(f1s)


def _scored(output: Clusters, example: Example) -> Clusters:
    if isinstance(output, GoldAndPrediction) and output is not example.gold:
        return output.predicted
    return output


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

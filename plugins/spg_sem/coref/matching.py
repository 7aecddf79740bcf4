"""The best one-to-one matching in a sparse bipartite graph, as CEAF needs."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush


def best_matching(weights: Sequence[dict[int, float]]) -> dict[int, int]:
    """The column of each matched row. `weights[row]` maps columns, from 0, to positive weights.

    It is the Hungarian method with shortest augmenting paths. A search follows edges only, so a
    long document never needs a matrix of all its clusters.
    """
    # A row stays unmatched by taking a worthless column of its own.
    edges = [own | {~row: 0.0} for row, own in enumerate(weights)]
    prices: dict[int, float] = defaultdict(float)
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for new in range(len(edges)):
        settled: dict[int, tuple[float, int]] = {}
        queue: list[tuple[float, int, int]] = []
        row, offset = new, 0.0
        while True:
            for column, weight in edges[row].items():
                heappush(queue, (offset + prices[column] - weight, column, row))
            while queue[0][1] in settled:
                heappop(queue)
            distance, column, row = heappop(queue)
            settled[column] = distance, row
            if column not in row_of:
                break
            row = row_of[column]
            offset = distance - prices[column] + edges[row][column]

        for passed, (reached, _) in settled.items():
            prices[passed] += distance - reached
        column_of[new] = column
        while True:
            row = row_of[column] = settled[column][1]
            column_of[row], column = column, column_of[row]
            if row == new:
                break
    return {row: column for row, column in column_of.items() if column >= 0}

"""A small synthetic corpus of questions, for a first run and for `spg check`."""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

_TEAMS = "Otters Herons Badgers Wrens Pikes Stoats Hares Ravens Newts Foxes".split()
_TOWNS = "Elmby Norwick Ashford".split()


def sample_questions() -> Iterator[dict[str, Any]]:
    """Records, as JSON Lines would hold them."""
    rng = Random(0)
    for _ in range(40):
        teams, towns = rng.sample(_TEAMS, 5), rng.choices(_TOWNS, k=5)
        points = rng.sample(range(10, 90), 5)
        rows = [list(map(str, row)) for row in zip(teams, towns, points, strict=True)]
        table, n = [["Team", "Town", "Points"], *rows], rng.randrange(4)
        for question, answer in {
            f"which town are the {teams[n]} from?": towns[n],
            f"how many teams are from {towns[n]}?": Counter(towns)[towns[n]],
            "which team has the most points?": teams[points.index(max(points))],
            f"which team is listed after the {teams[n]}?": teams[n + 1],
            "what is the total of all points?": sum(points),
        }.items():
            yield {"question": question, "table": table, "answer": str(answer)}

"""Counts of what was skipped or altered in a corpus."""

from collections import Counter

from spg.core.errors import Location


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, what: str, location: Location, detail: str = "") -> None:
        """Count one sentence. `what` completes "3 of 100 sentences ...", as in "were skipped"."""
        self.counts[what] += 1
        self._first.setdefault(what, f"{location}: {detail}" if detail else str(location))

    def lines(self, sentences: int) -> list[str]:
        return [
            f"{count:,} of {sentences:,} sentences {what} (first at {self._first[what]})"
            for what, count in self.counts.items()
        ]

"""F1 for tokens and sentences, as `udeval` gives it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import define, evolve, field

from spg import Example, Metric, Part
from spg_seq.alignment import Stretch, stretches
from spg_seq.segment.characters import Tokens

_KINDS = "token", "sentence", "multiword"


class SegmentScores(Metric):
    """`f1` is the mean for tokens and for sentences. A multiword token's words must be right."""

    key = "f1"
    aligns = True

    def parts(self, output: Tokens | set[Part], example: Example) -> Iterable[Part]:
        return output if isinstance(output, set) else _parts(output)

    def count(self, output: Tokens | set[Part], example: Example) -> Sequence[float]:
        found, gold = set(self.parts(output, example)), set(self.parts(example.gold, example))
        sides = [[part.label for part in side] for side in (found & gold, found, gold)]
        return [side.count(kind) for side in sides for kind in _KINDS]

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        counts = zip(totals[:3], totals[3:6], totals[6:], strict=True)
        f1s = [200 * both / (own + true) if own + true else 100.0 for both, own, true in counts]
        scores = {f"{kind}s_f1": f1 for kind, f1 in zip(_KINDS, f1s, strict=True)}
        sizes = {"tokens": int(totals[6]), "sentences": int(totals[7])}
        return scores | {"f1": (f1s[0] + f1s[1]) / 2} | sizes

    def aligned(
        self, gold: Iterable[Example], predicted: Iterable[tuple[Example, Any]]
    ) -> Iterator[tuple[Example, Any]]:
        """Each gold paragraph, with the parts of both sides that start in it."""
        for true, found in stretches(gold, predicted, _Stretch):
            sides = [(set[Part](), set[Part]()) for _ in true.examples]
            for side, stretch in enumerate((true, found)):
                for part in stretch.parts:
                    sides[true.owner(part.start)][side].add(part)
            for example, (right, own) in zip(true.examples, sides, strict=True):
                yield evolve(example, gold=right), own


@define
class _Stretch(Stretch):
    parts: list[Part] = field(factory=list)

    def add(self, example: Example, output: Tokens) -> None:
        places = [self.size, *(self.span(character)[1] for character in example.sentence.words)]
        self.parts += [p._replace(start=places[p.start], end=places[p.end]) for p in _parts(output)]


def _parts(tokens: Tokens) -> Iterator[Part]:
    start = first = 0
    for end, words, ends_sentence in tokens:
        yield Part("token", start, end, "token")
        if words:
            yield Part("multiword", start, end, tuple(map(str.lower, words)))
        if ends_sentence:
            yield Part("sentence", first, end, "sentence")
            first = end
        start = end

"""The three scores of SpERT (Eberts & Ulges 2020), micro-averaged."""

from collections import Counter
from collections.abc import Sequence

from spg import Example, Part, PartF1
from spg_sem.relations.files import Graph


class RelationScores(PartF1):
    """A relation needs its label and both spans, and a strict one also its entities' types."""

    key = "relation_f1"

    def parts(self, output: Graph, example: Example) -> list[Part]:
        return list(filter(example.judges, output))

    def count(self, output: Graph, example: Example) -> Sequence[float]:
        both = [set(self.parts(graph, example)) for graph in (output, example.gold)]
        shared = both[0] & both[1]
        typed = {part[1:3] for part in shared if not part.anchor}
        mistyped = {part[1:3] for part in both[0] ^ both[1] if not part.anchor} - typed
        strict = sum(mistyped.isdisjoint([p[1:3], p.anchor]) for p in shared if p.anchor)
        sizes = [Counter(bool(part.anchor) for part in parts) for parts in (shared, *both[::-1])]
        entities, links = ([size[is_link] for size in sizes] for is_link in (False, True))
        return *entities, *links, strict, *links[1:]

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        entity, relation, strict = map(super().scores, (totals[:3], totals[3:6], totals[6:]))
        links = {f"relation_{key}": relation[key] for key in ("precision", "recall", "f1")}
        return {"entity_f1": entity["f1"], **links, "strict_f1": strict["f1"]}

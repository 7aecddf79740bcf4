"""The oracle. Its costs count wrong and missed parts, but not those that an entity crowds out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from spg import DynamicOracle, Example, Floats, Part
from spg_sem.relations.files import Place, given_entities, in_order, whole
from spg_sem.relations.mdp import FIRST_TYPE, GROW, SKIP, UNLINKED, Extraction, Extractor


class Target:
    """The gold actions of `entities` by their start and their end, and of `links` by their pair."""

    def __init__(self, mdp: Extractor, example: Example) -> None:
        self.mdp, self.example, self.cover = mdp, example, Counter[int]()
        self.entities: dict[int, dict[int, list[int]]] = defaultdict(dict)
        self.links: dict[tuple[Place, ...], list[int]] = defaultdict(list)
        types: dict[Place, list[int]] = {}
        for label, start, end, tail in whole(example.known(in_order) or ()):
            way = "entity" if tail is None else "->" if (start, end) < tail else "<-"
            own = [mdp.actions[label, way]] if (label, way) in mdp.actions else []
            if tail is None:
                types.setdefault((start, end), own)
                continue
            self.links[pair := tuple(sorted([(start, end), tail]))] += own
            self.links[pair] = sorted(self.links[pair])[: mdp.most]
            for place in pair if example.constraint else ():  # Its ends may have any type.
                types.setdefault(place, list(range(FIRST_TYPE, mdp.first_link)))
        for (start, end), own in sorted(types.items()):
            if own and end - start <= mdp.longest and self.cover[start] < mdp.depth:
                self.entities[start][end] = own
                self.cover.update(range(start, end))
        self._known = {word for place in types for word in range(*place)}

    def price_span(self, costs: Floats, start: int, end: int, taken: int) -> None:
        ends = self.entities.get(start, {})
        longer, own = sum(other > end for other in ends), ends.get(end, [])
        costs[SKIP] = longer + bool(own)
        overshoot = 2 if taken == GROW else 1  # The longer a wrong entity is, the more it blocks.
        costs[GROW] = bool(own) + overshoot * (not longer and self._is_wrong(start, end + 1))
        costs[FIRST_TYPE:] = bool(own) + self._is_wrong(start, end)
        costs[own] = 0

    def _is_wrong(self, start: int, end: int) -> bool:
        """Partial gold is silent about most spans, but one that overlaps its own may block it."""
        is_judged = self.example.judges(Part("", start, end))
        return is_judged or not self._known.isdisjoint(range(start, end))

    def price_pair(self, costs: Floats, left: Place, right: Place, taken: int) -> None:
        """Labels come in order and are few, so each forgoes the earlier ones and may block more."""
        wanted = [action for action in self.links.get((left, right), ()) if action > taken]
        costs[:] = bool(wanted) or self.example.judges(Part("", *left, right))
        costs[wanted], costs[UNLINKED] = 0, len(wanted)
        for action in wanted:
            costs[action + 1 :] += 1


class RelationOracle(DynamicOracle[Extraction]):
    heeds_constraints = True

    def __init__(self, mdp: Extractor) -> None:
        self._mdp = mdp

    def path(self, example: Example) -> list[int]:
        mdp, target, path = self._mdp, Target(self._mdp, example), list[int]()
        given, words = given_entities(example.sentence), len(example.sentence)
        for start in range(words if given is None else 0):
            last = start
            for end, own in target.entities[start].items():
                path += [GROW] * (end - last - 1) + own[:1]
                last = end
            if target.cover[start] < mdp.depth and last < min(words, start + mdp.longest):
                path.append(SKIP)
        found = ((start, end) for start, ends in sorted(target.entities.items()) for end in ends)
        places = list(found if given is None else given)
        for gap in range(1, min(mdp.reach + 1, len(places))):
            for pair in zip(places, places[gap:], strict=False):
                path += [*target.links.get(pair, ()), UNLINKED][: mdp.most]
        return path

    def reachable(self, example: Example) -> bool:
        return not self.lost(example)

    def lost(self, example: Example) -> set[Part]:
        state = self._mdp.start([example.sentence])
        for action in self.path(example):
            self._mdp.advance(state, np.array([action]))
        return set(example.gold).difference(*self._mdp.output(state, [example.sentence]))

    def targets(self, examples: Sequence[Example]) -> list[Target]:
        return [Target(self._mdp, example) for example in examples]

    def costs(self, state: Extraction, targets: list[Target]) -> Floats:
        costs = np.zeros((len(state), len(self._mdp.names)), np.float32)
        rows = np.stack([state.example, state.left, state.right, state.gap, state.taken], axis=1)
        for row, (number, left, right, gap, taken) in enumerate(rows.tolist()):
            if gap > 0:
                one, other = map(tuple, state.entities[row, [left, right], :2].tolist())
                targets[number].price_pair(costs[row], one, other, taken)
            else:
                targets[number].price_span(costs[row], left, right + 1, taken)
        return costs

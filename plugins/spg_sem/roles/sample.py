"""A synthetic corpus from a few patterns.

A noun phrase's role depends on the voice and on the clause, and some words are nouns or verbs.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from random import Random

from spg import Example, Location, Sentence
from spg_sem.roles.frames import PREDICATES, VERB, Frame, Role

_SENTENCES = 500
_WORDS = {
    "DT": "the a every",
    "JJ": "old green quiet narrow damp",
    "NN": "baker otter kettle parcel lantern guard ferry watch paint",
    "VB": "guard ferry watch paint mend lift follow",
    "VBN": "guarded ferried watched painted mended lifted followed",
    "MD": "will can might",
    "RB": "today often soon",
}
_TAGS = {"that": "WDT", "be": "VB", "by": "IN", ".": "."}
_PHRASES = {"NP": ["DT NN", "DT NN", "DT JJ NN"]}
_PATTERNS = {
    "NP MD VB NP .": ["ARG0 ARGM-MOD V ARG1"],
    "NP MD VB NP RB .": ["ARG0 ARGM-MOD V ARG1 ARGM-TMP"],
    "NP MD be VBN by NP .": ["ARG1 ARGM-MOD - V ARG0 +"],
    "NP that MD VB NP MD VB NP .": ["ARG0 R-ARG0 ARGM-MOD V ARG1", "ARG0 + + + + ARGM-MOD V ARG1"],
}
"""With a frame for each predicate, in which + continues a role and - is outside all."""


def sample_corpus() -> list[Example]:
    rng, examples = Random(0), []
    for number, pattern in enumerate(rng.choices(list(_PATTERNS), k=_SENTENCES), 1):
        phrases = [rng.choice(_PHRASES.get(part, [part])).split() for part in pattern.split()]
        words = [rng.choice(_WORDS.get(part, part).split()) for part in chain(*phrases)]
        tags = [_TAGS.get(part, part) for part in chain(*phrases)]
        edges = list(accumulate(map(len, phrases), initial=0))
        gold = tuple(_frame(labels, edges) for labels in _PATTERNS[pattern])
        examples.append(Example(Sentence(words, tags), gold, Location("<sample>", number)))
    return examples


def tiny_corpus() -> list[Example]:
    """The longer sentences give their predicates."""
    golds = [["ARG0 V"], ["V +", "- V"], ["V ARG1 +"], ["V - -", "ARG0 + V"], ["ARG1 ARG1 + V"]]
    examples = [Example(Sentence(["guard"]), (), Location("<tiny>", 1))]
    for number, frames in enumerate(golds, 2):
        words = _WORDS["VB"].split()[: len(frames[0].split())]
        gold = tuple(_frame(labels, range(len(words) + 1)) for labels in frames)
        fields = {PREDICATES: [frame.predicate for frame in gold]} if len(words) > 2 else {}
        examples.append(Example(Sentence(words, fields=fields), gold, Location("<tiny>", number)))
    return examples


def _frame(labels: str, edges: Sequence[int]) -> Frame:
    roles: list[Role] = []
    for label, start, end in zip(labels.split(), edges, edges[1:], strict=False):
        if label == "+":
            roles[-1] = roles[-1]._replace(end=end)
        elif label != "-":
            roles.append(Role(label, start, end))
    return Frame(next(role.start for role in roles if role.label == VERB), tuple(roles))

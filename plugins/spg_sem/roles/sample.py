"""A synthetic corpus from a small seeded grammar.

A noun phrase's role depends on the voice and on the clause, and some words are nouns or verbs.
"""

from random import Random

from spg import Example, Location, Sentence
from spg_sem.roles.frames import PREDICATES, VERB, Frame, Role

_SENTENCES = 500
_WORDS = {
    "DT": "the a every",
    "JJ": "old green quiet narrow damp",
    "NN": "baker otter kettle parcel lantern guard ferry watch paint",
    "VB": "guard ferry watch paint mend lift follow",
    "MD": "will can might",
    "RB": "today often soon",
}


class _Writer:
    """Each method adds words to one sentence, and returns their start and end."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.tokens: list[tuple[str, str]] = []
        self.frames: list[Frame] = []

    def word(self, tag: str, form: str = "", ending: str = "") -> tuple[int, int]:
        self.tokens.append((form or self.rng.choice(_WORDS[tag[:2]].split()) + ending, tag))
        return len(self.tokens) - 1, len(self.tokens)

    def noun_phrase(self, may_nest: bool) -> tuple[int, int]:
        start = len(self.tokens)
        for tag in self.rng.choice(["DT NN", "DT NN", "DT JJ NN"]).split():
            self.word(tag)
        if may_nest and self.rng.random() < 0.2:
            self.clause((start, len(self.tokens)), self.word("WDT", "that"))
        return start, len(self.tokens)

    def clause(self, subject: tuple[int, int], pronoun: tuple[int, int] | None = None) -> None:
        passive = self.rng.random() < 0.3
        first, second = ("ARG1", "ARG0") if passive else ("ARG0", "ARG1")
        roles = [Role(first, *subject)] + ([Role(f"R-{first}", *pronoun)] if pronoun else [])
        roles.append(Role("ARGM-MOD", *self.word("MD")))
        if passive:
            self.word("VB", "be")
        verb = self.word("VBN", ending="ed") if passive else self.word("VB")
        if passive:
            self.word("IN", "by")
        roles += [Role(VERB, *verb), Role(second, verb[1], self.noun_phrase(not pronoun)[1])]
        if not pronoun and self.rng.random() < 0.3:
            roles.append(Role("ARGM-TMP", *self.word("RB")))
        self.frames.append(Frame(verb[0], tuple(roles)))


def sample_corpus() -> list[Example]:
    rng, examples = Random(0), []
    for number in range(1, _SENTENCES + 1):
        writer = _Writer(rng)
        writer.clause(writer.noun_phrase(may_nest=True))
        writer.word(".", ".")
        words, tags = zip(*writer.tokens, strict=True)
        gold = tuple(sorted(writer.frames))
        examples.append(Example(Sentence(words, tags), gold, Location("<sample>", number)))
    return examples


def tiny_corpus() -> list[Example]:
    golds = [
        (1, False, {}),
        (2, False, {1: [("ARG0", 0, 1), (VERB, 1, 2)]}),
        (2, False, {0: [(VERB, 0, 2)], 1: [(VERB, 1, 2)]}),
        (3, True, {0: [(VERB, 0, 1), ("ARG1", 1, 3)]}),
        (3, True, {0: [(VERB, 0, 1)], 2: [("ARG0", 0, 2), (VERB, 2, 3)]}),
        (4, True, {3: [("ARG1", 0, 1), ("ARG1", 1, 3), (VERB, 3, 4)]}),
    ]
    return [
        Example(
            Sentence(_WORDS["VB"].split()[:length], fields={PREDICATES: [*gold]} if given else {}),
            tuple(Frame(at, tuple(Role(*role) for role in roles)) for at, roles in gold.items()),
            Location("<tiny>", number),
        )
        for number, (length, given, gold) in enumerate(golds, 1)
    ]

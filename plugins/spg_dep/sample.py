"""A synthetic treebank from a small seeded grammar.

A prepositional phrase after an object may belong to the verb or to the noun. Its words make one
likelier, but never certain. A subject's relative clause may move behind the verb, crossing an arc.
"""

from random import Random

from attrs import define

from spg import Example, Location, Sentence
from spg_dep.tree import DependencyTree

_SENTENCES = 600
_AGENTS = "baker pilot otter heron tailor farmer clerk badger sailor judge weaver goat miner owl"
_THINGS = "basket letter lantern kettle parcel ladder map coat drum boat fence loaf clock barrel"
_TOOLS = "hammer rope brush telescope spoon needle net shovel"
_PARTS = "handle lid stripe ribbon crack label hinge pocket"
_PLACES = "garden harbour attic market cellar meadow station kitchen"
_ADJECTIVES = "old small green heavy quiet clever broken bright narrow damp"
_TRANSITIVES = "found carried painted watched mended sold lifted hid cleaned opened dropped"
_INTRANSITIVES = "slept arrived waited laughed vanished returned shivered"
_SAYINGS = "said thought heard feared"
_ADVERBS = "slowly yesterday again gladly today"
_PHRASES = (  # Prepositions, their nouns, and the chance that the phrase belongs to the verb.
    ("with", _TOOLS, 0.9),
    ("with", _PARTS, 0.1),
    ("in near behind", _PLACES, 0.65),
    ("from for", _AGENTS, 0.4),
)


@define(eq=False)
class _Word:
    form: str
    tag: str
    head: "_Word | None" = None
    label: str = "root"

    def under(self, head: "_Word", label: str) -> "_Word":
        self.head, self.label = head, label
        return self


class _Grammar(Random):
    """Each rule returns its words in order, attached to the head that it is given."""

    def maybe(self, chance: float) -> bool:
        return self.random() < chance

    def word(self, forms: str, tag: str) -> _Word:
        choices = forms.split()
        return _Word(choices[int(self.random() * len(choices))], tag)

    def clause(self, depth: int) -> tuple[_Word, list[_Word]]:
        says, transitive = depth == 0 and self.maybe(0.15), self.maybe(0.75)
        verb = self.word(
            _SAYINGS if says else _TRANSITIVES if transitive else _INTRANSITIVES, "VERB"
        )
        subject, words = self.noun_phrase(_AGENTS, verb, "nsubj")
        relative = self.relative_clause(subject) if self.maybe(0.25) else []
        moved = not says and self.maybe(0.1 if transitive else 0.7)
        words += [verb] if moved else [*relative, verb]
        if says:
            inner, rest = self.clause(depth + 1)
            return verb, [*words, _Word("that", "SCONJ", inner.under(verb, "ccomp"), "mark"), *rest]
        noun = None
        if transitive:
            noun, rest = self.noun_phrase(_THINGS, verb, "obj")
            words += rest
        words += self.modifiers(verb, noun)
        return verb, [*words, *relative] if moved else words

    def noun_phrase(self, nouns: str, head: _Word, label: str) -> tuple[_Word, list[_Word]]:
        noun = self.word(nouns, "NOUN").under(head, label)
        words = [self.word("the the a every", "DET").under(noun, "det")]
        while self.maybe(0.3):
            words.append(self.word(_ADJECTIVES, "ADJ").under(noun, "amod"))
        words.append(noun)
        if label != "conj" and self.maybe(0.08):
            other, rest = self.noun_phrase(nouns, noun, "conj")
            words += [_Word("and", "CCONJ", other, "cc"), *rest]
        return noun, words

    def modifiers(self, verb: _Word, noun: _Word | None) -> list[_Word]:
        words: list[_Word] = []
        for chance in (0.7, 0.3):
            if self.maybe(chance):
                prepositions, nouns, for_verb = _PHRASES[int(self.random() * len(_PHRASES))]
                if noun is None or self.maybe(for_verb):
                    noun, rest = self.noun_phrase(nouns, verb, "obl")
                else:
                    noun, rest = self.noun_phrase(nouns, noun, "nmod")
                words += [self.word(prepositions, "ADP").under(noun, "case"), *rest]
        if self.maybe(0.2):
            words.append(self.word(_ADVERBS, "ADV").under(verb, "advmod"))
        return words

    def relative_clause(self, noun: _Word) -> list[_Word]:
        verb = self.word(_TRANSITIVES, "VERB").under(noun, "acl:relcl")
        _, words = self.noun_phrase(_THINGS, verb, "obj")
        return [_Word("who", "PRON", verb, "nsubj"), verb, *words]


def sample_corpus() -> list[Example]:
    grammar = _Grammar(2017)
    return [_example(*grammar.clause(depth=0), number) for number in range(1, _SENTENCES + 1)]


def tiny_corpus() -> list[Example]:
    """Projective trees that are small enough for exhaustive search."""
    shapes = [(0,), (2, 0), (0, 1), (2, 0, 2), (3, 3, 0), (0, 3, 1), (2, 3, 0, 3), (0, 1, 4, 2)]
    return [
        Example(
            Sentence("abcd"[: len(heads)], "X" * len(heads)),
            DependencyTree(heads, tuple("xy"[w % 2] if h else "root" for w, h in enumerate(heads))),
            Location("<tiny>", number),
        )
        for number, heads in enumerate(shapes, 1)
    ]


def _example(verb: _Word, words: list[_Word], number: int) -> Example:
    words = [*words, _Word(".", "PUNCT", verb, "punct")]
    heads = tuple(words.index(word.head) + 1 if word.head else 0 for word in words)
    return Example(
        Sentence([word.form for word in words], [word.tag for word in words]),
        DependencyTree(heads, tuple(word.label for word in words)),
        Location("<sample>", number),
    )

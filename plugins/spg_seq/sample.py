"""Synthetic corpora from a few patterns.

Many words are nouns or verbs, and many names are people, places or firms, by context alone.
"""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from spg import Example, Location, Sentence
from spg_seq.schemes import decode

_SENTENCES = 500
_EITHER = "watch paint guard map hammer brush chart light"
_NAMES = "Ashby Corwin Dunmore Elstow Farley Garrow Holt Irving Kendal Lorne Marlow Norcott"
_PHRASES = (
    ["DET NOUN", "DET ADJ NOUN", "PRON", "B-PER", "B-PER I-PER", "B-ORG I-ORG"],
    ["AUX VERB", "AUX VERB", "AUX VERB", "AUX ADV VERB"],
    ["", "DET NOUN", "DET NOUN NOUN", "PRON", "B-PER I-PER"],
    ["", "ADP B-LOC", "ADP B-LOC I-LOC", "ADP B-ORG I-ORG"],
    ["PUNCT"],
)
"""A sentence has one pattern from each list."""
_WORDS = {
    "DET": "the a that every",
    "ADJ": "old green quiet bright narrow damp light",
    "NOUN": f"{_EITHER} baker otter kettle parcel lantern",
    "VERB": f"{_EITHER} mend lift follow",
    "AUX": "will can might",
    "PRON": "they we you that",
    "ADV": "slowly again today often",
    "ADP": "in near at",
    "PUNCT": ".",
    "B-PER": "Ada Bruno Clara Dov Elif Femi Greta Hugo Holt Irving",
    "I-LOC": "Bay Hill Falls",
    "I-ORG": "Bank Mills Press",
}
"""Any other part of an entity is one of the names."""
_ENDINGS = {"NOUN": "s", "VERB": "ed"}


class _Word(NamedTuple):
    form: str
    lemma: str
    upos: str
    entity: str


def sample_corpus(column: str, read: Callable[[list[str]], Any] = tuple) -> list[Example]:
    """Gold is what `read` makes of the words' `lemma`, `upos` or `entity`."""
    rng, examples = Random(0), []
    for number in range(1, _SENTENCES + 1):
        words = [_word(rng, part) for phrase in _PHRASES for part in rng.choice(phrase).split()]
        first, *others = (word.form for word in words)
        sentence = Sentence([first.capitalize(), *others])
        gold = read([getattr(word, column) for word in words])
        examples.append(Example(sentence, gold, Location("<sample>", number)))
    return examples


def _word(rng: Random, part: str) -> _Word:
    lemma = rng.choice(_WORDS.get(part, _NAMES).split())
    form = lemma + rng.choice(["", "", _ENDINGS.get(part, "")])
    return _Word(form, lemma, "PROPN", part) if "-" in part else _Word(form, lemma, part, "O")


def tiny_entity_corpus() -> list[Example]:
    texts = "O", "B-PER", "B-LOC I-LOC", "B-PER B-PER", "B-PER I-PER B-LOC", "O B-LOC I-LOC I-LOC"
    return [
        Example(Sentence(_NAMES.split()[: len(tags)]), decode(tags), Location("<tiny>", number))
        for number, tags in enumerate(map(str.split, [*texts, "B-PER O B-LOC I-LOC"]), 1)
    ]

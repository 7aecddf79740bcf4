"""Synthetic corpora from a small seeded grammar.

Many words are nouns or verbs, and many names are people, places or firms, by context alone.
"""

from collections.abc import Iterator
from random import Random

from spg import Example, Location, Sentence
from spg_seq.schemes import Entity, decode

_SENTENCES = 500
_EITHER = "watch paint guard ferry map drum hammer fence brush chart"
_WORDS = {
    "DET": "the a that every",
    "ADJ": "old green quiet bright narrow damp light",
    "NOUN": f"{_EITHER} baker otter kettle parcel lantern light",
    "VERB": f"{_EITHER} find carry mend sell light",
    "AUX": "will can might",
    "PRON": "they we you that",
    "ADV": "slowly again today often",
}
_FIRST_NAMES = "Ada Bruno Clara Dov Elif Femi Greta Hugo"
_NAMES = "Ashby Corwin Dunmore Elstow Farley Garrow Holt Irving Kendal Lorne Marlow Norcott"
_ENDINGS = {"LOC": "Bay Hill Falls", "ORG": "Bank Mills Press"}
_PREPOSITIONS = {"PER": "with for", "LOC": "in near", "ORG": "at for"}

Phrase = tuple[list[tuple[str, str]], str | None]
"""Words with their tags, and the type of the entity that they are."""


def _plain(rng: Random, *tags: str) -> Phrase:
    return [(rng.choice(_WORDS[tag].split()), tag) for tag in tags], None


def _name(rng: Random, label: str) -> Phrase:
    words = [rng.choice(_NAMES.split())]
    if rng.random() < 0.6:
        extra = rng.choice(_ENDINGS.get(label, _FIRST_NAMES).split())
        words.insert(0 if label == "PER" else 1, extra)
    return [(word, "PROPN") for word in words], label


def _noun_phrase(rng: Random) -> Phrase:
    if rng.random() < 0.4:
        return _name(rng, rng.choice(["PER", "PER", "ORG"]))
    return _plain(rng, *rng.choice(["PRON", "DET NOUN", "DET ADJ NOUN", "DET NOUN NOUN"]).split())


def _phrases(rng: Random) -> Iterator[Phrase]:
    yield _noun_phrase(rng)
    yield _plain(rng, *rng.choice(["AUX VERB", "AUX ADV VERB"]).split())
    for _ in range(rng.choice([0, 1, 1, 2])):
        yield _noun_phrase(rng)
    for label in rng.sample(list(_PREPOSITIONS), rng.randint(0, 2)):
        yield [(rng.choice(_PREPOSITIONS[label].split()), "ADP")], None
        yield _name(rng, label)
    yield [(".", "PUNCT")], None


def sample_corpus(entities: bool) -> list[Example]:
    rng, examples = Random(0), []
    for number in range(1, _SENTENCES + 1):
        tokens: list[tuple[str, str]] = []
        found = []
        for phrase, label in _phrases(rng):
            if label:
                found.append(Entity(label, len(tokens), len(tokens) + len(phrase)))
            tokens += phrase
        words, tags = zip(*tokens, strict=True)
        gold = tuple(found) if entities else tags
        examples.append(Example(Sentence(words), gold, Location("<sample>", number)))
    return examples


def lemma_corpus() -> list[Example]:
    """The same sentences, with capitals, plurals and past tenses."""
    rng, examples = Random(1), []
    for example in sample_corpus(entities=False):
        words = list(example.sentence.words)
        for position, tag in enumerate(example.gold):
            if tag in ("NOUN", "VERB") and rng.random() < 0.5:
                stem = words[position].removesuffix("y") + "ie" * words[position].endswith("y")
                words[position] = stem + "s" if tag == "NOUN" else stem.removesuffix("e") + "ed"
        words[0] = words[0].capitalize()
        examples.append(Example(Sentence(words), example.sentence.words, example.location))
    return examples


def tiny_entity_corpus() -> list[Example]:
    texts = "O", "B-PER", "B-LOC I-LOC", "B-PER B-PER", "B-PER I-PER B-LOC", "O B-LOC I-LOC I-LOC"
    return [
        Example(Sentence(_NAMES.split()[: len(tags)]), decode(tags), Location("<tiny>", number))
        for number, tags in enumerate(map(str.split, [*texts, "B-PER O B-LOC I-LOC"]), 1)
    ]

"""The verbs of an invented language, with vowel harmony, a prefix and a stem change."""

from random import Random

from spg import Example, Location, Sentence

_VERBS = 500
_CONSONANTS, _BACK, _FRONT = "ptklmnrs", "aou", "eöü"
_SOFTENED = {"p": "b", "t": "d", "k": "g"}


def sample_corpus() -> list[Example]:
    rng, examples = Random(0), []
    for line in range(1, _VERBS + 1):
        vowels, syllables = rng.choice([_BACK, _FRONT]), rng.randint(1, 3)
        stem = "".join(map(rng.choice, [_CONSONANTS, vowels] * syllables + [_CONSONANTS]))
        tense, number = rng.choice(["PRS", "PST", "FUT"]), rng.choice(["SG", "PL"])
        lemma = Sentence(stem + "i", fields={"features": ("V", tense, number)})
        past = stem[:-1] + _SOFTENED.get(stem[-1], stem[-1]) + vowels[0]
        form = {"PRS": stem, "PST": past, "FUT": "vi" + stem}[tense]
        form += f"l{vowels[0]}r" if number == "PL" else ""
        examples.append(Example(lemma, tuple(form), Location("<sample>", line)))
    return examples


def tiny_corpus() -> list[Example]:
    pairs = [("a", "a"), ("a", "bab"), ("c", "ab"), ("ab", "b"), ("ab", "ba"), ("cb", "a")]
    return [
        Example(Sentence(text, fields={"features": ()}), tuple(gold), Location("<tiny>", line))
        for line, (text, gold) in enumerate(pairs, 1)
    ]

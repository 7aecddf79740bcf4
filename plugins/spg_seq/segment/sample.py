"""Synthetic paragraphs, with abbreviations, commas and contractions."""

from random import Random

from spg import Example, Location
from spg_seq.sample import sample_corpus
from spg_seq.segment.characters import Token, as_input, characters

_PARAGRAPHS = 120
_CONTRACTIONS = {"will": "wo+n't", "can": "ca+n't", "might": "might+n't"}


def paragraph_corpus() -> list[Example]:
    rng, sentences, examples = Random(2), iter(sample_corpus("upos")), []
    for number in range(1, _PARAGRAPHS + 1):
        tokens: list[str] = []
        for _ in range(rng.randint(1, 3)):
            first, *words, _ = next(sentences).sentence.words
            tokens.append(first)
            for word in words:
                if rng.random() < 0.1:
                    tokens.append("Dr." if word.istitle() else ",")
                tokens.append(rng.choice([word, _CONTRACTIONS.get(word, word)]))
            tokens.append(rng.choice("...!?"))
        examples.append(_example(tokens, Location("<sample>", number)))
    return examples


def tiny_corpus() -> list[Example]:
    return [_example(t, Location("<tiny>", n)) for n, t in enumerate([["a"], ["a", ".", "a+b"]], 1)]


def _example(forms: list[str], location: Location) -> Example:
    """A plus parts the words of a token."""
    text, end, tokens = "", 0, []
    for number, form in enumerate(forms, 1):
        words = tuple(form.split("+")) if "+" in form else ()
        text += " " * (form not in ",.!?") + (form := form.replace("+", ""))
        tokens.append(Token(end := end + len(form), words, form in ".!?" or number == len(forms)))
    return Example(as_input(characters(text)), tuple(tokens), location)

"""Synthetic paragraphs, with abbreviations, commas and contractions."""

from random import Random

from spg import Example, Location
from spg_seq.sample import sample_corpus
from spg_seq.segment.characters import Token, as_input, characters

_PARAGRAPHS = 120
_Piece = tuple[str, tuple[str, ...], bool]
"""A token, its words if it has several, and whether it ends a sentence."""
_CONTRACTIONS = {"will": ("wo", "n't"), "can": ("ca", "n't"), "might": ("might", "n't")}


def paragraph_corpus() -> list[Example]:
    rng, sentences, examples = Random(2), iter(sample_corpus(entities=False)), []
    for number in range(1, _PARAGRAPHS + 1):
        pieces: list[_Piece] = []
        for _ in range(rng.randint(1, 3)):
            first, *words, _ = next(sentences).sentence.words
            pieces.append((first.capitalize(), (), False))
            for word in words:
                if word in _CONTRACTIONS and rng.random() < 0.5:
                    pieces.append(("".join(_CONTRACTIONS[word]), _CONTRACTIONS[word], False))
                    continue
                if rng.random() < 0.1:
                    pieces.append(("Dr." if word.istitle() else ",", (), False))
                pieces.append((word, (), False))
            pieces.append((rng.choice("...!?"), (), True))
        examples.append(_example(pieces, Location("<sample>", number)))
    return examples


def tiny_corpus() -> list[Example]:
    paragraphs: list[list[_Piece]] = [
        [("a", (), True)],
        [("a", (), False), (".", (), True), ("ab", ("a", "b"), True)],
    ]
    return [_example(pieces, Location("<tiny>", n)) for n, pieces in enumerate(paragraphs, 1)]


def _example(pieces: list[_Piece], location: Location) -> Example:
    text, end, tokens = "", 0, []
    for form, words, ends_sentence in pieces:
        text += form if form in ",.!?" else f" {form}"
        tokens.append(Token(end := end + len(form), words, ends_sentence))
    return Example(as_input(characters(text)), tuple(tokens), location)

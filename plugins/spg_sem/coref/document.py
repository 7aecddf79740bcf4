"""What is known about a document's words and mentions before any of them is linked."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from spg import Example, Sentence
from spg_sem.coref.clusters import Span

PRONOUNS = 32
"""How many are told apart. As a pronoun's number, it stands for any other mention."""
PRONOUN, NAME, NOMINAL = range(KINDS := 3)
KEY_WORDS = 5
_WORDS_COMPARED = 12

_CLOSING_MARKS = {
    '"': ('"',),
    "'": ("'",),
    "``": ("''",),
    "\u2018": ("\u2019",),
    "“": ("”",),
    "”": ("”",),
    "„": ("“", "”"),
    "«": ("»",),
    "»": ("«", "»"),
    "「": ("」",),
}

MENTION = np.dtype(
    [
        ("start", np.int32),
        ("end", np.int32),
        ("sentence", np.int32),
        ("passage", np.int32),  # Odd in a quotation, and even between two.
        ("text", np.int32),  # Equal for equal words, whatever their case.
        ("pronoun", np.int32),
        ("kind", np.int32),
        ("nested", np.int32),
        ("leads", np.int32),  # Whether it is the first of its sentence.
        ("head", np.int32),  # The last word outside the mentions that are nested in it.
        ("words", np.int32, KEY_WORDS),  # The first such words, the head, and then -1.
    ]
)
Mentions = NDArray[np.void]


def pronouns_of(examples: Sequence[Example]) -> list[str]:
    """The one-word mentions that most documents have. In any language, most are pronouns."""
    documents: Counter[str] = Counter()
    for example in examples:
        words = example.sentence.words
        spans = (span for cluster in example.gold for span in cluster)
        documents.update({words[start].casefold() for start, end, *_ in spans if end == start + 1})
    return sorted(documents, key=lambda word: (-documents[word], word))[:PRONOUNS]


class Document:
    """Its lists have an entry for each word."""

    def __init__(self, text: Sentence, pronouns: Mapping[str, int]) -> None:
        folded, numbers = [word.casefold() for word in text.words], dict[str, int]()
        self.words = [numbers.setdefault(word, len(numbers)) for word in folded]
        self.pronouns = [pronouns.get(word, PRONOUNS) for word in folded]
        self.capitals = [word[0].isupper() for word in text.words]
        self.sentences = [
            n for n, (start, end) in enumerate(text.bounds()) for _ in range(start, end)
        ]
        self.passages = _passages(text)
        self.sentence_ends = {end for _, end in text.bounds()}

    def mentions(self, spans: Sequence[Span]) -> Mentions:
        """A record for each of these sorted spans."""
        innermost, cover = np.zeros((2, len(self.words)), np.int32)
        for number in sorted(range(len(spans)), key=lambda n: spans[n][0] - spans[n][1]):
            innermost[slice(*spans[number])] = number
            cover[slice(*spans[number])] += 1

        texts: dict[tuple[int, ...], int] = {}
        owners, records = innermost.tolist(), []
        for number, (start, end) in enumerate(spans):
            compared = [*range(start, min(end - 1, start + _WORDS_COMPARED)), end - 1]
            text = texts.setdefault(tuple(self.words[word] for word in compared), len(texts))
            *before, head = [word for word in compared if owners[word] == number] or [end - 1]
            keys = [self.words[word] for word in (*before[: KEY_WORDS - 1], head)]
            pronoun = self.pronouns[start] if end == start + 1 else PRONOUNS
            kind = PRONOUN if pronoun < PRONOUNS else NAME if self.capitals[head] else NOMINAL
            sentence = self.sentences[start]
            leads = not number or self.sentences[spans[number - 1][0]] != sentence
            place = start, end, sentence, self.passages[start]
            form = text, pronoun, kind, cover[head] > 1, leads, self.words[head]
            records.append((*place, *form, keys + [-1] * (KEY_WORDS - len(keys))))
        return np.array(records, MENTION)


def _passages(text: Sentence) -> list[int]:
    """Number the quotations and the stretches between them. Inner quotations are passed over."""
    passages, passage, words = [], 0, text.words
    closing: tuple[str, ...] = ()
    for start, end in text.bounds():
        for position, word in enumerate(words[start:end], start):
            if closing:
                # A quotation of several paragraphs repeats its opening mark in each.
                reopens = position == start < end - 1 and word in ('"', "'")
                if word in closing and not reopens:
                    passage, closing = passage + 1, ()
            elif word in _CLOSING_MARKS and position < end - 1:
                is_apostrophe = word == "'" and position > start and words[position - 1].isalpha()
                if not is_apostrophe:
                    passage, closing = passage + 1, _CLOSING_MARKS[word]
            passages.append(passage)
    return passages

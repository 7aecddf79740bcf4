"""The scores of the CoNLL 2018 shared task, as `udeval` gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self
from unicodedata import normalize

from attrs import define, evolve, field

from spg import Example, Metric, Part
from spg.data import ConllColumn
from spg_dep import DependencyTree
from spg_seq import Stretch, stretches
from spg_ud.alignment import Place, matches
from spg_ud.files import COLUMNS

_MEASURES = "sentences_f1", "words_f1", "upos", "xpos", "feats", "lemmas", "uas", "las"
_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person "
    "Polarity Polite Poss PronType Reflex Tense VerbForm Voice".split()
)
_ROOT, _UNKNOWN = 0, -1


class _Word(NamedTuple):
    """Words that match have the same `id`, by which heads name them too."""

    id: int
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int
    deprel: str


def _is_tagged(word: _Word) -> bool:
    return word.upos != "_"


def _is_attached(word: _Word) -> bool:
    return word.head != _UNKNOWN


_COLUMN_RULES: list[tuple[Callable[[_Word], bool], Callable[[_Word, _Word], bool]]] = [
    (_is_tagged, lambda a, b: a.upos == b.upos),
    (lambda a: _is_tagged(a) or a.xpos != "_", lambda a, b: a.xpos == b.xpos),
    (lambda a: _is_tagged(a) or a.feats != "", lambda a, b: a.feats == b.feats),
    (lambda a: _is_tagged(a) or a.lemma != "_", lambda a, b: a.lemma in (b.lemma, "_")),
    (_is_attached, lambda a, b: a.head == b.head),
    (_is_attached, lambda a, b: a.head == b.head and a.deprel in (b.deprel, "_")),
]
"""For the measures from UPOS on: whether a gold word is annotated, and whether another agrees."""


class _Side(NamedTuple):
    """A gold sentence, or what was predicted for its characters."""

    words: list[_Word]
    sentences: list[tuple[int, int]]


class SharedTaskScores(Metric):
    """Each is an F1 over words, so a word that was cut wrongly is wrong in every column."""

    key = "las"
    aligns = True
    alignment_scores = _MEASURES[:2]

    def count(self, output: Any, example: Example) -> Sequence[float]:
        gold, found = _side(example.gold, example, True), _side(output, example, False)
        true = {word.id: word for word in gold.words}
        pairs = [(true[word.id], word) for word in found.words if word.id in true]
        words = len(gold.words) + len(found.words)
        counts = [len({*gold.sentences} & {*found.sentences}), 1 + len(found.sentences)]
        counts += len(pairs), words
        for is_known, agree in _COLUMN_RULES:
            unknown = sum(not is_known(word) for word in (*gold.words, *(a for a, _ in pairs)))
            counts += sum(is_known(a) and agree(a, b) for a, b in pairs), words - unknown
        return counts

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        counts = zip(_MEASURES, totals[::2], totals[1::2], strict=True)
        return {name: 200 * matched / max(both, 1) for name, matched, both in counts}

    def parts(self, output: Any, example: Example) -> Iterable[Part]:
        """Arcs and, when there is gold to compare them with, UPOS tags."""
        gold = _side(example.gold, example, True).words if example.gold else []
        unattached = {word.id for word in gold if not _is_attached(word) or word.deprel == "_"}
        untagged = {word.id for word in gold if not _is_tagged(word)}
        for word in _side(output, example, output is example.gold).words:
            if word.id not in unattached:
                yield Part(word.deprel, word.id - 1, word.id, word.head)
            if gold and word.id not in untagged:
                yield Part(word.upos, word.id - 1, word.id, "upos")

    def aligned(
        self, gold: Iterable[Example], predicted: Iterable[tuple[Example, Any]]
    ) -> Iterator[tuple[Example, Any]]:
        for pair in stretches(gold, predicted, _Stretch):
            yield from _by_gold_sentence(*pair)


@define
class _Stretch(Stretch):
    """Its words are numbered from 1."""

    places: list[Place] = field(factory=list)
    words: list[_Word] = field(factory=list)

    def add(self, example: Example, output: DependencyTree) -> None:
        before = len(self.words)
        for cells, words in example.source.tokens():
            span = self.span(cells[ConllColumn.FORM])
            forms = (normalize("NFC", word[ConllColumn.FORM]).lower() for word in words)
            self.places += [Place(*span, cells is not words[0], form) for form in forms]
        for word in _side(output, example, output is example.gold).words:
            head = word.head + before if word.head > _ROOT else word.head
            self.words.append(word._replace(id=word.id + before, head=head))

    def ends_like(self, other: Self) -> bool:
        """No match reaches past a plain token that ends a sentence on both sides."""
        own, others = ([place[:3] for place in side.places[-1:]] for side in (self, other))
        return own == others and not self.places[-1].in_multiword


def _by_gold_sentence(gold: _Stretch, found: _Stretch) -> Iterator[tuple[Example, _Side]]:
    ids = {own + 1: true + 1 for true, own in matches(gold.places, found.places)}
    sides = [(_Side([], [span]), _Side([], [])) for span in pairwise([*gold.starts, gold.size])]
    owner = [number for number, e in enumerate(gold.examples) for _ in e.sentence.words]
    for word in gold.words:
        sides[owner[word.id - 1]][0].words.append(word)
    for span in pairwise([*found.starts, found.size]):
        sides[gold.owner(span[0])][1].sentences.append(span)

    def renamed(word: int) -> int:
        return ids.get(word, len(gold.words) + word) if word > _ROOT else word

    for word, place in zip(found.words, found.places, strict=True):
        number = owner[ids[word.id] - 1] if word.id in ids else gold.owner(place.start)
        sides[number][1].words.append(word._replace(id=renamed(word.id), head=renamed(word.head)))
    for example, (true, own) in zip(gold.examples, sides, strict=True):
        yield evolve(example, gold=true), own


def _side(output: Any, example: Example, is_gold: bool) -> _Side:
    """Gold's other columns are in its rows, and predicted ones in the sentence's fields."""
    if isinstance(output, _Side):
        return output
    blank = "_" * len(example.sentence)
    lemmas, upos, xpos, feats = (
        example.source.column(column)
        if is_gold and example.source
        else example.sentence.fields.get(name, blank)
        for name, column in COLUMNS.items()
    )
    lemmas = (normalize("NFC", lemma) for lemma in lemmas)
    labels = (label.partition(":")[0] for label in output.labels)
    rows = zip(lemmas, upos, xpos, map(_universal, feats), output.heads, labels, strict=True)
    return _Side([_Word(number, *row) for number, row in enumerate(rows, 1)], [(0, 1)])


@lru_cache(maxsize=4096)
def _universal(feats: str) -> str:
    kept = (pair for pair in feats.split("|") if pair.partition("=")[0] in _UNIVERSAL_FEATURES)
    return "|".join(sorted(kept))

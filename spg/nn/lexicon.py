"""Vectors for tokens out of context: words, characters, tags and pretrained word vectors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import torch
from attrs import frozen
from torch import Tensor, nn

from spg.core.arrays import Floats, Ints, compiled
from spg.core.example import Sentence
from spg.core.policy import TokenVectors
from spg.core.settings import setting, width
from spg.data.vectors import read_vectors
from spg.data.vocabulary import Vocabulary, composed
from spg.nn.dropout import dropped
from spg.nn.products import derived, predicts_on_cpu
from spg.nn.resizable import ResizableTable

_SPELLING = 14
"""A longer word is spelled by its first and last characters."""
_CHARACTER_WIDTH = 32
_ZEROS = str.maketrans("123456789", "0" * 9)


@frozen
class LexiconOptions:
    use_tags: bool = setting(False, "read part-of-speech tags as input", fixed=True)
    word_width: int = width(100, "size of word embeddings")
    tag_width: int = width(50, "size of tag embeddings")
    spelling_width: int = width(
        128, "size of the vector made from a word's characters; 0 for none", minimum=0
    )
    min_count: int = setting(1, "rarer training words count as unknown", minimum=1, fixed=True)
    vectors: str | None = setting(
        None, "word vectors in the GloVe or word2vec text format; they stay frozen", fixed=True
    )
    vector_limit: int = setting(
        100_000,
        "keep this many of the first vectors, besides those of training words",
        minimum=0,
        fixed=True,
    )
    word_dropout: float = setting(
        0.1, "share of training words that are made unknown", minimum=0, maximum=1
    )
    dropout: float = setting(0.2, "dropout in the encoder", minimum=0, maximum=0.95)


def folded(word: str) -> str:
    """What a word's embedding is looked up by. Its case and digits are left to its spelling."""
    return composed(word).lower().translate(_ZEROS)


class Lexicon(nn.Module):
    """Embeds each distinct token of a batch once."""

    def __init__(self, inventory: Mapping[str, Any], options: LexiconOptions) -> None:
        super().__init__()
        self.options = options
        self.words = Vocabulary(inventory["words"])
        self.tags = Vocabulary(inventory["tags"])
        self.pretrained_words = Vocabulary(inventory["pretrained_words"])
        self.word_table = _embedding(len(self.words), options.word_width)
        self.width = options.word_width + options.spelling_width + inventory["pretrained_width"]
        if options.use_tags:
            self.tag_table = _embedding(len(self.tags), options.tag_width)
            self.width += options.tag_width
        if options.spelling_width:
            self.spelling = Spelling(inventory["characters"], options.spelling_width)
        self.pretrained: Tensor
        shape = len(self.pretrained_words), inventory["pretrained_width"]
        self.register_buffer("pretrained", torch.zeros(shape), persistent=bool(options.vectors))

    @staticmethod
    def inventory(sentences: Sequence[Sentence], options: LexiconOptions) -> dict[str, Any]:
        words = [composed(word) for sentence in sentences for word in sentence.words]
        tags = (tag for sentence in sentences for tag in sentence.tags or ())
        pretrained: dict[str, Any] = {}
        if options.vectors:
            wanted = {*words, *map(str.lower, words)}
            pretrained = read_vectors(options.vectors, wanted, options.vector_limit)
        return {
            "words": Vocabulary.ranked(map(folded, words), options.min_count),
            "tags": Vocabulary.ranked(map(composed, tags)) if options.use_tags else [],
            "characters": Vocabulary.ranked(chain.from_iterable(words), min_count=2),
            "pretrained_words": list(pretrained),
            "pretrained_width": len(next(iter(pretrained.values()), ())),
        }

    def load_pretrained(self) -> None:
        if self.options.vectors and (words := self.pretrained_words.items):
            vectors = read_vectors(self.options.vectors, set(words), limit=0)
            table = torch.from_numpy(np.stack([vectors[word] for word in words]))
            scale = table.square().mean().sqrt().clamp(min=1e-6)
            self.pretrained[Vocabulary.RESERVED :] = table / scale / 2

    def forward(self, sentences: Sequence[Sentence], per_occurrence: bool) -> TokenVectors:
        """A vector for each distinct token.

        With `per_occurrence`, dropout treats each occurrence apart; otherwise whole types, which
        keeps the vectors few.
        """
        tokens, index = _distinct_tokens(sentences, self.options.use_tags)
        forms = [token[0] for token in tokens] if self.options.use_tags else tokens
        device = self.pretrained.device

        def numbered(numbers: Iterable[int]) -> Tensor:
            return torch.tensor([Vocabulary.START, Vocabulary.END, *numbers], device=device)

        numbers = self.words.numbers(map(folded, forms))
        tags = self.tags.numbers(composed(t[1]) for t in tokens) if self.options.use_tags else []
        if not (self.training or self.options.spelling_width or self.options.vectors):
            numbers, tags, index = _merged(numbers, tags, index)

        words, parts = numbered(numbers), []
        if self.options.use_tags:
            parts.append(self.tag_table(numbered(tags)))
        if self.options.spelling_width:
            parts.append(self.spelling(["", "", *forms]).float())
        if self.options.vectors:
            parts.append(self.pretrained[numbered(self._pretrained_numbers(forms))])

        if self.training and per_occurrence:
            rows = torch.from_numpy(index.ravel()).to(device)
            words, parts = words[rows], [part.index_select(0, rows) for part in parts]
            index = np.arange(index.size).reshape(index.shape)
        if self.training and self.options.word_dropout:
            hidden = torch.rand(len(words), device=device) < self.options.word_dropout
            words = words.masked_fill(hidden & (words >= Vocabulary.RESERVED), Vocabulary.UNKNOWN)
        vectors = torch.cat([self.word_table(words), *parts], dim=1)
        lengths = np.array([len(sentence) for sentence in sentences])
        return TokenVectors(dropped(vectors, self.options.dropout * self.training), index, lengths)

    def _pretrained_numbers(self, forms: list[str]) -> Iterable[int]:
        exact = self.pretrained_words.numbers(map(composed, forms))
        lower = self.pretrained_words.numbers(composed(form).lower() for form in forms)
        return (first or second for first, second in zip(exact, lower, strict=True))


class Spelling(nn.Module):
    """A convolution over a word's characters, max-pooled."""

    def __init__(self, characters: Sequence[str], width: int) -> None:
        super().__init__()
        self.table = _embedding(Vocabulary.RESERVED + len(characters), _CHARACTER_WIDTH)
        self.convolution = nn.Linear(4 * _CHARACTER_WIDTH, width)
        points = [ord(character) for character in characters]
        self._numbers = np.full(max(points, default=0) + 2, Vocabulary.UNKNOWN, np.int64)
        self._numbers[points] = Vocabulary.RESERVED + np.arange(len(points))
        self._numbers[0] = Vocabulary.END  # numpy pads strings with zeros.

    def forward(self, words: list[str]) -> Tensor:
        half = _SPELLING // 2
        clipped = [w if len(w) <= _SPELLING else w[:half] + w[-half:] for w in map(composed, words)]
        points = np.array(clipped, f"U{_SPELLING + 1}").view(np.uint32).reshape(len(words), -1)
        numbers = np.full((len(words), _SPELLING + 2), Vocabulary.START, np.int64)
        numbers[:, 1:] = self._numbers.take(points, mode="clip")
        if predicts_on_cpu(self, self.table.weight):
            return torch.from_numpy(_pooled(derived(self, self._tables), numbers, Vocabulary.END))
        windows = torch.from_numpy(numbers).to(self.table.weight.device).unfold(1, 4, 1)
        return self.convolution(self.table(windows).flatten(2)).max(dim=1).values.relu()

    def _tables(self) -> Floats:
        tables = self.table.weight @ self.convolution.weight.T.unflatten(0, (4, -1))
        tables[0] += self.convolution.bias
        return tables.numpy()


@compiled
def _pooled(tables: Floats, words: Ints, end: int) -> Floats:
    """The same, from what each character adds at each place of a window. It skips the padding."""
    pooled = np.zeros((len(words), tables.shape[2]), tables.dtype)
    for row, word in enumerate(words):
        best = pooled[row]
        for at in range(len(word) - 3):
            a, b = tables[0, word[at]], tables[1, word[at + 1]]
            c, d = tables[2, word[at + 2]], tables[3, word[at + 3]]
            for unit in range(len(best)):
                best[unit] = max(best[unit], a[unit] + b[unit] + c[unit] + d[unit])
            if word[at] == end and (word[at:] == end).all():
                break
    return pooled


def _embedding(size: int, width: int) -> nn.Embedding:
    return ResizableTable(size, width, _weight=torch.randn(size, width) * 0.1)


def _distinct_tokens(sentences: Sequence[Sentence], with_tags: bool) -> tuple[list[Any], Ints]:
    """Rows 0 and 1 are the start and the end; the tokens follow."""
    tokens: Iterable[Any] = chain.from_iterable(sentence.words for sentence in sentences)
    if with_tags:
        tags = chain.from_iterable(s.tags or ["_"] * len(s) for s in sentences)
        tokens = zip(tokens, tags, strict=True)
    rows: dict[Any, int] = defaultdict(count(2).__next__)
    lengths = np.array([len(sentence) for sentence in sentences])
    index = np.ones((len(sentences), lengths.max() + 2), np.int64)
    index[:, 0] = 0
    is_word = np.arange(lengths.max() + 1) < lengths[:, None]
    index[:, 1:][is_word] = np.fromiter(map(rows.__getitem__, tokens), np.int64)
    return list(rows), index


def _merged(words: list[int], tags: list[int], index: Ints) -> tuple[list[int], list[int], Ints]:
    """One row for tokens that differ only in spelling, such as unknown words with one tag."""
    codes = np.array(words) << 32 | np.array(tags or 0)
    distinct, inverse = np.unique(codes, return_inverse=True)
    rows = np.concatenate([[0, 1], inverse + 2])
    return (distinct >> 32).tolist(), (distinct & 0xFFFFFFFF).tolist(), rows[index]

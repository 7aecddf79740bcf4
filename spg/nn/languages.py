"""Choosing a pretrained transformer by the language of a corpus."""

from collections.abc import Sequence

from spg.core.example import Sentence

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"

_ENGLISH_WORDS = frozenset(
    "the and that with this you it have from they what which are were not be his she how".split()
)
"""Common in English of any kind, and rare in other languages."""
_ENGLISH_SHARE, _MAX_FOREIGN_SHARE, _LONG_ENOUGH = 0.03, 0.5, 15


def suited_checkpoint(sentences: Sequence[Sentence]) -> str:
    """A corpus that mixes English with other languages is multilingual."""
    hits = [sum(word.lower() in _ENGLISH_WORDS for word in s.words) for s in sentences]
    long = [found for found, s in zip(hits, sentences, strict=True) if len(s) >= _LONG_ENOUGH]
    is_mixed = long.count(0) > _MAX_FOREIGN_SHARE * len(long)
    is_english = sum(hits) > _ENGLISH_SHARE * sum(map(len, sentences)) and not is_mixed
    return ENGLISH if is_english else MULTILINGUAL

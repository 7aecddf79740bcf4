"""Expanding multiword tokens, by a dictionary and by rules that are learned from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple
from unicodedata import normalize

_CONTEXT = 3
"""How many of a stem's characters a rule may depend on."""


class _Rule(NamedTuple):
    """It replaces `cut` characters at one end of a token with `new`, where a tab parts words."""

    at_start: bool
    cut: int
    new: str


def dictionary(tokens: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    """The commonest expansion of each token, in lower case."""
    counts = Counter((_lower(token), *map(_lower, words)) for token, words in tokens)
    ranked = sorted(counts, key=lambda entry: (counts[entry], entry))
    return {token: words for token, *words in ranked}


class Expander:
    """An unseen token takes the commonest rule of those that share its longest start or ending."""

    def __init__(self, known: dict[str, list[str]]) -> None:
        self._known = known
        votes: dict[tuple[bool, str], Counter[_Rule]] = defaultdict(Counter)
        both = {token: _rules(token, "\t".join(words)) for token, words in known.items()}
        uses = Counter(rule for rules in both.values() for rule in rules)
        for token, rules in both.items():
            rule = max(rules, key=uses.__getitem__)
            for size in range(max(rule.cut, 1), min(rule.cut + _CONTEXT + 1, len(token))):
                votes[rule.at_start, _end(token, rule.at_start, size)][rule] += 1
        self._rules = {
            end: max(sorted(rules), key=rules.__getitem__) for end, rules in votes.items()
        }
        self._longest = max((len(end) for _, end in votes), default=0)

    def __call__(self, token: str) -> tuple[str, ...]:
        """The words, or none if no rule applies."""
        # A change of case can decompose a letter, such as ǰ.
        return tuple(normalize("NFC", word) for word in self._words(token.rstrip()))

    def _words(self, token: str) -> tuple[str, ...]:
        lower = _lower(token)
        words = self._known.get(lower) or next(self._guesses(lower), [])
        if " " in token or len(words) < 2 or not all(words):
            return ()
        if "".join(words) == lower:
            rest = iter(token)
            return tuple("".join(next(rest) for _ in word) for word in words)
        if token.isupper() and len(token) > 1:
            return tuple(word.upper() for word in words)
        return words[0].capitalize() if token[0].isupper() else words[0], *words[1:]

    def _guesses(self, token: str) -> Iterator[list[str]]:
        for size in range(min(self._longest, len(token) - 1), 0, -1):
            for at_start in (False, True):
                if rule := self._rules.get((at_start, _end(token, at_start, size))):
                    stem = _end(token, not at_start, len(token) - rule.cut)
                    yield (rule.new + stem if at_start else stem + rule.new).split("\t")


def _rules(token: str, words: str) -> tuple[_Rule, _Rule]:
    """One keeps the token's start, and one its ending. Which is the stem shows in other tokens."""
    start, ending = (len(commonprefix([token[::way], words[::way]])) for way in (1, -1))
    return (
        _Rule(False, len(token) - start, words[start:]),
        _Rule(True, len(token) - ending, words[: len(words) - ending]),
    )


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # The one letter that `lower` would make two.


def _end(token: str, at_start: bool, size: int) -> str:
    return token[:size] if at_start else token[len(token) - size :]

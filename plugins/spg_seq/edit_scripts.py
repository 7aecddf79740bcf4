"""Rules that rewrite a word's case, its prefix and its suffix."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple
from unicodedata import normalize

_CASES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "title": str.capitalize,
    "upper": str.upper,
}
_MAX_COMPARED = 100
"""A longer word that changes is learned by heart."""


class EditScript(NamedTuple):
    """It sets the case, then replaces the two ends. Between them lies a stem, or else nothing."""

    case: str
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""
    has_stem: bool = True

    def __str__(self) -> str:
        stem = "*" * self.has_stem
        old, new = (repr(self[side] + stem + self[side + 2]) for side in (1, 2))  # type: ignore[operator]
        return self.case if old == new else f"{self.case} {old}>{new}"

    def edits(self) -> int:
        return len(self.old_prefix + self.new_prefix + self.old_suffix + self.new_suffix)


def shortest_script(word: str, lemma: str) -> EditScript:
    def script(case: str) -> EditScript:
        cased = _CASES[case](word)
        if cased == lemma:
            return EditScript(case)
        start, other, size = 0, 0, 0
        if len(cased) + len(lemma) < 2 * _MAX_COMPARED:
            start, other, size = SequenceMatcher(None, cased, lemma, False).find_longest_match()
        ends = cased[start + size :], lemma[other + size :]
        return EditScript(case, cased[:start], lemma[:other], *ends, size > 0)

    return min(map(script, _CASES), key=EditScript.edits)


def learned_scripts(pairs: Iterable[tuple[str, str]]) -> list[EditScript]:
    """Scripts for all these words and lemmas, commonest first. The very first fits any word."""
    scripts = {pair: shortest_script(normalize("NFC", pair[0]), pair[1]) for pair in set(pairs)}
    counts = Counter(scripts.values())
    for (word, lemma), script in scripts.items():
        # A typo's correction that only adds letters would be a choice for every word.
        if counts[script] == 1 and script.edits() and not script.old_prefix + script.old_suffix:
            del counts[script]
            counts[EditScript("keep", "", "", normalize("NFC", word), lemma, False)] += 1
    ranked = sorted(counts, key=lambda script: (-counts[script], script))
    return list(dict.fromkeys([EditScript("lower"), EditScript("keep"), *ranked]))


class ScriptIndex:
    """Finds the scripts that apply to a word by its endings."""

    def __init__(self, scripts: Sequence[EditScript]) -> None:
        self._longest = max(len(script.old_suffix) for script in scripts)
        self._by_ending: dict[tuple[str, str], list[tuple[int, EditScript]]] = defaultdict(list)
        for number, script in enumerate(scripts):
            self._by_ending[script.case, script.old_suffix].append((number, script))

    def applied(self, word: str) -> list[tuple[int, str]]:
        """Each such script's number and its result, in order."""
        return sorted(self._results(normalize("NFC", word)))

    def _results(self, word: str) -> Iterator[tuple[int, str]]:
        for case, change in _CASES.items():
            cased = change(word)
            for end in range(max(0, len(cased) - self._longest), len(cased) + 1):
                for number, script in self._by_ending.get((case, cased[end:]), ()):
                    _, prefix, new_prefix, _, new_suffix, has_stem = script
                    start = len(prefix)
                    if cased.startswith(prefix) and (start < end if has_stem else start == end):
                        lemma = new_prefix + cased[start:end] + new_suffix
                        if lemma == " ".join(lemma.split()) or not script.edits():
                            yield number, normalize("NFC", lemma)

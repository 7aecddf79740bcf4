"""Lemmatising: each word takes one of the edit scripts that apply to it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from spg import Bools, Example, Ints, Sentence
from spg_seq.edit_scripts import EditScript, ScriptIndex
from spg_seq.labeller import OPEN, UNSEEN, Labelling, Tagger

_REMEMBERED_WORDS = 50_000


class Lemmatiser(Tagger):
    """Of the scripts that give a word the same lemma, only the first is legal."""

    def __init__(self, scripts: Sequence[Sequence[Any]], window: int) -> None:
        self._scripts = [EditScript(*script) for script in scripts]
        super().__init__(list(map(str, self._scripts)), window)
        self._index = ScriptIndex(self._scripts)
        self._options = lru_cache(_REMEMBERED_WORDS)(self._options_of)

    def choices(self, sentences: Sequence[Sentence]) -> Any:
        """An array of actions for each word."""
        choices = np.empty((len(sentences), max(map(len, sentences))), object)
        for row, sentence in zip(choices, sentences, strict=True):
            for place, word in enumerate(sentence.words):
                row[place] = self._options(word)[0]
        return choices

    def legal(self, state: Labelling) -> Bools:
        rows = np.arange(len(state))
        choices = state.choices[rows, np.minimum(state.position, state.length - 1)].tolist()
        legal = np.zeros((len(state), len(self.labels)), bool)
        legal[rows.repeat(list(map(len, choices))), np.concatenate(choices)] = True
        return legal

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Any]:
        return [
            tuple(self._options(w)[1][a] for w, a in zip(sentences[n].words, row, strict=False))
            for n, row in zip(state.example.tolist(), state.labels.tolist(), strict=True)
        ]

    def actions_for(self, example: Example) -> Sequence[int]:
        pairs = zip(map(self._options, example.sentence.words), example.gold, strict=True)
        return [OPEN if lemma is None else own[2].get(lemma, UNSEEN) for own, lemma in pairs]

    def _options_of(self, word: str) -> tuple[Ints, dict[int, str], dict[str, int]]:
        """The legal actions, the lemma of each, and the action for each lemma."""
        first = {lemma: action for action, lemma in reversed(self._index.applied(word))}
        return np.array(list(first.values())), {a: lemma for lemma, a in first.items()}, first

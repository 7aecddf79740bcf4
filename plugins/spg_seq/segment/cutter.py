"""The segmenter's MDP, which labels characters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spg import Bools, Example, Ints, Sentence, padded
from spg_seq.labeller import UNSEEN, Labelling, Tagger, picked
from spg_seq.segment.characters import Token
from spg_seq.segment.multiwords import Expander

LABELS = "INSIDE", "TOKEN", "SENTENCE", "MULTIWORD", "MULTIWORD+SENTENCE"
INSIDE, TOKEN, SENTENCE, MULTIWORD, MULTIWORD_SENTENCE = range(len(LABELS))


class Cutter(Tagger):
    """A token holds a space, or has several words, only if the training data has such tokens."""

    fallback = TOKEN  # A token is cut at a space that it may not hold.

    def __init__(self, inventory: Mapping[str, Any], window: int) -> None:
        super().__init__(LABELS, window)
        self._expand = Expander(inventory["multiwords"])
        # The legal actions within a run of characters, before a space, and at the end.
        self._legal = np.ones((3, len(LABELS)), bool)
        self._legal[1, INSIDE] = inventory["spaces"]
        self._legal[2, [INSIDE, TOKEN, MULTIWORD]] = False
        self._legal[:, MULTIWORD:] &= bool(inventory["multiwords"])

    def choices(self, sentences: Sequence[Sentence]) -> Ints:
        """A row of `_legal` for each character, and one for the finished state."""
        rows = [[*(c[-1] == " " for c in sentence.words[:-1]), 2, 2] for sentence in sentences]
        return padded(rows, 0).astype(np.int8)

    def legal(self, state: Labelling) -> Bools:
        return self._legal.take(picked(state.choices, state.position), 0)

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Any]:
        outputs = []
        for example, labels in zip(state.example.tolist(), state.labels, strict=True):
            text, start, tokens = sentences[example].words, 0, []
            places = np.flatnonzero(labels > INSIDE)
            for end, label in zip((places + 1).tolist(), labels[places].tolist(), strict=True):
                words = self._expand("".join(text[start:end])) if label >= MULTIWORD else ()
                tokens.append(Token(end, words, label in (SENTENCE, MULTIWORD_SENTENCE)))
                start = end
            outputs.append(tuple(tokens))
        return outputs

    def actions_for(self, example: Example) -> Sequence[int]:
        text = example.sentence.words
        actions = [INSIDE if self._legal[int(c[-1] == " "), INSIDE] else UNSEEN for c in text]
        for end, words, ends_sentence in example.gold:
            kind = MULTIWORD if words and self._legal[0, -1] else TOKEN
            actions[end - 1] = kind + ends_sentence
        return actions

    def describe(self, state: Labelling, row: int, sentence: Sentence) -> str:
        at, text = state.position[row], sentence.words
        return "".join([*text[max(0, at - 20) : at], "|", *text[at : at + 20]])

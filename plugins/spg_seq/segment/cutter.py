"""The segmenter's MDP, which labels characters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define

from spg import Bools, Example, Sentence, padded
from spg_seq.labeller import UNSEEN, Labelling, Tagger
from spg_seq.segment.characters import Token
from spg_seq.segment.multiwords import Expander

LABELS = "INSIDE", "TOKEN", "SENTENCE", "MULTIWORD", "MULTIWORD+SENTENCE"
INSIDE, TOKEN, SENTENCE, MULTIWORD, MULTIWORD_SENTENCE = range(len(LABELS))


@define(eq=False)
class Cutting(Labelling):
    spaced: Bools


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

    def start(self, sentences: Sequence[Sentence]) -> Cutting:
        state = super().start(sentences)
        spaced = padded([[c[-1] == " " for c in sentence.words] for sentence in sentences], 0)
        fields = state.example, state.length, state.position, state.labels, state.recent
        return Cutting(*fields, spaced.astype(bool))

    def legal(self, state: Any) -> Bools:
        last = state.length - 1
        spaced = state.spaced[np.arange(len(state)), np.minimum(state.position, last)]
        return self._legal[np.where(state.position >= last, 2, spaced)]

    def output(self, state: Labelling, sentences: Sequence[Sentence]) -> list[Any]:
        outputs = []
        for example, labels in zip(state.example.tolist(), state.labels, strict=True):
            text, start, tokens = sentences[example].words, 0, []
            places = np.flatnonzero(labels > INSIDE)
            for end, label in zip((places + 1).tolist(), labels[places].tolist(), strict=True):
                words = (
                    self._expand("".join(text[start:end]).rstrip()) if label >= MULTIWORD else ()
                )
                tokens.append(Token(end, words, label in (SENTENCE, MULTIWORD_SENTENCE)))
                start = end
            outputs.append(tuple(tokens))
        return outputs

    def actions_for(self, example: Example) -> Sequence[int]:
        text = example.sentence.words
        actions = [INSIDE if self._legal[int(c[-1] == " "), INSIDE] else UNSEEN for c in text]
        for end, words, ends_sentence in example.gold:
            actions[end - 1] = (
                MULTIWORD if words and self._legal[0, -1] else TOKEN
            ) + ends_sentence
        return actions

    def describe(self, state: Labelling, row: int, sentence: Sentence) -> str:
        at, text = state.position[row], sentence.words
        return "".join([*text[max(0, at - 20) : at], "|", *text[at : at + 20]])

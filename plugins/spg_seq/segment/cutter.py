"""The segmenter's MDP, which labels characters, and its scores."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define

from spg import Bools, Example, Metric, Part, Sentence, padded
from spg_seq.labeller import Labelling
from spg_seq.segment.characters import Token, Tokens
from spg_seq.segment.multiwords import Expander
from spg_seq.tagging import UNSEEN, Tagger

LABELS = "INSIDE", "TOKEN", "SENTENCE", "MULTIWORD", "MULTIWORD+SENTENCE"
INSIDE, TOKEN, SENTENCE, MULTIWORD, MULTIWORD_SENTENCE = range(len(LABELS))


@define(eq=False)
class Cutting(Labelling):
    spaced: Bools


class Cutter(Tagger):
    """A token holds a space, or has several words, only if the training data has such tokens."""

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


class SegmentScores(Metric):
    """`f1` is the mean for tokens and for sentences. A multiword token's words must be right."""

    key = "f1"
    _KINDS = "token", "sentence", "multiword"

    def parts(self, output: Tokens, example: Example) -> Iterable[Part]:
        start = first = 0
        for end, words, ends_sentence in output:
            yield Part("token", start, end, "token")
            if words:
                yield Part("multiword", start, end, tuple(map(str.lower, words)))
            if ends_sentence:
                yield Part("sentence", first, end, "sentence")
                first = end
            start = end

    def count(self, output: Tokens, example: Example) -> Sequence[float]:
        found, gold = set(self.parts(output, example)), set(self.parts(example.gold, example))
        sides = [[part.label for part in side] for side in (found & gold, [*found, *gold])]
        return [side.count(kind) for kind in self._KINDS for side in sides]

    def scores(self, totals: Sequence[float]) -> dict[str, float]:
        pairs = zip(totals[::2], totals[1::2], strict=True)
        f1s = [200 * matched / both if both else 100.0 for matched, both in pairs]
        scores = {f"{kind}s_f1": f1 for kind, f1 in zip(self._KINDS, f1s, strict=True)}
        return scores | {"f1": (f1s[0] + f1s[1]) / 2}

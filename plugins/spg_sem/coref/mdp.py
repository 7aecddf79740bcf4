"""The MDP: each row is in one of two phases, which hold the rules."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Self

import numpy as np
from attrs import define
from numpy.typing import NDArray

from spg import MDP, Bools, Ints, Origins, Sentence, SpgError, State
from spg_sem.coref.clusters import GIVEN, Clusters, Span, grouped
from spg_sem.coref.document import Document
from spg_sem.coref.memory import CANDIDATE_SLOTS, CANDIDATE_SYMBOLS, LATEST
from spg_sem.coref.phases import ACTIONS, COLUMNS, JOIN, Finding, Linking, unwound

_CANDIDATE_COLUMNS = CANDIDATE_SLOTS + len(CANDIDATE_SYMBOLS)


@define(eq=False)
class Resolution(State):
    """`phase` holds a `Finding` or a `Linking` for each row."""

    phase: NDArray[np.object_]


@define(eq=False)
class Resolver(MDP[Resolution]):
    """A document whose mentions are given skips the first phase, and keeps its singletons."""

    pronouns: Sequence[str]
    keeps_singletons: bool
    finds_mentions: bool
    candidates: int

    def first_phase(self, sentence: Sentence) -> Finding | Linking:
        document = Document(sentence, {word: n for n, word in enumerate(self.pronouns)})
        if GIVEN in sentence.fields:
            return Linking.start(document, self.candidates, sorted(set(_given_spans(sentence))))
        if not self.finds_mentions:
            raise SpgError(
                "the model was trained with --mentions given, so it cannot find mentions; "
                "give it input that marks them, or train with --mentions predicted"
            )
        return Finding(document, self.candidates)

    def clusters(self, phase: Linking, sentence: Sentence) -> Clusters:
        clusters = grouped(zip(phase.spans, unwound(phase.links), strict=True))
        keeps = self.keeps_singletons or GIVEN in sentence.fields
        return tuple(spans for spans in clusters if keeps or len(spans) > 1)

    def start(self, sentences: Sequence[Sentence]) -> Resolution:
        phases = np.fromiter(map(self.first_phase, sentences), object)
        return Resolution(np.arange(len(sentences)), phases)

    def finished(self, state: Resolution) -> Bools:
        return np.array([phase.finished for phase in state.phase.tolist()])

    def legal(self, state: Resolution) -> Bools:
        legal = np.zeros((len(state), JOIN + self.candidates), bool)
        for row, phase in enumerate(state.phase.tolist()):
            legal[row].put(phase.actions(), True)
        return legal

    def advance(self, state: Resolution, actions: Ints) -> None:
        for row, action in enumerate(actions.tolist()):
            state.phase[row] = state.phase[row].after(action)

    def observe(self, state: Resolution) -> Ints:
        seen = np.full((len(state), COLUMNS + self.candidates * _CANDIDATE_COLUMNS), -1, np.int32)
        for row, phase in enumerate(state.phase.tolist()):
            phase.observe(seen[row])
        return seen

    def output(self, state: Resolution, sentences: Sequence[Sentence]) -> list[Clusters]:
        pairs = zip(state.phase, state.example, strict=True)
        return [self.clusters(phase, sentences[number]) for phase, number in pairs]

    def describe(self, state: Resolution, row: int, sentence: Sentence) -> str:
        phase, words = state.phase[row], sentence.words
        if phase.finished:
            return f"{len(phase.spans)} mentions are placed"
        if isinstance(phase, Finding):
            first = max(0, min(phase.word - 3, *phase.starts[-1:], phase.word))
            read = ["(" * (n in phase.starts) + words[n] for n in range(first, phase.word + 1)]
            return " ".join([*read[:-1], f"[{read[-1]}]", *words[phase.word + 1 : phase.word + 4]])
        numbers = phase.number, *phase.memory[phase.rows, LATEST]
        mention, *latest = (" ".join(words[slice(*phase.spans[n])]) for n in numbers)
        return " ".join([f"[{mention}]", *(f"{n}:{text}" for n, text in enumerate(latest, 1))])

    def action_name(self, state: Resolution, row: int, action: int) -> str:
        return ACTIONS[action] if action < JOIN else f"JOIN-{action - JOIN + 1}"

    def action_origins(self, old: Self) -> Origins:
        return Origins(list(range(JOIN)), [False] * JOIN)


def _given_spans(sentence: Sentence) -> Iterator[Span]:
    """Files were checked when they were read, but a Python caller may pass anything."""
    spans, length = sentence.fields[GIVEN], len(sentence)
    for span in spans if isinstance(spans, tuple) else [spans]:
        match span:
            case (Integral(), Integral(), *_) if 0 <= span[0] < span[1] <= length:
                yield int(span[0]), int(span[1])
            case _:
                cause = f'the field "{GIVEN}" is a list of (start, end) with an exclusive end,'
                raise SpgError(f"{cause} within its {length:,} words, and {span!r:.60} is none")

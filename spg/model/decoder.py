"""Decoding one head from encoded sentences."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from spg.core.arrays import Ints
from spg.core.example import Example, Sentence
from spg.core.mdp import State
from spg.core.parts import Part
from spg.core.policy import TokenVectors
from spg.model.network import Head
from spg.rollout import Beam, Chooser, Walk, greedy, roll_out, sample
from spg.rollout.guided import Guided
from spg.rollout.noise import spawn
from spg.rollout.scoring import step_scorer
from spg.rollout.straight import straight_ends

CONFIDENCE_SAMPLES = 100


class Decoder:
    """A head at work on one batch. With `keep`, outputs agree with the examples' partial gold."""

    def __init__(
        self, head: Head, examples: Sequence[Example], tokens: TokenVectors, keep: bool
    ) -> None:
        self._head, self._examples, self._tokens = head, examples, tokens
        self._sentences: list[Sentence] = [example.sentence for example in examples]
        self._encoding = head.policy.encode(tokens)
        self._oracle = head.task.oracle(head.mdp) if keep else None

    def best(self, width: int) -> list[Any]:
        head, count = self._head, len(self._examples)
        if width == 1 and not self._oracle and (likeliest := head.policy.likeliest(self._encoding)):
            return self._outputs(straight_ends(head.mdp, self._sentences, likeliest))
        chooser = Walk(np.arange(count), greedy) if width == 1 else Beam(count, width)
        final = self._ends(chooser, normalise=width > 1)
        return self._outputs(final.take(np.searchsorted(final.example, range(count))))

    def ranked(self, width: int, k: int) -> list[list[tuple[Any, float]]]:
        """Up to k distinct outputs for each example, with their log-probabilities."""
        beam = Beam(len(self._examples), width)
        final = self._ends(beam)
        ranked: list[list[tuple[Any, float]]] = [[] for _ in self._examples]
        outputs = self._outputs(final)
        for number, output, log_prob in zip(final.example, outputs, beam.keys(), strict=True):
            if len(ranked[number]) < k and all(output != seen for seen, _ in ranked[number]):
                ranked[number].append((output, float(log_prob)))
        # Derivations of one output can crowd a full beam, so search those sentences more widely.
        full = np.bincount(final.example) == width
        crowded = [n for n in np.flatnonzero(full).tolist() if len(ranked[n]) < k]
        if crowded and width < 16 * k:
            wider = self._only(np.array(crowded)).ranked(4 * width, k)
            for number, candidates in zip(crowded, wider, strict=True):
                ranked[number] = candidates
        return ranked

    def confidences(self, outputs: Sequence[Any]) -> list[dict[Part, float]]:
        """The marginal probability of each part of each output."""
        found = zip(self._sentences, outputs, self.marginals(CONFIDENCE_SAMPLES), strict=True)
        return [
            {part: shares.get(part, 0.0) for part in self._head.task.parts(sentence, output)}
            for sentence, output, shares in found
        ]

    def marginals(self, samples: int) -> list[dict[Part, float]]:
        """The share of samples that have a part, which takes in each decision that it rests on."""
        count = len(self._sentences)
        seeds = np.tile(spawn(np.zeros(1, np.int64), np.arange(samples)), count)
        walk = Walk(np.arange(count).repeat(samples), sample(seeds))
        final = self._ends(walk)
        _, first, copies = np.unique(walk.leaves(), return_index=True, return_counts=True)
        final = final.take(first)
        found: list[Counter[Part]] = [Counter() for _ in range(count)]
        for number, output, times in zip(final.example, self._outputs(final), copies, strict=True):
            parts = self._head.task.parts(self._sentences[number], output)
            found[number].update(dict.fromkeys(parts, int(times)))
        return [{part: times / samples for part, times in counts.items()} for counts in found]

    def _ends(self, chooser: Chooser, normalise: bool = True) -> State:
        if self._oracle and (guide := self._oracle.guide(self._examples)):
            chooser = Guided(chooser, guide)
        scorer = step_scorer(self._head.policy, self._encoding, normalise)
        return roll_out(self._head.mdp, self._sentences, chooser, scorer, keep_states=False).final

    def _outputs(self, final: State) -> list[Any]:
        outputs = self._head.mdp.output(final, self._sentences)
        if self._oracle is None:
            return outputs
        pairs = zip(outputs, final.example.tolist(), strict=True)
        return [self._oracle.completed(output, self._examples[n]) for output, n in pairs]

    def _only(self, rows: Ints) -> "Decoder":
        lengths = self._tokens.lengths[rows]
        index = self._tokens.index[rows, : lengths.max() + 2]
        tokens = TokenVectors(self._tokens.vectors, np.ascontiguousarray(index), lengths)
        examples = [self._examples[row] for row in rows]
        return Decoder(self._head, examples, tokens, self._oracle is not None)

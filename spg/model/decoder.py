"""Decoding one head from encoded sentences."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from spg.core.arrays import Ints
from spg.core.completion import completer
from spg.core.example import Example, Sentence
from spg.core.mdp import State
from spg.core.parts import Part
from spg.core.policy import TokenVectors
from spg.model.network import Head
from spg.rollout import Beam, Chooser, Rule, Walk, greedy, roll_out, sample
from spg.rollout.baselines import rule_outputs
from spg.rollout.guided import Guided
from spg.rollout.noise import spawn
from spg.rollout.scoring import step_scorer
from spg.rollout.straight import straight_ends
from spg.rollout.walk import stratified

_SAMPLES = 50
"""For marginals. Being stratified, they are about as exact as twice as many independent ones."""


class Decoder:
    """A head at work on one batch. With `keep`, outputs agree with the examples' constraints."""

    def __init__(
        self, head: Head, examples: Sequence[Example], tokens: TokenVectors, keep: bool
    ) -> None:
        self.head, self.examples, self._tokens = head, examples, tokens
        self._sentences: list[Sentence] = [example.sentence for example in examples]
        self._encoding = head.policy.encode(tokens)
        self._oracle = head.task.oracle(head.mdp) if keep else None
        self._keep, self._complete = keep, completer(head.task, self._oracle) if keep else None

    def best(self, width: int) -> list[Any]:
        head, count = self.head, len(self.examples)
        if width == 1 and not self._oracle and (likeliest := head.policy.likeliest(self._encoding)):
            return self._outputs(straight_ends(head.mdp, self._sentences, likeliest))
        chooser = Walk(np.arange(count), greedy) if width == 1 else Beam(count, width)
        final = self._ends(chooser, normalise=width > 1)
        return self._outputs(final.take(np.searchsorted(final.example, range(count))))

    def ranked(self, width: int, k: int) -> list[list[tuple[Any, float]]]:
        """Up to k distinct outputs for each example, with their log-probabilities."""
        beam = Beam(len(self.examples), width)
        final = self._ends(beam)
        ranked: list[list[tuple[Any, float]]] = [[] for _ in self.examples]
        outputs = self._outputs(final)
        for number, output, log_prob in zip(final.example, outputs, beam.keys(), strict=True):
            if len(ranked[number]) < k and all(output != seen for seen, _ in ranked[number]):
                ranked[number].append((output, float(log_prob)))
        # Derivations of one output can crowd a full beam, so search those sentences more widely.
        full = np.bincount(final.example) == width
        crowded = [n for n in np.flatnonzero(full).tolist() if len(ranked[n]) < k]
        if crowded and width < 16 * k:
            wider = self.only(np.array(crowded)).ranked(4 * width, k)
            for number, candidates in zip(crowded, wider, strict=True):
                ranked[number] = candidates
        return ranked

    def confidences(self, outputs: Sequence[Any]) -> list[dict[Part, float]]:
        """The marginal probability of each part of each output."""
        found = zip(self._sentences, outputs, self.marginals(), strict=True)
        return [
            {part: shares.get(part, 0.0) for part in self.head.task.parts(sentence, output)}
            for sentence, output, shares in found
        ]

    def marginals(self) -> list[dict[Part, float]]:
        """The share of samples that have a part, which takes in each decision that it rests on."""
        found: list[Counter[Part]] = [Counter() for _ in self.examples]
        numbers, outputs, drawn = self.samples(range(_SAMPLES), 0, stratified)
        for n, output, times in zip(numbers, outputs, np.bincount(drawn).tolist(), strict=True):
            found[n].update(
                [*dict.fromkeys(self.head.task.parts(self._sentences[n], output))] * times
            )
        return [{part: times / _SAMPLES for part, times in counts.items()} for counts in found]

    def samples(
        self, draws: range, seed: int, rule: Callable[[Ints], Rule] = sample
    ) -> tuple[list[int], list[Any], Ints]:
        """The example and the output of each distinct sample, and which of them each draw gave.

        The draws are [examples * draws]. All examples get the same seeds, so none affects another.
        """
        seeds = spawn(np.array([seed]), np.array(draws))
        walk = Walk(np.arange(len(self.examples)).repeat(len(draws)), rule(seeds))
        final = self._ends(walk)
        _, first, drawn = np.unique(walk.leaves(), return_index=True, return_inverse=True)
        order = first.argsort()
        final = final.take(first[order])
        return final.example.tolist(), self._outputs(final), order.argsort()[drawn]

    def by_rule(self) -> list[Any]:
        """The outputs of the task's rule of thumb, if it has one."""
        mdp = self.head.mdp
        outputs = rule_outputs(mdp, self._sentences) if mdp.has_heuristic else []
        return list(map(self._complete, outputs, self.examples)) if self._complete else outputs

    def _ends(self, chooser: Chooser, normalise: bool = True) -> State:
        if self._oracle and (guide := self._oracle.guide(self.examples)):
            chooser = Guided(chooser, guide, self._oracle.correction(self.examples))
        scorer = step_scorer(self.head.policy, self._encoding, normalise)
        return roll_out(self.head.mdp, self._sentences, chooser, scorer, keep_states=False).final

    def _outputs(self, final: State) -> list[Any]:
        outputs = self.head.mdp.output(final, self._sentences)
        if self._complete is None:
            return outputs
        pairs = zip(outputs, final.example.tolist(), strict=True)
        return [self._complete(output, self.examples[n]) for output, n in pairs]

    def only(self, rows: Ints) -> "Decoder":
        lengths = self._tokens.lengths[rows]
        index = self._tokens.index[rows, : lengths.max() + 2]
        tokens = evolve(self._tokens, index=np.ascontiguousarray(index), lengths=lengths)
        examples = [self.examples[row] for row in rows]
        return Decoder(self.head, examples, tokens, self._keep)

"""`spg.trace`: one example, step by step."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from attrs import frozen

from spg.console import log
from spg.core.arrays import Ints
from spg.core.errors import Location, SpgError
from spg.core.example import Sentence
from spg.core.optional import has
from spg.core.oracle import DynamicOracle
from spg.core.process import signals_between_kernels
from spg.data.reading import read_examples
from spg.model.model import Model
from spg.model.scoring import configured
from spg.model.storage import load
from spg.options import require_count
from spg.rollout import Frontier, Walk, greedy
from spg.rollout.costs import cost_function


@frozen
class Candidate:
    """`cost` is None without gold or without a dynamic oracle."""

    action: str
    probability: float
    cost: float | None


@frozen
class Step:
    """`candidates` has the action that was taken first."""

    state: str
    candidates: list[Candidate]


@frozen
class Trace:
    """`output` is as the task's format writes it. A reward needs gold, or a verifier."""

    sentence: Sentence
    steps: list[Step]
    output: str
    reward: float | None = None
    best_reward: float | None = None
    reachable: bool = True

    def __str__(self) -> str:
        words, bounds = self.sentence.words, self.sentence.bounds()
        lines = [*(" ".join(words[start:end]) for start, end in bounds), ""]
        width = max((len(c.action) for step in self.steps for c in step.candidates), default=0)
        for number, step in enumerate(self.steps, 1):
            lines.append(f"{number:3}  {step.state}")
            for rank, candidate in enumerate(step.candidates):
                line = f"     {' ' if rank else '>'} {candidate.action:{width}}"
                line += f"  {candidate.probability:6.1%}"
                if candidate.cost is not None:
                    line += f"  cost {candidate.cost:g}"
                    line += "  <- decision error" if candidate.cost > 0 and not rank else ""
                lines.append(line)
        lines += ["", self.output.rstrip("\n")]
        if self.reward is not None:
            lines += ["", f"reward {self.reward:g}"]
        if self.best_reward is not None:
            lines[-1] += f" of {self.best_reward:g}"
        if not self.reachable:
            lines.append("The task cannot build this gold output, so the costs may be estimates.")
        return "\n".join(lines)


@signals_between_kernels()
def trace(
    model: Model | str | Path,
    source: str | Path,
    *,
    sentence: int = 1,
    top: int = 3,
    **settings: Any,
) -> Trace:
    """The greedy decisions on one sentence of a file, counting from 1. Print the result.

    Each step has its `top` likeliest actions, and also the likeliest of the oracle's best.
    """
    require_count("sentence", sentence)
    require_count("top", top)
    model = model if isinstance(model, Model) else load(model)
    task, reading = configured(model.task, settings)
    splitter = None if model.network is model.segmenter else model.splitter
    causes: dict[Location, str] = {}
    read = read_examples(
        source, task.format(), reading, gold=None, splitter=splitter, causes=causes
    )
    examples = list(islice(read, sentence))
    if len(examples) < sentence:
        raise SpgError(f"{source} holds {len(examples):,} sentences, and not {sentence:,}")
    example = examples[-1]
    if not (is_judged := example.gold is not None or has(task, "verify")):
        cause = f" ({causes[example.location]})" if example.location in causes else ""
        log.info(f"The sentence has no gold{cause}, so it has no costs and no reward.")
    list(model.network.readable([example]))
    mdp, steps = model.network.mdp, []

    def recording(frontier: Frontier, rows: Ints) -> Ints:
        if not frontier.finished[0]:
            state = mdp.describe(frontier.state, 0, example.sentence)
            steps.append(Step(state, _candidates(model, frontier, top)))
        return greedy(frontier, rows)

    oracle = None if example.gold is None else task.oracle(mdp)
    costs = cost_function(oracle, [example]) if isinstance(oracle, DynamicOracle) else None
    final = model.network.roll_out([example.sentence], Walk([0], recording), costs).final
    [output] = mdp.output(final, [example.sentence])
    written = task.format().write(example, output)
    if not is_judged:
        return Trace(example.sentence, steps, written)
    reward = task.reward(mdp)
    best = float(reward.maximum([example])[0]) if has(reward, "maximum") else None
    reachable = oracle is None or oracle.reachable(example)
    return Trace(
        example.sentence, steps, written, float(reward(final, [example])[0]), best, reachable
    )


def _candidates(model: Model, frontier: Frontier, top: int) -> list[Candidate]:
    legal = np.flatnonzero(frontier.legal[0])
    ranked = legal[np.argsort(-frontier.log_probs[0, legal], kind="stable")]
    shown = ranked[:top].tolist()
    costs = None if frontier.costs is None else frontier.costs[0]
    if costs is not None and (best := ranked[costs[ranked].argmin()]) not in shown:
        shown.append(int(best))
    return [
        Candidate(
            model.network.mdp.action_name(frontier.state, 0, action),
            float(np.exp(frontier.log_probs[0, action])),
            None if costs is None else float(costs[action]),
        )
        for action in shown
    ]

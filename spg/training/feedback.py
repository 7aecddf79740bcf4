"""From the answers in feedback files to examples with constraints."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from attrs import evolve, frozen

from spg.console import log
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.optional import has
from spg.core.parts import WHOLE, Constraint
from spg.core.prediction import MAIN
from spg.core.task import Task
from spg.data.feedback import ACCEPT, REJECT, Judgement, identity, read_judgements
from spg.model.network import head_tasks

_HELD_OUT_ONE_IN, _ENOUGH_TO_HOLD_OUT = 10, 100


@frozen
class Feedback:
    """`by_head` has the same inputs for every head, each with what is known of that head's output.

    `judges` has the examples by which agreement is reported.
    """

    by_head: dict[str, list[Example]]
    judges: list[Example]
    has_new_label: bool = False

    def assembled(self, head: str, task: Task) -> list[Example]:
        """Stand-ins for gold, from which a model learns that an accepted label exists."""
        examples = (
            Example(e.sentence, task.assemble(e.sentence, e.constraint.accepted), e.location)
            for e in self.by_head[head]
            if e.constraint and e.constraint.accepted and has(task, "assemble")
        )
        return [example for example in examples if example.gold is not None]


def read_feedback(files: Sequence[str], task: Task, holds_out: bool) -> Feedback:
    tasks = {name: own for name, (own, _) in head_tasks(task).items()}
    judgements = [judgement for file in files for judgement in read_judgements(file, task)]
    given = [j for j in judgements if j.answer in (ACCEPT, REJECT) and j.layer in tasks]
    counts = Counter(
        j.answer or "unanswered" if j.layer in tasks else "of another layer" for j in judgements
    )
    log.info(
        "Feedback: " + ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    )
    if not (given := _without_contradictions(given, tasks)):
        raise SpgError(f"{files[0]} holds no answer to learn from; answer some with spg ask")

    held = [j for j in given if j.layer == MAIN and _is_held_out(j)]
    if not (holds_out and held and len(given) >= _ENOUGH_TO_HOLD_OUT):
        if holds_out:
            log.info(
                "There is no dev file, and too few answers to hold any out, "
                "so agreement is with those that are trained on."
            )
        by_head = _examples(given, tasks)
        return Feedback(by_head, by_head[MAIN])
    log.info(f"There is no dev file, so agreement is with {len(held):,} answers that are held out.")
    kept = [j for j in given if j.layer != MAIN or not _is_held_out(j)]
    return Feedback(_examples(kept, tasks), _examples(held, tasks)[MAIN])


def _is_held_out(judgement: Judgement) -> bool:
    """By place, so that an answer stays held out as the file grows, and its rivals with it."""
    place = judgement.example.sentence.words, min((p.start for p in judgement.parts), default=0)
    return zlib.crc32(ascii(place).encode()) % _HELD_OUT_ONE_IN == 0


def _without_contradictions(
    judgements: Sequence[Judgement], tasks: dict[str, Task]
) -> list[Judgement]:
    """One judgement for each claim. The majority wins, and a tie drops both sides."""
    votes: dict[Hashable, list[Judgement]] = defaultdict(list)
    for j in judgements:
        votes[identity(j.example.sentence), j.layer, j.parts, j.whole].append(j)
    rivals: dict[Hashable, list[tuple[int, Judgement]]] = defaultdict(list)
    disputed = []
    for key, own in votes.items():
        lead = sum(1 if j.answer == ACCEPT else -1 for j in own)
        disputed += own[:1] if abs(lead) < len(own) else []
        if lead:
            j = own[0]._replace(answer=ACCEPT if lead > 0 else REJECT)
            slot = _slot(j, tasks[j.layer]) if lead > 0 else None
            rivals[key if slot is None else (identity(j.example.sentence), j.layer, slot)].append(
                (abs(lead), j)
            )
    kept = []
    for group in rivals.values():
        (lead, best), *others = sorted(group, key=lambda pair: -pair[0])
        disputed += [best] if others else []
        kept += [best] if not others or lead > others[0][0] else []
    if disputed:
        log.warning(
            f"{len(disputed):,} contradictions in the feedback "
            f"(first at {disputed[0].example.location}); "
            "the majority wins, and a tie is left out"
        )
    return kept


def _slot(judgement: Judgement, task: Task) -> Hashable:
    if judgement.whole:
        return "whole"
    [part, *others] = judgement.parts
    return None if others or "_" in part else task.slot(part)


def _examples(judgements: Iterable[Judgement], tasks: dict[str, Task]) -> dict[str, list[Example]]:
    by_input: dict[str, list[Judgement]] = defaultdict(list)
    for judgement in judgements:
        by_input[identity(judgement.example.sentence)].append(judgement)
    return {
        name: [_example(own, name, task) for own in by_input.values()]
        for name, task in tasks.items()
    }


def _example(judgements: Sequence[Judgement], head: str, task: Task) -> Example:
    """An accepted whole output is gold too, if the task can assemble it."""
    example = max((j.example for j in judgements), key=lambda e: e.sentence.tags is not None)
    yes, no = (
        [j for j in judgements if (j.layer, j.answer) == (head, a)] for a in (ACCEPT, REJECT)
    )
    accepted = frozenset(part for j in yes for part in j.parts)
    is_whole = any(j.whole or any(task.slot(part) == WHOLE for part in j.parts) for j in yes)
    constraint = Constraint(
        accepted,
        frozenset(j.parts for j in no if not j.whole),
        frozenset(range(len(example.sentence)) if any(j.whole for j in yes) else ()),
        frozenset(j.parts for j in no if j.whole),
    )
    gold = task.assemble(example.sentence, accepted) if is_whole and has(task, "assemble") else None
    return evolve(example, gold=gold, constraint=constraint)

"""Making a few answers enough: to be learned, and to leave the rest of the model alone."""

from collections import Counter
from itertools import cycle
from typing import Any

import numpy as np
from attrs import evolve

from spg.core.example import Example
from spg.core.parts import Constraint
from spg.core.prediction import MAIN
from spg.core.task import Task
from spg.model.spec import Spec
from spg.training.feedback import Feedback

_ANSWERED_WORDS, _REHEARSED_WORDS = 400, 800
_ANSWERS_OF_A_NEW_LABEL, _MAX_COPIES = 48, 32


def repeated(feedback: Feedback, start: Spec, task: Task) -> Feedback:
    """Seen once an epoch, an answer that the start finds unlikely is not learned in time."""
    examples, answered = feedback.by_head[MAIN], feedback.assembled(MAIN, task)
    unseen = _strings(task.inventory(answered) if answered else ()) - _strings(start.heads[MAIN])
    accepted = ((example.constraint or Constraint()).accepted for example in examples)
    new = [[part.label for part in parts if part.label in unseen] for parts in accepted]
    counts = Counter(label for own in new for label in own)
    least = max(1, _ANSWERED_WORDS // _words(feedback))
    copies = [max([least, *(_ANSWERS_OF_A_NEW_LABEL // counts[n] for n in own)]) for own in new]
    order = np.arange(len(examples)).repeat(np.minimum(copies, _MAX_COPIES))
    by_head = {name: [own[number] for number in order] for name, own in feedback.by_head.items()}
    return evolve(feedback, by_head=by_head, has_new_label=bool(counts))


def rehearsed(feedback: Feedback, start: Spec, seed: int) -> Feedback:
    """Add inputs of random words and no answers, since the KL penalty holds only on its inputs."""
    rng, vocabulary = np.random.default_rng(seed), start.encoder_inventory.get("words")
    missing, made = _REHEARSED_WORDS - _words(feedback), []
    for example in cycle(feedback.by_head[MAIN]):
        if missing <= 0 or not vocabulary:
            break
        old = example.sentence.words
        ranks = (len(vocabulary) + 1) ** rng.random(len(old)) - 1  # By Zipf's law.
        words = [
            vocabulary[int(rank)].title() if model.istitle() else vocabulary[int(rank)]
            for rank, model in zip(ranks, rng.permutation(old), strict=True)
        ]
        sentence = evolve(example.sentence, words=words)
        made.append(Example(sentence, location=example.location, constraint=Constraint()))
        missing -= len(old)
    return evolve(feedback, by_head={name: own + made for name, own in feedback.by_head.items()})


def _strings(inventory: Any) -> set[str]:
    if isinstance(inventory, dict | list | tuple):
        items = inventory.values() if isinstance(inventory, dict) else inventory
        return set().union(*map(_strings, items))
    return {inventory} if isinstance(inventory, str) else set()


def _words(feedback: Feedback) -> int:
    return sum(len(example.sentence) for example in feedback.by_head[MAIN])

"""Helpers for the constituency tests."""

from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from spg import Block, Example, Line, ReadOptions, Sentence
from spg.rollout import Walk, roll_out, sample
from spg_con.penn import PennFormat
from spg_con.tasks import InOrderTask, RnngTask, SpanTask, TopDownTask

FILES = Path(__file__).parent / "files"
TASKS = [SpanTask, TopDownTask, RnngTask, InOrderTask]


def tree(text, function_tags=False):
    penn = PennFormat(function_tags=function_tags)
    return penn.parse(Block("<test>", [Line(1, text)]), ReadOptions(), gold=True)


def system(task_class, examples):
    task = task_class()
    mdp = task.mdp(task.inventory(examples))
    return task, mdp, task.oracle(mdp)


def replay(mdp, examples, paths):
    sentences = [example.sentence for example in examples]
    rollout = roll_out(mdp, sentences, Walk(range(len(paths)), scripts=paths), keep_states=False)
    return mdp.output(rollout.final, sentences)


def wander(mdp, sentences, walkers=1, seed=0):
    """Uniformly random trajectories."""
    owners = np.repeat(np.arange(len(sentences)), walkers)
    return roll_out(mdp, sentences, Walk(owners, sample(seed * 1000 + np.arange(len(owners)))))


def random_brackets(rng, start, end, labels, longest_chain):
    """Any tree over a span. Its top may branch or hold no phrase."""
    brackets = [(rng.choice(labels), start, end) for _ in range(rng.randint(0, longest_chain))]
    if end - start > 1:
        split = rng.randint(start + 1, end - 1)
        brackets += random_brackets(rng, start, split, labels, longest_chain)
        brackets += random_brackets(rng, split, end, labels, longest_chain)
    return tuple(brackets)


def random_example(rng, words, labels="AB", longest_chain=2):
    tags = [rng.choice(["NN", "NN", "VB", ",", "."]) for _ in range(words)]
    sentence = Sentence([f"w{number}" for number in range(words)], tags)
    return Example(sentence, random_brackets(rng, 0, words, labels, longest_chain))


def examples(labels=("S", "NP", "PRT", "ADVP")):
    return st.builds(
        random_example, st.randoms(use_true_random=True), st.integers(1, 9), st.just(labels)
    )

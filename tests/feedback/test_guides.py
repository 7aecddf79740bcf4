"""Costs and guides under constraints, against the enumeration of every trajectory."""

import random
from collections import Counter

import numpy as np
import pytest

from spg import Constraint, Example, Part, Sentence
from spg.rollout import Walk, greedy, roll_out
from spg.rollout.guided import Guided
from spg_con.tasks import InOrderTask, RnngTask, SpanTask, TopDownTask
from spg_sem.coref.task import CorefTask
from spg_sem.roles.task import RolesTask
from spg_seq.tasks import EntityTask

CHAINS = {"chains": [["A"], ["B", "A"], ["B"]]}
PARSERS = [
    (SpanTask, 3, CHAINS),
    (TopDownTask, 3, CHAINS),
    (InOrderTask, 2, {"labels": ["A", "B"], "cap": 2}),
    (InOrderTask, 4, {"labels": ["A"], "cap": 1}),
    (RnngTask, 2, {"labels": ["A", "B"], "cap": 3}),
    (RnngTask, 4, {"labels": ["A", "B"], "cap": 1}),
    (RnngTask, 4, {"labels": ["A"], "cap": 2}),
]
SYSTEMS = [
    *[(t, n, own | {"rootless": rootless}) for t, n, own in PARSERS for rootless in (False, True)],
    (EntityTask, 4, {"types": ["A", "B"]}),
    (RolesTask, 3, {"roles": ["A"]}),
]


def every_state(task, mdp, sentence):
    """Each step's states, their legal actions, and the parts of the rows that are finished."""
    state, steps = mdp.start([sentence]), []
    while len(state):
        finished = mdp.finished(state)
        legal = mdp.legal(state) & ~finished[:, None]
        outputs = mdp.output(state.take(np.flatnonzero(finished)), [sentence])
        steps.append((state, legal, finished, [task.parts(sentence, own) for own in outputs]))
        rows, actions = legal.nonzero()
        if len(state := state.take(rows)):
            mdp.advance(state, actions)
    return steps


def least_losses(steps, constraint):
    """For each step's unfinished rows, the least loss below each action."""

    def loss(parts):
        false = Counter(parts) - Counter(constraint.accepted)
        settled = [p for p in false.elements() if constraint.settled & set(range(p.start, p.end))]
        return len(constraint.accepted - set(parts)) + len(settled)

    least = np.zeros(0)
    for step, (state, legal, finished, outputs) in reversed(list(enumerate(steps))):
        after = np.full(legal.shape, np.inf)
        after[legal] = least
        least = after.min(1)
        least[finished] = list(map(loss, outputs))
        if not finished.all():
            yield step, state.take(np.flatnonzero(~finished)), after[~finished]


def constraints(steps, words, may_settle):
    """Some parts of an output, with all that cover a settled word."""
    rng, outputs = random.Random(1), [parts for step in steps for parts in step[3]]
    outputs = [parts for parts in outputs if len(set(parts)) == len(parts)]
    for trial in range(10):
        settled = frozenset(rng.sample(range(words), may_settle * [0, 1, 0, 2, words][trial % 5]))
        covers = Constraint(settled=settled).settles
        parts = [part for part in rng.choice(outputs) if covers(part) or rng.random() < 0.5]
        yield Constraint(frozenset(parts), settled=settled)


@pytest.mark.parametrize(("task", "words", "inventory"), SYSTEMS)
def test_a_guide_allows_exactly_the_actions_that_lose_nothing(task, words, inventory):
    task, sentence = task(), Sentence("w" * words)
    oracle = task.oracle(mdp := task.mdp(inventory))
    steps = every_state(task, mdp, sentence)
    for constraint in constraints(steps, words, may_settle=True):
        examples = [Example(sentence, constraint=constraint)]
        guide, targets = oracle.guide(examples), oracle.targets(examples)
        for step, state, after in least_losses(steps, constraint):
            legal, least = np.isfinite(after), after.min(1, keepdims=True)
            sound = least[:, 0] == 0
            assert ((guide(state, step) & legal) == (after == 0))[sound].all(), constraint
            # In a file, which is where costs are used, the words of a given entity are settled.
            is_filed = all(set(range(*p[1:3])) <= constraint.settled for p in constraint.accepted)
            if task.name.startswith("con.") or (task.name == "seq.ner" and is_filed):
                costs = oracle.costs(state, targets)
                assert np.array_equal(costs[legal], (after - least)[legal]), constraint


@pytest.mark.parametrize("task", [RnngTask, InOrderTask])
def test_a_given_phrase_is_not_put_off_with_filler_phrases(task):
    task, sentence = task(), Sentence("abcd")
    mdp = task.mdp({"labels": ["A", "B"], "cap": 3, "rootless": False})
    oracle, given = task.oracle(mdp), Part("B", 1, 3)
    examples = [Example(sentence, constraint=Constraint(frozenset([given])))]

    def flat(visits):
        """It would build one phrase over all the words, and likes A better than B."""
        return np.tile(-np.arange(mdp.actions, dtype=np.float32), (len(visits.undecided), 1))

    walk = Guided(Walk([0], greedy), oracle.guide(examples), oracle.correction(examples))
    [output] = mdp.output(roll_out(mdp, [sentence], walk, flat).final, [sentence])
    assert task.parts(sentence, output) == [Part("A", 0, 4), given]


def test_the_coreference_guide_allows_exactly_what_keeps_the_parts_within_reach():
    task, sentence = CorefTask(), Sentence("abc")
    oracle = task.oracle(mdp := task.mdp({"pronouns": [], "singletons": True}))
    steps = every_state(task, mdp, sentence)
    for constraint in constraints(steps, 3, may_settle=False):
        guide = oracle.guide([Example(sentence, constraint=constraint)])
        for step, state, after in least_losses(steps, constraint):
            allowed = guide(state, step) & np.isfinite(after)
            assert (allowed == (after == 0))[after.min(1) == 0].all(), constraint


@pytest.mark.parametrize("task", [SpanTask, TopDownTask, RnngTask, InOrderTask])
def test_accepted_phrases_add_their_label_and_nothing_else(task):
    task = task()
    inventory, sentence = task.inventory(task.sample()), Sentence("abcde")
    parts = {Part(label, 1, 3) for label in ("NEW", "NP", "VP", "S")}
    found = task.inventory([Example(sentence, task.assemble(sentence, parts))])
    assert not found["rootless"] and found.get("cap", 1) <= inventory.get("cap", 1)
    assert all(len(chain) == 1 for chain in found.get("chains", ()))
    assert "NEW" in task.mdp(task.grow_inventory(inventory, found)).labels

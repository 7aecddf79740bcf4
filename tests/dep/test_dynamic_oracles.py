import random
from functools import cache

import numpy as np
import pytest

from dependency_trees import all_trees, build, crosses, example_of
from spg.rollout import Walk, expert, roll_out, sample

INVENTORY = [example_of([0, 1, 1])]


def exhaustive_costs(gold, many_roots):
    """Arc-standard written apart from the plugin: each action's cost, by trying everything."""
    count = len(gold.heads)

    def moves(stack, front):
        def wrong(word, head, label):
            return (gold.heads[word - 1], gold.labels[word - 1]) != (head, label)

        if front <= count:
            yield "SHIFT", 0, ((*stack, front), front + 1)
        for label in "xy" if len(stack) > 2 else ():
            *rest, second, top = stack
            yield f"LEFT({label})", wrong(second, top, label), ((*rest, top), front)
            yield f"RIGHT({label})", wrong(top, second, label), (stack[:-1], front)
        if len(stack) == 2 and (many_roots or front > count):
            yield "RIGHT(root)", wrong(stack[1], 0, "root"), ((0,), front)

    @cache
    def least(stack, front):
        return min((loss + least(*after) for _, loss, after in moves(stack, front)), default=0)

    def costs(*state):
        return {name: loss + least(*after) - least(*state) for name, loss, after in moves(*state)}

    return costs


def random_projective(rng, words, many_roots):
    heads, stack, front = [0] * words, [0], 1
    while front <= words or len(stack) > 1:
        move = rng.choice("SSLR")
        if move == "S" and front <= words:
            stack, front = [*stack, front], front + 1
        elif move == "L" and len(stack) > 2:
            word = stack.pop(-2)
            heads[word - 1] = stack[-1]
        elif len(stack) > 2 or (len(stack) == 2 and (many_roots or front > words)):
            word = stack.pop()
            heads[word - 1] = stack[-1]
    return heads


@pytest.mark.parametrize("roots", ["one", "many"])
def test_arc_standard_costs_equal_exhaustive_search_in_every_state(roots):
    rng, many = random.Random(0), roots == "many"
    task, mdp = build("dep.arc_standard", INVENTORY, roots=roots)
    oracle, checked = task.oracle(mdp), 0
    for trial in range(150):
        example = example_of(random_projective(rng, rng.randint(1, 8), many))
        if trial % 3 == 0:  # Labels that the model lacks.
            labels = [label if rng.random() < 0.7 else "?" for label in example.gold.labels]
            example = example_of(example.gold.heads, labels)
        expected, targets = exhaustive_costs(example.gold, many), oracle.targets([example])
        state = mdp.start([example.sentence])
        while len(state):
            legal, costs, successors = mdp.legal(state), oracle.costs(state, targets), {}
            for row in range(len(state)):
                stack = tuple(state.stack[row, : state.depth[row]].tolist())
                front = len(example.sentence) + 1 - int(state.buffered[row])
                names = {mdp.action_name(state, row, a): a for a in np.flatnonzero(legal[row])}
                assert {n: costs[row, a] for n, a in names.items()} == expected(stack, front)
                for name, action in names.items():
                    after = {"S": (*stack, front), "L": (*stack[:-2], stack[-1]), "R": stack[:-1]}
                    successors[after[name[0]], front + (name == "SHIFT")] = row, action
                checked += 1
            rows, actions = np.array([*successors.values()], int).reshape(-1, 2).T
            state = state.take(rows)
            mdp.advance(state, np.ascontiguousarray(actions))
    assert checked > 10_000


def explored(name, roots, rule):
    shapes = [h for n in range(1, 6) for h in all_trees(n, roots == "many") if not crosses(h)]
    examples = [example_of(heads) for heads in shapes]
    task, mdp = build(name, INVENTORY, roots=roots)
    oracle = task.oracle(mdp)
    targets, sentences = oracle.targets(examples), [example.sentence for example in examples]
    walkers = np.repeat(np.arange(len(examples)), 8)
    chooser = Walk(walkers, rule(np.arange(len(walkers))))
    rollout = roll_out(mdp, sentences, chooser, adviser=lambda state: oracle.costs(state, targets))
    outputs = mdp.output(rollout.final, sentences)
    losses = [oracle.loss(o, examples[n]) for o, n in zip(outputs, walkers, strict=True)]
    trajectory, node, action = rollout.steps
    return np.array(losses), np.bincount(trajectory, rollout.costs[node, action])


def any_optimal(seeds):
    rng = np.random.default_rng(0)

    def rule(frontier, rows):
        return ((frontier.costs[rows] == 0) * (1 + rng.random(frontier.costs[rows].shape))).argmax(
            1
        )

    return rule


@pytest.mark.parametrize("roots", ["one", "many"])
@pytest.mark.parametrize("name", ["dep.arc_standard", "dep.arc_eager"])
def test_any_sequence_of_optimal_actions_builds_gold(name, roots):
    losses, _ = explored(name, roots, any_optimal)
    assert not losses.any()


def test_exact_costs_add_up_to_the_loss():
    losses, costs = explored("dep.arc_standard", "one", sample)
    assert losses.any() and (losses == costs).all()


def test_the_arc_eager_oracle_helps_after_mistakes():
    alone, _ = explored("dep.arc_eager", "one", sample)
    helped, _ = explored("dep.arc_eager", "one", lambda seeds: expert(seeds, exploration=0.3))
    assert 0 < helped.mean() < alone.mean() / 2


def test_arc_eager_costs_follow_goldberg_and_nivre():
    # He wrote her a letter . After a wrong SHIFT of "her", its head "wrote" is already lost.
    example = example_of([2, 0, 2, 5, 2, 2], ["x", "root", "x", "x", "x", "x"])
    task, mdp = build("dep.arc_eager", [example])
    oracle, state = task.oracle(mdp), mdp.start([example.sentence])

    def step(name):
        costs = oracle.costs(state, oracle.targets([example]))[0]
        actions = {mdp.action_name(state, 0, a): a for a in np.flatnonzero(mdp.legal(state)[0])}
        mdp.advance(state, np.array([actions[name]]))
        return {name: costs[action] for name, action in actions.items()}

    for name in ("SHIFT", "LEFT(x)", "SHIFT"):
        step(name)
    assert step("SHIFT") == {"SHIFT": 1, "RIGHT(x)": 0, "LEFT(x)": 4}
    assert step("SHIFT") == {"SHIFT": 0, "RIGHT(x)": 1, "LEFT(x)": 0}

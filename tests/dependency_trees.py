"""Random dependency trees, and definitions that are independent of the plugin's own."""

import itertools

from hypothesis import strategies as st

import spg
from spg.registry import find_task
from spg_dep import DependencyTree

SYSTEMS = ["dep.arc_standard", "dep.arc_eager", "dep.swap"]


def example_of(heads, labels=None):
    labels = labels or ["root" if head == 0 else "xy"[w % 2] for w, head in enumerate(heads)]
    sentence = spg.Sentence([f"w{w}" for w in range(len(heads))], ["X"] * len(heads))
    return spg.Example(sentence, DependencyTree(tuple(heads), tuple(labels)))


def build(name, examples, **options):
    """A task, with an MDP for these examples."""
    task = find_task(name)
    task = task(task.Options(**options))
    return task, task.mdp(task.inventory(examples))


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = heads[word - 1] if word else 0
        return word == 0

    in_range = all(0 <= head <= len(heads) for head in heads)
    return in_range and all(map(reaches_root, range(1, len(heads) + 1)))


def crosses(heads):
    spans = [sorted((word, head)) for word, head in enumerate(heads, 1)]
    return any(a < c < b < d for (a, b), (c, d) in itertools.permutations(spans, 2))


def all_trees(words, many_roots=False):
    for heads in itertools.product(range(words + 1), repeat=words):
        if is_tree(heads) and (many_roots or heads.count(0) == 1):
            yield heads


@st.composite
def trees(draw, max_words=12, many_roots=False):
    order = draw(st.integers(1, max_words).flatmap(lambda n: st.permutations(range(1, n + 1))))
    heads = [0] * len(order)
    for placed, word in enumerate(order[1:], 1):
        heads[word - 1] = draw(st.sampled_from(order[:placed] + [0] * many_roots))
    return tuple(heads)

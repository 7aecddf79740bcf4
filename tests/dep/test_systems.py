import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from dependency_trees import SYSTEMS, all_trees, build, crosses, example_of, is_tree, trees
from spg.data import read_examples
from spg.rollout import Walk, roll_out, sample
from spg_dep.conll import DependencyFormat
from spg_dep.projectivity import head_array, is_projective, lifted


def replayed(name, examples, **options):
    task, mdp = build(name, examples, **options)
    sentences = [example.sentence for example in examples]
    paths = [task.oracle(mdp).path(example) for example in examples]
    rollout = roll_out(mdp, sentences, Walk(range(len(paths)), scripts=paths), keep_states=False)
    return mdp.output(rollout.final, sentences)


def named_path(name, example):
    task, mdp = build(name, [example])
    state, names = mdp.start([example.sentence]), []
    for action in task.oracle(mdp).path(example):
        names.append(mdp.action_name(state, 0, action))
        mdp.advance(state, np.array([action]))
    return names


@pytest.mark.parametrize("roots", ["one", "many"])
@pytest.mark.parametrize("name", SYSTEMS)
def test_static_oracle_rebuilds_every_small_tree_that_it_can_represent(name, roots):
    shapes = [heads for words in range(1, 6) for heads in all_trees(words, roots == "many")]
    examples = [example_of(heads) for heads in shapes]
    for example, output in zip(examples, replayed(name, examples, roots=roots), strict=True):
        assert output.labels == example.gold.labels
        if name == "dep.swap" or not crosses(example.gold.heads):
            assert output == example.gold
        else:
            assert is_tree(output.heads) and not crosses(output.heads)


@pytest.mark.parametrize(
    ("name", "file", "rebuilt"),
    [
        ("dep.arc_standard", "en_ewt/en_ewt-ud-train.conllu", 12_544 - 288),
        ("dep.arc_eager", "en_ewt/en_ewt-ud-train.conllu", 12_544 - 288),
        ("dep.swap", "de_udt/de-universal-train.conll", 14_118 - 37),
    ],
)
def test_static_oracle_rebuilds_a_treebank(corpora, name, file, rebuilt):
    read = read_examples(corpora / file, DependencyFormat())
    examples = [example for example in read if example.gold.heads.count(0) == 1]
    examples.sort(key=lambda example: len(example.sentence))
    outputs = [
        output
        for start in range(0, len(examples), 2000)
        for output in replayed(name, examples[start : start + 2000])
    ]
    assert sum(o == e.gold for o, e in zip(outputs, examples, strict=True)) == rebuilt


def test_arc_standard_follows_table_1_of_le_and_fokkens():
    # waves hit stocks themselves on the Big Board
    labels = ["nsubj", "root", "dobj", "dep", "prep", "det", "nn", "pobj"]
    path = named_path("dep.arc_standard", example_of([2, 0, 2, 3, 2, 8, 8, 5], labels))
    assert path[:7] == "SHIFT SHIFT LEFT(nsubj) SHIFT SHIFT RIGHT(dep) RIGHT(dobj)".split()
    assert len(path) == 2 * 8


def test_swaps_are_lazy():
    # A hearing is scheduled on the issue today . (Nivre 2009, whose eager oracle swaps 6 times)
    assert named_path("dep.swap", example_of([2, 3, 0, 3, 2, 7, 5, 4, 3])).count("SWAP") == 2


@pytest.mark.parametrize("name", SYSTEMS)
@given(st.lists(st.integers(1, 25), min_size=1, max_size=4), st.integers(0, 2**32), st.booleans())
def test_any_legal_actions_give_a_well_formed_tree(name, lengths, seed, many):
    _, mdp = build(name, [example_of([0, 1, 1], ["TOP", "a", "b"])], roots=["one", "many"][many])
    sentences = [spg.Sentence(["w"] * length) for length in lengths]
    examples = np.repeat(np.arange(len(lengths)), 5)
    final = roll_out(mdp, sentences, Walk(examples, sample(seed + np.arange(len(examples))))).final
    for number, tree in zip(examples, mdp.output(final, sentences), strict=True):
        assert len(tree.heads) == lengths[number] and is_tree(tree.heads)
        assert many or tree.heads.count(0) == 1
        assert [label == "TOP" for label in tree.labels] == [head == 0 for head in tree.heads]
        assert name == "dep.swap" or not crosses(tree.heads)


@given(trees(many_roots=True))
def test_projectivity_is_the_absence_of_crossing_arcs(heads):
    assert is_projective(heads) == (not crosses(heads))
    result = tuple(lifted(head_array(heads))[1:])
    assert is_tree(result) and not crosses(result)
    assert crosses(heads) or result == heads


def test_lifting_moves_the_arc_to_the_grandparent():
    assert lifted(head_array([2, 3, 0, 3, 6, 2]))[1:].tolist() == [2, 3, 0, 3, 6, 3]


def test_features_are_chen_and_mannings():
    heads = [2, 4, 4, 0, 4, 4, 6, 4]
    example = example_of(heads, [f"l{word}" for word in range(1, 9)])
    task, mdp = build("dep.arc_standard", [example], features="chen-manning")
    state = mdp.start([example.sentence])
    for action in task.oracle(mdp).path(example)[:-3]:
        mdp.advance(state, np.array([action]))
    assert mdp.describe(state, 0, example.sentence) == "[ROOT w3] [w7]"
    observation = mdp.observe(state)[0].tolist()
    assert observation[:18] == [4, 0, -1, 8, -1, -1, 2, 3, 6, 5, 1, 7, *[-1] * 6]
    assert [mdp.labels[label] for label in observation[18:24]] == "l2 l3 l6 l5 l1 l7".split()

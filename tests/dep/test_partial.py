"""Partly annotated trees, against enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from dependency_trees import SYSTEMS, all_trees, build, crosses, example_of, is_tree, trees
from spg.rollout import Beam, Walk, roll_out, sample
from spg.rollout.guided import Guided
from support import FILES, SMALL_BILSTM, SMALL_FLAT, refusal

SEEN = [example_of((2, 0, 2))]


def blanked(heads, hidden):
    heads = [-1 if hide else head for head, hide in zip(heads, hidden, strict=False)]
    return example_of(heads, ["_" if head < 0 else "x" if head else "root" for head in heads])


@pytest.mark.parametrize("name", ["dep.arc_standard", "dep.swap"])
def test_the_guide_allows_just_the_trees_that_have_the_known_arcs(name):
    task, mdp = build(name, [example_of((2, 0), ["x", "root"])])
    projective = [heads for heads in all_trees(4) if not crosses(heads)]
    masks = [mask for mask in itertools.product((0, 1), repeat=4) if 0 < sum(mask) < 4]
    examples = list({blanked(heads, mask) for heads in projective for mask in masks})
    sentences = [example.sentence for example in examples]
    chooser = Guided(Beam(len(examples), 64), task.oracle(mdp).guide(examples))
    final = roll_out(mdp, sentences, chooser).final
    built = {(n, t.heads) for n, t in zip(final.example, mdp.output(final, sentences), strict=True)}
    assert built == {
        (number, heads)
        for number, example in enumerate(examples)
        for heads in projective
        if all(known in (head, -1) for known, head in zip(example.gold.heads, heads, strict=True))
    }


@pytest.mark.parametrize("name", SYSTEMS)
@given(trees(), st.lists(st.booleans(), min_size=12, max_size=12))
def test_a_completed_tree_is_well_formed_and_has_every_given_arc(name, heads, hidden):
    task, mdp = build(name, SEEN)
    oracle, example = task.oracle(mdp), blanked(heads, hidden)
    walk = Walk([0] * 4, sample(np.arange(4)))
    guide = oracle.guide([example])
    final = roll_out(mdp, [example.sentence], Guided(walk, guide) if guide else walk).final
    for output in mdp.output(final, [example.sentence]):
        tree = oracle.completed(output, example)
        assert is_tree(tree.heads) and tree.heads.count(0) == 1
        assert [label == "root" for label in tree.labels] == [head == 0 for head in tree.heads]
        for known, head in zip(example.gold.heads, tree.heads, strict=True):
            assert known in (head, -1)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_label_without_a_head_is_kept(name):
    task, mdp = build(name, [example_of((2, 0, 2, 3))])
    example = example_of((-1, -1, -1), ("y", "root", "y"))
    walk = Guided(Walk([0] * 20, sample(np.arange(20))), task.oracle(mdp).guide([example]))
    for output in mdp.output(roll_out(mdp, [example.sentence], walk).final, [example.sentence]):
        tree = task.oracle(mdp).completed(output, example)
        assert (tree.heads[1], tree.labels) == (0, example.gold.labels)


@pytest.mark.parametrize("algo", ["supervised", "apg", "ppo"])
def test_training_takes_the_known_arcs(cli, tmp_path, algo):
    file = FILES / "blank_head.conllu"
    schedule = {"epochs": 20} if algo == "supervised" else {"epochs": 2, "pretrain_epochs": 20}
    settings = SMALL_FLAT | schedule | {"pretrain_learning_rate": 0.03, "min_count": 1}
    model = spg.train("dep.arc_standard", algo, train=file, dev=file, out=tmp_path, **settings)
    assert model.evaluate(file) == {"uas": 100, "las": 100, "words": 9, "sentences": 2}
    assert "_" not in model.network.spec.heads[""]["labels"]


@pytest.mark.parametrize(("task", "columns"), [("dep.arc_standard", (6, 7)), ("seq.tag", (3,))])
def test_a_model_learns_from_half_of_each_sentence(treebank, tmp_path, task, columns):
    rng, rows = np.random.default_rng(0), []
    for line in (treebank / "toy-ud-train.conllu").read_text().split("\n"):
        cells = line.split("\t")
        if cells[0] not in ("", "1") and rng.random() < 0.5:
            cells = ["_" if number in columns else cell for number, cell in enumerate(cells)]
        rows.append("\t".join(cells))
    (half := tmp_path / "half.conllu").write_text("\n".join(rows))
    dev, settings = treebank / "toy-ud-dev.conllu", SMALL_BILSTM | {"lstm_width": 16, "hidden": 32}
    settings |= {"epochs": 10, "learning_rate": 0.03, "dropout": 0, "hidden_dropout": 0}
    model = spg.train(task, train=half, dev=dev, out=tmp_path / "run", **settings)
    assert model.evaluate(dev)[model.task.metric().key] > 75


@pytest.mark.parametrize("flags", [[], ["--beam", 3], ["--nbest", 2], ["--confidence"]])
def test_keep_holds_arcs_that_the_model_would_not_build(cli, parser, tmp_path, flags):
    arcs = [("3", "unseen"), ("4", "_"), ("_", "_"), ("_", "obj"), ("_", "_")]  # Two arcs cross.
    rows = [f"{n}\tw\t_\t_\t_\t_\t{h}\t{d}\t_\t_\n" for n, (h, d) in enumerate(arcs, 1)]
    (file := tmp_path / "given.conllu").write_text("".join(rows))
    status, out, _ = cli("predict", parser, file, "--keep", *flags)
    found = [line.split("\t")[6:8] for line in out.splitlines() if line[:1].isdecimal()][:5]
    assert status == 0 and is_tree([int(head) for head, _ in found])
    for pair, own in zip(arcs, found, strict=True):
        assert "_" not in own and all(a in ("_", b) for a, b in zip(pair, own, strict=True))


def test_keep_changes_nothing_where_nothing_is_given(cli, parser, tmp_path):
    (file := tmp_path / "text.txt").write_text("the owl found a map .\n")
    assert cli("predict", parser, file, "--keep") == cli("predict", parser, file)


def test_keep_refuses_a_cycle(cli, parser):
    assert "cycle" in refusal(cli("predict", parser, FILES / "09_bad_cycle.conllu", "--keep"))


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_kept_word_is_the_root_just_if_its_label_says_so(name):
    task, mdp = build(name, [example_of((2, 0, 2, 3))])
    oracle, rng = task.oracle(mdp), np.random.default_rng(0)
    for size in [*rng.integers(1, 9, 150), 130, 130]:
        order = (rng.permutation(size) + 1).tolist()
        above = {word: order[rng.integers(n)] if n else 0 for n, word in enumerate(order)}
        heads = [above[word] for word in range(1, size + 1)]
        labels = [str(rng.choice(["x", "y", "unseen"])) if head else "root" for head in heads]
        no_head, no_label = rng.choice([0.3, 0.8, 1]), rng.choice([0, 0.3, 0.8])
        given = example_of(
            [-1 if rng.random() < no_head else head for head in heads],
            ["_" if rng.random() < no_label else label for label in labels],
        )
        walk, guide = Walk([0] * 3, sample(np.arange(3))), oracle.guide([given])
        final = roll_out(mdp, [given.sentence], Guided(walk, guide) if guide else walk).final
        for output in mdp.output(final, [given.sentence]):
            tree = oracle.completed(output, given)
            assert is_tree(tree.heads) and tree.heads.count(0) == 1
            assert [label == "root" for label in tree.labels] == [h == 0 for h in tree.heads]
            assert all(a in (b, -1) for a, b in zip(given.gold.heads, tree.heads, strict=True))
            assert all(a in (b, "_") for a, b in zip(given.gold.labels, tree.labels, strict=True))


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        (["0 nsubj", "_ _"], "word 1 cannot have the head 0"),
        (["0 unseen", "1 obj"], "word 1 cannot have the head 0"),
        (["_ _", "1 root"], "word 2 cannot have the head 1"),
        (["_ root", "_ root"], "several words"),
        (["0 _", "_ root"], "several words"),
        (["_ nsubj"], "no word can be the root"),
        (["2 _", "_ obj"], "no word can be the root"),
    ],
)
def test_keep_refuses_what_no_tree_can_hold(cli, parser, tmp_path, arcs, message):
    rows = ["\t".join(f"{n} w _ _ _ _ {arc} _ _".split()) for n, arc in enumerate(arcs, 1)]
    (file := tmp_path / "given.conllu").write_text("\n".join(rows))
    assert f"given.conllu:1: {message}" in refusal(cli("predict", parser, file, "--keep"))

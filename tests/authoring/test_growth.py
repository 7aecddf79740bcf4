"""With --init, a model grows to cover new data, and first predicts as it did."""

import re

import pytest

import spg
from authoring.toy import Lengths
from spg.data import read_examples
from spg.nn import SlotPolicy
from spg.registry import find_task
from support import SMALL_BILSTM, SMALL_FLAT, history

CALM = {"dropout": 0, "word_dropout": 0, "hidden_dropout": 0, "hidden": 48, "learning_rate": 0.02}
RENAMED = {
    "dep": ("det", "art"),
    "con": ("NP", "DP"),
    "seq.tag": ("NOUN", "N"),
    "seq.ner": ("PER", "WHO"),
}


def corpus(task, path, edit=str):
    short = sorted(task.sample(), key=lambda example: len(example.sentence))[20:70]
    path.write_text(edit("".join(task.format().write(e, e.gold) for e in short)), "utf-8")
    return {"train": path, "dev": path}


def predictions(model, path):
    model.predict_file(path, out := path.with_suffix(".out"))
    return out.read_text("utf-8")


@pytest.mark.parametrize(
    "name",
    "dep.arc_standard dep.arc_eager dep.swap con.span con.top_down con.rnng con.in_order "
    "seq.tag seq.ner".split(),
)
def test_every_task_learns_a_new_label_and_new_words(name, tmp_path, capsys):
    task, (old, new) = find_task(name)(), RENAMED.get(name) or RENAMED[name[:3]]
    encoder = SMALL_BILSTM if name.endswith(("standard", "span", "tag")) else SMALL_FLAT
    first = spg.train(
        name, **corpus(task, tmp_path / "old"), out=tmp_path / "a", epochs=4, **encoder | CALM
    )
    data = corpus(
        task, tmp_path / "new", lambda t: re.sub(rf"\b{old}\b", new, t).replace("the", "þe")
    )
    capsys.readouterr()
    grown = spg.train(init=tmp_path / "a", **data, out=tmp_path / "b", epochs=0)
    [line] = [line for line in capsys.readouterr().err.splitlines() if "grows by" in line]
    assert new in line and re.search(r"\d words", line)
    assert predictions(grown, data["dev"]) == predictions(first, data["dev"])

    spg.train(init=tmp_path / "a", **data, out=tmp_path / "c", epochs=6, learning_rate=0.02)
    found = re.findall(rf"\b({old}|{new})\b", predictions(spg.load(tmp_path / "c"), data["dev"]))
    assert found.count(new) > found.count(old)


def test_labels_that_move_between_root_and_words_change_no_prediction(parser, treebank, tmp_path):
    dev, data = treebank / "toy-ud-dev.conllu", tmp_path / "swapped.conllu"
    swapped = {"\troot\t": "\tnsubj\t", "\tnsubj\t": "\troot\t"}
    data.write_text(re.sub("|".join(swapped), lambda match: swapped[match[0]], dev.read_text()))
    settings = {"init": parser, "train": data, "dev": data}
    grown = spg.train(**settings, out=tmp_path / "a", epochs=0)
    assert predictions(grown, data) == predictions(spg.load(parser), data)
    tuned = spg.train(**settings, out=tmp_path / "b", epochs=10, learning_rate=0.03)
    [tree] = tuned.predict([["the", "otter", "slept", "."]])
    assert tree.labels[tree.heads.index(0)] == "nsubj"
    assert (
        spg.train(**settings | {"init": tmp_path / "b"}, out=tmp_path / "c", epochs=0).specs
        == tuned.specs
    )


def test_a_new_subtype_is_learned_although_the_score_ignores_it(tmp_path):
    task = find_task("dep.arc_standard")()
    spg.train(
        task.name,
        **corpus(task, tmp_path / "old"),
        out=tmp_path / "a",
        epochs=12,
        **SMALL_FLAT | CALM,
    )
    data = corpus(task, tmp_path / "new", lambda text: text.replace("\tdet\t", "\tdet:art\t"))
    model = spg.train(init=tmp_path / "a", **data, out=tmp_path / "b", epochs=6)
    assert history(tmp_path / "b")[0]["dev"]["las"] == pytest.approx(100)
    assert model.evaluate(data["dev"], subtypes=True)["las"] > 99


@pytest.mark.parametrize("algo", ["supervised", "dynamic-oracle"])
@pytest.mark.parametrize("name", ["dep.arc_standard", "dep.arc_eager"])
def test_a_blank_label_is_never_learned(name, algo, tmp_path):
    """All but three determiners lack their label, which a stand-in would then outweigh."""
    task = find_task(name)()
    data = corpus(
        task,
        tmp_path / "data",
        lambda t: t.replace("\tdet\t", "\t_\t").replace("\t_\t_\t_\n", "\tdet\t_\t_\n", 3),
    )
    model = spg.train(name, algo, **data, out=tmp_path / "run", epochs=12, **SMALL_FLAT | CALM)
    examples = list(read_examples(data["dev"], task.format()))
    assert sum(example.gold.labels.count("_") for example in examples) > 50
    assert "_" not in model.network.mdp.labels
    assert history(tmp_path / "run")[-1]["dev"]["las"] > 95
    trees = model.predict(
        *zip(*[(e.sentence.words, e.sentence.tags) for e in examples], strict=True)
    )
    labels = [
        label
        for example, tree in zip(examples, trees, strict=True)
        for true, label in zip(example.gold.labels, tree.labels, strict=True)
        if true == "_"
    ]
    assert max(labels, key=labels.count) == "det"


class Open(Lengths):
    name = "toy.open"
    actions = ()

    def features(self, sentence, state):
        return [state[-1] if state else None]


class Rigid(Open):
    name = "toy.rigid"

    def policy(self, mdp, token_width, options):
        class Own(SlotPolicy):
            inherit_weights = spg.Policy.inherit_weights

        return Own(token_width, mdp.token_slots, mdp.symbols, len(mdp.names), options)


def test_a_plain_task_grows_unless_its_policy_cannot(tmp_path):
    data = corpus_of_lengths(tmp_path / "new.jsonl")
    first = spg.train(Open, out=tmp_path / "a", epochs=3, **SMALL_FLAT | CALM)
    grown = spg.train(init=tmp_path / "a", **data, out=tmp_path / "b", epochs=0)
    assert predictions(grown, data["dev"]) == predictions(first, data["dev"])
    tuned = spg.train(
        init=tmp_path / "a", **data, out=tmp_path / "c", epochs=20, learning_rate=0.03
    )
    assert tuned.predict([["a", "ibis"]]) == [("short", "middling")]

    spg.train(Rigid, out=tmp_path / "d", epochs=1, **SMALL_FLAT)
    spg.train(init=tmp_path / "d", out=tmp_path / "e", epochs=1)
    with pytest.raises(spg.SpgError, match=r"cannot grow.*1 actions \(middling\)"):
        spg.train(init=tmp_path / "d", **data, out=tmp_path / "f")


def corpus_of_lengths(path):
    path.write_text('{"words": ["a", "ibis"], "output": ["short", "middling"]}\n' * 5)
    return {"train": path, "dev": path}

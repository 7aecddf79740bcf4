"""The four parsers through the public API and the command line."""

import json
import tomllib
from pathlib import Path

import attrs
import nltk
import pytest

import spg
from constituency.forestry import FILES, TASKS
from spg.settings.defaults import Statistics, fitted
from spg.settings.resolving import resolve
from spg_con.tasks import SpanTask
from support import SMALL_BILSTM, SMALL_FLAT, history

SWEEP = Path(__file__).parents[2] / "examples/experiments/constituency.toml"
NAMES = [task.name for task in TASKS]
RECIPE = Path(__file__).parents[2] / "examples/recipes/fried_klein.toml"


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    """Short sample trees, and the odd ones."""
    task, path = SpanTask(), tmp_path_factory.mktemp("treebank") / "trees.mrg"
    short = [example for example in task.sample() if len(example.sentence) <= 5][:40]
    trees = "".join(task.format().write(example, example.gold) for example in short)
    path.write_text(trees + (FILES / "11_odd_tops.mrg").read_text())
    return path


@pytest.fixture
def train(treebank, tmp_path):
    def train(task, algo="supervised", name="run", **settings):
        data = {"train": treebank, "dev": treebank, "out": tmp_path / name, "batch_words": 64}
        return spg.train(task, algo, **data | settings)

    return train


@pytest.mark.parametrize("task", NAMES)
def test_every_algorithm_trains_every_parser(task, train, tmp_path):
    """Each must end well above a start that has learned little."""
    calm = {"learning_rate": 0.02, "dropout": 0, "hidden_dropout": 0, "word_dropout": 0}
    narrow = {"stack_width": 16} if task in ("con.rnng", "con.in_order") else {}
    train(task, **SMALL_FLAT | {"hidden": 48}, **narrow, **calm, epochs=2)
    for algo in "dynamic-oracle", "reinforce", "apg":
        train(task, algo, algo, init=tmp_path / "run", epochs=8, learning_rate=0.01, threads=1)
        first, *_, last = (record["dev"]["f1"] for record in history(tmp_path / algo))
        assert last > first + 5, algo


def test_the_talks_recipe_learns_from_scratch(train, tmp_path):
    network = SMALL_FLAT | {"hidden": 64, "tag_width": 16}
    train("con.span", None, config=RECIPE, epochs=20, learning_rate=0.02, **network)
    records = list(map(json.loads, (tmp_path / "run/metrics.jsonl").read_text().splitlines()))
    assert {record["phase"] for record in records} == {"reinforce"}
    assert records[-1]["dev"]["f1"] > records[0]["dev"]["f1"] + 30


@pytest.mark.parametrize("task", NAMES)
def test_text_gives_trees_that_nltk_reads(task, train, tmp_path, cli):
    model, source = train(task, epochs=0, **SMALL_BILSTM), FILES / "12_literal_parentheses.txt"
    for beam in 1, 3:
        status, printed, _ = cli("predict", tmp_path / "run", source, "--beam", beam)
        trees = list(map(nltk.Tree.fromstring, printed.splitlines()))
        assert (status, [len(tree.leaves()) for tree in trees]) == (0, [6, 4, 1])
        assert trees == model.predict(map(str.split, source.read_text().splitlines()), beam=beam)


@pytest.mark.parametrize("task", NAMES)
def test_random_weights_parse_2000_words_in_little_memory(task, train):
    model = train(task, epochs=0, **SMALL_FLAT, use_tags=False)
    sentences = [["Fog"], [f"w{number}" for number in range(2000)], ["Wet", "paint"]]
    trees = model.predict(sentences)
    assert [tree.leaves() for tree in trees] == sentences
    assert nltk.Tree.fromstring(trees[1].pformat(margin=10**9)) == trees[1]
    state = model.network.mdp.start([spg.Sentence(sentences[1])])
    assert sum(array.nbytes for array in attrs.astuple(state)) < 2000 * 100


def test_a_model_keeps_its_scoring_rules_and_scores_unseen_labels(train, tmp_path, cli):
    rules, gold = tmp_path / "rules.prm", FILES / "10_traces_function_tags.mrg"
    rules.write_text("DELETE_LABEL NP\nDELETE_LABEL VP\n")
    train("con.span", epochs=0, evalb=rules, **SMALL_FLAT)
    rules.unlink()
    counts = [
        json.loads(cli("evaluate", tmp_path / "run", gold, "--json", *flags)[1])["gold"]
        for flags in ((), ("--evalb", "collins"))
    ]
    assert counts == [4, 12]


def test_a_file_of_odd_tops_scores_100_against_itself(cli):
    path = FILES / "11_odd_tops.mrg"
    scores = json.loads(cli("score", "--task", "con.rnng", path, path, "--json")[1])
    assert (scores["f1"], scores["matched"], scores["sentences"]) == (100, 8, 4)


@pytest.mark.parametrize("task", NAMES)
def test_only_the_approximate_oracle_keeps_the_gold_path_by_default(task):
    exploring = resolve({"task": task, "algo": "dynamic-oracle"}).trainer.options
    assert (exploring.gold, exploring.samples) == ((True, 2) if task == "con.rnng" else (False, 1))
    sampling = resolve({"task": task, "algo": "reinforce"}).trainer.options
    assert (sampling.gold, sampling.samples) == (False, 10)


@pytest.mark.parametrize("algo", ["reinforce", "apg"])
@pytest.mark.parametrize("name", ["in-order", "rnng", "span", "top-down"])
def test_policy_gradient_defaults_to_the_experiments_recipe(name, algo):
    sweep = tomllib.loads(SWEEP.read_text())
    own = sweep["tasks"][name]
    config = fitted(resolve({"task": own["task"], "algo": algo}), Statistics(18_951, 493_380))
    wanted = sweep | own | {"samples": sweep["methods"]["policy-gradient"]["samples"]}
    wanted |= {"pretrain_epochs": 12} if name == "span" else {}  # No branch beat that on dev.
    for key in "pretrain_epochs", "epochs", "learning_rate", "samples":
        assert config.flat()[key] == wanted[key]

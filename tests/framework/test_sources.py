"""A run's sources together, its defaults, and what it keeps."""

import json
import re
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import spg
from spg.trainers.exploration import variety
from support import SMALL_FLAT, flags, history, refusal, weights

pytestmark = pytest.mark.usefixtures("forgets_tasks")

SALESMAN = Path(__file__).parents[2] / "examples/tasks/salesman.py"


@pytest.fixture(scope="module")
def answers(parser, treebank, tmp_path_factory):
    gold, file = treebank / "toy-ud-train.conllu", tmp_path_factory.mktemp("answers") / "a.jsonl"
    spg.ask(parser, gold, file, answers_from=gold, questions=30)
    return file


@pytest.mark.parametrize("algo", [None, "reinforce", "distill"])
def test_all_sources_learn_together(parser, treebank, answers, tmp_path, monkeypatch, algo):
    judged, batches, init = [], Counter(), spg.Batch.__init__

    def reward(output, gold):
        judged.append(output)
        return np.mean(np.equal(output.heads, gold.heads))

    def counted(batch, problem, ids, *others):
        batches[Path(problem.examples[0].location.path).name] += 1
        init(batch, problem, ids, *others)

    monkeypatch.setattr(spg.Batch, "__init__", counted)
    text = shutil.copy(treebank / "toy-ud-dev.conllu", tmp_path / "text.conllu")
    sources = {"data": treebank, "feedback": answers, "teacher": parser, "text": text}
    spg.train(algo=algo, init=parser, reward=reward, epochs=1, out=tmp_path / "run", **sources)
    assert set(batches) == {"toy-ud-train.conllu", "a.jsonl", "text.conllu"}
    assert len(set(batches.values())) == 1 and "mean_reward" in history(tmp_path / "run")[-1]["dev"]
    assert (len(judged) > 2 * 15) == (algo != "distill")  # Dev alone is judged twice.


@pytest.mark.parametrize("has_dev", [True, False])
def test_answers_that_harm_leave_the_start(parser, treebank, answers, tmp_path, has_dev):
    dev = treebank / "toy-ud-dev.conllu" if has_dev else None
    if not has_dev:  # The start agrees with them all.
        questions = spg.load(parser).questions(treebank / "toy-ud-dev.conllu", 20)
        trees = spg.load(parser).predict([question["input"]["words"] for question in questions])
        answers = [
            question
            | {"answer": "accept", "part": {"label": t.labels[0], "end": 1, "anchor": t.heads[0]}}
            for question, t in zip(questions, trees, strict=True)
        ]
    spg.train(init=parser, feedback=answers, dev=dev, learning_rate=5, epochs=2, out=tmp_path)
    assert [record["kept"] for record in history(tmp_path)] == [True, False, False]
    scores = (spg.load(m).evaluate(treebank / "toy-ud-dev.conllu") for m in (tmp_path, parser))
    assert next(scores) == next(scores)


def test_a_card_gives_no_agreement_as_a_score(parser, answers, tmp_path):
    spg.train(init=parser, feedback=answers, epochs=1, out=tmp_path / "run")
    spg.export(tmp_path / "run", tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    assert "agreement" not in card and "model-index" not in card and "a.jsonl" in card


def test_teach_never_overwrites_a_model(parser, treebank, answers, tmp_path):
    gold = treebank / "toy-ud-train.conllu"
    spg.export(parser, model := tmp_path / "model")
    shutil.copy(answers, model / "feedback.jsonl")
    for start in (model, parser):
        with pytest.raises(spg.SpgError, match="would overwrite it"):
            spg.teach(start, gold, model, answers_from=gold)
    assert weights(model) == weights(parser)


def test_teach_goes_on_after_a_kill_between_a_models_files(parser, treebank, tmp_path):
    gold = treebank / "toy-ud-train.conllu"
    settings = {"answers_from": gold, "questions": 5, "rounds": 1, "epochs": 1}
    spg.teach(parser, gold, tmp_path, **settings)
    spec = tmp_path / "model.json"
    spec.write_text(spec.read_text().replace('"nsubj"', '"grown"'))
    with pytest.raises(spg.SpgError, match="belongs to other weights"):
        spg.load(tmp_path)
    spg.teach(parser, gold, tmp_path, **settings)
    assert spg.load(tmp_path).predict([["Owls", "hoot"]])
    assert len(json.loads((tmp_path / "curve.json").read_text())) == 3


class Blind(spg.PlainTask):
    """The policy sees nothing of which side pays."""

    name, actions = "blind", ("heads", "tails")

    def generate(self, rng):
        return {"words": ["toss"], "sides": rng.choice(self.actions, 6).tolist()}

    def start(self, sentence):
        return ()

    def finished(self, sentence, state):
        return len(state) == 6

    def legal(self, sentence, state):
        return self.actions

    def advance(self, sentence, state, action):
        return (*state, action)

    def observe(self, sentence, state):
        return [0]

    def features(self, sentence, state):
        return [len(state)]

    def output(self, sentence, state):
        return state

    def verify(self, example, output):
        return sum(map(str.__eq__, output, example.sentence.fields["sides"]))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_blind_policy_reports_no_gain(seed, tmp_path):
    with pytest.raises(spg.UntrainedError, match="random legal actions give"):
        spg.train(
            Blind, generated=32, generated_dev=100, epochs=6, seed=seed, out=tmp_path, **SMALL_FLAT
        )


def test_variety_is_a_share_for_pointers(tmp_path):
    shares = []

    class Watching(spg.Trainer):
        name = "watching"

        def loss(self, batch):
            from spg.rollout import Walk, sample

            examples = np.arange(len(batch)).repeat(16)
            rollout = batch.roll_out(Walk(examples, sample(batch.seeds(16))))
            in_order = [range(1, 20)] * len(examples)
            swapped = [[*range(1, 18), *([18, 19] if n % 2 else [19, 18])] for n in examples]
            for own in (
                rollout,
                *(batch.roll_out(Walk(examples, scripts=s)) for s in (in_order, swapped)),
            ):
                shares.append(variety(batch, own))
            return 0 * batch.log_probs(rollout).sum()

    spg.train(
        SALESMAN, Watching, generated=16, generated_dev=2, epochs=1, batch_words=999, out=tmp_path
    )
    assert 0.9 < shares[0] <= 1 and shares[1] == 0 and 0 < shares[2] < 0.05


def test_a_wider_search_and_a_teacher_know_that_a_set_has_no_order(tmp_path):
    from spg.model.decoder import Decoder

    small = {"generated": 4, "generated_dev": 2, "set_width": 8}
    model = spg.train(SALESMAN, epochs=0, out=tmp_path / "teacher", **small)
    examples = [spg.Example(model.task.python_input(model.task.generate(np.random.default_rng(0))))]
    import torch

    with torch.no_grad():
        tokens = model.network.tokens([examples[0].sentence])
        decoder = Decoder(model.network.heads[""], examples, tokens, False)
        assert decoder.only(np.array([0])).best(1) == decoder.best(1)
    settings = {"init": tmp_path / "teacher", "teacher": tmp_path / "teacher", "learning_rate": 0}
    spg.train(algo="distill", epochs=1, out=tmp_path / "same", plugin=SALESMAN, **settings, **small)
    assert history(tmp_path / "same")[-1]["train"]["teacher_kl"] < 1e-4


@pytest.mark.parametrize("names", ["ex, pred", "gold, output", "output, example", "a, b"])
def test_a_reward_must_say_what_it_is_given(cli, tmp_path, names):
    (file := tmp_path / "rewards.py").write_text(f"def f({names}): return 1")
    assert "(output, gold)" in refusal(cli("train", "--task=seq.tag", f"--reward={file}:f"))


def test_every_plugin_is_loaded_and_the_card_names_the_one_it_needs(cli, tmp_path):
    (algo := tmp_path / "algo.py").write_text(
        "from spg.trainers.supervised import Supervised\nclass Own(Supervised): name = 'own'"
    )
    (task := tmp_path / "task.py").write_text(
        "from spg_seq.tasks import TagTask\nclass Mine(TagTask): name = 'mine'"
    )
    plugins, settings = (
        ["--plugin", task, "--plugin", algo],
        SMALL_FLAT | {"epochs": 1, "train_limit": 9},
    )
    command = ["train", "--task=mine", "--algo=own", "--out", tmp_path / "run", *flags(settings)]
    assert cli(*command, *plugins)[0] == 0
    assert cli("export", tmp_path / "run", tmp_path / "out", *plugins)[0] == 0
    assert "INPUT --plugin task.py" in (tmp_path / "out/README.md").read_text()


def test_help_shows_the_values_that_the_run_uses_and_the_run_says_where_from(
    cli, treebank, tmp_path, capsys
):
    (file := tmp_path / "own.toml").write_text("hidden = 9\ntrain_limit = 20")
    command = [
        "train",
        "--task=dep.swap",
        "--encoder=chen-manning",
        "--data",
        treebank,
        "--config",
        file,
    ]
    shown = " ".join(cli(*command, "--help")[1].split())
    assert shown.index("--learning-rate") < shown.index("the run:")
    assert cli(*command, "--out", tmp_path / "run")[0] == 0
    text = (tmp_path / "run/config.toml").read_text()
    for key in ("epochs", "batch_words", "learning_rate", "hidden", "min_count"):
        value = re.search(rf" --{key.replace('_', '-')} [NX] [^[]*\[(.*?)\]", shown)[1]
        assert value == str(tomllib.loads(text)[key])
    origins = dict(re.findall(r"^(\w+) = .*  # (.*)", text, re.MULTILINE))
    expected = {"task": "a flag", "hidden": "the --config file", "min_count": "the task"}
    expected |= {
        "word_width": "the encoder",
        "epochs": "the corpus's size",
        "clip": "spg's default",
    }
    assert origins.items() >= expected.items()

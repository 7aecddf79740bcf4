"""Learning from a teacher, on text without gold."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import spg
from spg.rollout import Distinct, Walk, greedy, roll_out, sample
from spg.rollout.scoring import step_scorer
from spg.rollout.teacher import Taught, TeacherView, action_names
from spg_dep.sample import sample_corpus
from spg_seq.tagging import Tagger
from support import SMALL_FLAT, flags, history, refusal, weights

STUDENT = SMALL_FLAT | {"task": "dep.arc_standard", "use_tags": False, "hidden": 64}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text("".join(" ".join(e.sentence.words) + "\n" for e in sample_corpus()[100:300]))
    return path


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    out = tmp_path_factory.mktemp("teacher") / "run"
    settings = {"word_width": 24, "epochs": 5, "learning_rate": 0.01, "features": "few"}
    spg.train(out=out, **STUDENT | settings)
    return out


def renamed(treebank, folder, old, new):
    shutil.copytree(treebank, folder)
    for file in folder.iterdir():
        file.write_text(file.read_text().replace(f"\t{old}\t", f"\t{new}\t"))
    return folder


@torch.no_grad()
def test_costs_are_the_teachers_probabilities_whatever_the_numbering(parser, teacher):
    student, models = spg.load(parser), [spg.load(teacher), spg.load(parser)]
    sentences = [spg.Sentence(["the", "otter", "slept"]), spg.Sentence(["Go", "."])]
    names = action_names(student.network.mdp, sentences)
    assert names != action_names(models[0].network.mdp, sentences)

    def views():
        return [
            TeacherView(
                m.network.mdp,
                step_scorer(m.network.policy, m.network.policy.encode(m.network.tokens(sentences))),
            )
            for m in models
        ]

    rollout = Taught(Distinct(np.arange(2), 6), student.network.mdp, sentences, views()).roll_out(
        None
    )
    _, node, action = rollout.steps
    expected = 0
    for model, view in zip(models, views(), strict=True):
        own, seen = action_names(model.network.mdp, sentences), []
        scripts = [[own.index(names[a]) for a in path] for path in rollout.actions()]

        def recording(frontier, rows, seen=seen):
            seen.append(frontier.log_probs)
            return greedy(frontier, rows)

        alone = roll_out(
            model.network.mdp, sentences, Walk(rollout.example, recording, scripts), view.scorer
        )
        expected += np.exp(np.vstack(seen)[alone.steps[1], alone.steps[2]]) / 2
    assert np.exp(-rollout.costs[node, action]) == pytest.approx(expected, abs=1e-3)


def test_sampling_is_renormalised_over_the_actions_that_the_teacher_has():
    student, teacher = Tagger(["a", "b", "c"], 0), Tagger(["b", "a"], 0)
    sentences, walk = [spg.Sentence(["w"])], Walk([0] * 2000, sample(np.arange(2000)))

    def fixed(*probabilities):
        return lambda visits: np.log([probabilities] * len(visits.undecided)).reshape(
            -1, len(probabilities)
        )

    taught = Taught(walk, student, sentences, [TeacherView(teacher, fixed(0.5, 0.5))])
    drawn = np.concatenate(taught.roll_out(fixed(0.19, 0.01, 0.8)).actions())
    assert np.bincount(drawn) / 2000 == pytest.approx([0.95, 0.05], abs=0.02)


@pytest.mark.parametrize("algo", ["distill", "supervised", "apg", "grpo"])
def test_text_teaches_what_ten_sentences_cannot(teacher, treebank, text, tmp_path, algo):
    settings = STUDENT | {"data": treebank, "train_limit": 10, "learning_rate": 0.01}
    settings |= {"word_width": 24, "dropout": 0, "word_dropout": 0}
    spg.train(out=tmp_path / "alone", epochs=12, **settings)
    settings |= {"init": tmp_path / "alone", "teacher": teacher, "text": text, "epochs": 4}
    settings["learning_rate"] = 0.003
    model = spg.train(algo=algo, out=tmp_path / "taught", **settings)
    scores = [record["dev"]["las"] for record in history(tmp_path / "taught")]
    assert scores[-1] > scores[0] + 5
    assert "heron" in model.network.encoder.lexicon.words.items
    assert set(spg.load(teacher).network.mdp.labels) <= set(model.network.mdp.labels)


def test_a_copy_of_the_teacher_has_nothing_to_learn(parser, treebank, tmp_path):
    still = dict.fromkeys(["dropout", "word_dropout", "hidden_dropout", "learning_rate"], 0)
    spg.train(
        None,
        "distill",
        init=parser,
        teacher=parser,
        data=treebank,
        out=tmp_path,
        epochs=1,
        **still,
        precision="float32",
    )
    assert history(tmp_path)[-1]["train"]["teacher_kl"] == pytest.approx(0, abs=1e-4)


def test_flags_repeat_and_the_cache_changes_nothing(cli, teacher, parser, treebank, text, tmp_path):
    command = ["train", "--algo", "distill", *flags(STUDENT), "--data", treebank, "--epochs", 1]
    command += ["--teacher", teacher, "--teacher", parser, "--text", text, "--text", treebank]
    cached = [*command, "--teacher-cache", tmp_path / "cache"]
    messages = [
        cli(*words, "--out", tmp_path / name)[2]
        for name, words in zip("abc", (command, cached, cached), strict=True)
    ]
    assert [err.count("encodes each sentence once") for err in messages] == [2, 2, 0]
    assert "Text: 265 sentences" in messages[0]
    assert weights(tmp_path / "a") == weights(tmp_path / "b") == weights(tmp_path / "c")
    resume = ["train", "--resume", "--out", tmp_path / "a"]
    assert "the text data has changed" in refusal(cli(*resume, "--text", text))
    assert "the teacher data has changed" in refusal(cli(*resume, "--teacher", teacher))


def test_the_student_needs_neither_teacher_nor_transformers(treebank, tmp_path):
    pytest.importorskip("transformers")
    from tiny_bert import save_tiny_bert

    encoder = f"hf:{save_tiny_bert(tmp_path / 'bert')}"
    spg.train("dep.arc_standard", encoder=encoder, data=treebank, out=tmp_path / "t", epochs=0)
    spg.train(
        algo="distill",
        teacher=tmp_path / "t",
        data=treebank,
        out=tmp_path / "s",
        epochs=1,
        **STUDENT,
    )
    shutil.rmtree(tmp_path / "t")
    code = "import sys, spg; sys.modules['transformers'] = None; "
    code += "print(spg.load(sys.argv[1]).predict([['Go']])[0].heads)"
    assert (
        subprocess.check_output([sys.executable, "-c", code, tmp_path / "s"], text=True) == "(0,)\n"
    )


def test_a_teacher_that_does_not_fit_is_refused_before_any_work(cli, teacher, treebank, tmp_path):
    def message(*arguments):
        found = refusal(cli("train", "--algo", "distill", "--out", tmp_path / "run", *arguments))
        assert not (tmp_path / "run").exists()
        return found

    own, taught = flags(STUDENT), ["--teacher", teacher]
    assert "distill needs --teacher" in message(*own)
    assert "need --teacher" in message(*own, "--text", "x")
    assert "cannot read x" in message(*own, *taught, "--text", "x")
    assert "is for the task dep.arc_standard, not dep.swap" in message(
        "--task", "dep.swap", *taught
    )
    other = renamed(treebank, tmp_path / "data", "det", "article")
    assert re.search(
        r"has LEFT\(det\).* lacks LEFT\(article\)", message(*own, *taught, "--data", other)
    )

import shutil
import unicodedata
from unittest.mock import patch

import pytest
from udtools import Validator

import spg
from spg.data import read_examples
from spg.training.folder import RunFolder
from spg_ud.task import PipelineTask
from support import FILES, SMALL_BILSTM, SMALL_FLAT, history, refusal, weights

TEXT = "The baker found a kettle. The\nowl won't wait!\n"
ROW = "1\tword\t_\tX\t_\t_\t0\troot\t_\t_"
HARD_TEXTS = {
    "wrapped": "A line that is\r\nwrapped at a fixed\rwidth.\n\n\n  Another\tparagraph \n",
    "no-spaces": "猫が好きです。" * 120,
    "emoji": "So 👩‍👩‍👧🇫🇷 good\u200b! \u0301x cafe\u0301\u2028next\x85line \x0c\xa0 \x07",
    "no-stop": "the owl and " * 400,
    "comments": "# sent_id = 1\n# text = no\n# newpar\n#\n",
    "rows": f'It has rows such as\n{ROW}\nand 1-2 _ _ or "a,b" | SpaceAfter=No\n',
}
TINY = SMALL_FLAT | {"train_limit": 8, "batch_sentences": 4, "spelling_width": 4}


def rows_of(out):
    return [line.split("\t") for line in out.split("\n") if line[:1].isdecimal()]


@pytest.mark.parametrize("name", HARD_TEXTS)
def test_any_text_gives_valid_conllu_and_loses_no_character(cli, pipeline, tmp_path, name):
    (file := tmp_path / "in.txt").write_bytes(HARD_TEXTS[name].encode())
    out = tmp_path / "out.conllu"
    assert cli("predict", pipeline, file, "-o", out)[0] == 0
    state = Validator(lang="ud", level=2).validate_files([str(out)])
    assert state.passed(), str(state)
    rebuilt, covered = "", 0
    for row in rows_of(written := out.read_text("utf-8")):
        first, _, last = row[0].partition("-")
        if covered:
            covered -= 1
            continue
        covered = int(last) - int(first) + 1 if last else 0
        rebuilt += row[1] + " " * (row[9] != "SpaceAfter=No")
    assert rebuilt.split() == unicodedata.normalize("NFC", HARD_TEXTS[name]).split()
    document = spg.load(pipeline)(HARD_TEXTS[name])
    assert document.to_conllu() == written
    for word in document.words:
        assert unicodedata.normalize("NFC", document.text[word.start : word.end]) == word.text


def test_text_gets_every_column_that_the_treebank_has(cli, pipeline, tmp_path):
    (file := tmp_path / "in.txt").write_text(TEXT)
    rows = rows_of(cli("predict", pipeline, file)[1])
    assert [row[1] for row in rows[6:]] == "The owl won't wo n't wait !".split()
    assert rows[2] == "3 found find VERB _ Tense=Past|VerbForm=Fin 0 root _ _".split()
    assert [row[6] for row in rows[:6]] == list("230533")


def test_conllu_keeps_its_tokens_and_with_keep_its_answers(cli, pipeline, tmp_path):
    given = "1\tthe owl\tX\t_\tXP\t_\t_\t_\t_\tA=b\n2\tslept.\t_\tINTJ\t_\t_\t1\t_\t_\t_\n"
    (file := tmp_path / "in.conllu").write_text(given)
    first, second = rows_of(cli("predict", pipeline, file)[1])
    assert (first[1], first[2], first[4], first[9]) == ("the owl", "the owl", "XP", "A=b")
    assert second[3] != "INTJ"
    first, second = rows_of(cli("predict", pipeline, file, "--keep")[1])
    assert (first[2], first[6:8], second[3], second[6]) == ("X", ["0", "root"], "INTJ", "1")
    assert "_" not in (first[3], second[2], second[7])


def test_a_damaged_conllu_file_is_not_taken_for_text(cli, pipeline):
    assert "columns" in refusal(cli("predict", pipeline, FILES / "08_bad_nine_columns.conllu"))


ROWS = [f"{n} Owls owl NOUN NNS Number=Plur {n - 1} dep {n - 1}:dep _".split() for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("header", "row", "flag"),
    [
        ("# global.columns = FORM ID\n", lambda cells: f"{cells[1]}\t{cells[0]}", None),
        ("# a note\n" * 40, "\t".join, None),
        ("", lambda cells: "\t".join(f'"{cell}"' for cell in cells), None),
        ("", ",".join, "comma"),
        ("", ";".join, "semicolon"),
        ("", "  ".join, "spaces"),
    ],
)
def test_conllu_as_people_save_it_is_never_taken_for_text(
    cli, pipeline, tmp_path, header, row, flag
):
    (file := tmp_path / "in").write_text(header + "".join(f"{row(cells)}\n" for cells in ROWS))
    if flag:
        assert f"--separator {flag}" in refusal(cli("predict", pipeline, file))
    out = cli("predict", pipeline, file, *(["--separator", flag] if flag else []))[1]
    assert sum("Owls" in line for line in out.split("\n")) == 3 and "# text" not in out


def test_keep_leaves_a_complete_file_as_it_is(cli, pipeline):
    file = FILES / "01_mwt_empty_node.conllu"
    task = spg.load(pipeline).task
    [example] = spg.data.read_examples(file, task.format())
    kept = rows_of(cli("predict", pipeline, file, "--keep")[1])
    assert [row[6:] for row in kept] == [cells[6:] for cells in example.source.rows if cells[1:]]


def test_confidence_adds_a_column_that_the_file_lacks(cli, pipeline, tmp_path):
    (file := tmp_path / "in").write_text("# global.columns = ID FORM\n1\tGo\n\n1\tStop\n")
    header, *rows = filter(None, cli("predict", pipeline, file, "--confidence")[1].split("\n"))
    names = header.split()[3:]
    assert [row.split("\t")[names.index("MISC")][:15] for row in rows] == ["Confidence=1.00"] * 2


def test_a_folders_sentences_are_numbered_through(cli, pipeline, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("The owl slept.")
    out = cli("predict", pipeline, tmp_path)[1]
    assert [line[-1] for line in out.split("\n") if "sent_id" in line] == ["1", "2"]


def test_two_files_are_the_whole_model(pipeline, tmp_path):
    for name in ("model.json", "model.safetensors"):
        shutil.copy(pipeline / name, tmp_path)
    assert spg.load(tmp_path)(TEXT) == spg.load(pipeline)(TEXT)


def test_predict_takes_texts_or_words(pipeline):
    model = spg.load(pipeline)
    assert model.predict([TEXT, " ", "Go."]) == [model(TEXT), model(" "), model.predict("Go.")]
    [tree] = model.predict([["The", "owl", "slept", "."]])
    assert (tree.heads, tree.lemma, tree.xpos) == ((2, 3, 0, 3), ("the", "owl", "sleep", "."), None)


@pytest.mark.parametrize("stop", [2, 7], ids=["segmenter", "ppo"])
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, stop):
    settings = TINY | {"segmenter_epochs": 2, "pretrain_epochs": 1, "epochs": 2, "kl": 0.1}
    checkpoint, calls = RunFolder.checkpoint, []

    def interrupt(*arguments):
        checkpoint(*arguments)
        calls.append(1)
        if len(calls) == stop:
            raise KeyboardInterrupt

    with patch.object(RunFolder, "checkpoint", interrupt), pytest.raises(KeyboardInterrupt):
        spg.train("ud.pipeline", "ppo", out=tmp_path / "broken", **settings)
    spg.train(out=tmp_path / "broken", resume=True)
    spg.train("ud.pipeline", "ppo", out=tmp_path / "whole", **settings)
    broken, whole = (weights(tmp_path / run, "resume.safetensors") for run in ("broken", "whole"))
    assert broken == whole and any(name.startswith("ownlemma.") for name in whole)


def test_a_student_learns_every_column_from_raw_text(pipeline, tmp_path):
    task = spg.load(pipeline).task
    text = " ".join(" ".join(e.sentence.words[:-1]) + "." for e in task.sample()[200:])
    (file := tmp_path / "text.txt").write_text(text)
    settings = SMALL_BILSTM | {"lstm_width": 16, "dropout": 0, "hidden_dropout": 0, "epochs": 2}
    settings |= {
        "train_limit": 2,
        "batch_sentences": 6,
        "learning_rate": 0.03,
        "segmenter": pipeline / "segmenter",
    }
    out = tmp_path / "run"
    student = spg.train(task.name, "distill", teacher=pipeline, text=file, out=out, **settings)
    words = student("The otter sold a drum.").words
    assert [word.upos for word in words] == "DET NOUN VERB DET NOUN PUNCT".split()
    assert (words[2].lemma, words[2].head) == ("sell", 0) and not (out / "segmenter").exists()


def test_fine_tuning_grows_every_step(cli, pipeline, tmp_path):
    file = FILES / "01_mwt_empty_node.conllu"
    run = ["--init", pipeline, "--train", file, "--dev", file, "--segmenter-epochs", 0]
    status, _, err = cli("train", *run, "--epochs", 0, "--out", tmp_path / "run")
    assert status == 0 and "upos labels" in err and "multiwords" in err
    assert spg.load(tmp_path / "run")(TEXT) == spg.load(pipeline)(TEXT)


def test_a_control_shares_the_segmenter(tmp_path):
    settings = TINY | {"segmenter_epochs": 1, "pretrain_epochs": 1, "epochs": 1}
    spg.train("ud.pipeline", "grpo", control=True, out=tmp_path, **settings)
    own, control = (weights(tmp_path / name) for name in (".", "control"))
    assert (
        len(history(tmp_path / "segmenter")) == 1 and not (tmp_path / "control/segmenter").exists()
    )
    assert all(own[key] == control[key] for key in own if key.startswith("segmenter."))


def test_any_conllu_task_can_take_a_segmenter(cli, pipeline, parser, tmp_path):
    run = ["--init", parser, "--epochs", 0, "--out", tmp_path / "run", "--segmenter"]
    assert "no model of a task such as" in refusal(cli("train", *run, parser))
    assert cli("train", *run, pipeline / "segmenter")[0] == 0
    assert [len(sentence) for sentence in spg.load(tmp_path / "run")(TEXT)] == [6, 6]


def test_a_transformer_serves_every_step(pipeline, tmp_path):
    pytest.importorskip("transformers")
    from tiny_bert import save_tiny_bert

    save_tiny_bert(tmp_path / "bert")
    settings = {"encoder": f"hf:{tmp_path / 'bert'}", "lstm_width": 8, "hidden": 8, "epochs": 1}
    settings |= {"train_limit": 20, "segmenter": pipeline / "segmenter"}
    word = spg.train("ud.pipeline", out=tmp_path / "run", **settings)(TEXT).words[0]
    assert None not in (word.lemma, word.upos, word.feats, word.head)


def test_trace_splits_raw_text(pipeline, tmp_path):
    (file := tmp_path / "in.txt").write_text(TEXT)
    assert (
        list(spg.trace(pipeline, file, sentence=2).sentence.words)
        == "The owl wo n't wait !".split()
    )


def test_sentence_per_line_tokenises_and_keeps_the_lines(pipeline, cli, tmp_path):
    lines = ["A title", "The dog won't sleep. It can't sing!", "another title"]
    (text := tmp_path / "lines.txt").write_text("\n".join(lines))
    document = spg.load(pipeline)(text.read_text(), sentence_per_line=True)
    assert [sentence.text for sentence in document] == lines
    assert [[word.head for word in sentence].count(0) for sentence in document] == [1, 1, 1]
    assert len(document[1]) > len(lines[1].split())
    assert cli("predict", pipeline, text, "--sentence-per-line")[1] == document.to_conllu()


def test_keep_gives_the_root_to_no_word_with_another_label(pipeline, tmp_path):
    for free in range(4):
        labels = ["_" if word == free else "nsubj" for word in range(4)]
        rows = zip(range(1, 5), ["the", "owl", "sleeps", "."], labels, strict=True)
        text = "".join(f"{n}\t{word}\t_\t_\t_\t_\t_\t{label}\t_\t_\n" for n, word, label in rows)
        (file := tmp_path / "given.conllu").write_text(text)
        spg.load(pipeline).predict_file(file, out := tmp_path / "kept.conllu", keep=True)
        arcs = [line.split("\t")[6:8] for line in out.read_text().splitlines() if line]
        assert arcs[free] == ["0", "root"] and [head for head, _ in arcs].count("0") == 1


def test_an_untagged_sentence_teaches_composed_lemmas_and_no_features(tmp_path):
    (file := tmp_path / "a.conllu").write_text("1\tcafés\tcafe\u0301" + "\t_" * 7 + "\n", "utf-8")
    [example] = read_examples(file, (task := PipelineTask()).format())
    found = {name: own.gold(example) for name, own in task.companions().items()}
    assert found == {"lemma": ("caf\xe9",), "upos": (None,), "xpos": (None,), "feats": (None,)}

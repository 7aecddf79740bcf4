"""Both tasks from end to end."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from spg.data import ConllColumn, read_examples
from spg_seq import Entity
from spg_seq.tag_files import TagFormat
from support import SMALL_BILSTM, SMALL_FLAT

LEARNING = SMALL_FLAT | {"hidden": 64, "word_width": 16, "spelling_width": 0, "word_dropout": 0.0}
LEARNING |= {"learning_rate": 0.01, "epochs": 3, "batch_words": 200}
CONLLU = (
    "# sent_id = s1\n"
    "1-2\twe'll\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\twe\twe\t{}\tPRP\tCase=Nom\t3\tnsubj\t_\t_\n"
    "2\twill\twill\t{}\tMD\t_\t3\taux\t_\t_\n"
    "3\twatch\twatch\t{}\tVB\t_\t0\troot\t_\tSpaceAfter=No\n\n"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for task in "seq.tag", "seq.ner":
        spg.train(task, out=folder / task, **LEARNING)
    return folder


def test_python_callers_get_tags_and_entities(models):
    words = [["Ada", "Holt", "will", "watch", "the", "watch", "in", "Lorne", "Bay", "."]]
    tags = ["PROPN", "PROPN", "AUX", "VERB", "DET", "NOUN", "ADP", "PROPN", "PROPN", "PUNCT"]
    assert spg.load(models / "seq.tag").predict(words) == [tags]
    entities = [Entity("PER", 0, 2), Entity("LOC", 7, 9)]
    assert spg.load(models / "seq.ner").predict(words, beam=2) == [entities]


def test_tagging_changes_its_column_alone_and_ignores_what_was_there(models, cli, tmp_path):
    for old in "_", "X":
        (tmp_path / "in").write_text(CONLLU.format(old, old, old))
        _, output, _ = cli("predict", models / "seq.tag", tmp_path / "in")
        assert output == CONLLU.format("PRON", "AUX", "VERB")


def test_unseen_gold_labels_count_as_errors(models, cli, tmp_path):
    (tmp_path / "tags").write_text(CONLLU.format("PRON", "NEW", "VERB"))
    scores = json.loads(cli("evaluate", models / "seq.tag", tmp_path / "tags", "--json")[1])
    assert scores == {"accuracy": pytest.approx(200 / 3), "words": 3, "sentences": 1}
    (tmp_path / "ner").write_text("Ada B-PER\nHolt I-PER\nwill B-NEW\nwatch O\n. O\n")
    scores = spg.load(models / "seq.ner").evaluate(tmp_path / "ner")
    assert (scores["precision"], scores["recall"]) == (100, 50)

    for task, data in ("seq.tag", "tags"), ("seq.ner", "ner"):
        files = {"train": tmp_path / data, "dev": tmp_path / data, "out": tmp_path / task}
        spg.train(
            algo="dynamic-oracle", gold=True, samples=2, init=models / task, epochs=1, **files
        )


@pytest.mark.parametrize("task", ["seq.tag", "seq.ner"])
def test_a_long_sentence_among_short_ones(models, task, tmp_path):
    short, model = "Ada Holt will watch .", spg.load(models / task)
    (tmp_path / "in").write_text(f"{short}\n{' '.join([short] * 400)}\n{short}\n")
    model.predict_file(tmp_path / "in", tmp_path / "out")
    first, long, last = read_examples(tmp_path / "out", model.task.format())
    assert len(long.sentence) == 2000
    assert list(first.gold) == list(last.gold) == model.predict([short.split()])[0]
    assert len(long.gold) == 400 * len(first.gold)


@pytest.mark.parametrize("column", [ConllColumn.UPOS, ConllColumn.XPOS, ConllColumn.FEATS])
def test_the_predicted_column_is_never_an_input(column, tmp_path):
    (tmp_path / "in").write_text(CONLLU.format("PRON", "AUX", "VERB"))
    (before,) = read_examples(tmp_path / "in", TagFormat(column))
    (tmp_path / "in").write_text(TagFormat(column).write(before, "ABC"))
    (after,) = read_examples(tmp_path / "in", TagFormat(column))
    assert after.sentence == before.sentence and after.gold == ("A", "B", "C")


@given(st.lists(st.sampled_from(["#", "_", "1", "a b", "e\u0301", "a\u2028b"]), min_size=1))
def test_tagged_text_reads_back(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "tagged"
    example = spg.Example(spg.Sentence(words), tuple(f"T{len(word)}" for word in words))
    path.write_text(TagFormat().write(example, example.gold), "utf-8")
    assert list(read_examples(path, TagFormat())) == [example]


@pytest.mark.parametrize(
    ("task", "text", "settings", "message"),
    [
        ("seq.tag", CONLLU.format(*"___"), {}, r"UPOS is missing for every word \(sentence s1"),
        ("seq.tag", "1\ta\t_\tX\t_\t_\t_\t_\t_\t_\n\n", {"column": "xpos"}, "XPOS is missing"),
        ("seq.ner", "a O\n\n", {}, "has no entities"),
        ("seq.ner", "a O\n\n", {"word_column": 3}, "data:1: .* column 3, but there are 2"),
    ],
)
def test_data_with_nothing_to_learn_is_refused(task, text, settings, message, tmp_path):
    (tmp_path / "data").write_text(text * 2)
    with pytest.raises(spg.SpgError, match=message):
        spg.train(task, train=tmp_path / "data", out=tmp_path / "run", **SMALL_BILSTM, **settings)

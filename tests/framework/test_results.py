"""Results for strings, confidences, and scores for each label."""

import io
import json
import math
from collections import Counter

import pytest
from PIL import Image

import spg
from support import SMALL_BILSTM

TEXT = "  the owl found a map .\n\nevery  judge slept .\n"
QUICK = SMALL_BILSTM | {"epochs": 3, "learning_rate": 0.03, "dropout": 0, "hidden_dropout": 0}
QUICK |= {"lstm_width": 24, "hidden": 32, "word_width": 24, "word_dropout": 0}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for task in ("con.span", "seq.ner"):
        spg.train(task, out=folder / task, train_limit=200, **QUICK)
    return folder


def test_a_result_knows_its_words_and_what_predict_gives(parser):
    model = spg.load(parser)
    first, second = document = model(TEXT)
    assert [TEXT[word.start : word.end] for word in document.words] == TEXT.split()
    assert second.text == "every  judge slept ."
    assert [first.output, second.output] == model.predict([s.text.split() for s in document])
    assert tuple(word.head for word in first) == first.output.heads
    assert str(first).split("\n")[0].split() == ["id", "text", "head", "deprel"]
    assert len(model("")) == 0 and model("")._repr_png_() is None
    height = sum(sentence.picture().height for sentence in document)
    assert Image.open(io.BytesIO(document._repr_png_())).height == height
    with pytest.raises(spg.SpgError, match="with a string, not list"):
        model(["the", "owl"])


def test_a_parse_converts_to_conllu_and_nltk(cli, parser, tmp_path):
    import nltk

    document = spg.load(parser)(TEXT)
    (file := tmp_path / "text.txt").write_text(TEXT)
    assert document.to_conllu() == cli("predict", parser, file)[1]
    rows = "\n".join(line for line in document[0].to_conllu().split("\n") if line[:1] != "#")
    assert (
        document.to_nltk()[0].tree() == nltk.DependencyGraph(rows, top_relation_label="root").tree()
    )


def test_documents_convert_to_spacy(parser, trained):
    document = spg.load(parser)(TEXT)
    doc = document.to_spacy()
    assert [s.text for s in doc.sents] == ["the owl found a map .", "every judge slept ."]
    assert [token.head.text for token in doc[6:]] == [
        document[1][(word.head or word.id) - 1].text for word in document[1]
    ]
    doc = spg.load(trained / "seq.ner")("they will sell the map in Holt Bay .").to_spacy()
    assert [(entity.text, entity.label_) for entity in doc.ents] == [("Holt Bay", "LOC")]


def test_entities_convert_to_conllu_and_nltk(trained):
    [result] = spg.load(trained / "seq.ner")("they will sell the map in Holt Bay .")
    assert result.to_conllu().split("\n")[8] == "7\tHolt" + "\t_" * 7 + "\tNER=B-LOC"
    assert (result.to_nltk()[6].label(), len(result.to_nltk()[6])) == ("LOC", 2)


def test_a_constituency_tree_has_predicted_tags_unless_they_are_given(cli, trained, tmp_path):
    model = spg.load(trained / "con.span")
    sentences = [example.sentence for example in model.task.sample()[200:230]]
    trees = model.predict([sentence.words for sentence in sentences])
    pairs = zip(trees, sentences, strict=True)
    right = [a == b for tree, s in pairs for (_, a), b in zip(tree.pos(), s.tags, strict=True)]
    assert sum(right) > 0.9 * len(right)
    assert model.predict([["the", "owl"]], [["A", "B"]])[0].pos() == [("the", "A"), ("owl", "B")]
    (file := tmp_path / "text.txt").write_text(text := " ".join(sentences[0].words))
    assert cli("predict", trained / "con.span", file)[1] == f"{model(text)}\n"
    assert model(text).to_nltk() == trees[:1]


def test_confidence_is_the_marginal_probability(parser):
    model, words = spg.load(parser), ["map", "slept"]
    marginals = Counter()
    for tree, log_prob in model.nbest([words], 100)[0]:  # Every tree, each with one derivation.
        for word, (head, label) in enumerate(zip(tree.heads, tree.labels, strict=True)):
            marginals[label.partition(":")[0], word, word + 1, head] += math.exp(log_prob)
    assert marginals.total() == pytest.approx(len(words), abs=1e-3)
    found = model(" ".join(words), confidence=True)[0].confidence[""]
    assert found == pytest.approx({part: marginals[part] for part in found}, abs=0.12)
    assert len(found) == 2 and min(found.values()) < 0.9


def test_confidence_is_written_beside_an_unchanged_prediction(cli, parser, trained, tmp_path):
    (file := tmp_path / "in.conllu").write_text(
        "1\towl" + "\t_" * 7 + "\tOcrConfidence=1e-3|Confidence=0.10\n"
    )
    plain = cli("predict", parser, file)[1]
    confident = cli("predict", parser, file, "--confidence")[1]
    assert confident == plain.replace("1e-3", "1e-3|Confidence=1.00")
    (file := tmp_path / "text.txt").write_text("they will sell the map in Holt Bay .")
    comment, _, rest = cli("predict", trained / "seq.ner", file, "--confidence")[1].partition("\n")
    [[*entity, value]] = json.loads(comment.removeprefix("# confidence = "))
    assert entity == ["LOC", 6, 8] and value > 0.5
    assert rest == cli("predict", trained / "seq.ner", file)[1]


def test_scores_by_label_on_a_worked_example(cli, tmp_path):
    files = {"gold": "B-PER O B-LOC B-LOC B-ORG", "predicted": "B-PER B-PER B-ORG B-LOC O"}
    for name, tags in files.items():
        (tmp_path / name).write_text("".join(f"word\t{tag}\n" for tag in tags.split()))
    command = "score", "--task", "seq.ner", *(tmp_path / name for name in files), "--by-label"
    scores = json.loads(cli(*command, "--json")[1])
    assert {label: tuple(row.values()) for label, row in scores["labels"].items()} == {
        "LOC": (100, 50, pytest.approx(200 / 3), 2, 1),
        "ORG": (0, 0, 0, 1, 1),
        "PER": (50, 100, pytest.approx(200 / 3), 1, 2),
    }
    assert scores["confusions"] == [{"gold": "LOC", "predicted": "ORG", "count": 1}]
    assert cli(*command)[1].splitlines()[-1].split() == ["LOC", "ORG", "1"]


def test_the_labels_add_up_to_the_score(parser, treebank):
    scores = spg.load(parser).evaluate(treebank / "toy-ud-dev.conllu", by_label=True)
    rows = scores["labels"].values()
    assert sum(row["gold"] for row in rows) == scores["words"]
    assert sum(r["recall"] * r["gold"] for r in rows) / scores["words"] == pytest.approx(
        scores["las"]
    )

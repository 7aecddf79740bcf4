"""The pipeline's scores, against the official scorer."""

import random

import pytest
from udtools import udeval

import spg

OFFICIAL = {"sentences_f1": "Sentences", "words_f1": "Words", "upos": "UPOS", "xpos": "XPOS"}
OFFICIAL |= {"feats": "UFeats", "lemmas": "Lemmas", "uas": "UAS", "las": "LAS"}


def assert_official(scores, gold, predicted):
    official = udeval.evaluate(*(udeval.load_conllu_file(str(f)) for f in (gold, predicted)))
    expected = {key: 100 * official[name].f1 for key, name in OFFICIAL.items()}
    assert {key: scores[key] for key in OFFICIAL} == pytest.approx(expected)


def random_treebank(text, rng):
    """Any cutting of a text, with any multiword tokens and columns."""
    lines = []
    while text:
        number = 0
        for _ in range(rng.randint(1, 4)):
            size = rng.choice([1, 2, 2, 2, 3])
            token, text = text[:size], text[size:]
            words = rng.choices(["a", "B", "b", "ab"], k=rng.randint(2, 3))
            if token and rng.random() < 0.25:
                lines.append(f"{number + 1}-{number + len(words)}\t{token}" + "\t_" * 8)
            else:
                words = [token] * bool(token)
            for word in words:
                choices = ["l _", "X X SYM", "x _", "_ Case=Nom Case=Nom|Typo=Yes"]
                cells = [rng.choice(values.split()) for values in choices]
                arc = rng.randint(1, number) if number else 0, rng.choice(["obl", "obl:x", "obj"])
                lines.append("\t".join(map(str, [number := number + 1, word, *cells, *arc, *"__"])))
        lines.append("")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_udevals_for_any_two_cuttings(tmp_path, seed):
    rng, files = random.Random(seed), (tmp_path / "gold", tmp_path / "predicted")
    text = "".join(rng.choices("ab", k=600))
    for file in files:
        file.write_text(random_treebank(text, rng))
    assert_official(spg.score("ud.pipeline", *files), *files)
    assert spg.compare("ud.pipeline", *files, files[0], resamples=20)["b"] == 100


def test_words_that_gold_does_not_annotate_are_left_out(tmp_path):
    rows = ["1\ta\ta\tX\tx\tCase=Nom\t0\troot\t_\t_\n", "2\tb\tb\tX\tx\tCase=Nom\t1\tobj\t_\t_\n"]
    (gold := tmp_path / "gold").write_text(rows[0] + "2\tb" + "\t_" * 8 + "\n")
    (predicted := tmp_path / "predicted").write_text("".join(rows))
    scores = spg.score("ud.pipeline", gold, predicted, by_label=True)
    assert {scores[key] for key in OFFICIAL} == {100}
    assert {label: row["f1"] for label, row in scores["labels"].items()} == {"X": 100, "root": 100}


@pytest.mark.parametrize("text", ["abab", "ababaa", "abababa"])
def test_another_text_is_refused(tmp_path, text):
    files = tmp_path / "gold", tmp_path / "predicted"
    for file, own in zip(files, ["ababab", text], strict=True):
        file.write_text(random_treebank(own, random.Random(0)))
    with pytest.raises(spg.InputError, match="the predicted text has"):
        spg.score("ud.pipeline", *files)


def test_evaluate_starts_from_the_gold_files_text(pipeline, corpora, tmp_path):
    sentences = (corpora / "en_ewt/en_ewt-ud-dev.conllu").read_text("utf-8").split("\n\n")[:150]
    (gold := tmp_path / "gold.conllu").write_text("\n\n".join(sentences) + "\n\n", "utf-8")
    text = "".join(
        "\n" * ("# newpar" in s or "# newdoc" in s) + s.split("# text = ")[1].split("\n")[0] + "\n"
        for s in sentences
    )
    (raw := tmp_path / "raw.txt").write_text(text, "utf-8")
    model = spg.load(pipeline)
    model.predict_file(raw, predicted := tmp_path / "predicted.conllu")
    scores = model.evaluate(gold)
    assert_official(scores, gold, predicted)
    assert scores["words_f1"] < model.evaluate(gold, input_format="native")["words_f1"] == 100

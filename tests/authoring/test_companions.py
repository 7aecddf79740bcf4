"""A task from outside spg, with a companion and a segmenter of its own."""

import re

import spg
from authoring.toy import Lengths
from spg.data import ConllRows
from spg.registry import registry
from support import SMALL_FLAT

QUICK = SMALL_FLAT | {"use_tags": False, "epochs": 15, "learning_rate": 0.05, "hidden_dropout": 0}
QUICK |= {"dropout": 0, "word_dropout": 0, "min_count": 1}
WORDS = ["of", "heron", "a", "kettle"]


class Vowels(Lengths):
    name = "toy.vowels"
    actions = ("vowel", "consonant")


def initials(example):
    return tuple("vowel" if word[0] in "aeiou" else "consonant" for word in example.sentence.words)


class WithVowels(Lengths):
    name = "toy.both"

    def companions(self):
        return {"initial": spg.Companion("toy.vowels", initials)}

    def present(self, output, sentence):
        return list(zip(output, sentence.fields["initial"], strict=True))


def test_a_companion_learns_its_own_answers_and_is_saved_with_the_model(tmp_path):
    registry().add("task", Vowels)
    spg.train(WithVowels, out=tmp_path, **QUICK)
    short, long = ("short", "vowel"), ("long", "consonant")
    assert spg.load(tmp_path).predict([[*WORDS, "to"]]) == [
        [short, long, short, long, ("short", "consonant")]
    ]


class AfterLongWords(Lengths, spg.Segmenter):
    """A line is cut at its spaces, and a sentence ends with each word that is called long."""

    name = "toy.cutter"

    def pieces(self, path, lines):
        return (spg.Example(spg.Sentence(line.text.split())) for line in lines if line.text.strip())

    def sentences(self, pieces, numbers):
        for example, output in pieces:
            words = []
            for word, length in zip(example.sentence.words, output, strict=True):
                words.append(word)
                if length == "long":
                    rows = [[str(n), form, *"________"] for n, form in enumerate(words, 1)]
                    yield spg.Example(spg.Sentence(words), source=ConllRows(rows, rows, []))
                    words = []

    def text(self, sentences):
        return (spg.Line(1, " ".join(example.sentence.words)) for example in sentences)


def test_a_segmenter_cuts_raw_text_for_a_parser(treebank, tmp_path):
    spg.train(AfterLongWords, out=tmp_path / "cutter", **QUICK)
    settings = QUICK | {"data": treebank, "epochs": 1, "segmenter": tmp_path / "cutter"}
    spg.train("dep.arc_standard", out=tmp_path / "parser", **settings)
    (text := tmp_path / "text.txt").write_text("of a heron to kettle\n")
    spg.load(tmp_path / "parser").predict_file(text, parsed := tmp_path / "parsed.conllu")
    blocks = parsed.read_text().strip().split("\n\n")
    forms = [re.findall(r"^\d+\t(\w+)", block, re.M) for block in blocks]
    assert forms == [["of", "a", "heron"], ["to", "kettle"]]

import itertools
import random
import unicodedata
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from udtools import udeval

import spg
from spg.data import read_examples, read_lines
from spg.data.splitting import split_text
from spg.data.vocabulary import composed
from spg.model.inputs import text_lines
from spg_seq.segment import stream
from spg_seq.segment.characters import Token, characters
from spg_seq.segment.files import ParagraphFormat, running_text
from spg_seq.segment.multiwords import Expander, dictionary
from spg_seq.segment.task import SegmentTask
from support import history, refusal

TREEBANK = """\
# newpar
# text = Vámonos al mar.
1-2	Vámonos	_	_	_	_	_	_	_	_
1	Vamos	_	_	_	_	_	_	_	_
2	nos	_	_	_	_	_	_	_	_
3-4	al	_	_	_	_	_	_	_	_
3	a	_	_	_	_	_	_	_	_
4	el	_	_	_	_	_	_	_	_
5	mar	_	_	_	_	_	_	_	_
6	.	_	_	_	_	_	_	_	SpaceAfter=No

1	好	_	_	_	_	_	_	_	SpaceAfter=No
2	10 000	_	_	_	_	_	_	_	_

# newpar id = p2
1	Sí	_	_	_	_	_	_	_	_
"""


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_paragraphs_come_from_text_comments_and_spacing(tmp_path, form):
    (file := tmp_path / "a.conllu").write_text(unicodedata.normalize(form, TREEBANK), "utf-8")
    first, second = read_examples(file, ParagraphFormat())
    assert "".join(first.sentence.words) == "Vámonos al mar.好10 000 "
    assert first.gold == (
        *(Token(7, ("Vamos", "nos")), Token(9, ("a", "el")), Token(12), Token(13, (), True)),
        *(Token(14), Token(19, (), True)),
    )
    assert (second.sentence.words, second.gold) == (("S", "í "), (Token(2, (), True),))


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("Del", ("De", "el")),
        ("DEL", ("DE", "EL")),
        ("McCoy's", ("McCoy", "'s")),
        ("Shouldn't", ("Should", "n't")),
        ("והספר", ("ו", "ה", "ספר")),
        ("evimizdeki", ("evimizde", "ki")),
        ("İldeki", ("İlde", "ki")),
        ("İLDEKİ", ("İLDE", "Kİ")),
        ("table", ()),
        ("a b's", ()),
    ],
)
def test_multiword_tokens_expand_by_dictionary_or_by_rule(token, words):
    seen = ["del de el", "dog's dog 's", "don't do n't", "והבית ו ה בית", "evdeki evde ki"]
    seen.append("והילד ו ה ילד")
    assert Expander(dictionary((w[0], w[1:]) for w in map(str.split, seen)))(token) == words


def test_no_accent_or_emoji_is_cut():
    assert characters("e\u0301x\xa0👩‍👩‍👧🇫🇷 की") == ["é", "x ", "👩‍👩‍👧", "🇫🇷 ", "की "]


def by_rule(windows):
    """A stand-in for the model: a token ends at a space or before a stop, a sentence at a stop."""
    for window in windows:
        text = window.sentence.words
        ends = [n for n, c in enumerate(text, 1) if c[-1] in " ." or text[n:][:1] in ((), (". ",))]
        yield window, [Token(n, (), text[n - 1][0] == "." or n == len(text)) for n in ends]


def cut(text):
    lines = [spg.Line(*line) for line in enumerate(text.split("\n"), 1)]
    return list(stream.sentences(by_rule(stream.windows("text", lines)), itertools.count(1)))


@given(st.lists(st.sampled_from(["a", "word", "é" * 400, " ", "\n", "\n \n", ". "]), max_size=300))
def test_windows_give_what_the_whole_text_would(pieces):
    text = "".join(pieces)
    sentences = cut(text)
    assert [w for s in sentences for w in s.sentence.words] == text.replace(".", " .").split()
    assert "".join(running_text(s.source) for s in sentences).split() == text.split()
    assert not any("." in s.sentence.words[:-1] for s in sentences)


def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not():
    sentences = cut("a b\nc\n\t\nd. e")
    assert [s.source.comment("text") for s in sentences] == ["a b c", "d.", "e"]
    assert [s.source.comment("newpar") for s in sentences] == ["", "", None]


def test_a_sentence_without_an_end_is_cut():
    assert [len(s.sentence) for s in cut("word\n" * 2100)] == [1000, 1000, 100]


def test_a_script_without_spaces_is_learned(cli, tmp_path):
    words = "我们 猫 喜欢 看 小鸟 图书馆 在".split()
    sentences = [[*three, "。"] for three in itertools.permutations(words, 3)]
    rows = [
        "".join(f"{n}\t{w}\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n" for n, w in enumerate(s, 1))
        for s in sentences
    ]
    (file := tmp_path / "zh.conllu").write_text("\n".join(rows), "utf-8")
    model = spg.train(SegmentTask.name, train=file, dev=file, epochs=4, out=tmp_path / "run")
    document = model("猫在图书馆看小鸟。我们喜欢猫。")
    assert [" ".join(s.output) for s in document] == ["猫 在 图书馆 看 小鸟 。", "我们 喜欢 猫 。"]
    for text in ["猫在图书\n馆看小鸟。\n我们喜欢猫。\n", "猫在图书馆看小鸟。 我们喜欢猫。"]:
        assert [s.output for s in model(text)] == [s.output for s in document]
    (text := tmp_path / "zh.txt").write_text(document.text, "utf-8")
    assert cli("predict", tmp_path / "run", text)[1] == document.to_conllu()
    assert cli("predict", tmp_path / "run", file)[1].count("# text") == len(sentences)
    assert "splitting text" in refusal(cli("predict", tmp_path / "run", text, "--nbest", 2))
    taught = {"teacher": tmp_path / "run", "text": text, "epochs": 1, "out": tmp_path / "student"}
    spg.train(SegmentTask.name, "distill", train=file, dev=file, train_limit=1, **taught)
    assert history(tmp_path / "student")[-1]["train"]["teacher_kl"] > 0


def test_fine_tuning_leaves_a_known_expansion_alone():
    old, new = {"can't": ["ca", "n't"]}, {"can't": ["can", "not"], "al": ["a", "el"]}
    grown = SegmentTask().grow_inventory(*({"multiwords": m, "spaces": False} for m in (old, new)))
    assert grown["multiwords"] == {"can't": ["ca", "n't"], "al": ["a", "el"]}


def test_a_treebank_without_paragraphs_is_cut_within_the_limit(tmp_path):
    sentence = "".join(f"{n}\t{'x' * 30}" + "\t_" * 8 + "\n" for n in range(1, 21))
    (file := tmp_path / "long.conllu").write_text(f"{sentence}\n" * 60)
    assert sum(len(e.sentence) for e in read_examples(file, ParagraphFormat())) == 60 * 20 * 30


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("他买了茶。 \n  Tom也买了", "他买了茶。Tom也买了"),
        ("他说“好”\n“对”她说", "他说“好”“对”她说"),
        ("ฉันกิน\nข้าว", "ฉันกินข้าว"),
        ("我们喜欢Old\nMill的面包", "我们喜欢Old Mill的面包"),
        ("the sign 猫\nmeans a cat", "the sign 猫 means a cat"),
        ("나는\n간다", "나는 간다"),
    ],
)
def test_a_line_break_is_no_space_in_a_script_without_them(text, joined):
    assert [s.source.comment("text") for s in cut(text)] == [joined]


def test_a_line_over_the_limit_is_streamed_as_one(tmp_path, monkeypatch):
    monkeypatch.setattr("spg.data.files.MAX_LINE", 5000)
    text = "ca\u0301 👩‍👩‍👧 words. " * 1500 + "\nend\n\nnext"
    (file := tmp_path / "long.txt").write_text(text, "utf-8")
    assert max(len(line.text) for line in read_lines(file, cut=True)) <= 5000
    splitter = partial(split_text, SegmentTask(), by_rule)
    found = list(read_examples(file, ParagraphFormat(), gold=False, splitter=splitter))
    expected = [("cá", "👩‍👩‍👧", "words", ".")] * 1500 + [("end",), ("next",)]
    assert [example.sentence.words for example in found] == expected
    assert found[-1].location.line == 4


def test_a_letter_with_too_many_marks_is_refused(tmp_path):
    text = "ok\n" + "x" * 123 + "\u0301\u0316" * 250
    (file := tmp_path / "marks.txt").write_text(text, "utf-8")
    assert len(list(read_lines(file))) == 2 and composed(text)
    file.write_text(text := text + "\u0301", "utf-8")
    with pytest.raises(spg.InputError, match=":2: a letter has more than 500 combining marks"):
        list(read_lines(file))
    for function in (composed, text_lines):
        with pytest.raises(spg.SpgError, match="combining marks"):
            function(text)


def test_each_line_can_be_kept_as_one_sentence():
    lines = text_lines("A title\nOne. Two.\n\n" + "word " * 1200)
    found = list(split_text(SegmentTask(), by_rule, "text", lines, itertools.count(1), True))
    expected = [("A", "title"), ("One", ".", "Two", "."), ("word",) * 1200]
    assert [example.sentence.words for example in found] == expected
    assert [e.source.comment("newpar") for e in found] == ["", None, ""]
    assert found[1].source.comment("text") == "One. Two."
    assert found[1].source.column(0) == ["1", "2", "3", "4"]


def test_a_treebank_without_spacing_also_teaches_attached_marks(tmp_path):
    rows = "".join(f"{n}\t{w}" + "\t_" * 8 + "\n" for n, w in enumerate("Go ( now ) .".split(), 1))
    (file := tmp_path / "tokenised.conllu").write_text(f"{rows}\n" * 2)
    [piece] = SegmentTask().select(list(read_examples(file, ParagraphFormat())), spg.Tally())
    assert "".join(piece.sentence.words) == "Go ( now ) . Go (now). "


def any_cutting(text, rng):
    lines, number = [], 0
    while text:
        size, number = rng.choice([2, 4, 4, 4, 5]), number + 1
        form, text, misc = text[:size], text[size:], rng.choice(["_", "SpaceAfter=No"])
        lines.append(f"{number}\t{form}\t_\t_\t_\t_\t{int(number > 1)}\tdep\t_\t{misc}")
        if rng.random() < 0.3 or not text:
            lines, number = lines + [""] + ["# newpar"] * (rng.random() < 0.1 and text > ""), 0
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_udevals_for_any_two_cuttings(tmp_path, seed):
    rng, files = random.Random(seed), (tmp_path / "gold", tmp_path / "predicted")
    text = "".join(rng.choices("aé猫", k=2000))
    for file in files:
        file.write_text(any_cutting(text, rng), "utf-8")
    official = udeval.evaluate(*(udeval.load_conllu_file(str(file)) for file in files))
    scores = spg.score(SegmentTask.name, *files)
    assert scores["tokens_f1"] == pytest.approx(100 * official["Tokens"].f1)
    assert scores["sentences_f1"] == pytest.approx(100 * official["Sentences"].f1)
    assert scores["sentences"] == official["Sentences"].gold_total

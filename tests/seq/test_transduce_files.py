"""Files of string pairs, as people save them."""

import pytest

import spg
from spg.data import read_examples
from spg_seq.transduce.task import TransduceOptions, TransduceTask
from support import refusal

CLEAN = "été\te t e\nan\tɑ̃\nchat\tʃ a\n"
PAIRS = [(("é", "t", "é"), ("e", "t", "e")), (("a", "n"), ("ɑ̃",)), (tuple("chat"), ("ʃ", "a"))]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="pairs.tsv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def read(file, gold=True, separator="auto", **options):
    file_format = TransduceTask(TransduceOptions(**options)).format()
    reading = spg.ReadOptions(separator=separator)
    return file_format, list(read_examples(file, file_format, reading, gold=gold))


@pytest.mark.parametrize(
    ("text", "separator", "is_kept"),
    [
        (CLEAN, "auto", True),
        (CLEAN.replace("é", "e\u0301"), "auto", True),
        ("\n" + CLEAN.replace("\n", "\n\t\n"), "auto", True),
        ("French words\n\nWord\tPronunciation\n" + CLEAN, "auto", True),
        (CLEAN.replace("\t", ","), "comma", True),
        (CLEAN.replace("\t", ";"), "semicolon", True),
        (CLEAN.replace("\t", " "), "spaces", True),
        (CLEAN.replace("\t", " \t ").replace("\n", " \t\r\n"), "auto", False),
    ],
)
def test_variants_read_alike_and_are_written_back(saved, text, separator, is_kept):
    file_format, examples = read(saved(text), separator=separator)
    assert [(example.sentence.words, example.gold) for example in examples] == PAIRS
    written = "".join(file_format.write(example, example.gold) for example in examples)
    assert written == (text if is_kept else CLEAN)


def test_a_column_is_cut_one_way_and_accents_stay_with_their_letters(saved):
    file = saved("go\twent\tV;PST\ngo\thas gone\tV;PRF\nan\tɑ̃n\tN\n")
    _, examples = read(file)
    assert [example.gold for example in examples] == [tuple("went"), tuple("has gone"), ("ɑ̃", "n")]
    assert examples[0].sentence.fields == {"features": ("V", "PST")}
    assert read(file, output_split="spaces")[1][1].gold == ("has", "gone")


def test_training_files_settle_the_options_that_no_flag_has(saved):
    files, reading = [saved("a\ta\n", "first.tsv"), saved(CLEAN)], spg.ReadOptions()
    fitted = TransduceTask().fit_options(files, reading)
    assert fitted == TransduceOptions("characters", "spaces", "absent")
    chosen = TransduceTask(TransduceOptions(output_split="characters"))
    assert chosen.fit_options(files, reading).output_split == "characters"


def test_predictions_are_cut_as_gold_is(saved):
    predicted = saved("été\tete\nan\tɑ̃\nchat\tʃ\n", "predicted.tsv")
    scores = spg.score("seq.transduce", saved(CLEAN), predicted)
    assert scores == pytest.approx({"wer": 200 / 3, "per": 400 / 6, "sentences": 3})


@pytest.mark.parametrize(
    ("text", "features", "written"),
    [
        ("chat\n", "absent", "chat\tʃ a\n"),
        ("chat\tk a t\n", "absent", "chat\tʃ a\n"),
        ("chat\t\tN;SG\n", "present", "chat\tʃ a\tN;SG\n"),
        ("chat\tN;SG\n", "present", "chat\tʃ a\tN;SG\n"),
        ("chat\tk\t12\tx\n", "ignored", "chat\tʃ a\t12\tx\n"),
    ],
)
def test_prediction_needs_no_output_column(saved, text, features, written):
    options = {"output_split": "spaces", "feature_column": features}
    file_format, [example] = read(saved(text), gold=False, **options)
    assert file_format.write(example, ("ʃ", "a")) == written
    assert file_format.write_ranked(example, ("ʃ", "a"), 2, -0.5) == f"{written[:-1]}\t2\t-0.5000\n"


def test_prediction_warns_of_columns_without_tabs(saved, monkeypatch):
    warnings = []
    monkeypatch.setattr("spg_seq.transduce.files.log.warning", warnings.append)
    read(saved("chat\nice cream\nan\n"), gold=False)
    assert not warnings
    read(saved(CLEAN.replace("\t", ",")), gold=False)
    assert len(warnings) == 1 and "--separator comma" in warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nchien\n", ":5: the output column is missing"),
        (CLEAN + "chien\t\n", ":4: the output is empty"),
        (CLEAN + "\tʃ j ɛ̃\n", ":4: the input is empty"),
        (CLEAN + "chien\tʃ\tj\n", ":4: the line has 3 columns, not 2"),
        (CLEAN.replace("\t", ","), "pass --separator comma"),
        ("a\tb\tV\na\t\tV\n", ":2: the output is empty"),
        ("a\tb\tV\na\tb\tV\na\tb\n", ":3: the third column, of features"),
        ("go\tV;PST\twent\n", ":1: the second column holds features"),
        ("a" * 1001 + "\tb\n", ":1: the input has more than 1,000 symbols"),
    ],
    ids=range(9),
)
def test_a_faulty_line_is_named(cli, saved, text, message):
    file = saved(text)
    error = refusal(cli("score", "--task", "seq.transduce", file, file))
    assert str(file) in error and message in error

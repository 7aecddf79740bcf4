"""Text, folders, vectors and CoNLL-U as people bring them, and output that others must accept."""

import pytest

import spg
from spg.data import ConllColumn, join_columns, read_examples, split_columns
from spg.data.vectors import read_vectors
from spg_con.penn import PennFormat
from spg_dep import DependencyTree
from spg_dep.conll import DependencyFormat
from spg_seq.tag_files import TagFormat
from support import FILES, refusal

FORMAT = DependencyFormat()
PLUS = (FILES / "plus10.conllup").read_text()
FLIPPED = DependencyTree((0, 1), ("root", "obj"))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def words(path, file_format=FORMAT, **options):
    examples = read_examples(path, file_format, spg.ReadOptions(**options), gold=False)
    return [list(example.sentence.words) for example in examples]


def test_named_columns_are_read_and_the_others_written_back(saved):
    first, second = read_examples(saved(PLUS + PLUS.partition("\n")[2]), FORMAT)
    assert first == second
    assert first.sentence == spg.Sentence(["Owls", "hoot"], ["NOUN", "VERB"])
    assert first.gold == DependencyTree((2, 0), ("nsubj", "root"))
    flipped = PLUS.replace("0\troot", "1\tobj").replace("2\tnsubj", "0\troot")
    assert FORMAT.write(first, FLIPPED) == flipped
    assert TagFormat().write(first, ["X", "VERB"]) == PLUS.replace("NOUN", "X")


def test_a_predicted_column_that_the_file_lacks_is_added(saved):
    text = "# global.columns = FORM ID NE\n# a\nab\t1-2\t_\n#\t1\tO\nb\t2\tB-X\n\nc\t1\tO\n"
    first, second = read_examples(saved(text), FORMAT, gold=False)
    assert (first.sentence.words, second.sentence.words) == (("#", "b"), ("c",))
    assert FORMAT.write(first, FLIPPED) == (
        "# global.columns = FORM ID NE HEAD DEPREL\n# a\n"
        "ab\t1-2\t_\t_\t_\n#\t1\tO\t0\troot\nb\t2\tB-X\t1\tobj\n\n"
    )


def test_joined_files_each_keep_their_columns(saved):
    other = "# global.columns = ID HEAD DEPREL FORM\n1\t0\troot\tGo\n"
    assert words(saved(PLUS + other + PLUS)) == [["Owls", "hoot"], ["Go"], ["Owls", "hoot"]]


@pytest.mark.parametrize("names", ["ID UPOS", "ID FORM FORM"])
def test_unusable_column_names_are_refused(saved, names):
    with pytest.raises(spg.InputError, match=r"file:1: global\.columns must name"):
        words(saved(f"# global.columns = {names}\n1\ta\n"))


def test_an_nbest_list_names_its_columns_first_and_once(cli, parser):
    out = cli("predict", parser, FILES / "plus10.conllup", "--nbest", 2)[1]
    assert out.startswith("# global.columns") and out.count("global.columns") == 1
    assert out.count("\tGloss=owl\tagent\tO\t*\n") == 2


@pytest.mark.parametrize("nbest", [[], ["--nbest", 3]])
@pytest.mark.parametrize("kind", ["text", "enhanced"])
def test_the_official_validator_accepts_the_output(cli, parser, saved, tmp_path, kind, nbest):
    from udtools import Validator

    if kind == "text":
        saved("the owl slept\n\nwe saw it\n", "in/a b.txt")
        saved((FILES / "quoted.txt").read_text(), "in/b.txt")
    else:
        enhanced = (FILES / "01_mwt_empty_node.conllu").read_text()
        saved(f"# newdoc id = d\n# parallel_id = pud/a\n{enhanced}", "in/a.conllu")
    out = cli("predict", parser, tmp_path / "in", *nbest)[1]
    rows = [line.split("\t") for line in out.split("\n")]
    for row in rows:
        if row[0].isdecimal():
            assert row[ConllColumn.DEPS] == "_"
            row[ConllColumn.UPOS] = "X"  # The validator wants tags, which a parser does not give.
    tagged = saved("\n".join(map("\t".join, rows)))
    state = Validator(lang="ud", level=2).validate_files([str(tagged)])
    assert state.passed(), str(state)
    assert out.count("# sent_id") == out.count("\n\n") > 0 and "\n6.1\t" not in out


def test_a_tagger_keeps_the_enhanced_graph():
    file = FILES / "01_mwt_empty_node.conllu"
    [example] = read_examples(file, TagFormat(), gold=False)
    assert TagFormat().write(example, example.source.column(ConllColumn.UPOS)) == file.read_text()


def test_an_underscore_is_no_xpos_but_is_a_value_of_feats(saved):
    file = saved("1\ta\t_\tX\tNN\t_\t_\t_\t_\t_\n2\t_\t_\tX\t_\t_\t_\t_\t_\t_\n")
    gold = {c.name: next(read_examples(file, TagFormat(c))).gold for c in list(ConllColumn)[2:6]}
    assert gold == {
        "LEMMA": (None, "_"),
        "UPOS": ("X", "X"),
        "XPOS": ("NN", None),
        "FEATS": ("_", "_"),
    }


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("dep.arc_standard", (FILES / "no-text.conllu").read_text()),
        ("seq.tag", (FILES / "no-text.conllu").read_text()),
        ("con.span", "(S (N ____) (V __) (. .))\n" * 4),
        ("seq.ner", "_\tB-PER\n_\tO\n\n" * 4),
    ],
    ids=["dep", "tag", "con", "ner"],
)
def test_a_treebank_without_its_words_is_not_trained_on(cli, saved, tmp_path, task, text):
    result = cli("train", "--task", task, "--train", saved(text), "--out", tmp_path / "run")
    assert "file:1: the treebank has no text" in refusal(result)


def test_a_few_sentences_without_words_are_skipped(cli, saved, treebank, tmp_path):
    text = (treebank / "toy-ud-train.conllu").read_text() + (FILES / "no-text.conllu").read_text()
    run = ["--train", saved(text), "--epochs", 0, "--out", tmp_path / "run"]
    status, _, err = cli("train", "--task", "dep.swap", "--encoder", "chen-manning", *run)
    assert status == 0 and "4 of 54 sentences have no text and were skipped" in err


@pytest.mark.parametrize("mode", ["auto", "text"])
@pytest.mark.parametrize("file_format", [FORMAT, PennFormat()])
def test_a_column_beside_the_sentences_is_refused(saved, file_format, mode):
    for file in FILES / "id-sentence.txt", saved("Owls hoot .\tpositive\n"):
        with pytest.raises(spg.InputError, match=r":1: .*(another column|separated columns)"):
            words(file, file_format, input_format=mode)
    assert words(saved("Owls\thoot\n"), file_format, input_format="text") == [["Owls", "hoot"]]


def test_a_line_without_plain_spaces_is_split_at_the_other_kinds():
    assert words(FILES / "nbsp.txt") == [["Owls", "hoot", "."], ["私", "は", "猫"]]


@pytest.mark.parametrize(
    ("file_format", "output"),
    [
        (FORMAT, DependencyTree((0, 1, 1, 1, 1, 1), "abcdef")),
        (TagFormat(), "ABCDEF"),
        (PennFormat(), ()),
    ],
)
def test_quoted_words_read_back(saved, file_format, output):
    [example] = read_examples(FILES / "quoted.txt", file_format, gold=False)
    file = saved(file_format.write(example, output))
    assert words(file, file_format) == [["He", "typed", '"a,b"', "and", '","', "."]]


@pytest.mark.parametrize("cells", [['"a,b"', "O"], ['"a"', '"b"'], ['"', "O"], ['""""'], ["a,b"]])
def test_joined_columns_split_as_they_were(cells):
    assert split_columns(join_columns(cells), spg.ReadOptions()) == cells


def test_every_file_of_a_folder_is_read_or_named(saved, tmp_path, capsys):
    for name in ".git/HEAD", "LICENSE.txt", "citations.txt", "licenses.txt", "news.txt", "z.txt~":
        saved(name, name)
    assert words(tmp_path) == [["citations.txt"], ["licenses.txt"], ["news.txt"]]
    assert capsys.readouterr().err == f"Not read in {tmp_path}: .git, LICENSE.txt, z.txt~\n"


def test_a_vector_whose_word_is_cut_is_skipped_and_counted(capsys):
    vectors = read_vectors(FILES / "cut.vec", (), 10)
    assert {word: v.tolist() for word, v in vectors.items()} == {"the": [0.5, 1], "owl": [1, 2]}
    err = capsys.readouterr().err
    assert "1 of 3 vectors were skipped" in err and "cut.vec:3" in err

"""What is taken for prose, what for raw text, and columns that the user names."""

import json

import pytest

import spg
from spg.data import ConllColumn, join_columns, read_examples, split_columns
from spg.data.vectors import read_vectors
from spg.readers.prose import tokenised
from spg_con.penn import PennFormat
from spg_dep import DependencyFormat, DependencyTree
from spg_seq.tag_files import TagFormat

RECORD = {"id": 1, "tokens": ["Owls", "hoot", "."]}
TREE = "(S (NP (NNS Owls)) (VP (VBP hoot)) (. .))\n"
NOT_PROSE = {
    "json lines": json.dumps(RECORD),
    "titled json": "My export\n" + f"{json.dumps(RECORD)}\n" * 2,
    "indented": json.dumps(RECORD, indent=2),
    "titled, indented": "My export\n" + json.dumps(RECORD, indent=2),
    "array": json.dumps([RECORD], indent=2),
    "lists": json.dumps([RECORD["tokens"]], indent=1),
    "xml": '<?xml version="1.0"?>\n<text>\nOwls hoot .\n</text>\n',
    "elements": "<s>Owls hoot .</s>\n<s>Rain fell .</s>\n",
    "numbered": "1\tOwls\n2\thoot\n3\t.\n",
    "spaced": "1 Owls\n2 hoot\n3 .\n\n1 Rain\n2 fell\n",
    "numbered csv": "id,word\n1,Owls\n2,hoot\n3,.\n",
    "tabs": "Owls\tNOUN\nhoot\tVERB\n",
    "tags": "Owls NNS B-NP\nhoot VBP B-VP\n. . O\n",
    "csv": 'text,label\n"Owls hoot, often.",good\nRain fell.,bad\n',
    "conll-2012": "d 0 0 Owls NNS * - - - - * -\nd 0 1 hoot VBP * - - - - * (V*) -\n",
    "vertical": "Owls\nhoot\n.\n\nRain\nfell\n.\n",
    "slashes": "Owls/NNS hoot/VBP often/RB ./.\n",
    "tree": TREE,
    "indented tree": TREE.replace(" (", "\n  ("),
}
PROSE = [
    "Do this :\n1. Buy milk .\n2. Feed the owl .\n3. Sleep .\n",
    "1 Owls hoot .\n2 Rain fell .\n",
    "1 . Milk\n2 . Eggs\n",
    "1990 was dry\n1991 was wet\n",
    'He typed {"a": 1} and left .\n',
    '{"a": 1} is an object .\n',
    "[ 1 ] Owls hoot .\n",
    "<unk> said so .\n",
    "(See (page 3) for more .)\n",
    "It cost 1,000 .\nWe paid 2,000 .\nThey had 3,000 .\n",
    "Then I ran\nThen I hid\nThen I slept\n",
    "# owls\n",
]
RAW = ["Owls hoot.", "Well, owls hoot", "I love Rome.", 'She said "go."', "我们走吧。", "वह गया।"]


def lines_as_they_are(path, lines, numbers, per_line):
    return (spg.Example(spg.Sentence(line.text.split())) for line in lines if line.text)


@pytest.fixture
def read(tmp_path):
    def examples(text, file_format=None, splitter=None, gold=False, **options):
        (file := tmp_path / "file").write_text(text, encoding="utf-8")
        arguments = file, file_format or DependencyFormat(), spg.ReadOptions(**options)
        return list(read_examples(*arguments, gold=gold, splitter=splitter))

    return examples


@pytest.mark.parametrize("splitter", [None, lines_as_they_are])
@pytest.mark.parametrize("name", NOT_PROSE)
def test_a_layout_is_never_prose_unless_the_user_says_so(read, name, splitter):
    with pytest.raises(spg.InputError, match="but this task reads CoNLL-U"):
        read(NOT_PROSE[name], splitter=splitter)
    if "tree" not in name:
        with pytest.raises(spg.InputError, match="but this task reads trees in Penn brackets"):
            read(NOT_PROSE[name], PennFormat(), splitter)
    assert read(NOT_PROSE[name], splitter=lines_as_they_are, input_format="text")


@pytest.mark.parametrize("splitter", [None, lines_as_they_are])
@pytest.mark.parametrize("file_format", [DependencyFormat(), spg.JsonLines()])
@pytest.mark.parametrize("text", PROSE)
def test_prose_is_read(read, text, file_format, splitter):
    found = [" ".join(e.sentence.words) for e in read(text, file_format, splitter)]
    assert found == text.splitlines()


@pytest.mark.parametrize("text", RAW)
def test_raw_text_is_refused_unless_its_tokens_are_wanted(read, parser, text):
    with pytest.raises(spg.InputError, match=r"untokenised.*segmenter.*--input-format text"):
        read(text, skip_invalid=True)
    assert read(text, input_format="text")[0].sentence.words == tuple(text.split())
    with pytest.raises(spg.InputError, match=r"untokenised.*predict"):
        spg.load(parser)(text)


def test_raw_text_is_refused_wherever_it_begins(read):
    good = "Owls hoot .\nShe works at Acme Inc.\nYahoo! is hiring\n" * 40
    assert len(read(good)) == 120
    with pytest.raises(spg.InputError, match="file:122: the text is untokenised"):
        read(good + "It is late .\n" + "Well, rain fell.\n" * 2 + good)


def test_tokenised_corpora_are_not_refused(corpora):
    assert len(list(read_examples(corpora / "en_text", DependencyFormat(), gold=False))) == 32_290
    for folder, file_format in ("en_ewt", DependencyFormat()), ("craft", PennFormat()):
        examples = read_examples(corpora / folder, file_format, gold=False)
        lines = [spg.Line(1, " ".join(example.sentence.words)) for example in examples]
        assert list(tokenised(folder, lines, "")) == lines


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("#\tSYM\nhoot\tVERB\n\nGo\tVERB\n\n", "words=1,upos=-1"),
        ("# text = a\nSYM\tx\t#\nVERB\ty\thoot\n\nVERB\tz\tGo\n\n", "upos=1,words=3"),
        ("1-2\t#hoot\t_\n1\t#\tSYM\n2\thoot\tVERB\n\n1\tGo\tVERB\n\n", "words=2,upos=3"),
        ("Tok\tCat\n#\tSYM\nhoot\tVERB\n\nGo\tVERB\n\n", "words=tok,upos=Cat"),
        ("id\tword\tpos\n1\t#\tSYM\n2\thoot\tVERB\n\n1\tGo\tVERB\n\n", "words=2,upos=3"),
        ("word\ttags\n#\tSYM\nhoot\tVERB\n\nGo\tVERB\n\n", "words=1,upos=2"),
        ("#\t1\tSYM\nhoot\t2\tVERB\n\nGo\t1\tVERB\n\n", "words=1,id=2,upos=3"),
    ],
)
def test_named_columns_are_read_and_written_back(read, text, columns):
    examples = read(text, TagFormat(), gold=True, columns=columns)
    assert [e.sentence.words for e in examples] == [("#", "hoot"), ("Go",)]
    assert [e.gold for e in examples] == [("SYM", "VERB"), ("VERB",)]
    assert "".join(TagFormat().write(e, e.gold) for e in examples) == text


def test_a_word_beside_its_lemma_is_no_header(read):
    text = "Kind\tkind\tADJ\nwords\tword\tNOUN\n"
    [example] = read(text, TagFormat(), gold=True, columns="words=1,upos=3")
    assert example.sentence.words == ("Kind", "words")


def test_the_other_usual_columns_keep_their_roles(read):
    [example] = read("1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n", gold=True, columns="upos=5")
    assert (example.sentence.tags, example.gold.labels) == (("VB",), ("root",))


def test_predicted_columns_are_added_and_a_title_is_dropped(read):
    [example] = read("My corpus\n\nn;form\n1;Go\n", columns="words=form", separator="semicolon")
    written = DependencyFormat().write(example, DependencyTree((0,), ("root",)))
    assert written == "n\tform\tHEAD\tDEPREL\n1\tGo\t0\troot\n\n"


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("Go VERB\n", "words=1", "--separator spaces"),
        ("Go\tVERB\n", "words=3", "words are to be in column 3, but there are 2"),
        ("Go\tVERB\n", "words=form", "no header names a column 'form'"),
        ("Go\tVERB\n", "upos=2", "must name the words"),
        ("Go\tVERB\n", "words=1,upos=-2", "names column 1 twice"),
        ("Go\tVERB\nnow\n", "words=1", ":2: expected 2"),
    ],
)
def test_columns_that_do_not_fit_are_refused(read, text, columns, message):
    with pytest.raises(spg.InputError, match=message):
        read(text, TagFormat(ConllColumn.UPOS), columns=columns)


@pytest.mark.parametrize("separator", ["comma", "semicolon"])
def test_a_formula_is_written_as_text_and_reads_back(separator):
    cells = ["=1+1", "@a", "+a", "-ing", "'=1", "-0.5", "'tis"]
    line = join_columns(cells, separator)
    assert line.replace(";", ",") == "'=1+1,'@a,'+a,'-ing,''=1,-0.5,'tis"
    assert split_columns(line, spg.ReadOptions(separator=separator)) == cells


def test_vectors_in_a_legacy_encoding_are_refused(tmp_path):
    (file := tmp_path / "v.vec").write_text("und 1 2\nfür 3 4\n", encoding="latin-1")
    with pytest.raises(spg.InputError, match="vec:2: many words are not valid UTF-8"):
        read_vectors(file, (), 10)

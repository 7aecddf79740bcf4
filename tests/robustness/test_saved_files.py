"""A file as people save it gives what the clean one gives, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from dependency_trees import trees
from spg.data import find_splits, read_examples, read_lines
from spg_dep import DependencyTree
from spg_dep.conll import DependencyFormat
from support import FILES, refusal

FORMAT = DependencyFormat()
QUOTES = """# text = "Café", she said
1\t"\t"\tPUNCT\t``\t_\t2\tpunct\t_\t_
2\tCafé\tcafé\tNOUN\t_\tA=B,C\t0\troot\t_\t_
3\t,\t,\tPUNCT\t,\t_\t2\tpunct\t_\t_

"""
CLEAN = (
    QUOTES
    + (FILES / "01_mwt_empty_node.conllu").read_text()
    + "1\tGo\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
)


def spreadsheet(delimiter, quoting=csv.QUOTE_MINIMAL):
    rows = [line.split("\t") for line in CLEAN.splitlines()]
    sheet = io.StringIO()
    writer = csv.writer(sheet, delimiter=delimiter, quoting=quoting)
    writer.writerows(row + [""] * (10 - len(row)) for row in rows)
    return sheet.getvalue().encode()


def zipped(*members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, member in enumerate(members):
            archive.writestr(f"{number}.conllu", member)
    return packed.getvalue()


WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
SAME = {
    **{f"{codec} marked": f"\ufeff{CLEAN}".encode(codec) for codec in ("utf-8", *WIDE)},
    **{f"{codec} unmarked": CLEAN.encode(codec) for codec in WIDE},
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "crcrlf": CLEAN.replace("\n", "\r\r\n").encode(),
    "ctrl-z": CLEAN.encode() + b"\x1a",
    "no final newline": CLEAN.rstrip().encode(),
    "stray blank lines": ("\n \n" + CLEAN.replace("\n\n", "\n\t \n\xa0\n\n")).encode(),
    "trailing spaces": CLEAN.replace("_\n", "_ \t\n").encode(),
    "joined without blanks": CLEAN.replace("\n\n", "\n").encode(),
    "joined with marks": CLEAN.replace("\n\n", "\n\n\ufeff").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(QUOTES.encode()) + gzip.compress(CLEAN[len(QUOTES) :].encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "spreadsheet": spreadsheet("\t"),
    "spreadsheet, all quoted": spreadsheet("\t", csv.QUOTE_ALL),
}
AMBIGUOUS = {
    "encoding cp1252": CLEAN.encode("cp1252"),
    "separator spaces": CLEAN.replace("\t", "   ").encode(),
    "separator comma": spreadsheet(","),
    "separator semicolon": spreadsheet(";"),
}


def rewritten(file, gold=True, **options):
    examples = read_examples(file, FORMAT, spg.ReadOptions(**options), gold=gold)
    return "".join(FORMAT.write_columns(example, {}) for example in examples)


@pytest.mark.parametrize("gold", [True, False])
@pytest.mark.parametrize("kind", SAME)
def test_a_saved_file_reads_as_the_clean_one(tmp_path, kind, gold):
    for file in tmp_path / "FILE.TXT", tmp_path / "misnamed.gz":
        file.write_bytes(SAME[kind])
        assert rewritten(file, gold) == CLEAN


@pytest.mark.parametrize("gold", [True, False])
@pytest.mark.parametrize("flag", AMBIGUOUS)
def test_an_ambiguous_file_names_the_flag_that_settles_it(tmp_path, flag, gold):
    (tmp_path / "file").write_bytes(AMBIGUOUS[flag])
    with pytest.raises(spg.InputError, match=f"file:[12]: .*--{flag}"):
        rewritten(tmp_path / "file", gold)
    assert rewritten(tmp_path / "file", gold, **dict([flag.split()])) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut short"),
        (zipped(CLEAN, CLEAN), ":1: this zip file holds 2 files"),
        (CLEAN.replace("6-7", "07-Jun").encode(), ":13: expected ID 6, found '07-Jun'; a spread"),
        (CLEAN.replace("\t0\troot", "\t9\troot").encode(), ":3: HEAD must be a number from 0 to 3"),
        (CLEAN.replace("café", "").encode(), ":3: LEMMA is empty"),
        (CLEAN.replace("3\t,", "4\t,").encode(), ":4: expected ID 3, found '4'"),
        (CLEAN.rstrip().encode() + b"# sent_id = 2\t" + CLEAN.encode(), ":19: expected 10"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", ":1: the line is not valid utf-8"),
        (b"x" * 6_000_000, ":1: the line is longer than 5,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_located(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(spg.InputError, match=re.escape(message)):
        rewritten(tmp_path / "file")


def test_a_byte_order_mark_wins_over_the_flag(tmp_path):
    (tmp_path / "file").write_text(CLEAN, encoding="utf-8-sig")
    assert rewritten(tmp_path / "file", encoding="cp1252") == CLEAN


@pytest.mark.parametrize("path", [None, {"train": "a"}, ["a"], 3])
def test_a_path_of_the_wrong_type_is_refused(path):
    for read in (read_lines, partial(read_examples, file_format=FORMAT)):
        with pytest.raises(spg.SpgError, match=r"must be a path, as a str or a pathlib\.Path, not"):
            next(read(path))
    with pytest.raises(spg.SpgError, match="must be a path"):
        find_splits(path, FORMAT)


def test_text_that_looks_a_little_like_conll_is_text(tmp_path):
    lines = ["# 1 fan", "1 2 3 4 5 6 7 8 9 10", "1 , 2 , 3 ; go _ !", "3\xa0000  bees"]
    (tmp_path / "file").write_text("\n\n".join(lines), encoding="utf-16")
    examples = read_examples(tmp_path / "file", FORMAT, gold=False)
    assert [len(example.sentence) for example in examples] == [3, 10, 9, 2]


def test_accents_are_one_word_to_a_model_and_written_back_as_they_came(cli, treebank, tmp_path):
    accented = (treebank / "toy-ud-train.conllu").read_text().replace("the", "thé")
    files = {form: tmp_path / form for form in ("NFC", "NFD")}
    for form, file in files.items():
        file.write_text(unicodedata.normalize(form, accented), encoding="utf-8")
    model = spg.train("dep.swap", train=files["NFD"], out=tmp_path / "run", epochs=1, lstm_width=8)
    composed, decomposed = (model.nbest([[word, "owl"]], 2) for word in ("thé", "the\u0301"))
    assert composed == decomposed != model.nbest([["thè", "owl"]], 2)
    assert cli("predict", tmp_path / "run", files["NFD"])[1].count("the\u0301") == accented.count(
        "é"
    )
    assert spg.score("dep.swap", *files.values())["las"] == 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\thay\t", "\tgrass\t", "b:6: word 3 of sentence 2 is 'grass', but 'hay' at "),
        ("1\tGo\t_\tVERB\t_\t_\t0\troot\t_\t_\n", "", "a:19: sentence 3 has no counterpart"),
    ],
)
def test_scoring_names_the_first_difference(cli, tmp_path, old, new, message):
    (tmp_path / "a").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "b").write_text(CLEAN.replace(old, new), encoding="utf-8")
    assert message in refusal(cli("score", "--task", "dep.swap", tmp_path / "a", tmp_path / "b"))


CELLS = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\t\n\r\0")
    | st.sampled_from('#_" '),
    min_size=1,
    max_size=4,
).filter(lambda cell: cell == cell.strip(" ")) | st.sampled_from(['"a,b"', '","', '""""', '"a"'])


@given(st.lists(trees(6, many_roots=True), min_size=1, max_size=3), st.data())
def test_whatever_is_written_reads_back(tmp_path_factory, shapes, data):
    def cells(heads):
        return tuple(data.draw(CELLS) for _ in heads)

    examples = [
        spg.Example(
            spg.Sentence(cells(heads), ["T"] * len(heads)), DependencyTree(heads, cells(heads))
        )
        for heads in shapes
    ]
    file = tmp_path_factory.getbasetemp() / "round_trip"
    file.write_bytes("".join(FORMAT.write(e, e.gold) for e in examples).encode())
    assert list(read_examples(file, FORMAT)) == examples
    assert rewritten(file, gold=False).encode() == file.read_bytes()

"""Reading and writing coreference files."""

import json

import pytest

import spg
from spg.data import read_examples, read_lines
from spg_sem.coref.files import CorefFormat

SENTENCES = [["Ada", "met", "her", "son", "."], ["He", "thanked", "her"]]
CELLS = ["(7)", "-", "(3|(7)", "3)", "-", "(3)", "-", "(7)"]
CLUSTERS = (((0, 1), (2, 3), (7, 8)), ((2, 4), (5, 6)))
RECORD = {"doc_key": "a", "sentences": SENTENCES}
OFFSETS = [[[0, 0], [2, 2], [7, 7]], [[2, 3], [5, 5]]]


def conll(cells=CELLS, separator="\t", middle="NN * - - - - *", name="story"):
    remaining, lines = iter(cells), [f"#begin document ({name}); part 000"]
    for words in SENTENCES:
        for number, word in enumerate(words):
            row = [name, "0", str(number), word, *middle.split(), next(remaining)]
            lines.append(separator.join(row))
        lines.append("")
    return "\n".join([*lines, "#end document", ""])


def litbank(cells=CELLS):
    return conll([cell.strip("-") for cell in cells], middle="_ " * 8)


def jsonl(clusters=OFFSETS):
    return json.dumps(RECORD | {"clusters": clusters}) + "\n"


@pytest.fixture
def read(tmp_path):
    def examples(text, gold=True, given=False, **options):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        reading = spg.ReadOptions(**options)
        return list(read_examples(tmp_path / "file", CorefFormat(given), reading, gold=gold))

    return examples


@pytest.mark.parametrize("text", [conll(), conll(separator="   "), litbank(), jsonl()])
def test_each_layout_is_read_and_written_without_loss(read, text):
    examples = read(text + text)
    assert [example.gold for example in examples] == [CLUSTERS] * 2
    assert examples[0].sentence.bounds() == [(0, 5), (5, 8)]
    assert not examples[0].sentence.fields
    assert "".join(CorefFormat().write(example, CLUSTERS) for example in examples) == text + text


@pytest.mark.parametrize("layout", [conll, litbank])
def test_prediction_changes_only_the_last_column(read, layout):
    [example] = read(layout(["(9", *"-------"]), gold=False)
    cells = [cell.replace("7", "0").replace("3", "1") for cell in CELLS]
    assert CorefFormat().write(example, CLUSTERS) == layout(cells)


@pytest.mark.parametrize("text", [conll(), conll(separator=" "), litbank(), jsonl()])
def test_nested_mentions_of_one_cluster_read_back(read, text):
    output = (((0, 5), (0, 6), (2, 3), (2, 5)), ((5, 7),), ((6, 8),))
    assert read(CorefFormat().write(read(text)[0], output))[0].gold == output


@pytest.mark.parametrize("second", [(1, 4), (2, 4)])
def test_crossing_mentions_of_one_cluster_are_not_written_as_brackets(read, second):
    with pytest.raises(spg.InputError, match="two mentions of a cluster cross"):
        CorefFormat().write(read(conll())[0], (((0, 3), second),))


def test_a_cell_opens_before_it_closes(read):
    [example] = read(conll(["(0", "0)|(0", "0)", *"-----"]))
    assert example.gold == (((0, 3), (1, 2)),)


def table(row, first=0, runs=False):
    lines, cells, number = ["# begin document story"], iter(CELLS), first
    for words in SENTENCES:
        for word in words:
            lines.append(row.format(n=number, word=word, cell=next(cells)))
            number += 1
        lines, number = [*lines, ""], number if runs else first
    return "\n".join([*lines, "# end document", ""])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (table("story\t0\t{n}\t{word}\t{cell}"), None),
        (table("story\t0\t{n}\t{word}\t{cell}").replace("-", ""), None),
        (table("story 0 {n} {word} {cell}", first=1), None),
        (table("story\t{n}\t{word}\t{cell}"), None),
        (table("{n}\t{word}\t{cell}", runs=True), None),
        (table("{n}\t{word}" + "\t_" * 14 + "\t{cell}", first=1), None),
        (table("{word}\t{cell}"), None),
        (table("{cell}\tNN\t{word}"), "words=3,clusters=1"),
        (table("{n} {word} {cell} NN"), "words=2,clusters=-2"),
        (jsonl().replace("sentences", "s").replace("clusters", "c"), "words=s,clusters=c"),
        (json.dumps([json.loads(jsonl())], indent=2) + "\n", None),
    ],
)
def test_other_layouts_are_read_and_written(read, text, columns):
    examples = read(text + text, columns=columns)
    assert [e.gold for e in examples] == [CLUSTERS] * 2
    [example] = read(text, gold=False, columns=columns)
    assert example.sentence.words == (*SENTENCES[0], *SENTENCES[1])
    assert example.sentence.breaks == (5,)
    assert read(CorefFormat().write(example, CLUSTERS[1:]), columns=columns)[0].gold == CLUSTERS[1:]


@pytest.mark.parametrize(
    "row", ["{cell}\tNN\t{word}", "d 0 {n} {word} NN * - - * *", "d 0 {n} a NN"]
)
def test_prediction_overwrites_no_other_column(read, row):
    with pytest.raises(spg.InputError, match="--columns"):
        read(table(row), gold=False)


def test_predicted_clusters_are_scored_but_never_trained_on_or_kept(read, tmp_path):
    text = json.dumps(json.loads(jsonl()) | {"predicted_clusters": OFFSETS[:1], "rank": 2})
    [example] = read(text)
    assert example.gold == CLUSTERS
    assert CorefFormat().write(example, CLUSTERS) == jsonl()
    assert spg.score("sem.coref", tmp_path / "file", tmp_path / "file")["muc"] == pytest.approx(80)
    (tmp_path / "only").write_text(json.dumps(RECORD | {"predicted_clusters": OFFSETS[:1]}))
    assert spg.score("sem.coref", tmp_path / "file", tmp_path / "only")["muc"] == pytest.approx(80)


def test_subtokens_are_read_as_words_and_written_as_subtokens(read):
    record = {
        "sentences": [["[CLS]", "Ad", "##a", "ran", "[SEP]"], ["[CLS]", "She", "won", "[SEP]"]],
        "clusters": [[[1, 2], [6, 6]]],
        "sentence_map": [0, 0, 0, 0, 1, 1, 1, 1, 1],
    }
    with pytest.raises(spg.InputError, match="subtoken_map"):
        read(json.dumps(record))
    record["subtoken_map"] = [0, 0, 0, 1, 1, 1, 2, 3, 3]
    [example] = read(json.dumps(record))
    assert example.sentence == spg.Sentence.document([["Ada", "ran"], ["She", "won"]])
    assert example.gold == (((0, 1), (2, 3)),)
    assert json.loads(CorefFormat().write(example, example.gold)) == record


def test_text_is_cut_at_blank_lines_and_written_as_json_lines(read):
    first, _ = read("Ada met her son .\nHe thanked her\n\nIt rains .\n", gold=False)
    written = json.loads(CorefFormat().write(first, CLUSTERS))
    assert written == {"sentences": SENTENCES, "clusters": OFFSETS}


@pytest.mark.parametrize("text", [conll(), jsonl()])
def test_given_mentions_are_input_without_their_clusters(read, text):
    [example] = read(text, gold=False, given=True)
    assert example.sentence.fields == {"mentions": ((0, 1), (2, 3), (2, 4), (5, 6), (7, 8))}
    assert example.gold is None


def test_a_mention_in_two_clusters_stays_in_the_first(read):
    [example] = read(jsonl([[[0, 0], [2, 2]], [[2, 2], [5, 5]]]))
    assert example.gold == (((0, 1), (2, 3)), ((5, 6),))
    [example] = read(conll(["(1|(2", "2)|1)", "(1)", "(2)", *"----"]))
    assert example.gold == (((0, 2), (2, 3)), ((3, 4),))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (conll().replace("\t3)", "\t-"), 4, "(3 opens a mention that is never closed"),
        (conll().replace("(3|", ""), 5, "3) closes a mention that was never opened"),
        (conll().replace("(3)", "-3"), 8, "coreference has '-3'"),
        (conll().replace("met\tNN", "met"), 3, "columns"),
        (jsonl() + jsonl()[:-5], 2, "invalid JSON"),
        ('{"clusters": []}', 1, 'no "sentences" key'),
        (json.dumps(RECORD), 1, '"clusters" must be a list of lists'),
        (jsonl([[[7, 8]]]), 1, "from 0 to 7 in this document, not [7, 8]"),
        (jsonl([[[3, 2]]]), 1, "not [3, 2]"),
        (jsonl([[0, 1]]), 1, "a mention is [first word, last word]"),
    ],
)
def test_a_fault_gets_its_line_and_cause(read, text, line, cause):
    with pytest.raises(spg.InputError) as caught:
        read(text)
    assert caught.value.location.line == line
    assert cause in caught.value.cause


def test_litbank_is_written_back_as_it_is(corpora):
    path, file_format = corpora / "litbank" / "litbank-dev.conll.xz", CorefFormat()
    written = "".join(file_format.write(e, e.gold) for e in read_examples(path, file_format))
    assert written.splitlines() == [line.text for line in read_lines(path)]

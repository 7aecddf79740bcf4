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
    def examples(text, gold=True, given=False):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return list(read_examples(tmp_path / "file", CorefFormat(given), gold=gold))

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
def test_nested_and_touching_mentions_of_one_cluster_read_back(read, text):
    output = (((0, 3), (0, 5), (2, 3), (2, 5)), ((5, 7),), ((6, 8),))
    assert read(CorefFormat().write(read(text)[0], output))[0].gold == output


def test_crossing_mentions_of_one_cluster_get_a_warning(read, caplog):
    CorefFormat().write(read(conll())[0], (((0, 3), (1, 4)),))
    assert "two mentions of a cluster cross" in caplog.text


def test_text_is_cut_at_blank_lines_and_written_as_json_lines(read):
    first, _ = read("Ada met her son .\nHe thanked her\n\nIt rains .\n", gold=False)
    written = json.loads(CorefFormat().write(first, CLUSTERS))
    assert written == {"sentences": SENTENCES, "clusters": OFFSETS}


@pytest.mark.parametrize("text", [conll(), jsonl()])
def test_given_mentions_are_input_without_their_clusters(read, text):
    [example] = read(text, gold=False, given=True)
    assert example.sentence.fields == {"mentions": ((0, 1), (2, 3), (2, 4), (5, 6), (7, 8))}
    assert example.gold is None


def test_a_mention_in_two_clusters_stays_in_the_first(read, caplog):
    [example] = read(jsonl([[[0, 0], [2, 2]], [[2, 2], [5, 5]]]))
    assert example.gold == (((0, 1), (2, 3)), ((5, 6),))
    assert "file:1: a mention is in two clusters" in caplog.text


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (conll().replace("\t3)", "\t-"), 4, "(3 opens a mention that is never closed"),
        (conll().replace("(3|", ""), 5, "3) closes a mention that was never opened"),
        (conll().replace("(3)", "-3"), 8, "the last column has '-3'"),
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

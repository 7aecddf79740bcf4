import gzip
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spg
from spg.core.values import immutable
from spg.data import read_examples
from spg.plain.jsonl import JsonLines

ONE, TWO = '{"words": ["a", "}{"], "output": [1, 0]}', '{"id": 7, "words": ["é"], "output": "x"}'

words = st.lists(st.text(min_size=1, max_size=5), min_size=1, max_size=4)
outputs = st.recursive(
    st.integers() | st.booleans() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=5,
)


def read(tmp_path, content, **keywords):
    path = tmp_path / "data.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_examples(path, JsonLines(), **keywords))


@settings(max_examples=30)
@given(st.lists(st.tuples(words, outputs), min_size=1, max_size=3))
def test_what_is_written_reads_back(tmp_path_factory, pairs):
    examples = [spg.Example(spg.Sentence(tokens), immutable(gold)) for tokens, gold in pairs]
    text = "".join(JsonLines().write(example, example.gold) for example in examples)
    again = read(tmp_path_factory.getbasetemp(), text)
    assert again == examples
    assert "".join(JsonLines().write(example, example.gold) for example in again) == text


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{ONE}\r\n \r\n\r\n{TWO}",
        f"{ONE}{TWO}",
        f"{ONE}\ufeff{TWO}\n",
        f"{ONE}\n{TWO}\n".encode("utf-16"),
        gzip.compress(f"{ONE}\n{TWO}\n".encode()),
        f"[{ONE}, {TWO}]",
        f"[\n{ONE},\n{TWO}\n]\n",
        *(json.dumps([json.loads(ONE), json.loads(TWO)], indent=n) for n in (0, 2, "\t")),
        "\n".join(json.dumps(json.loads(record), indent=2) for record in (ONE, TWO)),
        f"[{ONE}]\n[]\n[{TWO}]",
    ],
    ids=lambda content: str(len(content)),
)
def test_files_as_people_save_them(tmp_path, content):
    written = [JsonLines().write(example, example.gold) for example in read(tmp_path, content)]
    assert written == [f"{ONE}\n", f"{TWO}\n"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"words": ["a"], "output": ', "invalid JSON at column 27"),
        ('["a"]', "not a JSON object"),
        ('{"tokens": ["a"]}', 'no "words" key'),
        ('{"words": "a b", "output": 1}', "list of non-empty strings"),
        ('{"words": ["\\ud800"], "output": 1}', "list of non-empty strings"),
        ('{"words": [], "output": 1}', "no words"),
        ('{"words": ["a"], "tags": [], "output": 1}', "a string for each word"),
        ('{"words": ["a"]}', '"output" is missing'),
        ("[" * 100_000, "nested more than 200 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_located_or_skipped(tmp_path, line, message):
    content = f"{ONE}\n\n{line}\n{TWO}\n"
    with pytest.raises(spg.InputError, match=f"data.jsonl:3: .*{message}"):
        read(tmp_path, content)
    assert len(read(tmp_path, content, options=spg.ReadOptions(skip_invalid=True))) == 2


def test_prediction_takes_text_or_records_and_ranks_stay_json(tmp_path):
    (text,) = read(tmp_path, "{ a }\n", gold=False)
    (record,) = read(tmp_path, '{"words": ["{", "a", "}"]}', gold=False)
    assert text == record
    ranked = json.loads(JsonLines().write_ranked(text, (1,), 2, -0.5))
    assert ranked == {"words": ["{", "a", "}"], "output": [1], "rank": 2, "log_prob": -0.5}


def test_an_output_that_json_cannot_hold_is_refused():
    with pytest.raises(spg.SpgError, match="give the task its own format"):
        JsonLines().write(spg.Example(spg.Sentence("a")), object())


def test_one_string_stands_for_the_words_of_a_sentence(tmp_path):
    (file := tmp_path / "chat.jsonl").write_text(
        '{"sentences": [["Hi", "Bo"], ["Hi"]], "speaker": ["Al", ["Bo"]], "output": 1}'
    )
    [example] = read_examples(file, spg.JsonLines({"speaker": "word"}, documents=True))
    assert example.sentence.fields == {"speaker": ("Al", "Al", "Bo")}


def test_a_fault_in_indented_json_is_located_or_skipped(tmp_path):
    content = json.dumps([{"words": [word], "output": 1} for word in "abc"], indent=2)
    content = content.replace('"b"', "b")
    with pytest.raises(spg.InputError, match=r"data\.jsonl:10: invalid JSON at column 7"):
        read(tmp_path, content)
    examples = read(tmp_path, content, options=spg.ReadOptions(skip_invalid=True))
    assert [(e.sentence.words, e.location.line) for e in examples] == [(("a",), 2), (("c",), 14)]


def test_keys_can_be_named_and_are_written_back(tmp_path):
    options = spg.ReadOptions(columns="words=tokens,output=labels,question=q")
    file_format, record = (
        JsonLines({"question": "word"}),
        '{"tokens": ["a"], "q": ["b"], "labels": 1}',
    )
    (file := tmp_path / "data.jsonl").write_text(record)
    [example] = read_examples(file, file_format, options)
    assert (example.sentence.words, example.gold) == (("a",), 1)
    assert example.sentence.fields == {"question": ("b",)}
    assert file_format.write(example, 2) == record.replace("1", "2") + "\n"
    with pytest.raises(spg.InputError, match="name the words by a key: tokens, q, labels"):
        read(tmp_path, record, options=spg.ReadOptions(columns="words=1"))


def test_two_keys_can_swap_their_roles(tmp_path):
    record = '{"words": ["a"], "tags": ["X"], "output": ["b"]}'
    options = spg.ReadOptions(columns="words=output,output=words")
    [example] = read(tmp_path, record, options=options)
    assert (example.sentence.words, example.gold) == (("b",), ("a",))


def test_old_scores_are_dropped_and_a_confidence_is_a_key(tmp_path):
    old = '{"words": ["a"], "rank": 2, "log_prob": -1.0, "confidence": [["X", 0, 1, 0.2]]}'
    scored, own = read(tmp_path, old + '{"words": ["a"], "rank": 7}', gold=False)
    assert json.loads(JsonLines().write(scored, 1)) == {"words": ["a"], "output": 1}
    assert json.loads(JsonLines().write(own, 1))["rank"] == 7
    confident = JsonLines().write_confident(scored, 1, {"": {spg.Part("Y", 0, 1): 0.5}})
    assert json.loads(confident) == {"words": ["a"], "output": 1, "confidence": [["Y", 0, 1, 0.5]]}


def test_a_confidence_keeps_its_parts_anchor(tmp_path):
    parts = {spg.Part("arc", 0, 1, 0): 0.5, spg.Part("link", 1, 2, (0, 1)): 0.25}
    line = JsonLines().write_confident(spg.Example(spg.Sentence("ab")), 1, {"": parts})
    assert json.loads(line)["confidence"] == [["arc", 0, 1, 0.5, 0], ["link", 1, 2, 0.25, [0, 1]]]
    assert "confidence" not in JsonLines().write(read(tmp_path, line)[0], 1)


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, `re` loses its place in such a group. The package `regex` does not."""
    root = Path(__file__).parents[2]
    sources = [file for folder in ("spg", "plugins") for file in (root / folder).rglob("*.py")]
    lines = [line for file in sources for line in file.read_text("utf-8").splitlines()]
    assert not [s for s in lines if re.search(r"(?<!\\)\)[*+?]\+", s) and "regex." not in s]

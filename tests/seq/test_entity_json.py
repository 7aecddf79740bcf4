"""Entities in JSON, as datasets and annotation tools export them. The records are invented."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from spg.data import read_examples
from spg_seq import Entity, EntityFormat
from spg_seq.offsets import Tokenised
from support import SMALL_FLAT

TEXT = "Ada Holt left Lorne."
WORDS = "Ada", "Holt", "left", "Lorne", "."
SPANS = [[0, 8, "PER"], [14, 19, "LOC"]]
TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O"]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
VALUES = [{"start": s, "end": e, "text": TEXT[s:e], "labels": [label]} for s, e, label in SPANS]
TOKENS = [{"text": w, "start": TEXT.index(w), "end": TEXT.index(w) + len(w)} for w in WORDS]
RECORDS = {
    "tags": {"id": "7", "tokens": WORDS, "tags": ["NNP"] * 5, "ner_tags": TAGS, "rank": 3},
    "bilou": {"Words": WORDS, "Labels": ["B-PER", "L-PER", "O", "U-LOC", "O"], "text": TEXT},
    "numbers": {"tokens": WORDS, "pos_tags": [9] * 5, "ner_tags": [1, 2, 0, 3, 0]},
    "doccano": {"id": 1, "text": TEXT, "label": SPANS, "tags": ["news"], "confidence": 0.5},
    "offsets": {
        "text": TEXT,
        "entities": [{"label": label, "start_offset": s, "end_offset": e} for s, e, label in SPANS],
    },
    "spacy": {"text": TEXT, "ents": OBJECTS, "tokens": [{"id": 0, "start": 0, "end": 3}]},
    "spacy pair": [TEXT, {"entities": SPANS}],
    "prodigy": {
        "text": TEXT,
        "tokens": TOKENS,
        "spans": OBJECTS,
        "answer": "accept",
    },
    "label studio min": {"text": TEXT, "label": VALUES, "annotator": 1},
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SAVINGS = {
    "lines": lines,
    "array": lambda records: "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n",
    "indented array": lambda records: json.dumps(records, indent=4) + "\n",
    "indented": lambda records: "".join(json.dumps(r, indent=2) + "\n" for r in records),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data"):
        (tmp_path / name).write_text(content if isinstance(content, str) else lines(content))
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    inexact = {"text": "Lornes mill", "label": [[0, 5, "LOC"], [0, 11, "ORG"], [7, 9, "PER"]]}
    (folder / "a.jsonl").write_text(lines([RECORDS["doccano"], inexact] * 4))
    return spg.train("seq.ner", data=folder, out=folder / "run", **SMALL_FLAT | {"epochs": 1})


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", RECORDS)
def test_a_layout_is_read_and_written_back_unchanged(saved, name, saving):
    path, layout = saved(SAVINGS[saving]([RECORDS[name]] * 3)), EntityFormat(tag_names=NAMES)
    gold = Entity("PER", 0, 2), Entity("LOC", 3, 4)
    assert [(e.sentence.words, e.gold) for e in read_examples(path, layout)] == [(WORDS, gold)] * 3
    unseen = read_examples(path, layout, gold=False)
    unindented = SAVINGS["array" if "array" in saving else "lines"]([RECORDS[name]] * 3)
    assert "".join(layout.write(example, gold) for example in unseen) == unindented


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (RECORDS["numbers"], "the tag 1 has no name.*--tag-names"),
        ({"tokens": WORDS, "tags": TAGS[1:]}, "5 words have 4 tags"),
        ({"tokens": WORDS, "tags": TAGS, "predictions": TAGS}, '"tags" and "predictions" may both'),
        ({"tokens": WORDS, "entities": OBJECTS}, "may count words or characters"),
        ({"body": TEXT}, "neither words nor text.*--columns"),
        ({"text": TEXT}, 'no list "entities"'),
        ({"text": TEXT, "entities": ["Ada"]}, "neither tags nor offsets"),
        ({"text": TEXT, "label": [[14, 21, "LOC"]]}, "enclose no word.*20 characters"),
        ({"text": TEXT, "label": [[0, 3]]}, "an entity must be like"),
        ({"text": " " + TEXT, "label": VALUES}, "enclose ' Ada Hol', not 'Ada Holt'"),
        (RECORDS["prodigy"] | {"answer": "reject"}, "not gold"),
        ({"data": {"text": TEXT}, "annotations": [{"result": []}]}, "export JSON-MIN"),
    ],
)
def test_unclear_gold_is_refused(saved, record, message):
    with pytest.raises(spg.InputError, match=f"data:1: .*{message}"):
        list(read_examples(saved([record]), EntityFormat()))


def test_a_record_that_omits_its_entities_is_refused_as_gold(saved):
    path = saved([RECORDS["prodigy"], {"text": "Owls hoot.", "answer": "accept"}])
    with pytest.raises(spg.InputError, match=r':2: .*no list "spans"; add an empty one'):
        spg.score("seq.ner", path, path)
    with pytest.raises(spg.InputError, match='no list "spams"'):
        spg.score("seq.ner", path, path, columns="entities=spams")


def test_keys_can_be_named(saved):
    path = saved([{"body": TEXT, "mine": SPANS}])
    assert spg.score("seq.ner", path, path, columns="text=body,entities=mine")["gold"] == 2
    gold = saved([{"tokens": WORDS, "tags": TAGS}], "gold")
    both = saved([{"tokens": WORDS, "tags": TAGS, "predicted": ["O"] * 5}])
    assert spg.score("seq.ner", gold, both, columns="entities=-1")["f1"] == 0
    numbers = saved([RECORDS["numbers"]])
    assert spg.score("seq.ner", gold, numbers, tag_names=str(NAMES))["f1"] == 100


def test_entities_that_cut_a_word_or_overlap_are_scored_by_their_offsets(saved):
    gold = [[0, 5, "LOC"], [0, 11, "ORG"], [7, 9, "X"], [9, 11, "X"], [11, 15, "Y"]]
    found = [[0, 6, "LOC"], [0, 11, "ORG"], [7, 9, "X"], [7, 11, "X"], [12, 15, "Y"]]
    files = [saved([{"text": "Lornes mill won", "label": s}], str(s[0][1])) for s in (gold, found)]
    scores = spg.score("seq.ner", *files, by_label=True)
    assert (scores["matched"], scores["gold"], scores["predicted"]) == (3, 5, 5)
    assert scores["labels"]["X"]["f1"] == 50


def test_words_are_cut_at_marks_and_in_scripts_without_spaces():
    words = Tokenised("Zoe\u0308's 5km\u00a0在东京\n👍🏽").words
    assert words == ["Zoe\u0308", "'", "s", "5", "km", "在", "东", "京", "👍🏽"]


@given(st.text(max_size=12), st.integers(0, 12), st.integers(0, 12))
def test_any_offsets_come_back(text, start, end):
    if end <= len(text) and (part := text[start:end]) and part == part.strip():
        tokenised = Tokenised(text)
        assert tokenised.offsets(tokenised.entity("X", start, end)) == (start, end)


def test_predictions_stay_json_and_lose_old_notes(model, saved, tmp_path):
    source = saved(json.dumps([{"text": ""}, {"id": 1, "text": TEXT}, {"text": "Hi"}, {}]))
    model.predict_file(source, sure := tmp_path / "sure", confidence=True, skip_invalid=True)
    record, _ = json.loads(sure.read_text())
    assert list(record) == ["id", "text", "entities", "confidence"]
    assert [[s, e, label] for label, s, e, _ in record["confidence"]] == record["entities"]

    model.predict_file(sure, ranked := tmp_path / "ranked", nbest=2)
    records = list(map(json.loads, ranked.read_text().splitlines()))
    assert [record["rank"] for record in records] == [1, 2, 1, 2]
    assert list(records[0]) == ["id", "text", "entities", "rank", "log_prob"]

    model.predict_file(ranked, plain := tmp_path / "plain")
    assert list(json.loads(plain.read_text().splitlines()[0])) == ["id", "text", "entities"]

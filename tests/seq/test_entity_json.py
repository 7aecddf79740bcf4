"""Entities in JSON, as datasets and annotation tools export them. The records are invented."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spg
from spg.data import read_examples
from spg.data.feedback import read_judgements
from spg.readers.offsets import Tokenised
from spg_seq import Entity, EntityFormat
from spg_seq.tasks import EntityTask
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
    "links": {"tokens": WORDS, "ner_tags": TAGS, "relations": [1], "sentences": [], "data": {}},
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
    "argilla": {"text": TEXT, "tokens": WORDS, "annotation": OBJECTS, "status": "Validated"},
    "argilla tuples": {
        "text": TEXT,
        "tokens": WORDS,
        "annotation": [[s[2], *s[:2]] for s in SPANS],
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
        ({"data": {"text": TEXT}, "annotations": [{"result": []}] * 2}, "has 2 annotations"),
        ({"data": {"text": TEXT}, "predictions": [{"result": []}]}, "has 0 annotations"),
    ],
)
def test_unclear_gold_is_refused(saved, record, message):
    with pytest.raises(spg.InputError, match=f"data:1: .*{message}"):
        list(read_examples(saved([record]), EntityFormat()))


def test_a_record_that_omits_its_entities_is_refused_as_gold(saved):
    path = saved([RECORDS["prodigy"], {"text": "Owls hoot."}])
    with pytest.raises(spg.InputError, match=r':2: .*no list "spans"; add an empty one'):
        spg.score("seq.ner", path, path)
    with pytest.raises(spg.InputError, match='no list "spams"'):
        spg.score("seq.ner", path, path, columns="entities=spams")


def entities(path, **options):
    """Each record's entities, as their labels and their words."""
    examples = read_examples(path, EntityFormat(), spg.ReadOptions(**options))
    return [[(s[0], " ".join(e.sentence.words[s[1] : s[2]])) for s in e.gold] for e in examples]


BOTH = [("PER", "Ada Holt"), ("LOC", "Lorne")]


@pytest.mark.parametrize(
    ("record", "mark"),
    [
        (RECORDS["prodigy"], {"answer": "accept"}),
        (RECORDS["label studio min"], {"annotation_id": 4}),
    ],
)
def test_an_annotated_text_without_entities_may_lack_their_key(saved, record, mark):
    path = saved([{"text": "Owls hoot."} | mark, record | mark])
    assert entities(path) == [[], BOTH]
    with pytest.raises(spg.InputError, match='no list "spams"'):
        entities(path, columns="entities=spams")


def judged(path):
    found = read_judgements(path, EntityTask())
    return [(sorted(part[:3] for part in j.parts), j.answer, j.whole) for j in found]


def test_a_span_may_have_its_own_answer(saved):
    wrong = {"start": 9, "end": 13, "label": "LOC", "answer": "reject"}
    spans = [OBJECTS[0] | {"answer": "accept"}, wrong, OBJECTS[1]]
    path = saved([{"text": "Hi", "answer": "accept"}, RECORDS["prodigy"] | {"spans": spans}])
    assert entities(path) == [[], BOTH]
    assert judged(path) == [
        ([], "accept", True),
        ([("PER", 0, 2)], "accept", False),
        ([("LOC", 2, 3)], "reject", False),
        ([("LOC", 3, 4)], "accept", False),
    ]
    ignored = saved([RECORDS["prodigy"] | {"spans": [wrong | {"answer": "ignore"}]}])
    [example] = read_examples(ignored, EntityFormat())
    assert (example.gold, example.constraint.settled) == ((), {0, 1, 3, 4})


@pytest.mark.parametrize(
    ("mark", "last"),
    [({"_is_binary": True}, "accept"), ({"_view_id": "ner"}, "accept"), ({}, "reject")],
)
def test_a_yes_or_no_is_feedback_and_never_gold(saved, mark, last):
    answers = zip(OBJECTS, ["accept", last], strict=True)
    path = saved([{"text": TEXT, "spans": [span], "answer": a} | mark for span, a in answers])
    with pytest.raises(spg.InputError, match=r":1: .*not gold; [^-]*--feedback$"):
        entities(path)
    assert entities(path, skip_invalid=True) == []
    assert judged(path) == [([("PER", 0, 2)], "accept", False), ([("LOC", 3, 4)], last, False)]


@pytest.mark.parametrize("columns", [None, "text=text"])
def test_a_models_prediction_in_argilla_is_never_gold(saved, columns):
    record = RECORDS["argilla"] | {"prediction": [OBJECTS[0] | {"label": "LOC", "score": 0.6}]}
    assert entities(saved([record]), columns=columns) == [BOTH]
    with pytest.raises(spg.InputError, match='"annotation" is null'):
        entities(saved([record | {"annotation": None}]), columns=columns)


def test_ner_annotators_object_is_read_and_written_back(saved):
    pair = RECORDS["spacy pair"]
    export = {"classes": ["PER"], "annotations": [pair, None, ["\r", {"entities": []}], pair]}
    path = saved([export])
    assert entities(path) == [BOTH, BOTH]
    written = "".join(EntityFormat().write(e, e.gold) for e in read_examples(path, EntityFormat()))
    assert json.loads(written) == export | {"annotations": [pair, pair]}


def counted(text, words, length, quotes=False):
    """A record whose offsets are the `length` of the text before them."""
    spans = []
    for word in words:
        start, end = (length(text[: text.index(word) + n]) for n in (0, len(word)))
        spans.append(
            {"start": start, "end": end, "label": "X"} | ({"text": word} if quotes else {})
        )
    return {"text": text, "label": spans}


def utf_16(text):
    return len(text.encode("utf-16-le")) // 2


LENGTHS = {
    "characters": len,
    "utf-16": utf_16,
    "characters-lf": lambda text: len(text.replace("\r\n", "\n")),
    "utf-16-lf": lambda text: utf_16(text.replace("\r\n", "\n")),
}


@pytest.mark.parametrize("quotes", [False, True])
@pytest.mark.parametrize("unit", LENGTHS)
def test_offsets_are_read_and_written_in_the_unit_that_fits(saved, unit, quotes):
    texts = {
        "🦉在东京很大": ["东京"],
        "Hi 🦉🦉\r\nAda left\r\nLorne": ["Ada", "Lorne"],
        "Bo ran": ["Bo"],
    }
    records = [counted(text, words, LENGTHS[unit], quotes) for text, words in texts.items()]
    expected = [[("X", "东 京")], [("X", "Ada"), ("X", "Lorne")], [("X", "Bo")]]
    path = saved(records)
    assert entities(path) == expected
    written = [EntityFormat().write(e, e.gold) for e in read_examples(path, EntityFormat())]
    assert list(map(json.loads, written)) == records


@pytest.mark.parametrize("unit", ["characters", "utf-16"])
def test_offsets_that_fit_two_units_need_a_flag(saved, unit):
    path = saved([counted("🦉在东京很大", ["东京"], LENGTHS[unit])])
    with pytest.raises(spg.InputError, match=r"emoji.*--offsets"):
        entities(path)
    assert entities(path, offsets=unit) == [[("X", "东 京")]]


@pytest.mark.parametrize(
    ("slip", "cause"), [((0, -1), "last character"), ((1, 0), "starts"), ((1, 1), "count from 1")]
)
def test_offsets_that_are_one_off_are_refused(saved, slip, cause):
    spans = [[start + slip[0], end + slip[1], label] for start, end, label in SPANS]
    with pytest.raises(spg.InputError, match=f":1: most entities cut a word.*{cause}"):
        entities(saved([{"text": TEXT, "label": spans}]))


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


def test_an_entity_that_cuts_a_word_is_kept_drawn_and_no_link(model, saved, tmp_path):
    source = saved([{"text": "Lornes mill won", "label": [[0, 5, "LOC"], [8, 11, "ORG"]]}])
    model.predict_file(source, kept := tmp_path / "kept", keep=True, confidence=True)
    record = json.loads(kept.read_text())
    assert record["label"] == [[0, 5, "LOC"], [8, 11, "ORG"]]
    assert [entry[:3] + entry[4:] for entry in record["confidence"]] == [
        ["LOC", 0, 5],
        ["ORG", 8, 11],
    ]
    [example] = read_examples(source, EntityFormat())
    assert not any(part.target for part in EntityTask().parts(example.sentence, example.gold))
    assert EntityTask().draw(example, ())


def test_words_are_cut_at_marks_and_in_scripts_without_spaces():
    words = Tokenised("Zoe\u0308's 5km\u00a0在东京\n👍🏽").words
    assert words == ["Zoe\u0308", "'", "s", "5", "km", "在", "东", "京", "👍🏽"]


@given(st.text(max_size=12), st.integers(0, 12), st.integers(0, 12))
def test_any_offsets_come_back(text, start, end):
    if end <= len(text) and (part := text[start:end]) and part == part.strip():
        tokenised = Tokenised(text)
        assert tokenised.offsets(*tokenised.covered("X", start, end)[1:]) == (start, end)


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

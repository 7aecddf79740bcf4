"""Entities with links, as each tool documents its layout. The records are invented."""

import json
import pickle
import re

import pytest
from attrs import evolve

import spg
from spg import Part
from spg.data import find_splits, read_examples
from spg_sem.relations.files import RelationFormat
from spg_seq import EntityFormat
from support import SMALL_FLAT, flags

TEXT = "Ada runs Lorne Mill"
WORDS = TEXT.split()
ENTITIES = Part("PER", 0, 1), Part("LOC", 2, 3), Part("ORG", 2, 4)
GOLD = (*ENTITIES, Part("leads", 0, 1, (2, 4)), Part("in", 2, 4, (2, 3)))
OFFSETS = [(0, 3, "PER"), (9, 14, "LOC"), (9, 19, "ORG")]
LINKS = [(0, 2, "leads"), (2, 1, "in")]
PRODIGY_SPANS = [
    {"start": s, "end": e, "label": label, "token_start": part.start, "token_end": part.end - 1}
    for (s, e, label), part in zip(OFFSETS, ENTITIES, strict=True)
]
RESULT = [
    {
        "id": f"e{n}",
        "from_name": "kind",
        "to_name": "body",
        "type": "labels",
        "value": {"start": s, "end": e, "text": TEXT[s:e], "labels": [label]},
    }
    for n, (s, e, label) in enumerate(OFFSETS)
] + [
    {"from_id": f"e{a}", "to_id": f"e{b}", "type": "relation", "direction": "right", "labels": [x]}
    for a, b, x in LINKS
]
RECORDS = {
    "SpERT": {
        "tokens": WORDS,
        "entities": [{"type": label, "start": s, "end": e} for label, s, e, _ in ENTITIES],
        "relations": [{"type": x, "head": a, "tail": b} for a, b, x in LINKS],
        "orig_id": 7,
    },
    "DyGIE": {
        "doc_key": "d",
        "sentences": [WORDS, WORDS],
        "ner": [[[n, n, "PER"], [n + 2, n + 2, "LOC"], [n + 2, n + 3, "ORG"]] for n in (0, 4)],
        "relations": [
            [[n, n, n + 2, n + 3, "leads"], [n + 2, n + 3, n + 2, n + 2, "in"]] for n in (0, 4)
        ],
    },
    "doccano": {
        "id": 1,
        "text": TEXT,
        "entities": [
            {"id": n, "label": label, "start_offset": s, "end_offset": e}
            for n, (s, e, label) in enumerate(OFFSETS)
        ],
        "relations": [
            {"id": n, "from_id": a, "to_id": b, "type": x} for n, (a, b, x) in enumerate(LINKS)
        ],
    },
    "Label Studio": {"id": 1, "data": {"body": TEXT}, "annotations": [{"result": RESULT}]},
    "Prodigy": {
        "text": TEXT,
        "tokens": [
            {"text": w, "start": TEXT.index(w), "end": TEXT.index(w) + len(w), "id": n}
            for n, w in enumerate(WORDS)
        ],
        "spans": PRODIGY_SPANS,
        "relations": [
            {"head": head["token_end"], "child": child["token_end"], "label": x}
            | {"head_span": head, "child_span": child}
            for head, child, x in ((PRODIGY_SPANS[a], PRODIGY_SPANS[b], x) for a, b, x in LINKS)
        ],
        "answer": "accept",
    },
}
SPERT = RECORDS["SpERT"]["entities"]
BRAT = """\
T1\tPER 0 3\tAda
T2\tLOC 9 14\tLorne
T3\tORG 9 19\tLorne Mill
R1\tleads Arg1:T1 Arg2:T3
R2\tin Arg1:T3 Arg2:T2
"""


@pytest.fixture
def read(tmp_path):
    def examples(content, gold=True, file_format=None, **options):
        (tmp_path / "file").write_text(content if isinstance(content, str) else json.dumps(content))
        arguments = tmp_path / "file", file_format or RelationFormat(), spg.ReadOptions(**options)
        return list(read_examples(*arguments, gold=gold))

    return examples


def written(examples, output=GOLD):
    return "".join(RelationFormat().write(example, output) for example in examples)


def results(*items):
    return {"annotations": [{"result": list(items)}]}


def kept(examples, *added):
    """What `--keep` writes if the model adds these parts."""
    file_format = RelationFormat()
    return "".join(
        file_format.write(
            evolve(e, constraint=spg.Constraint()), (*file_format.given(e).gold, *added)
        )
        for e in examples
    )


def brat(folder, annotations=BRAT, text=TEXT, name="a"):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_bytes(text.encode())
    (folder / f"{name}.ann").write_text(annotations, "utf-8")
    return folder / f"{name}.ann"


@pytest.mark.parametrize("name", RECORDS)
def test_a_layout_is_read_and_written_back(read, name):
    record = RECORDS[name]
    examples = read([record] * 2)
    assert {(e.sentence.words, e.gold) for e in examples} == {(tuple(WORDS), GOLD)}
    assert {e.source.layout.name for e in pickle.loads(pickle.dumps(examples))} == {name}
    assert json.loads(written(read([record] * 2, gold=False))) == [record] * 2
    assert {e.gold for e in read(written(read(record), ENTITIES[:1]))} == {ENTITIES[:1]}


@pytest.mark.parametrize("name", RECORDS)
def test_entities_are_given_or_read_alone(read, name):
    triples = tuple(part[:3] for part in ENTITIES)
    example = read(RECORDS[name], gold=False, file_format=RelationFormat(given_entities=True))[0]
    assert (example.sentence.fields, example.gold) == ({"entities": triples}, None)
    examples = read(RECORDS[name], file_format=EntityFormat())
    assert examples[0].gold == triples
    text = "".join(EntityFormat().write(example, triples[:1]) for example in examples)
    assert read(text)[0].gold == ENTITIES[:1]


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        {"tokens": WORDS},
        {"text": TEXT},
        {"sentences": [WORDS]},
        {"data": {"text": TEXT}},
        {"text": TEXT, "spans": []},
    ],
)
def test_input_without_annotation_gets_it(read, content):
    assert [e.gold for e in read(written(read(content, gold=False)))] == [GOLD]
    [example] = read(content, gold=False)
    assert RelationFormat().given(example).constraint == spg.Constraint()


@pytest.mark.parametrize("name", RECORDS)
def test_scores_are_written_and_do_not_survive(read, name):
    file_format, confidences = RelationFormat(), {"": {GOLD[3]: 0.5}}
    text = "".join(file_format.write_confident(e, GOLD, confidences) for e in read(RECORDS[name]))
    link = ["leads", 0, 3, 0.5, [9, 19]] if name not in ("SpERT", "DyGIE") else None
    link = link or ["leads", 0, 1, 0.5, [2, 4]]
    assert json.loads(text)["confidence"] == ([[link]] * 2 if name == "DyGIE" else [link])
    assert json.loads(written(read(text))) == RECORDS[name]
    ranked = file_format.write_ranked(read(text)[-1], GOLD, 2, -0.5)
    assert json.loads(ranked)["rank"] == 2 and [e.gold for e in read(ranked)] == [GOLD]


def test_links_name_entities_by_their_ids(read):
    record = json.loads(json.dumps(RECORDS["doccano"]).replace('id": 0', 'id": 90'))
    record["entities"].reverse()
    assert read(record)[0].gold == GOLD


@pytest.mark.parametrize(("direction", "count"), [("left", 1), ("bi", 2)])
def test_a_link_of_label_studio_has_a_direction(read, direction, count):
    result = [*RESULT[:3], RESULT[3] | {"direction": direction}]
    annotations = [{"result": []}, {"result": result, "ground_truth": True}]
    [example] = read(RECORDS["Label Studio"] | {"annotations": annotations})
    assert example.gold[3:] == (GOLD[3], Part("leads", 2, 4, (0, 1)))[-count:]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("SpERT", {"relations": [{"type": "x", "head": 0, "tail": 3}]}, "two of the entities"),
        ("SpERT", {"entities": [{"type": "x", "start": 3, "end": 5}]}, "not within the 4 words"),
        ("DyGIE", {"relations": [[[0, 0, 4, 4, "x"]], []]}, "not within the 4 words"),
        ("DyGIE", {"ner": [[]]}, "a list for each sentence"),
        ("DyGIE", {"predicted_ner": [[], []]}, '"ner" and "predicted_ner" may both'),
        ("doccano", {"relations": [{"from_id": 0, "to_id": 1}]}, "needs a label"),
        ("Prodigy", {"relations": [{"head": 0, "child": 2, "label": "x"}]}, "head_span"),
        ("Label Studio", {"annotations": [{"result": [3]}]}, "not in Label Studio's layout"),
        ("SpERT", {"text": TEXT}, "for words, pass --columns words=tokens"),
        (
            "SpERT",
            {"entities": [e | {"id": n} for n, e in enumerate(SPERT, 1)]},
            "not their places",
        ),
        ("DyGIE", {"relations": None}, 'no list "relations"'),
        ("Label Studio", results(*RESULT[:3], RESULT[3] | {"labels": []}), "e0 to e2 has no label"),
        ("Label Studio", results(RESULT[0] | {"type": "hypertextlabels"}), "only labels can"),
        (None, {"text": TEXT, "label": OFFSETS, "annotation_id": 1}, 'no list "relations"'),
    ],
)
def test_a_fault_is_refused(read, name, change, cause):
    with pytest.raises(spg.InputError, match=f"file:1: .*{cause}"):
        read(RECORDS.get(name, {}) | change)


def test_brat_is_read_and_written_back(tmp_path):
    notes = "#1\tAnnotatorNotes T1\tthe owner\nA1\tNegation T1\n"
    [example] = read_examples(brat(tmp_path, BRAT + notes), RelationFormat())
    assert (example.gold, written([example])) == (GOLD, BRAT)
    [example] = read_examples(brat(tmp_path, BRAT + "*\tsame T2 T3\n"), RelationFormat())
    assert set(example.gold) == {*GOLD, Part("same", 2, 3, (2, 4))}


def test_an_empty_document_of_brat_is_passed_over(tmp_path):
    brat(tmp_path)
    brat(tmp_path, "", "\n", "b")
    assert [example.gold for example in read_examples(tmp_path, RelationFormat())] == [GOLD]
    with pytest.raises(spg.InputError):
        list(read_examples(brat(tmp_path, BRAT, "", "c"), RelationFormat()))


def test_a_span_of_brat_may_cross_a_line_but_no_word(tmp_path):
    pieces = BRAT.replace("9 19", "9 14;16 20")
    [example] = read_examples(
        brat(tmp_path, pieces, TEXT.replace("e M", "e\r\nM")), RelationFormat()
    )
    assert (example.gold, written([example])) == (GOLD, pieces)
    with pytest.raises(spg.InputError, match="T1 is discontinuous"):
        list(read_examples(brat(tmp_path, "T1\tX 0 3;9 14\tAda Lorne\n"), RelationFormat()))
    (tmp_path / "a.txt").unlink()
    with pytest.raises(spg.InputError, match=r"need their text.*a\.txt"):
        list(read_examples(tmp_path / "a.ann", RelationFormat()))


def test_the_recogniser_trains_on_brat_and_writes_it(cli, tmp_path):
    for name in "abcd":
        brat(tmp_path / "train", name=name)
    empty = brat(tmp_path / "train", "", "Rain fell", "e")
    assert {f.suffix for f in find_splits(tmp_path / "train", EntityFormat()).train} == {".ann"}
    run = "--data", tmp_path / "train", "--out", tmp_path / "run", "--epochs", 1
    status, _, error = cli("train", "--task", "seq.ner", *run, *flags(SMALL_FLAT))
    assert status == 0 and ".ann: brat" in error
    predicted = brat(tmp_path / "out", "", "Rain fell")
    assert cli("predict", tmp_path / "run", empty, "-o", predicted)[0] == 0
    assert spg.score("seq.ner", empty, predicted)["sentences"] == 1
    several = cli("predict", tmp_path / "run", tmp_path / "train", "-o", tmp_path / "all")
    assert several[0] == 0 and len(list((tmp_path / "all").glob("*.ann"))) == 5


@pytest.mark.parametrize(("corpus", "size"), [("conll04", 231), ("scierc", 275)])
def test_sperts_corpora_are_read_whole(corpora, read, corpus, size):
    records = json.loads((path := corpora / corpus / f"{corpus}_dev.json").read_text())
    examples = list(read_examples(path, RelationFormat()))
    assert len(examples) == size
    for example, record in zip(examples, records, strict=True):
        spans = [(entity["start"], entity["end"]) for entity in record["entities"]]
        links = {(r["type"], *spans[r["head"]], spans[r["tail"]]) for r in record["relations"]}
        assert {part for part in example.gold if part.anchor} == links
    assert read("".join(RelationFormat().write(e, e.gold) for e in examples)) == examples


def test_a_text_beside_the_words_changes_nothing(read):
    [example] = read(RECORDS["SpERT"] | {"text": TEXT}, columns="words=tokens")
    assert example.gold == GOLD
    for record in RECORDS["DyGIE"], {k: v for k, v in RECORDS["DyGIE"].items() if k != "doc_key"}:
        assert json.loads(written(read(record | {"text": TEXT}))) == record | {"text": TEXT}


def test_an_entity_without_an_id_does_not_make_the_others_places(read):
    record = json.loads(
        re.sub(r'id": (\d)', lambda m: f'id": {int(m[1]) + 1}', json.dumps(RECORDS["doccano"]))
    )
    record["entities"].append({"label": "ACT", "start_offset": 4, "end_offset": 8})
    assert set(read(record)[0].gold) == {*GOLD, Part("ACT", 1, 2)}


def test_dygies_scores_stay_where_nothing_was_predicted(read):
    record = RECORDS["DyGIE"] | {"predicted_ner": [[[0, 0, "PER", 9.1, 0.99]], []]}
    text = written(read(record, columns="entities=ner"), ENTITIES[:1])
    assert json.loads(text)["predicted_ner"] == record["predicted_ner"]


def test_entities_inside_a_word_are_scored_and_kept_as_they_are(read, tmp_path):
    def record(*edges):
        spans = [
            {"id": 7 + n, "label": "P", "start_offset": a, "end_offset": b}
            for n, (a, b) in enumerate(edges)
        ]
        link = {"id": 0, "from_id": 7, "to_id": 8, "type": "fused"}
        return {"text": "GSTPrP binds", "entities": spans, "relations": [link]}

    exact, wider = record((0, 3), (3, 6)), record((0, 6), (3, 6))
    for name, own in ("exact", exact), ("wider", wider):
        (tmp_path / name).write_text(json.dumps(own))
    for other, scores in ("exact", (100, 100)), ("wider", (50, 0)):
        found = spg.score("sem.relations", tmp_path / "exact", tmp_path / other)
        assert (found["entity_f1"], found["relation_f1"]) == scores
    assert json.loads(kept(read(exact, gold=False))) == exact
    [example] = read(exact, gold=False, file_format=RelationFormat(given_entities=True))
    assert json.loads(written([example], [Part("P", 0, 1)])) == exact | {"relations": []}
    [example] = pickle.loads(pickle.dumps(read(exact)))
    assert read(written([example], example.gold)) == [example]


@pytest.mark.parametrize("name", RECORDS)
def test_what_is_kept_stays_beside_what_is_added(read, name):
    added = Part("ACT", 1, 2), Part("by", 1, 2, (0, 1))
    assert json.loads(kept(read(RECORDS[name], gold=False))) == RECORDS[name]
    text = kept(read(RECORDS[name], gold=False), *added)
    assert {frozenset(e.gold) for e in read(text)} == {frozenset(GOLD + added)}


def test_keeping_loses_nothing_that_people_marked(read, tmp_path):
    record = RECORDS["SpERT"] | {"entities": [SPERT[0] | {"kb": "Q1"}, *SPERT[1:]]}
    assert json.loads(kept(read(record, gold=False))) == record
    topic = {"id": "c", "from_name": "topic", "type": "choices", "value": {"choices": ["Work"]}}
    task = RECORDS["Label Studio"] | results(RESULT[0] | {"from_name": "who"}, *RESULT[1:], topic)
    assert json.loads(kept(read(task, gold=False))) == task
    with pytest.raises(spg.InputError, match="has 2 annotations"):
        kept(read(task | {"annotations": task["annotations"] * 2}, gold=False))
    assert kept(read_examples(brat(tmp_path), RelationFormat(), gold=False)) == BRAT


def test_a_relation_of_brat_needs_two_entities(tmp_path):
    event = "E1\tRun:T1\nR3\tcauses Arg1:T2 Arg2:E1\n"
    [example] = read_examples(brat(tmp_path, BRAT + event), RelationFormat())
    assert example.gold == GOLD
    with pytest.raises(spg.InputError, match="needs two arguments"):
        list(read_examples(brat(tmp_path, BRAT + "R3\tin Arg1:T1\n"), RelationFormat()))


def test_sperts_folder_has_files_that_are_no_split(tmp_path):
    for name in "train", "dev", "test", "train_dev", "train-and-val", "types":
        (tmp_path / f"ade_{name}.json").touch()
    splits = find_splits(tmp_path, RelationFormat())
    assert [file.name for file in splits.train + splits.dev] == ["ade_train.json", "ade_dev.json"]

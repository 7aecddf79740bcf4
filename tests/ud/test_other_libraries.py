"""spg inside spaCy, and inside Hugging Face's datasets."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

import spg

TIMEOUT = 120


def spacy_with(model, *before):
    import spacy

    nlp = spacy.blank("en")
    for name in before:
        nlp.add_pipe(name)
    nlp.add_pipe("spg", config={"model": list(map(str, model))})
    return nlp


def sentences_of(doc):
    return [[token for token in sentence if not token.is_space] for sentence in doc.sents]


def run(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_component_annotates_spacys_own_tokens(pipeline, span_models, text):
    nlp = spacy_with([pipeline, *span_models.values()])
    doc = nlp(text)
    assert [token.text for token in doc] == [token.text for token in nlp.make_doc(text)]
    sentences = sentences_of(doc)
    assert len(sentences) == len(spg.load(pipeline)(text))
    words = [[token.text for token in sentence] for sentence in sentences]
    for tokens, tree in zip(sentences, spg.load(pipeline).predict(words), strict=True):
        heads = [0 if t.head == t else tokens.index(t.head) + 1 for t in tokens]
        assert tuple(heads) == tree.heads
        found = [(t.dep_, t.pos_, t.lemma_, str(t.morph) or "_") for t in tokens]
        assert found == list(zip(tree.labels, tree.upos, tree.lemma, tree.feats, strict=True))
    entities = zip(sentences, spg.load(span_models["seq.ner"]).predict(words), strict=True)
    expected = [(e.label, own[e.start].i, own[e.end - 1].i + 1) for own, es in entities for e in es]
    assert [(span.label_, span.start, span.end) for span in doc.ents] == expected != []
    [clusters] = spg.load(span_models["sem.coref"]).predict([words])
    assert len({span.id_ for span in doc.spans["mentions"]}) == len(clusters)
    assert doc.spans["phrases"] and doc.spans["roles"]


def test_pipe_batches_and_gives_the_same(parser, text, monkeypatch):
    nlp, texts = spacy_with([parser]), [text, "", " \n ", "Owls sleep. Do they?", text[:30]]
    alone = [nlp(own).to_json() for own in texts]
    assert [len(sentence) for sentence in nlp(texts[3]).sents] == [3, 3]
    calls, encoder = [], nlp.get_pipe("spg").spg_model.network.encoder
    encoder.register_forward_hook(lambda *_: calls.append(1))
    assert [doc.to_json() for doc in nlp.pipe(texts)] == alone and len(calls) == 1


def test_earlier_components_keep_their_sentences_and_entities(pipeline, span_models, text):
    nlp = spacy_with([pipeline, span_models["seq.ner"]], "sentencizer", "entity_ruler")
    name = spacy_with([pipeline, span_models["seq.ner"]])(text).ents[0][0].text
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "MINE", "pattern": name}])
    doc = nlp(text)
    assert doc.ents[0].label_ == "MINE" and len(doc.ents) > 1
    with nlp.select_pipes(disable="spg"):
        expected = [own[0].i for own in sentences_of(nlp(text)) if own]
    assert [own[0].i for own in sentences_of(doc)] == expected


def test_sentences_are_set_wherever_they_are_open(span_models):
    nlp = spacy_with([span_models["seq.ner"]])
    doc = nlp.make_doc("Wait Ada won. Alan lost. They left.")
    doc[1].is_sent_start, doc[7].is_sent_start = True, False
    assert [own.text for own in nlp(doc).sents] == ["Wait", "Ada won.", "Alan lost. They left."]
    assert nlp("Ada saw Alan\n" * 3500).has_annotation("ENT_IOB")


def test_bytes_and_pickles_hold_the_model(parser, text, tmp_path):
    expected, folder = spacy_with([parser])(text).to_json(), tmp_path / "model"
    shutil.copytree(parser, folder)
    data, pickled = spacy_with([folder]).to_bytes(), pickle.dumps(spacy_with([folder]))
    shutil.rmtree(folder)
    for nlp in (spacy_with([folder]).from_bytes(data), pickle.loads(pickled)):
        assert nlp(text).to_json() == expected


def test_a_saved_pipeline_stands_alone_and_runs_in_two_processes(pipeline, text, tmp_path):
    nlp = spacy_with([shutil.copytree(pipeline, tmp_path / "model")])
    nlp.to_disk(tmp_path / "nlp")
    shutil.rmtree(tmp_path / "model")
    script = """
import json, sys, spacy, torch
torch.set_num_threads(2)
torch.ones(512, 512) @ torch.ones(512, 512) + 1  # The parent has started its threads.
nlp = spacy.load(sys.argv[1])
docs = nlp.pipe([sys.argv[2] * 40] * 4, n_process=2, batch_size=1)
print(json.dumps([doc.to_json() for doc in docs]))
"""
    assert run(script, tmp_path / "nlp", text) == [nlp(text * 40).to_json()] * 4


def test_the_component_needs_a_model():
    import spacy

    with pytest.raises(spg.SpgError, match="name a model"):
        spacy.blank("en").add_pipe("spg")


def test_datasets_maps_a_model_in_two_processes(pipeline, span_models, text):
    script = """
import json, sys, datasets, spg, torch
torch.set_num_threads(2)
nlp = spg.load(sys.argv[1:3])
nlp(sys.argv[3] * 40)  # The parent has started its threads.

def annotate(batch):
    return {"spg": [json.dumps(document.to_dict()) for document in nlp.predict(batch["text"])]}

data = datasets.Dataset.from_dict({"text": ["", sys.argv[3] * 40] * 2})
print(json.dumps([json.loads(row["spg"]) for row in data.map(annotate, batched=True, num_proc=2)]))
"""
    nlp = spg.load(models := [pipeline, span_models["seq.ner"]])
    assert run(script, *models, text) == [nlp(own).to_dict() for own in ("", text * 40)] * 2

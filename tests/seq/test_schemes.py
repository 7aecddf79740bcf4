"""Entities and their scores, against seqeval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics, scheme
from seqeval.metrics.sequence_labeling import get_entities

import spg
from spg.data import read_examples
from spg_seq import Entity
from spg_seq.entities import EntityScores
from spg_seq.entity_files import EntityFormat
from spg_seq.schemes import decode, detect, encode

TAGS = ["O", "O", *(f"{mark}-{label}" for mark in "BIES" for label in ("PER", "creative-work"))]
any_tags = st.lists(st.sampled_from(TAGS), min_size=1, max_size=8)
ENTITIES = Entity("PER", 0, 2), Entity("PER", 2, 3), Entity("LOC", 3, 4), Entity("LOC", 5, 8)
SPELLINGS = {
    "iob1": "I-PER I-PER B-PER I-LOC O I-LOC I-LOC I-LOC",
    "iob2": "B-PER I-PER B-PER B-LOC O B-LOC I-LOC I-LOC",
    "bioes": "B-PER E-PER S-PER S-LOC O B-LOC I-LOC E-LOC",
    "bilou": "B-PER L-PER U-PER U-LOC O B-LOC I-LOC L-LOC",
    "bmes": "B-PER E-PER S-PER S-LOC O B-LOC M-LOC E-LOC",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_scheme_spells_the_same_entities(name):
    tags = SPELLINGS[name].split()
    assert (encode(ENTITIES, 8, name), decode(tags), detect([tags])) == (tags, ENTITIES, name)


def test_io_cannot_part_neighbours_of_one_type():
    assert encode(ENTITIES, 8, "io") == ["I-PER"] * 3 + ["I-LOC", "O"] + ["I-LOC"] * 3


@given(any_tags)
def test_even_ill_formed_tags_are_read_as_seqeval_reads_them(tags):
    assert [(label, start, end - 1) for label, start, end in decode(tags)] == get_entities(tags)


@given(any_tags)
def test_written_tags_are_strictly_well_formed(tags):
    entities = decode(tags)
    assert decode(encode(entities, len(tags), "iob1")) == entities
    for name, strict in ("iob2", scheme.IOB2), ("bioes", scheme.IOBES), ("bilou", scheme.BILOU):
        found = scheme.Tokens(encode(entities, len(tags), name), strict).entities
        assert tuple((entity.tag, entity.start, entity.end) for entity in found) == entities


def test_scores_of_files_agree_with_seqeval(tmp_path):
    rng = np.random.default_rng(0)
    gold = [rng.choice(TAGS, rng.integers(1, 9)).tolist() for _ in range(200)]
    guess = [[t if rng.random() < 0.8 else str(rng.choice(TAGS)) for t in tags] for tags in gold]
    for name, corpus in ("gold", gold), ("guess", guess):
        sentences = ("".join(f"word {tag}\n" for tag in tags) for tags in corpus)
        (tmp_path / name).write_text("\n".join(sentences))
    scores = spg.score("seq.ner", tmp_path / "gold", tmp_path / "guess")
    for key in "precision", "recall", "f1":
        assert scores[key] == pytest.approx(100 * getattr(metrics, f"{key}_score")(gold, guess))
    assert scores["sentences"] == 200


def test_no_entities_score_zero_as_in_seqeval():
    assert set(EntityScores().scores([0, 0, 0]).values()) == {0}


def test_a_real_corpus_is_read_as_seqeval_reads_it_and_written_back_unchanged(corpora):
    path = corpora / "da_ner/da_ddt-ud-dev.iob2"
    text, examples = path.read_text("utf-8"), list(read_examples(path, EntityFormat()))
    tags = [line.split("\t")[2] if line[:1].isdigit() else "O" for line in text.split("\n")]
    assert sum(len(example.gold) for example in examples) == len(get_entities(tags))
    assert "".join(EntityFormat().write(example, example.gold) for example in examples) == text

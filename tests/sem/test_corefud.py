"""CorefUD files, against udapi's reading of them."""

import re

import pytest
import udapi

import spg
from spg.data import read_examples
from spg_sem.coref.files import CorefFormat
from support import SMALL_FLAT

DOCUMENT = """\
# newdoc id = mill
# global.Entity = eid-etype-head-other
# sent_id = mill-1
# text = Ana vio al perro gris.
1 Ana Ana PROPN _ _ 2 nsubj 2:nsubj Entity=(e1-person-1)
2 vio ver VERB _ _ 0 root 0:root _
3-4 al _ _ _ _ _ _ _ _
3 a a ADP _ _ 5 case 5:case _
4 el el DET _ _ 5 det 5:det Entity=(e2-animal-2(e3[1/2]-animal-1)
5 perro perro NOUN _ _ 2 obj 2:obj Bridge=e1<e2|Gloss=dog
6 gris gris ADJ _ _ 5 amod 5:amod Entity=(e3[2/2]-animal-1)e2)|SpaceAfter=No
7 . . PUNCT _ _ 2 punct 2:punct _

# sent_id = mill-2
# text = Sonrió
0.1 _ _ PRON _ _ _ _ 1:nsubj Entity=(e1-person-1)
1 Sonrió sonreír VERB _ _ 0 root 0:root _

"""
DOCUMENT = re.sub(r"(?m)^\d.*", lambda row: row[0].replace(" ", "\t"), DOCUMENT)
TWO = DOCUMENT + re.sub(r"\be(\d)", r"f\1", DOCUMENT).replace("mill", "farm")
GOLD = (((0, 1), (7, 8)), ((3, 6),), ((3, 6, 4, 5),))
OUTPUT = (((0, 1), (3, 5)), ((3, 6), (7, 8)))


def without_mentions(text):
    text = re.sub(r"# global.Entity.*\n|(Entity|Bridge)=[^|\n]*\|", "", text)
    return re.sub("Entity=.*", "_", text)


@pytest.fixture
def read(tmp_path):
    def examples(text, gold=True):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return list(read_examples(tmp_path / "file", CorefFormat(), gold=gold))

    return examples


def test_empty_nodes_and_discontinuous_mentions_are_read_and_written_back(read):
    examples = read(TWO)
    assert [example.gold for example in examples] == [GOLD] * 2
    assert examples[0].sentence.bounds() == [(0, 7), (7, 9)]
    assert "".join(CorefFormat().write(example, GOLD) for example in examples) == TWO


def test_conllu_without_comments_is_told_from_text(read):
    [rows] = read("1\twho\t_\tPRON\t_\tPronType=Int,Rel\t0\troot\t_\tEntity=(e1)\n")
    [text] = read("1 of the ten cats ran to the barn .\n", gold=False)
    assert (rows.gold, len(text.sentence)) == ((((0, 1),),), 10)


def test_the_header_says_which_field_is_the_id(read):
    text = re.sub(r"\((e[^-]+)-(\w+)", r"(\2-\1", DOCUMENT).replace("eid-etype", "entity-GRP")
    assert read(text)[0].gold == GOLD


@pytest.mark.parametrize("text", [TWO, without_mentions(TWO)])
def test_udapi_reads_a_prediction_and_nothing_else_changes(read, text):
    written = "".join(CorefFormat().write(example, OUTPUT) for example in read(text, gold=False))
    assert without_mentions(written) == without_mentions(TWO)
    assert [example.gold for example in read(written)] == [OUTPUT] * 2
    (document := udapi.Document()).from_conllu_string(written)
    found = [
        [(" ".join(word.form for word in m.words), m.head.form) for m in entity.mentions]
        for entity in document.coref_entities
    ]
    entities = [("Ana", "Ana"), ("el perro", "perro")], [("el perro gris", "perro"), ("_", "_")]
    assert found == [*entities, *entities]


def test_ranks_are_documents_of_their_own_and_do_not_survive(read):
    [example] = read(DOCUMENT.partition("other\n")[2], gold=False)
    ranked = "".join(CorefFormat().write_ranked(example, OUTPUT, n, -1.0) for n in (1, 2))
    assert len(set(re.findall("# sent_id.*", ranked))) == 4
    again = [CorefFormat().write(example, ()) for example in read(ranked, gold=False)]
    assert [("# rank" in text, "Entity=" in text) for text in again] == [(False, False)] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1)e2)", "1)", "never closed"),
        ("(e3[1/2]-animal-1)", "", "lacks its earlier pieces"),
        ("(e3[2/2]-animal-1)", "", "lacks its last piece"),
        ("(e1-person-1)", "e1", "is not like"),
        ("Entity=(e1-person-1)", "(1)", "--columns words=2,clusters=10"),
    ],
)
def test_a_fault_is_refused(read, old, new, cause):
    with pytest.raises(spg.InputError, match=cause):
        read(DOCUMENT.replace(old, new))


@pytest.mark.parametrize("mentions", ["predicted", "given"])
def test_a_model_is_trained_and_its_prediction_is_scored(tmp_path, mentions):
    (path := tmp_path / "train.conllu").write_text(TWO, encoding="utf-8")
    settings = SMALL_FLAT | {"epochs": 1, "mentions": mentions}
    model = spg.train("sem.coref", train=path, dev=path, out=tmp_path / "run", **settings)
    model.predict_file(path, tmp_path / "out")
    assert spg.score("sem.coref", path, tmp_path / "out") == model.evaluate(path)

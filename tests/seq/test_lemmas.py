from hypothesis import given
from hypothesis import strategies as st

import spg
from spg.data import ConllColumn
from spg_seq import TagFormat
from spg_seq.edit_scripts import ScriptIndex, learned_scripts
from support import SMALL_BILSTM

WORDS = st.text("abAİßé'", min_size=1, max_size=6)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=8))
def test_every_training_lemma_can_be_built(pairs):
    index = ScriptIndex(learned_scripts(pairs))
    for word, lemma in pairs:
        assert lemma in dict(index.applied(word)).values()
        assert index.applied(word)[0][0] == 0


def test_a_script_applies_only_where_its_ends_match():
    index = ScriptIndex(learned_scripts([("Ponies", "pony"), ("gesagt", "sagen"), ("is", "be")]))

    def lemmas(word):
        return set(dict(index.applied(word)).values())

    assert lemmas("FLIES") == {"flies", "FLIES", "fly"}
    assert lemmas("gefragt") == {"gefragt", "fragen"}
    assert lemmas("this") == {"this"}
    assert lemmas("Is") == {"is", "Is", "be"}


def test_a_model_lemmatises_unseen_words_and_changes_one_column(tmp_path):
    settings = SMALL_BILSTM | {"spelling_width": 16, "epochs": 4, "learning_rate": 0.03}
    model = spg.train("seq.lemma", out=tmp_path / "run", train_limit=200, **settings)
    words = "The green gadgets will jumped Holt .".split()
    assert model.predict([words]) == ["the green gadget will jump Holt .".split()]
    (file := tmp_path / "in.conllu").write_text("1\totters\tx\tNOUN\t_\t_\t0\troot\t_\tA=b\n\n")
    model.predict_file(file, tmp_path / "out")
    assert (tmp_path / "out").read_text() == file.read_text().replace("\tx\t", "\totter\t")
    model.predict_file(file, tmp_path / "kept", keep=True)
    assert next(spg.data.read_examples(tmp_path / "kept", TagFormat(ConllColumn.LEMMA))).gold == (
        "x",
    )

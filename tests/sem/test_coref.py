"""The coreference task: its MDP, its oracle and its models."""

import json

import numpy as np
import pytest
from PIL import ImageColor

import spg
from spg import Example, Sentence
from spg.data import read_examples
from spg.drawing import ERROR_COLOUR, GOLD_COLOUR
from spg_sem import Mention
from spg_sem.coref.clusters import grouped
from spg_sem.coref.document import Document
from spg_sem.coref.files import CorefFormat, with_mentions
from spg_sem.coref.mdp import Resolver
from spg_sem.coref.memory import CLUSTERS
from spg_sem.coref.oracle import CorefOracle
from spg_sem.coref.task import CorefOptions, CorefTask
from support import SMALL_BILSTM, SMALL_FLAT

STORY = [
    ["Ada", "Holt", "met", "the", "king", "in", "Oslo", "."],
    ["later", "Ada", "thanked", "him", "."],
]
RESOLVED = [
    [Mention(0, 2, "Ada Holt"), Mention(9, 10, "Ada")],
    [Mention(3, 5, "the king"), Mention(11, 12, "him")],
    [Mention(6, 7, "Oslo")],
]
GOLD = tuple(tuple(mention[:2] for mention in cluster) for cluster in RESOLVED)


def resolver(candidates=20, singletons=True):
    return Resolver(["he", "her"], singletons, True, candidates)


def after(mdp, example, names):
    state = mdp.start([example.sentence])
    columns = [mdp.action_name(state, 0, action) for action in range(mdp.legal(state).shape[1])]
    for name in names.split():
        assert mdp.legal(state)[0, columns.index(name)]
        mdp.advance(state, np.array([columns.index(name)]))
    return state, np.array(columns)


def free_actions(example, names):
    oracle = CorefOracle(mdp := resolver())
    state, columns = after(mdp, example, names)
    costs = oracle.costs(state, oracle.targets([example]))[0]
    return columns[mdp.legal(state)[0] & (costs == 0)].tolist()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    settings = SMALL_BILSTM | {"hidden": 32, "lstm_width": 16, "word_width": 16, "dropout": 0}
    settings |= {"epochs": 5, "learning_rate": 0.02, "hidden_dropout": 0, "word_dropout": 0}
    out = tmp_path_factory.mktemp("coref") / "run"
    return spg.train("sem.coref", out=out, **settings), out


@pytest.mark.parametrize("mentions", ["predicted", "given"])
def test_it_passes_the_checks(mentions, tmp_path):
    text = "".join(CorefFormat().write(e, e.gold) for e in CorefTask().sample()[:8])
    (tmp_path / "data").write_text(text)
    results = spg.check(CorefTask, tmp_path / "data", mentions=mentions, candidates=3, **SMALL_FLAT)
    assert {name for name, status in results.items() if status != "ok"} == {"exact", "loss"}


def test_mentions_nest_at_either_end():
    words = ["his", "wife", "'s", "love", "of", "him"]
    example = Example(Sentence(words), (((0, 1), (5, 6)), ((0, 2),), ((0, 6),)))
    names = "OPEN EXTEND EXTEND SHIFT SHIFT SHIFT OPEN CLOSE CLOSE NEW NEW NEW JOIN-3"
    state, columns = after(mdp := resolver(), example, names)
    assert mdp.output(state, [example.sentence]) == [example.gold]
    assert columns[CorefOracle(mdp).path(example)].tolist() == names.split()


def test_the_oracle_recovers_from_mistakes():
    example = Example(Sentence(["Ada", "saw", "her", "cat"]), (((0, 1), (2, 3)), ((2, 4),)))
    assert free_actions(example, "OPEN CLOSE OPEN") == ["SHIFT"]  # A wrong start is left open.
    found = "OPEN CLOSE OPEN CLOSE OPEN EXTEND CLOSE NEW"
    assert free_actions(example, found) == ["NEW"]  # "saw" is no mention.
    assert free_actions(example, found + " NEW") == ["JOIN-2"]
    assert free_actions(example, found + " JOIN-1") == ["JOIN-1"]


def test_crossing_mentions_are_counted_unless_they_are_given():
    example = Example(Sentence("abcd"), (((0, 3),), ((1, 4),)))
    CorefTask().select([example, with_mentions(example, [(0, 3), (1, 4)])], tally := spg.Tally())
    assert tally.counts.total() == 1
    assert not CorefOracle(resolver()).reachable(example)


def test_singletons_are_dropped_if_training_had_none_and_they_were_not_given():
    example, oracle = Example(Sentence.document(STORY), GOLD), CorefOracle(resolver(20, False))
    assert oracle.nearest(example) == GOLD[:2]
    assert oracle.nearest(with_mentions(example, sum(GOLD, ()))) == GOLD


def test_a_long_document_keeps_its_large_and_its_matching_clusters_in_a_bounded_memory():
    words = [f"w{number}" for number in range(3 * CLUSTERS)]
    words[:40] = ["Ada"] * 40
    words[-60], words[-2], words[-1] = "Oslo", "Oslo", "Ada"
    gold = grouped(((n, n + 1), word) for n, word in enumerate(words))
    example = with_mentions(Example(Sentence(words), gold), sum(gold, ()))
    mdp = resolver(candidates=8)
    state = mdp.start([example.sentence])
    for action in CorefOracle(mdp).path(example):
        mdp.advance(state, np.array([action]))
    assert mdp.output(state, [example.sentence]) == [gold]
    assert len(state.phase[0].memory) == CLUSTERS


@pytest.mark.parametrize(
    ("text", "passages"),
    [
        ("a “ b \u2018 c \u2019 ” d", "01111122"),
        ("a „ b “ c", "01122"),
        ("a » b « c « d »", "01122334"),
        ("boys ' hats : ' b ' c", "00001122"),
        ('" a | " b " c | d "', "11112222"),
    ],
)
def test_quotations_are_numbered(text, passages):
    document = Sentence.document(part.split() for part in text.split("|"))
    assert Document(document, {}).passages == list(map(int, passages))


def test_litbanks_antecedents_are_nearly_always_on_offer(corpora):
    oracle = CorefOracle(resolver(CorefOptions().candidates))
    examples = list(read_examples(corpora / "litbank" / "litbank-dev.conll.xz", CorefFormat(True)))
    links = sum(len(cluster) - 1 for e in examples for cluster in e.gold)
    assert sum(len(cluster) - 1 for e in examples for cluster in oracle.nearest(e)) > 0.99 * links


def test_a_model_resolves_documents_from_python_and_from_text(model, cli, tmp_path):
    assert model[0].predict([STORY]) == [RESOLVED]
    (tmp_path / "text").write_text("\n".join(map(" ".join, STORY)))
    status, out, _ = cli("predict", model[1], tmp_path / "text")
    assert status == 0
    assert json.loads(out)["clusters"] == [[[0, 1], [9, 9]], [[3, 4], [11, 11]], [[6, 6]]]


@pytest.mark.parametrize(
    ("flags", "keys"), [(["--confidence"], {"confidence"}), (["--nbest", 2], {"rank", "log_prob"})]
)
def test_scores_are_json_keys_and_replace_old_ones(model, cli, tmp_path, flags, keys):
    (tmp_path / "old").write_text(json.dumps({"sentences": STORY, "confidence": 7, "rank": 7}))
    status, out, _ = cli("predict", model[1], tmp_path / "old", *flags)
    best, *_ = map(json.loads, out.splitlines())
    assert (status, best.keys() - {"sentences", "clusters"}) == (0, keys)
    if "confidence" in keys:
        assert list(map(len, best["confidence"])) == [2, 2, 1]
        assert 0.5 < best["confidence"][0][0] <= 1


def test_a_trace_gives_each_sentence_of_a_document_a_line(model, tmp_path):
    (file := tmp_path / "story.txt").write_text("Ann slept .\nShe woke .\n")
    assert str(spg.trace(model[0], file)).startswith("Ann slept .\nShe woke .\n\n  1  ")


def test_any_model_takes_given_mentions(model):
    def given(spans):
        return model[0].predict([Sentence.document(STORY, fields={"mentions": spans})])[0]

    assert given([[11, 12], (3, 5)]) == [RESOLVED[1]]
    assert given([]) == []
    with pytest.raises(spg.SpgError, match=r"13 words, and \(3, 14\) is none"):
        given([(3, 14)])


def test_a_model_that_never_learned_to_find_mentions_refuses_to(tmp_path):
    settings = SMALL_FLAT | {"mentions": "given", "epochs": 0, "train_limit": 4}
    with pytest.raises(spg.SpgError, match="cannot find mentions"):
        spg.train("sem.coref", out=tmp_path, **settings).predict([STORY])


def test_init_learns_to_keep_singletons_and_changes_nothing_else(tmp_path):
    example = Example(Sentence.document(STORY))
    (tmp_path / "linked").write_text(CorefFormat().write(example, GOLD[:2]) * 2)
    old = spg.train(
        "sem.coref", data=tmp_path / "linked", epochs=0, out=tmp_path / "old", **SMALL_FLAT
    )
    new = spg.train(
        "sem.coref", init=tmp_path / "old", epochs=0, train_limit=9, out=tmp_path / "new"
    )
    assert (old.network.mdp.keeps_singletons, new.network.mdp.keeps_singletons) == (False, True)
    given = Sentence.document(STORY, fields={"mentions": list(sum(GOLD, ()))})
    [(output, log_prob)] = old.nbest([given], 1)[0]
    assert new.nbest([given], 1) == [[(output, pytest.approx(log_prob))]]


def test_a_picture_marks_errors_and_shows_only_the_beginning():
    def colours(output):
        image = CorefTask().draw(Example(Sentence.document(STORY * 500), GOLD), output)
        assert image.height < 600
        return {colour for _, colour in image.getcolors(100_000)}

    marks = {ImageColor.getrgb(ERROR_COLOUR), ImageColor.getrgb(GOLD_COLOUR)}
    assert not marks & colours(GOLD)
    assert marks <= colours((tuple(sorted(GOLD[0] + GOLD[1])), GOLD[2]))

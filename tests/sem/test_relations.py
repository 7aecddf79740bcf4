"""The relation extractor's MDP, oracle and scores, and all that the core gives a trained one."""

import json
import random
from itertools import combinations

import numpy as np
import pytest
from PIL import ImageColor

import spg
from spg import Constraint, Example, Part, Sentence
from spg.drawing import ERROR_COLOUR
from spg.rollout import Walk, roll_out
from spg_sem.relations.files import in_order
from spg_sem.relations.task import RelationOptions, RelationsTask
from support import SMALL_BILSTM, refusal

TASK = RelationsTask()
TEXT = "Ada runs Lorne Mill."
WORDS = ["Ada", "runs", "Lorne", "Mill", "."]
ENTITIES = Part("PER", 0, 1), Part("LOC", 2, 3), Part("ORG", 2, 4)
LINKS = Part("leads", 0, 1, (2, 4)), Part("works_for", 0, 1, (2, 4)), Part("based_in", 2, 4, (2, 3))
QUICK = SMALL_BILSTM | {"hidden": 32, "lstm_width": 16, "optimizer": "adamw", "weight_decay": 0.0}
QUICK |= {"dropout": 0.0, "word_dropout": 0.0, "hidden_dropout": 0.0, "learning_rate": 0.02}


def system(depth=2, longest=2, most=2, types="A", labels="r", **options):
    task = RelationsTask(RelationOptions(**options))
    limits = {"depth": depth, "longest": longest, "most": most}
    mdp = task.mdp({"types": list(types), "labels": list(labels), **limits})
    return mdp, task.oracle(mdp)


def outputs(mdp, sentence, allowed=lambda state: True):
    """The output of every trajectory."""
    state, found = mdp.start([sentence]), []
    while True:
        finished = mdp.finished(state)
        found += mdp.output(state.take(np.flatnonzero(finished)), [sentence])
        rows, actions = (mdp.legal(state) & allowed(state) & ~finished[:, None]).nonzero()
        if not len(rows):
            return found
        mdp.advance(state := state.take(rows), actions)


def built(mdp, oracle, example):
    rollout = roll_out(mdp, [example.sentence], Walk([0], scripts=[oracle.path(example)]))
    return mdp.output(rollout.final, [example.sentence])[0]


def subsets(items, most):
    return [own for size in range(most + 1) for own in combinations(items, size)]


def graphs(words, depth, longest, most, reach, symmetric):
    """Every output within the limits, from their definitions."""
    spans = [(a, b) for a, b in combinations(range(words + 1), 2) if b - a <= longest]
    for own in subsets(spans, len(spans)):
        if all(sum(a <= word < b for a, b in own) <= depth for word in range(words)):
            found = [[Part("A", *span) for span in own]]
            for (m, one), (n, other) in combinations(enumerate(own), 2):
                ways = [Part("r", *one, other), Part("r", *other, one)][: 2 - bool(symmetric)]
                choices = subsets(ways, most * (n - m <= reach))
                found = [[*parts, *links] for parts in found for links in choices]
            yield from map(in_order, found)


@pytest.mark.parametrize(
    ("depth", "longest", "most", "reach", "symmetric"),
    [(1, 3, 2, 2, ""), (2, 2, 1, 1, ""), (3, 3, 1, 1, "r"), (2, 3, 2, 2, "r")],
)
def test_each_output_has_one_derivation_which_the_oracle_knows(
    depth, longest, most, reach, symmetric
):
    mdp, oracle = system(depth, longest, most, reach=reach, symmetric=symmetric)
    found = outputs(mdp, sentence := Sentence("abc"))
    assert len(set(found)) == len(found)
    assert set(found) == set(graphs(3, depth, longest, most, reach, symmetric))
    for gold in random.Random(0).sample(found, 25):
        targets = oracle.targets([example := Example(sentence, gold)])
        assert oracle.reachable(example) and built(mdp, oracle, example) == gold
        assert outputs(mdp, sentence, lambda s, t=targets: oracle.costs(s, t) == 0) == [gold]


def test_after_a_mistake_the_oracle_still_builds_all_the_rest():
    mdp, oracle = system(types="AB", labels="rs")
    links = Part("r", 0, 1, (2, 4)), Part("s", 2, 4, (0, 1))
    example = Example(Sentence("abcd"), (Part("A", 0, 1), Part("B", 2, 4), *links))
    state, targets = mdp.start([example.sentence]), oracle.targets([example])
    for name in "B entity", "A entity":  # The wrong type, and then a span too many.
        mdp.advance(state, np.array([mdp.actions[tuple(name.split())]]))
    while not mdp.finished(state)[0]:
        costs = np.where(mdp.legal(state), oracle.costs(state, targets), np.inf)
        mdp.advance(state, costs.argmin(1))
    wrong = Part("B", 0, 1), Part("A", 0, 2)
    assert mdp.output(state, [example.sentence]) == [(*wrong, *example.gold[1:])]


@pytest.mark.parametrize("depth", [1, 2])
def test_the_guide_keeps_what_is_accepted_and_what_is_settled(depth):
    mdp, oracle = system(depth, most=1, reach=1)
    everything, rng = outputs(mdp, sentence := Sentence("abc")), random.Random(0)
    for gold in rng.sample(everything, 20):
        settled = frozenset(rng.sample(range(3), rng.randrange(3)))
        is_settled = Constraint(settled=settled).settles
        kept = frozenset(p for p in gold if is_settled(p) or not p.anchor or rng.random() < 0.5)
        known = Constraint(kept, settled=settled)
        guide = oracle.guide([Example(sentence, constraint=known)])
        found = outputs(mdp, sentence, lambda state, guide=guide: guide(state, 0))
        assert gold in found
        linked = [out for out in found if sum(not p.anchor for p in out) <= 2]  # Within reach.
        assert all(all(known.agreements(set(output))) for output in linked)


def test_an_accepted_link_needs_its_ends_but_not_their_types():
    mdp, oracle = system(1, 1, 1, types="AB")
    link, sentence = Part("r", 1, 2, (0, 1)), Sentence("ab")
    guide = oracle.guide([Example(sentence, constraint=Constraint(frozenset([link])))])
    expected = {(Part(a, 0, 1), Part(b, 1, 2), link) for a in "AB" for b in "AB"}
    assert set(outputs(mdp, sentence, lambda state: guide(state, 0))) == expected


def test_hundreds_of_entities_take_linear_time_and_far_links_are_reported():
    entities = [Part("A", n, n + 1) for n in range(600)]
    near, far, loop = (Part("r", 5, 6, (n, n + 1)) for n in (29, 30, 5))
    examples = [
        Example(Sentence("w" * 600), (*entities, near, *lost), spg.Location("file", line))
        for line, lost in enumerate([(), [far], [loop]], 1)
    ]
    tally = spg.Tally()
    assert TASK.select(examples, tally) == examples
    [line] = tally.lines(3)
    assert line.startswith("2 of 3 sentences have a link beyond --reach") and "file:2" in line
    assert "leaves out 2 of 5 links" in line
    oracle = TASK.oracle(mdp := TASK.mdp(TASK.inventory(examples)))
    assert len(oracle.path(examples[1])) < 25 * 600
    assert mdp.start([examples[1].sentence]).pairs.nbytes <= 50 * 600
    assert built(mdp, oracle, examples[1]) == examples[0].gold


def saved(file, *graphs):
    examples = (Example(Sentence(WORDS)) for _ in graphs)
    file.write_text("".join(map(TASK.format().write, examples, graphs)), "utf-8")
    return file


def test_the_scores_are_sperts(tmp_path):
    gold = saved(tmp_path / "gold", ENTITIES + LINKS, ENTITIES[:1])
    # One entity has the wrong type, one link the wrong direction, and one link is missed.
    output = *ENTITIES[1:], Part("LOC", 0, 1), LINKS[0], Part("based_in", 2, 3, (2, 4))
    found = saved(tmp_path / "found", output, ENTITIES[:2])
    assert spg.score("sem.relations", gold, found) == pytest.approx(
        {"entity_f1": 200 * 3 / 9, "relation_f1": 200 / 5, "strict_f1": 0, "sentences": 2}
        | {"relation_precision": 100 / 2, "relation_recall": 100 / 3}
    )
    scores = spg.score("sem.relations", gold, found, symmetric="based_in")
    assert (scores["relation_f1"], scores["strict_f1"]) == (80, 40)


def test_a_link_is_strictly_right_with_any_of_its_ends_types(tmp_path):
    gold = saved(tmp_path / "gold", (*ENTITIES, Part("ORG", 0, 1), LINKS[0]))
    found = saved(tmp_path / "found", (*ENTITIES, LINKS[0]))
    assert spg.score("sem.relations", gold, found)["strict_f1"] == 100


def test_a_type_and_a_link_of_one_name_are_scored_apart(tmp_path):
    gold = saved(tmp_path / "gold", (*ENTITIES, Part("ORG", 0, 1, (2, 4))))
    labels = spg.score("sem.relations", gold, saved(tmp_path / "found", ENTITIES), by_label=True)
    assert (labels["labels"]["ORG"]["f1"], labels["labels"]["ORG (link)"]["f1"]) == (100, 0)


def test_nothing_in_a_gap_is_wrong_not_even_a_link_into_it(tmp_path):
    gold = saved(tmp_path / "gold", (ENTITIES[0], Part("?", 2, 4)))
    scores = spg.score("sem.relations", gold, saved(tmp_path / "found", ENTITIES + LINKS))
    assert scores["entity_f1"] == 100
    [example] = spg.data.read_examples(gold, TASK.format())
    assert TASK.metric().parts(ENTITIES + LINKS, example) == [ENTITIES[0]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relations")
    spg.train("sem.relations", out=folder, epochs=6, batch_words=48, raw_text=True, **QUICK)
    return folder


def test_raw_text_gives_links_with_offsets_and_confidences(run, tmp_path):
    model = spg.load(run)
    assert model.predict([WORDS]) == [ENTITIES + LINKS]
    links = model(f"Bo left Oban for Troon. {TEXT}", confidence=True).relations
    assert [(k.label, k.head.text, k.tail.text, k.tail.start) for k in links] == [
        ("lives_in", "Bo", "Troon", 17),
        ("leads", "Ada", "Lorne Mill", 33),
        ("works_for", "Ada", "Lorne Mill", 33),
        ("based_in", "Lorne Mill", "Lorne", 33),
    ]
    assert all(0.5 < link.confidence <= link.head.confidence for link in links)
    (tmp_path / "text").write_text(TEXT)
    model.predict_file(tmp_path / "text", tmp_path / "out", json=True)
    relations = json.loads((tmp_path / "out").read_text())["relations"]
    assert [link["label"] for link in relations] == [link.label for link in LINKS]


def test_given_entities_come_from_python_a_file_a_model_or_spacy(run, tmp_path):
    gold = tmp_path / "gold"
    gold.write_text("".join(TASK.format().write(e, e.gold) for e in TASK.sample()[:60]))
    files = {"train": gold, "dev": gold, "out": tmp_path / "run"}
    model = spg.train("sem.relations", entities="given", epochs=8, **files, **QUICK)
    assert model.evaluate(gold)["strict_f1"] == 100
    assert spg.load(run).evaluate(gold, entities="given")["strict_f1"] == 100

    def given(*entities):
        return model.predict([Sentence(WORDS, fields={"entities": entities})])[0]

    assert given(("ORG", 2, 4), ("PER", 0, 1), ("LOC", 2, 3)) == ENTITIES + LINKS
    assert given(("NEW", 1, 2)) == (Part("NEW", 1, 2),) and given() == ()
    with pytest.raises(spg.SpgError, match="start < end <= 5"):
        given(("PER", 4, 6))
    for wrong in ("PER", 4, 6), (0, 1, "PER"), ("PER", 3, 3):
        with pytest.raises(spg.SpgError, match="start < end <= 5"):
            spg.load(run).predict([Sentence(WORDS, fields={"entities": [wrong]})])
    with pytest.raises(spg.SpgError, match="cannot find entities"):
        model.evaluate(gold, entities="predicted")

    document = spg.load([run, tmp_path / "run"])(" ".join(WORDS))
    assert document[0].outputs["sem.relations 2"] == ENTITIES + LINKS

    nlp = pytest.importorskip("spacy").blank("en")
    names = {"Bo": "PER", "Oban": "LOC", "Troon": "LOC"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": t, "pattern": n} for n, t in names.items()]
    )
    nlp.add_pipe("spg", config={"model": str(tmp_path / "run")})
    [(label, head, tail)] = nlp("Bo left.  Bo left Oban for Troon.")._.relations
    assert (label, head.start_char, tail.text) == ("lives_in", 10, "Troon")
    doc = nlp(nlp("Bo left.  Bo left Oban for Troon."))
    with doc.retokenize() as retokeniser:
        retokeniser.merge(doc[0:3])
    assert [(k, a.start_char, b.text) for k, a, b in doc._.relations] == [("lives_in", 10, "Troon")]


def test_keep_adds_to_what_a_record_has(run, tmp_path):
    known = Part("NEW", 2, 3), Part("new", 0, 1, (2, 3)), ENTITIES[0]
    source = saved(tmp_path / "source", known, ENTITIES, (ENTITIES[0], Part("?", 3, 5)))
    spg.load(run).predict_file(source, tmp_path / "out", keep=True)
    new, linked, gapped = (e.gold for e in spg.data.read_examples(tmp_path / "out", TASK.format()))
    assert set(known) <= set(new) and linked == ENTITIES + LINKS
    assert [part for part in gapped if part.start < 3 and not part.anchor] == [ENTITIES[0]]


def test_a_folder_of_brat_is_written_as_a_folder(run, cli, tmp_path):
    source, out = tmp_path / "brat", tmp_path / "out"
    (source / "more").mkdir(parents=True)
    for name in "a", "more/b":
        (source / f"{name}.txt").write_text(TEXT)
        (source / f"{name}.ann").touch()
    assert cli("predict", run, source, "-o", out)[0] == 0
    assert (out / "more/b.txt").read_text() == TEXT and not (source / "a.ann").read_text()
    assert [e.gold for e in spg.data.read_examples(out, TASK.format())] == [ENTITIES + LINKS] * 2
    for output in [], ["-o", out], ["-o", source / "out"]:
        assert "a new or empty folder" in refusal(cli("predict", run, source, *output))
    assert "replace the input" in refusal(
        cli("predict", run, source / "a.ann", "-o", source / "a.txt")
    )
    saved(source / "c.json", ENTITIES)
    assert "predict them apart" in refusal(cli("predict", run, source, "-o", tmp_path / "mixed"))


def test_errors_are_drawn_and_listed(run, tmp_path):
    example = Example(Sentence(WORDS), ENTITIES + LINKS)
    for output in example.gold, (*ENTITIES, LINKS[0]._replace(label="x")):
        colours = dict(map(reversed, TASK.draw(example, output).convert("RGB").getcolors(10**6)))
        assert (ImageColor.getrgb(ERROR_COLOUR) in colours) == (output != example.gold)
    gold = saved(tmp_path / "gold", (*ENTITIES, Part("owns", 0, 1, (2, 4))))
    spg.load(run).evaluate(gold, html=tmp_path / "errors.html")
    assert "owns" in (tmp_path / "errors.html").read_text("utf-8")


def test_answers_teach_a_new_type_and_a_new_label(run, tmp_path):
    parts = Part("VERB", 1, 2), Part("agent", 1, 2, (0, 1))
    answers = [{"input": {"words": WORDS}, "part": p._asdict(), "answer": "accept"} for p in parts]
    model = spg.train(init=run, feedback=answers, out=tmp_path, epochs=6, kl=0, learning_rate=0.02)
    assert set(parts) <= set(model.predict([WORDS])[0])


def test_a_grown_model_predicts_as_before(run, tmp_path):
    sample = [example.sentence for example in TASK.sample()[:20]]
    gold = saved(tmp_path / "gold", (*ENTITIES, Part("VERB", 1, 2), Part("agent", 1, 2, (0, 1))))
    files = {"init": run, "train": gold, "dev": gold, "out": tmp_path / "run"}
    grown = spg.train(epochs=0, replace_labels=True, **files)
    assert grown.predict(sample) == spg.load(run).predict(sample)


@pytest.mark.parametrize(
    ("graph", "symmetric", "cause"),
    [(ENTITIES, "", "use seq.ner"), (ENTITIES + LINKS, "leads,lead", "names 'lead', which")],
)
def test_data_without_the_labels_is_refused(tmp_path, graph, symmetric, cause):
    gold = saved(tmp_path / "gold", graph, graph)
    with pytest.raises(spg.SpgError, match=cause):
        spg.train("sem.relations", train=gold, out=tmp_path / "run", symmetric=symmetric)

"""The tasks in examples/tasks, which between them use every interface."""

import json
import runpy
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch

import spg
from spg.registry import find_task
from support import SMALL_BILSTM, SMALL_FLAT, history, refusal

FOLDER = Path(__file__).parents[2] / "examples/tasks"
QUOTATIONS = FOLDER / "quotations.py"
STORY = {
    "sentences": [["Dov", "asked", "Ada", "near", "Elif", "."], *[["“", "No", "”"]] * 3],
    "kind": [["name", "-", "name", "-", "name", "-"], *[["quote", "-", "-"]] * 3],
}


def story(copies=1):
    kinds = [kind for line in STORY["kind"] for kind in line]
    return spg.Sentence.document(STORY["sentences"] * copies, fields={"kind": kinds * copies})


@pytest.mark.parametrize(
    ("file", "key", "least"),
    [
        ("arc_hybrid", "las", 85),
        ("quotations", "exact_match", 95),
        ("own_policy", "exact_match", 95),
    ],
)
def test_an_example_passes_the_checks_and_learns(file, key, least, tmp_path):
    task = find_task(FOLDER / f"{file}.py")
    spg.check(task, **SMALL_BILSTM)
    settings = SMALL_BILSTM | {"hidden": 48, "lstm_width": 24, "word_width": 16, "dropout": 0}
    spg.train(task, out=tmp_path, epochs=4, learning_rate=0.01, word_dropout=0, **settings)
    assert history(tmp_path)[-1]["dev"][key] > least


def test_the_salesman_learns_and_ignores_the_order_of_the_cities(tmp_path):
    small = {"set_width": 32, "layers": 1, "hidden": 32, "samples": 4, "learning_rate": 0.01}
    model = spg.train(
        FOLDER / "salesman.py", out=tmp_path, epochs=1, generated=320, generated_dev=20, **small
    )
    assert history(tmp_path)[-1]["dev"]["reward"] > -5.5  # A random tour is 10.4 long.
    cities, order = np.random.default_rng(0).random((20, 2)), np.array([0, *range(19, 0, -1)])
    tour, other = model.predict([{"cities": c.tolist()} for c in (cities, cities[order])])
    assert order[list(other)].tolist() == list(tour)


def test_the_benchmarks_shortest_tour_is_the_shortest_of_all():
    shortest = runpy.run_path(FOLDER.parent / "benchmarks/tours.py")["shortest"].py_func
    cities = np.random.default_rng(0).random((7, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    tours = np.array(list(permutations(range(7))))
    assert shortest(distances) == pytest.approx(distances[tours, np.roll(tours, 1, 1)].sum(1).min())


def test_unreachable_examples_are_repaired_or_skipped_and_counted(tmp_path, capsys):
    row = "{}\tw\t_\tX\t_\t_\t{}\tdep\t_\t_\n".format
    trees = [(2, 0), (0, 1), (0, 0), (3, 0, 2, 1), (2, 0, 2)]
    text = "".join("".join(row(*pair) for pair in enumerate(t, 1)) + "\n" for t in trees)
    (data := tmp_path / "data.conllu").write_text(text)
    spg.train(
        FOLDER / "arc_hybrid.py", train=data, dev=data, out=tmp_path / "run", epochs=1, **SMALL_FLAT
    )
    err = capsys.readouterr().err
    assert "1 of 5 sentences are unreachable and were skipped" in err
    assert "1 of 5 sentences are unreachable and were repaired" in err


@pytest.mark.parametrize("algo", ["reinforce", "apg", "lols", "grpo", "ppo", "distill"])
def test_every_algorithm_takes_fields_documents_candidates_and_history(algo, tmp_path):
    settings = SMALL_FLAT | {"task": QUOTATIONS, "train_limit": 20, "epochs": 1}
    spg.train(out=tmp_path / "start", **settings)
    spg.train(
        algo=algo,
        init=tmp_path / "start",
        teacher=tmp_path / "start",
        out=tmp_path / "run",
        **settings,
    )
    assert history(tmp_path / "run")[-1]["train"]["gradient_norm"] > 0


def test_fields_and_documents_in_files_and_in_python(cli, tmp_path):
    settings = SMALL_BILSTM | {"hidden": 48, "epochs": 4, "learning_rate": 0.01}
    model = spg.train(QUOTATIONS, out=tmp_path / "run", **settings)
    assert model.predict([story()]) == [("Dov", "Ada", "Dov")]
    (file := tmp_path / "in.jsonl").write_text(json.dumps(STORY | {"id": 7}))
    written = json.loads(cli("predict", tmp_path / "run", file)[1])
    assert written == STORY | {"id": 7, "output": ["Dov", "Ada", "Dov"]}
    nested = spg.Sentence.document(STORY["sentences"], fields={"kind": STORY["kind"]})
    assert nested == story()
    assert "#1:0" in cli("trace", tmp_path / "run", file)[1]

    for wrong, cause in (
        ({"sentences": STORY["sentences"]}, 'in.jsonl:1: the task needs the field "kind"'),
        (STORY | {"kind": STORY["kind"][1:]}, '"kind" must have a list for each sentence'),
        (STORY | {"sentences": ["Go"]}, '"sentences" must be a list of lists of words'),
        ({"id": 7}, 'like {"sentences": [["Go", "!"]], "kind": ..., "output": ...}'),
        ({"sentences": [["Go"], []], "kind": ["-", "-"]}, "sentence 2 of the document has no"),
    ):
        file.write_text(json.dumps(wrong))
        assert cause in refusal(cli("predict", tmp_path / "run", file))
    with pytest.raises(spg.SpgError, match="a document is a list of sentences"):
        model.predict([["Go", "!"]])
    with pytest.raises(spg.SpgError, match="more than 100,000 words"):
        model.predict([story(7000)])


@pytest.mark.parametrize("encoder", ["chen-manning", "bilstm", "hf"])
@torch.no_grad()
def test_every_encoder_embeds_fields_and_reads_a_document_in_pieces(encoder, tmp_path):
    if encoder == "hf":
        pytest.importorskip("transformers")
        from tiny_bert import save_tiny_bert

        encoder = f"hf:{save_tiny_bert(tmp_path / 'bert')}"
    model = spg.train(QUOTATIONS, encoder=encoder, out=tmp_path / "run", epochs=0, train_limit=20)

    def vectors(*documents):
        tokens = model.network.tokens(documents)
        return tokens.vectors[tokens.index[0, 1 : len(documents[0]) + 1]].numpy()

    short, long = story(), story(17)
    plain = spg.Sentence(short.words, fields={"kind": ["-"] * len(short)})
    assert np.abs(vectors(short) - vectors(plain))[0].max() > 0.01
    np.testing.assert_allclose(vectors(short), vectors(short, long), atol=1e-4)
    # The first piece has 128 words or fewer, in whole sentences.
    first = spg.Sentence(long.words[:126], fields={"kind": long.fields["kind"][:126]})
    np.testing.assert_allclose(vectors(long)[:126], vectors(first), atol=1e-4)


def test_history_is_a_switch_for_batched_tasks_too(tmp_path):
    spg.check("seq.tag", history=True, **SMALL_FLAT)
    with pytest.raises(spg.SpgError, match="cannot take --history"):
        spg.train("con.span", history=True, out=tmp_path, **SMALL_FLAT)

"""--jobs, --precision int8 and --accumulate leave the results as they are, or nearly."""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest
import torch

import spg
from spg.model import decoding
from spg.nn import int8, products
from spg.nn.int8 import int8_product
from spg_dep import sample_corpus
from support import SMALL_BILSTM, SMALL_FLAT, refusal, weights
from tiny_bert import save_tiny_bert

forks = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture
def text(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_WINDOW_WORDS", 200)
    lines = [" ".join(example.sentence.words) + "\n" for example in sample_corpus()[:100]]
    (file := tmp_path / "text.txt").write_text("".join(lines))
    return file


@forks
@pytest.mark.parametrize("flags", [[], ["--nbest", 2], ["--keep", "--confidence"]])
def test_jobs_write_the_same_bytes(cli, parser, text, flags):
    one = cli("predict", parser, text, *flags)
    assert (
        one[1].count("# text") >= 100 and cli("predict", parser, text, *flags, "--jobs", 2) == one
    )


@forks
@pytest.mark.parametrize("fault", ["input", "worker", "kill"])
def test_no_worker_outlives_an_error(cli, parser, text, tmp_path, monkeypatch, fault):
    def fail(*_):
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise spg.SpgError("the plugin objects")

    if fault == "input":
        text.write_text(text.read_text() + "7\tan id\n")
    else:
        monkeypatch.setattr(decoding, "_batch", fail)
    message = refusal(cli("predict", parser, text, "--jobs", 2, "-o", tmp_path / "out"))
    assert {"input": "text.txt:101", "worker": "objects", "kill": "killed"}[fault] in message
    assert not multiprocessing.active_children() and not (tmp_path / "out").exists()


def test_an_int8_product_is_close_to_the_exact_one():
    pytest.importorskip("onnxruntime")
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(300, 200), torch.randn(4, 9, 300)
    product, exact = int8_product(layer.weight, layer.bias), layer(x).detach()
    assert 0 < (product(x) - exact).norm() < 0.02 * exact.norm()
    assert product(x[:0]).shape == (0, 9, 200)


def test_an_int8_row_depends_on_neither_its_neighbours_nor_the_threads(monkeypatch):
    pytest.importorskip("onnxruntime")
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(300, 200), torch.randn(9, 300) * torch.logspace(-4, 4, 9)[:, None]
    x[4] = 0
    product = int8_product(layer.weight, layer.bias)
    alone = torch.stack([product(row) for row in x])
    assert torch.equal(product(x), alone) and torch.equal(alone[4], layer.bias)
    monkeypatch.setattr("torch.get_num_threads", lambda: 4)
    monkeypatch.setattr("spg.nn.int8._THREAD_WORK", 1)
    assert torch.equal(product(x), alone)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
def test_int8_products_keep_no_threads_that_a_fork_would_lose(monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setattr("torch.get_num_threads", lambda: 4)
    products = [int8_product(torch.ones(200, 300), None)]
    threads = set(Path("/proc/self/task").iterdir())
    products.append(int8_product(torch.ones(200, 300), None))
    assert set(Path("/proc/self/task").iterdir()) <= threads


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("dep.arc_standard", {"lstm_width": 64, "hidden": 1024}),
        ("dep.arc_standard", {"lstm_width": 32, "history": True}),
        ("con.rnng", {"lstm_width": 64}),
        ("sem.roles", {"lstm_width": 64}),
        ("seq.tag", {"encoder": "set"}),
        ("seq.tag", {"encoder": "hf:", "lstm_width": 64}),
    ],
)
def test_int8_rounds_the_same_numbers_in_any_batch(task, settings, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    settings = {"encoder": "bilstm", "hidden": 128, "train_limit": 20, "threads": 1} | settings
    if settings["encoder"] == "hf:":
        pytest.importorskip("transformers")
        settings["encoder"] += str(save_tiny_bert(tmp_path / "bert", 128, 128))
    spg.train(task, "supervised", epochs=0, out=tmp_path / "run", **settings)
    model, rounded, quantised = spg.load(tmp_path / "run", precision="int8"), set(), int8._quantised
    monkeypatch.setattr(
        int8, "_quantised", lambda rows: rounded.update(map(bytes, rows)) or quantised(rows)
    )
    words = [list(example.sentence.words) for example in sample_corpus()[:40]]
    together, seen_together = model.predict(words), rounded.copy()
    assert [model.predict([each])[0] for each in words] == together
    assert seen_together and len(rounded - seen_together) == 0


def test_int8_encodes_nearly_as_float32_does(cli, treebank, tmp_path):
    pytest.importorskip("onnxruntime")
    settings = SMALL_BILSTM | {"lstm_width": 128, "hidden": 64, "layers": 2, "epochs": 0}
    spg.train("dep.arc_standard", data=treebank, out=tmp_path, **settings)
    sentences = [example.sentence for example in sample_corpus()[:20]]
    with torch.no_grad():
        exact, rough = (
            network.policy.encode(network.tokens(sentences)).tokens
            for network in (spg.load(tmp_path, precision=p).network for p in ("float32", "int8"))
        )
    assert 0 < (rough - exact).norm() < 0.05 * exact.norm()
    model = spg.load(tmp_path, precision="int8")
    words = [list(sentence.words) for sentence in sentences]
    assert model.predict(words) == [model.predict([each])[0] for each in words]
    dev = treebank / "toy-ud-dev.conllu"
    assert cli("evaluate", tmp_path, dev, "--precision", "int8")[0] == 0
    assert "float32 or int8" in refusal(cli("evaluate", tmp_path, dev, "--precision", "int4"))


def test_accumulated_batches_make_the_update_of_one_large_batch(treebank, tmp_path):
    settings = SMALL_FLAT | {"data": treebank, "train_limit": 24, "epochs": 1, "dropout": 0}
    settings |= {"hidden_dropout": 0, "word_dropout": 0, "optimizer": "sgd", "schedule": "constant"}
    runs = {"large": (12, 1), "joined": (4, 3), "small": (4, 1)}
    for name, (size, joined) in runs.items():
        own = {"batch_sentences": size, "accumulate": joined, "out": tmp_path / name}
        spg.train("dep.arc_standard", learning_rate=0.1, **settings, **own)
    large, joined, small = (weights(tmp_path / name)["0.policy.output.bias"] for name in runs)
    assert joined == pytest.approx(large, abs=1e-6) and small != pytest.approx(large, abs=1e-4)
    with pytest.raises(spg.SpgError, match="needs --updates 1"):
        spg.train("dep.arc_standard", "ppo", accumulate=2, out=tmp_path / "ppo")


def test_a_prediction_follows_the_weights_when_they_change(parser):
    model, fresh = spg.load(parser), spg.load(parser)
    sentences = [example.sentence.words for example in sample_corpus()[:5]]
    before = model.nbest(sentences, 1)
    with torch.no_grad():
        for own in (*model.modules.parameters(), *fresh.modules.parameters()):
            own.mul_(0.5)
    assert before != model.nbest(sentences, 1) == fresh.nbest(sentences, 1)


def test_dev_is_scored_with_each_epochs_own_weights(tmp_path, treebank):
    settings = SMALL_BILSTM | {"epochs": 4, "learning_rate": 0.02}
    model = spg.train("dep.arc_standard", data=treebank, out=tmp_path, **settings)
    records = list(map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines()))
    kept = [record for record in records if record["kept"]][-1]
    scores = spg.load(tmp_path).evaluate(dev := treebank / "toy-ud-dev.conllu")
    assert kept["epoch"] > 1 and kept["dev"]["las"] == scores["las"] == model.evaluate(dev)["las"]


@pytest.mark.parametrize("shape", [(200, 150), (20, 10, 150), (3, 150)])
def test_a_product_is_the_same_through_either_library(monkeypatch, shape):
    monkeypatch.setattr(products, "_IS_WIDE_AMD", torch.backends.mkldnn.is_available())
    torch.manual_seed(0)
    layer, inputs = products.Linear(150, 40).eval(), torch.randn(shape)
    with torch.no_grad():
        assert torch.allclose(layer(inputs), inputs @ layer.weight.T + layer.bias, atol=1e-5)

"""--jobs, --precision int8 and --accumulate leave the results as they are, or nearly."""

import multiprocessing
import os
import signal

import pytest
import torch

import spg
from spg.model import decoding
from spg.nn.int8 import int8_product
from spg_dep import sample_corpus
from support import SMALL_BILSTM, SMALL_FLAT, refusal, weights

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


def test_int8_encodes_nearly_as_float32_does(cli, treebank, tmp_path):
    pytest.importorskip("onnxruntime")
    settings = SMALL_BILSTM | {"lstm_width": 128, "hidden": 64, "layers": 2, "epochs": 0}
    spg.train("dep.arc_standard", data=treebank, out=tmp_path, **settings)
    sentences = [example.sentence for example in sample_corpus()[:20]]
    with torch.no_grad():
        exact, rough = (
            spg.load(tmp_path, precision=name).encode(sentences).tokens
            for name in ("float32", "int8")
        )
    assert 0 < (rough - exact).norm() < 0.05 * exact.norm()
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
    large, joined, small = (weights(tmp_path / name)["policy.output.bias"] for name in runs)
    assert joined == pytest.approx(large, abs=1e-6) and small != pytest.approx(large, abs=1e-4)
    with pytest.raises(spg.SpgError, match="needs --updates 1"):
        spg.train("dep.arc_standard", "ppo", accumulate=2, out=tmp_path / "ppo")

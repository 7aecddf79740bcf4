import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import spg
from spg.data import download, fetch_ud, find_splits, nltk_corpus, read_examples
from spg.registry import find_task
from spg_dep.conll import DependencyFormat
from support import SMALL_FLAT, flags, refusal, serving

FORMAT = DependencyFormat()


@pytest.mark.parametrize(
    ("names", "train", "dev"),
    [
        ("x-ud-train.conllu x-ud-train.txt x-ud-dev.conllu x-ud-test.conllu README.md", [0], [2]),
        ("TRAIN.CONLLU.GZ Dev.Conll ._TRAIN.CONLLU", [0], [1]),
        ("de-ud-train-a-1.conllu de-ud-train-b-1.conllu de-ud-test.conllu", [0, 1], []),
        ("train/a.conll train/b.conll valid/a.conll", [0, 1], [2]),
        ("train.conllu train.conllu.gz devanagari-test.conllu", [0], []),
        ("x-ud-train.conllu not-to-release/train.conllu not-to-release/dev.conllu", [0], []),
        ("a.txt b.txt LICENSE.txt", [0, 1], []),
    ],
)
def test_splits_are_found_by_name(tmp_path, names, train, dev):
    files = [tmp_path / name for name in names.split()]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    expected = spg.Splits([files[n] for n in train], [files[n] for n in dev])
    assert find_splits(tmp_path, FORMAT) == expected


def test_a_test_split_is_never_trained_on(tmp_path):
    (tmp_path / "x-ud-test.conllu").touch()
    with pytest.raises(spg.SpgError, match="no training file"):
        find_splits(tmp_path, FORMAT)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for the hosts of UD and NLTK, and an empty cache."""
    (tmp_path / "site").mkdir()
    with serving(tmp_path / "site") as (url, requested):
        for variable in ("SPG_UD_URL", "SPG_NLTK_URL"):
            monkeypatch.setenv(variable, url)
        monkeypatch.setenv("SPG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        yield tmp_path / "site", requested


def publish(site, treebank):
    archive = site / "UD_Toy-Small/archive/refs/tags/r2.16.zip"
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("UD_Toy-Small-r2.16/not-to-release/toy-ud-train.conllu", "junk")
        for file in treebank.iterdir():
            packed.write(file, f"UD_Toy-Small-r2.16/{file.name}")
    return archive


def test_a_ud_treebank_is_downloaded_once(cli, server, treebank, tmp_path):
    site, requested = server
    publish(site, treebank)
    for run in "ab":
        command = ["train", "--task", "dep.swap", "--data", "ud:Toy-Small", "--epochs", 0]
        status, _, err = cli(*command, "--out", tmp_path / run, *flags(SMALL_FLAT))
        assert status == 0 and "Train: 50 sentences" in err and "Dev: 15 sentences" in err
    assert requested == ["/UD_Toy-Small/archive/refs/tags/r2.16.zip"]


def test_downloads_at_once_fetch_one_copy(server, treebank):
    site, requested = server
    publish(site, treebank)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: fetch_ud("ud:Toy-Small", FORMAT), range(4)))
    assert len(requested) == 1 and found == found[:1] * 4
    assert found[0].train[0].read_bytes() == (treebank / "toy-ud-train.conllu").read_bytes()


@pytest.mark.parametrize("terminal", [True, False])
def test_a_download_is_retried_and_shown_on_a_terminal(server, monkeypatch, capsys, terminal):
    site, requested = server
    appear = SimpleNamespace(sleep=lambda _: (site / "late").write_text("here"))
    monkeypatch.setattr("pooch.core.time", appear)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert download(f"{os.environ['SPG_UD_URL']}/late", "a/b").read_text() == "here"
    assert len(requested) == 2 and ("100%" in capsys.readouterr().err) == terminal


def test_nltks_own_zip_file_is_used_and_kept(server, monkeypatch, tmp_path):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    (tmp_path / "corpora").mkdir()
    with zipfile.ZipFile(tmp_path / "corpora/toy.zip", "w") as packed:
        packed.writestr("toy/a/one.txt", "1")
        packed.writestr("toy/README", "Not data")
    assert [file.read_text() for file in nltk_corpus("toy", "a/.*")] == ["1"]
    assert not server[1] and (tmp_path / "corpora/toy.zip").exists()


def test_a_broken_download_is_not_cached(server, treebank):
    archive = publish(server[0], treebank)
    archive.write_bytes(archive.read_bytes()[:500])
    with pytest.raises(spg.SpgError, match="did not give a sound zip file"):
        fetch_ud("ud:Toy-Small", FORMAT)
    publish(server[0], treebank)
    assert [file.name for file in fetch_ud("ud:Toy-Small", FORMAT).dev] == ["toy-ud-dev.conllu"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("ud:No-Such", "HTTP 404"), ("ud:english", "as in ud:English-EWT"), ("ptb", "no corpus")],
)
def test_an_unknown_corpus_is_refused(cli, server, name, message):
    assert message in refusal(cli("train", "--task", "dep.swap", "--data", name))


def test_nltks_dependency_sample_is_converted(server, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    with zipfile.ZipFile(server[0] / "dependency_treebank.zip", "w") as packed:
        packed.writestr("dependency_treebank/a.dp", "Owls\tNNS\t2\nhoot\tVBP\t0\n\nHush\tUH\t0\n")
        packed.writestr("dependency_treebank/README", "Not data")
    (file,) = find_task("dep.arc_eager")().fetch("nltk:dependency_treebank").train
    first, second = read_examples(file, FORMAT)
    assert first.sentence == spg.Sentence(["Owls", "hoot"], ["NNS", "VBP"])
    assert (first.gold.heads, second.gold.heads) == ((2, 0), (0,))

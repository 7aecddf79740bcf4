import zipfile
from types import SimpleNamespace

import nltk
import pytest

from spg import SpgError
from spg.data import read_examples
from spg_con.tasks import SpanTask
from support import serving


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that a loopback server offers in place of the public sites."""
    root = tmp_path / "site"
    root.mkdir()
    with serving(root) as (url, _):
        monkeypatch.setenv("SPG_CRAFT_URL", url)
        monkeypatch.setenv("SPG_NLTK_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SPG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(nltk.data, "path", [])
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        yield root


def publish(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def words(files):
    return [e.sentence.words[0] for file in files for e in read_examples(file, SpanTask().format())]


def test_craft_follows_its_lists_and_resumes_a_broken_download(site):
    publish(site / "v5.0.2/articles/ids/craft-ids-train.txt", "20\r\n10\r\n")
    publish(site / "v5.0.2/articles/ids/craft-ids-dev.txt", "30")
    trees = site / "v5.0.2/structural-annotation/treebank/penn"
    for article in 10, 20:
        publish(trees / f"{article}.tree", f"( (NP (CD {article})) )\n")
    with pytest.raises(SpgError, match=r"30\.tree \(HTTP 404\)"):
        SpanTask().fetch("craft")

    (trees / "10.tree").rename(trees / "30.tree")
    splits = SpanTask().fetch("craft")
    assert (words(splits.train), words(splits.dev)) == (["20", "10"], ["10"])


def test_a_page_that_is_no_list_of_articles_is_not_cached(site, tmp_path):
    publish(site / "v5.0.2/articles/ids/craft-ids-train.txt", "<html>Please log in</html>")
    with pytest.raises(SpgError, match="did not give a list"):
        SpanTask().fetch("craft")
    assert not list(tmp_path.glob("cache/**/*.txt"))


def test_nltks_treebank_gives_its_tagged_trees_only(site):
    with zipfile.ZipFile(site / "treebank.zip", "w") as archive:
        archive.writestr("treebank/combined/wsj_0001.mrg", "\n( (S\n  (NN tagged) ))\n")
        archive.writestr("treebank/combined/README", "About")
        archive.writestr("treebank/parsed/wsj_0001.prd", "( (S untagged))")
    assert words(SpanTask().fetch("nltk:treebank").train) == ["tagged"]


def test_other_names_are_unknown():
    assert SpanTask().fetch("ud:English-EWT") is None


def test_the_sample_is_always_the_same():
    assert SpanTask().sample() == SpanTask().sample() != []

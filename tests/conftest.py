import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from spg.reporting import board

_DRAWN = set()

# Examples are seeded, and have no deadline because the first call compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)
gc.set_threshold(100_000, 20, 20)  # By default, a large corpus sets off many full collections.


def pytest_collection_finish():
    gc.freeze()  # No collection need look through the imported libraries again.


@pytest.fixture(autouse=True)
def _few_pictures(monkeypatch):
    """They take much of a tiny run's time, so a task draws each input for TensorBoard only once.

    Models that several tests share still draw them all.
    """
    shown = board._shown

    def once(tag, task, example, output):
        key = type(task), tuple(example.sentence.words)
        if key in _DRAWN:
            return board.Summary()
        _DRAWN.add(key)
        return shown(tag, task, example, output)

    monkeypatch.setattr(board, "_EXAMPLES", 1)
    monkeypatch.setattr(board, "_shown", once)


@pytest.fixture
def forgets_tasks():
    """Training on a class registers it for the whole process, which other tests would notice."""
    from spg.registry import registry

    yield
    registry.cache_clear()


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    if not os.environ.get("SPG_DATA"):
        pytest.skip("SPG_DATA is not set")
    return Path(os.environ["SPG_DATA"]).resolve()


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. Returns its status, stdout and stderr."""
    from spg.cli import main

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    """A folder with small train and dev files from the dependency sample."""
    from spg_dep.conll import DependencyFormat
    from spg_dep.sample import sample_corpus

    folder, examples = tmp_path_factory.mktemp("treebank"), sample_corpus()
    for split, part in (("train", examples[:50]), ("dev", examples[50:65])):
        text = "".join(DependencyFormat().write(example, example.gold) for example in part)
        (folder / f"toy-ud-{split}.conllu").write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def parser(tmp_path_factory, treebank):
    """The folder of a small trained parser that needs no tags. Do not write to it."""
    import spg
    from support import SMALL_BILSTM

    out = tmp_path_factory.mktemp("parser") / "run"
    schedule = {"pretrain_epochs": 6, "epochs": 2, "pretrain_learning_rate": 0.02}
    spg.train("dep.arc_standard", "apg", data=treebank, out=out, **schedule, **SMALL_BILSTM)
    return out

import pytest

import spg
from support import SMALL_BILSTM


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The folder of a small pipeline, trained on the samples. Do not write to it."""
    out = tmp_path_factory.mktemp("pipeline") / "run"
    settings = SMALL_BILSTM | {"lstm_width": 16, "dropout": 0, "hidden_dropout": 0}
    settings |= {"epochs": 4, "learning_rate": 0.03, "segmenter_epochs": 2, "train_limit": 200}
    spg.train("ud.pipeline", out=out, **settings)
    return out


@pytest.fixture(scope="session")
def span_models(tmp_path_factory):
    """The folder of a small model for each kind of span. Do not write to them."""
    folder = tmp_path_factory.mktemp("spans")
    settings = SMALL_BILSTM | {"lstm_width": 16, "dropout": 0, "hidden_dropout": 0}
    settings |= {"epochs": 3, "learning_rate": 0.03}
    limits = {"seq.ner": 150, "con.span": 60, "sem.roles": 80, "sem.coref": 20}
    for task, limit in limits.items():
        spg.train(task, out=folder / task, train_limit=limit, **settings)
    return {task: folder / task for task in limits}


@pytest.fixture(scope="session")
def text():
    """Raw text with the words of every sample, and uneven whitespace."""
    from spg_sem.coref.sample import sample_corpus as stories
    from spg_sem.roles.sample import sample_corpus as frames
    from spg_seq.tasks import EntityTask

    examples = *EntityTask().sample()[:4], *frames()[:3], stories()[0]
    texts = [" ".join(example.sentence.words).replace(" .", ".") for example in examples]
    return f"  {texts[0]}\n{'  '.join(texts[1:4])}\n\n\n{' '.join(texts[4:])}\n"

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

import pytest

from tiny_bert import save_tiny_bert


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a transformer with random weights. Do not write to it."""
    pytest.importorskip("transformers")
    return save_tiny_bert(tmp_path_factory.mktemp("bert"))

import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

# Examples are seeded, and have no deadline because the first call compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)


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

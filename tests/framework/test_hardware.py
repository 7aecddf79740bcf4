import sys

import pytest
import torch

from spg.model.hardware import flushing_subnormals


def flushes():
    return sys.float_info.min / 2 == 0


@pytest.mark.skipif(not torch.set_flush_denormal(False), reason="the processor cannot flush")
def test_subnormals_are_flushed_for_a_while_and_the_hosts_choice_comes_back():
    with flushing_subnormals():
        assert (torch.tensor(1e-30) * 1e-10).item() == 0
        with pytest.raises(KeyboardInterrupt), flushing_subnormals():
            raise KeyboardInterrupt
        assert flushes()
    assert not flushes()
    assert (torch.tensor(1e-30) * 1e-10).item() > 0

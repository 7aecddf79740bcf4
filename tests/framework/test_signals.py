"""A signal that arrives inside a kernel, while a host program calls a model."""

import ctypes
import signal
import time

import numba
import numpy as np
import pytest

import spg
from spg.model.decoder import Decoder

send = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("PyErr_SetInterruptEx", ctypes.pythonapi))


@numba.njit
def kernel(number):
    send(number)
    return np.zeros(1), np.ones(1)


def leave(number, frame):
    raise SystemExit(number)


@pytest.mark.parametrize(
    ("number", "handler", "error"),
    [
        (signal.SIGINT, signal.default_int_handler, KeyboardInterrupt),
        (signal.SIGINT, leave, SystemExit),
        (signal.SIGTERM, leave, SystemExit),
    ],
)
def test_the_hosts_handler_runs_after_the_kernel(parser, monkeypatch, number, handler, error):
    def signalled(*_):
        first, second = kernel(int(number))
        assert first + second == 1
        for _ in range(500):
            time.sleep(0.01)

    model, before = spg.load(parser), signal.signal(number, handler)
    monkeypatch.setattr(Decoder, "best", signalled)
    try:
        with pytest.raises(error):
            model.predict([["a", "word"]])
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(number, before)


def test_a_signal_waits_for_a_kernel_in_scoring_too(treebank, monkeypatch):
    def signalled(*_):
        first, second = kernel(int(signal.SIGINT))
        assert first + second == 1
        time.sleep(5)

    monkeypatch.setattr("spg_dep.DependencyFormat.parse", signalled)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    try:
        with pytest.raises(KeyboardInterrupt):
            spg.score("dep.swap", *[treebank / "toy-ud-dev.conllu"] * 2)
    finally:
        signal.signal(signal.SIGINT, before)

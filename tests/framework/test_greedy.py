"""Greedy prediction has a loop and kernels of its own, which must agree with the general ones."""

import pytest

import spg
from support import SMALL_BILSTM


@pytest.mark.parametrize("task", ["ud.pipeline", "dep.swap", "con.span", "seq.ner", "seq.segment"])
def test_the_quick_way_takes_the_actions_that_scoring_would(task, tmp_path, monkeypatch):
    untrained = {"epochs": 0, "segmenter_epochs": 0} if task == "ud.pipeline" else {"epochs": 0}
    model = spg.train(task, out=tmp_path, train_limit=60, **SMALL_BILSTM, **untrained)
    examples = model.task.sample()[:40]

    def predicted(inputs):
        return [(example.sentence.fields, output) for example, output in model.annotate(inputs)]

    policy = type(model.network.policy)
    with monkeypatch.context() as patch:
        patch.setattr(policy, "likeliest", lambda *_: None)
        expected = predicted(examples)
    monkeypatch.setattr("spg.model.decoder.roll_out", None)
    for many in (1, 1000):  # With matrix products, and without.
        monkeypatch.setattr("spg.nn.slots._MANY", many)
        assert predicted(examples) == expected
    assert predicted(examples[7:8]) == expected[7:8]

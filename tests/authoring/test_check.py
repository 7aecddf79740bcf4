"""Every installed task passes, and each check catches a task that is broken in its own way."""

import random
import re
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pytest
import torch

import spg
from authoring.toy import Lengths
from spg.authoring.checking import run_checks
from spg.plain.jsonl import JsonLines
from spg.plain.mdp import PlainMDP
from spg.registry import Registry
from support import SMALL_BILSTM, flags

TOY = Path(__file__).with_name("toy.py")
INSTALLED = Registry().usable("task")


@pytest.mark.parametrize("name", sorted(INSTALLED))
def test_every_installed_task_passes(name):
    task = INSTALLED[name]
    statuses = spg.check(task, **SMALL_BILSTM)
    by_oracle = ["static", "dynamic", "exact", "loss"]
    inapplicable = [] if task.oracle_kind == spg.OracleKind.EXACT else by_oracle[task.oracle_kind :]
    if "verifier" in statuses:  # It has no gold.
        inapplicable = ["leak", "reward", "metric", *inapplicable]
    assert [check for check, status in statuses.items() if status != "ok"] == inapplicable


class UnsaveableInventory(Lengths):
    def inventory(self, examples):
        return super().inventory(examples) | {"words": {"a"}}


class UndeclaredOracle(Lengths):
    def oracle(self, mdp):
        return None


class DeadEnd(Lengths):
    def legal(self, sentence, state):
        return () if state[-2:] == ("long", "long") else self.actions

    def examples(self):
        return [(["a"] * length, ["short"] * length) for length in (5, 3, 1, 4, 2)]


class MayWaitForever(Lengths):
    """Random walks all end here, so only a stubborn one shows the fault."""

    actions = ("short", "wait", "long")

    def advance(self, sentence, state, action):
        return state if action == "wait" else (*state, action)


class Unrepeatable(Lengths):
    def observe(self, sentence, state):
        return [random.randrange(len(sentence))]


class ChangesInPlace(Lengths):
    def start(self, sentence):
        return []

    def advance(self, sentence, state, action):
        state.append(action)
        return state.copy()


class WritesGold(Lengths):
    class Lines(JsonLines):
        def write(self, example, output):
            return super().write(example, example.gold or output)

    def format(self):
        return self.Lines()


class GoldInTags(Lengths):
    class Lines(JsonLines):
        def parse(self, block, options, gold):
            example = super().parse(block, options, gold)
            sentence = spg.Sentence(example.sentence.words, example.gold)
            return attrs.evolve(example, sentence=sentence)

    def format(self):
        return self.Lines()


class OracleLeavesGoldBehind(Lengths):
    known: ClassVar = {}

    def gold_actions(self, sentence, gold):
        self.known[sentence.words] = gold
        return gold

    def features(self, sentence, state):
        return [self.known[sentence.words][len(state)]]


class UsesPaddedLength(Lengths):
    class Padded(PlainMDP):
        def observe(self, state):
            return np.full((len(state), 1), state.length.max())

    def mdp(self, inventory):
        return self.Padded(self, inventory)


class RewardIsALoss(Lengths):
    exact_costs = False

    def score(self, output, gold):
        return len(gold) - super().score(output, gold)

    def cost(self, sentence, state, action, gold):
        return action != gold[len(state)]


class Errors(spg.Metric):
    def count(self, output, example):
        return [sum(tag != true for tag, true in zip(output, example.gold, strict=True))]

    def scores(self, totals):
        return {"errors": float(totals[0])}


def measured_by(**attributes):
    class Measured(Lengths):
        def metric(self):
            return type("Errors", (Errors,), attributes)()

    return Measured


class WrongPath(Lengths):
    def gold_actions(self, sentence, gold):
        return [gold[0]] * len(gold)


class ShortPath(Lengths):
    def oracle(self, mdp):
        oracle = super().oracle(mdp)
        oracle.path = lambda example: [0]
        return oracle


class IllegalGoldAction(Lengths):
    def legal(self, sentence, state):
        return ["long"] if len(state) == 1 else self.actions


class AllIsFree(Lengths):
    exact_costs = False

    def cost(self, sentence, state, action, gold):
        return 0


class WrongAfterTwoErrors(Lengths):
    def cost(self, sentence, state, action, gold):
        errors = sum(tag != true for tag, true in zip(state, gold, strict=False))
        return (action != gold[len(state)]) * (2 if errors >= 2 else 1)


class WrongEarlyInLongSentences(Lengths):
    """The fault lies beyond the reach of search."""

    def cost(self, sentence, state, action, gold):
        return (action != gold[len(state)]) * (2 if len(sentence) - len(state) > 20 else 1)

    def examples(self):
        return [*super().examples(), (["a"] * 30, ["short"] * 30)]


class WithPolicy(Lengths):
    def policy(self, mdp, token_width, options):
        policy = super().policy(mdp, token_width, options)
        score, extra = policy.score, torch.randn(2)
        policy.score = lambda *arguments: self.spoil(policy, score(*arguments), extra, arguments[1])
        return policy


class DropoutInScore(WithPolicy):
    def spoil(self, policy, logits, extra, visits):
        return torch.nn.functional.dropout(logits, 0.5, policy.training)


class ScoresDependOnBatch(WithPolicy):
    def spoil(self, policy, logits, extra, visits):
        return logits + torch.tensor([0.0, 1.0]) * torch.tensor(
            visits.example[visits.undecided, None]
        )


class UnregisteredWeights(WithPolicy):
    def spoil(self, policy, logits, extra, visits):
        return logits + extra


class Crashes(Lengths):
    def output(self, sentence, state):
        return (state[1], *state)[1:]


class CrashesInLegal(Lengths):
    def legal(self, sentence, state):
        return {(): ["long"]}[state]


@pytest.mark.parametrize(
    ("task", "check", "words", "message"),
    [
        (UnsaveableInventory, "parts", None, "cannot be saved as JSON"),
        (UndeclaredOracle, "parts", None, "declares an exact dynamic oracle"),
        (DeadEnd, "legal", 3, "actions   long, long\n"),
        (MayWaitForever, "ends", 1, "actions   wait, wait, wait"),
        (Unrepeatable, "replay", 2, "the observation is"),
        (ChangesInPlace, "forks", 1, "changed in place"),
        (WritesGold, "files", 1, "read back as"),
        (GoldInTags, "leak", 1, "its tags included"),
        (OracleLeavesGoldBehind, "leak", 1, "stores gold"),
        (UsesPaddedLength, "batching", 1, "the observation is [2], not [1]"),
        (RewardIsALoss, "reward", 1, "earns 1, and gold 0"),
        (measured_by(), "metric", None, "Errors has no key"),
        (measured_by(key="f1"), "metric", None, "key is 'f1', but its scores are errors"),
        (measured_by(key="errors"), "metric", None, "errors is 0 for gold"),
        (WrongPath, "static", 2, "earns 1 of 2"),
        (ShortPath, "static", 1, "oracle's path"),
        (IllegalGoldAction, "static", 0, "whole legal rollout"),
        (AllIsFree, "dynamic", 1, "following the cheapest actions"),
        (WrongAfterTwoErrors, "exact", 3, "costs 2; it costs 1"),
        (WrongEarlyInLongSentences, "loss", 30, "costs add up to"),
        (DropoutInScore, "policy", 1, "dropout mask in `encode`"),
        (ScoresDependOnBatch, "policy", 1, "in a batch"),
        (UnregisteredWeights, "saved", 1, "a parameter or a buffer"),
        (Crashes, "legal", 1, "test_check.py:"),
        (CrashesInLegal, "legal", 2, "actions   long\nstate     ('long',)"),
    ],
    ids=lambda value: value.__name__ if isinstance(value, type) else "",
)
def test_a_broken_task_fails_its_check_on_the_smallest_example(task, check, words, message):
    random.seed(0)
    first = next(r for r in run_checks(task, budget=500, **SMALL_BILSTM) if r.status == "failed")
    assert first.name == check
    assert message in first.detail
    assert "\nfix       " in first.detail
    if words:
        assert len(re.search(r"\nexample +(.*)  \(", first.detail)[1].split()) == words


def test_a_failure_raises_and_spares_the_checks_that_depend_on_it():
    with pytest.raises(AssertionError, match="FAILED  forks") as failure:
        spg.check(ChangesInPlace, **SMALL_BILSTM)
    assert str(failure.value).count("FAILED") == 1


def test_an_error_rate_passes_once_it_says_that_lower_is_better():
    results = run_checks(measured_by(key="errors", lower_is_better=True))
    assert next(r for r in results if r.name == "metric").status == "ok"


class OneExample(Lengths):
    def examples(self):
        return [(["of", "heron"], ["short", "long"])]


class NoChoice(Lengths):
    def legal(self, sentence, state):
        return ["long" if len(sentence.words[len(state)]) > 2 else "short"]


class NoSteps(Lengths):
    def inventory(self, examples):
        return Lengths().inventory(Lengths().sample())

    def finished(self, sentence, state):
        return True

    def examples(self):
        return [(["of"], []), (["a", "heron"], [])]


@pytest.mark.parametrize(
    ("task", "empty"),
    [
        (OneExample, "batching"),
        (NoChoice, "leak policy"),
        (NoSteps, "legal forks leak dynamic exact loss policy"),
    ],
)
def test_a_check_with_nothing_to_test_is_not_ok(task, empty):
    statuses = spg.check(task, **SMALL_BILSTM)
    assert [check for check, status in statuses.items() if status != "ok"] == empty.split()


def test_search_says_what_the_budget_left_out():
    def searched(budget):
        return next(r for r in run_checks(Lengths, budget=budget) if r.name == "exact")

    # An example of n words has 2 + 4 + ... + 2^n states below its start.
    everything = 2 * sum(2 ** (words + 1) - 2 for words in range(1, 7))
    assert searched(126).detail == f"sample: {everything} costs: 12 examples in full"
    assert "10 examples in full, 2 left out" in searched(125).detail
    assert searched(1).status == "skipped"


def test_checking_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    spg.check(Lengths, **SMALL_BILSTM)
    assert torch.equal(before, torch.get_rng_state())


def test_a_file_is_reloaded_in_a_new_process_where_sets_have_another_order(cli, tmp_path):
    file = tmp_path / "unordered.py"
    ordered_by_hash = "return [hash(sentence.words[len(state)]) % len(sentence)]"
    file.write_text(TOY.read_text().replace("return [len(state)]", ordered_by_hash))
    status, out, _ = cli("check", file)
    assert status == 1
    assert "FAILED  saved" in out
    assert "once it is saved and loaded" in out
    assert out.endswith("15 ok, 1 failed\n")


def test_the_command_checks_a_named_task_on_the_given_data(cli, treebank):
    status, out, _ = cli("check", "dep.swap", "--data", treebank, *flags({"roots": "many"}))
    assert status == 0
    assert "data: 65 gold paths" in out  # 50 of train and 15 of dev
    assert "loaded in a new process" in out


def test_a_task_without_examples_asks_for_data():
    class Bare(Lengths):
        def examples(self):
            return ()

    with pytest.raises(spg.SpgError, match="pass --data"):
        spg.check(Bare)

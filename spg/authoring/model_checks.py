"""Checks of the network, with random weights."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from attrs import asdict, fields_dict
from attrs.filters import include

from spg.authoring.faults import Covered, Fault, blaming, shortened
from spg.authoring.harness import Episode, Harness
from spg.core.arrays import Floats
from spg.core.example import Example, Sentence
from spg.core.policy import Visits
from spg.core.prediction import MAIN
from spg.model import storage
from spg.model.decoding import Search
from spg.model.model import Model
from spg.rollout import Walk, greedy, roll_out
from spg.rollout.scoring import masked, step_scorer
from spg.settings.config import Config
from spg.settings.schedule import tag_defaults
from spg.training.start import new_network

_TOLERANCE = 1e-3
_RELOAD = "import sys; from spg.authoring.model_checks import reload; reload(*sys.argv[1:])"


def policy_is_consistent(harness: Harness, config: Config) -> Covered:
    model = _random_model(harness, config)
    episodes = list({id(e.example): e for e in harness.random_episodes}.values())
    batched, _ = _log_probs(model, episodes)
    for episode, in_batch in zip(episodes, batched, strict=True):
        [alone], _ = _log_probs(model, [episode])
        if (gap := _gap(alone, in_batch)) > _TOLERANCE:
            raise Fault(
                f"in a batch, a log-probability differs by {gap:.3g}",
                "mask the padding, and let no layer mix sentences; "
                "`visits.example` gives each row's sentence",
                episode.example,
            )
    model.network.train()
    for episode, stepwise, at_once in zip(episodes, *_log_probs(model, episodes), strict=True):
        if (gap := _gap(stepwise, at_once)) > _TOLERANCE:
            raise Fault(
                f"when the states are scored again in one call, a log-probability differs by "
                f"{gap:.3g}, which would bias the gradient",
                "draw every dropout mask in `encode`, and keep what `score` remembers in `memory`",
                episode.example,
            )
    return Covered(sum(len(scores) > 0 for scores in batched), "examples with a choice")


def saved_model_predicts_the_same(harness: Harness, config: Config, elsewhere: bool) -> Covered:
    """With `elsewhere`, a new process loads the model, and orders its sets differently."""
    model = _random_model(harness, config)
    sentences = [example.sentence for example in harness.examples]
    with TemporaryDirectory() as folder:
        storage.save(model, folder)
        if elsewhere:
            loaded = _predictions_elsewhere(folder, config.run.plugin, sentences)
        else:
            loaded = _predictions(storage.load(folder, device="cpu"), sentences)
    for example, old, new in zip(
        harness.examples, _predictions(model, sentences), loaded, strict=True
    ):
        if old[0] != new[0] or not abs(old[1] - new[1]) <= _TOLERANCE:
            was, now = (
                f"{shortened(repr(text))} (log p {score:.3f})" for text, score in (old, new)
            )
            raise Fault(
                f"the model predicts {was}, but once it is saved and loaded {now}",
                "put all that the MDP learns into the inventory, sort any set that numbers "
                "something, and make every tensor of the policy a parameter or a buffer",
                example,
            )
    return Covered(
        len(sentences), f"examples, loaded in {'a new' if elsewhere else 'this'} process"
    )


def reload(folder: str, threads: str, plugin: str) -> None:
    """The new process's part."""
    torch.set_num_threads(int(threads))
    model = storage.load(folder, device="cpu", plugin=plugin or None)
    file = Path(folder, "exchange.json")
    sentences = [Sentence(**record) for record in json.loads(file.read_text())]
    file.write_text(json.dumps(_predictions(model, sentences)))


def _predictions_elsewhere(
    folder: str, plugin: str | None, sentences: Sequence[Sentence]
) -> list[tuple[str, float]]:
    file = Path(folder, "exchange.json")
    own = include(*fields_dict(Sentence))
    file.write_text(json.dumps([asdict(sentence, filter=own) for sentence in sentences]))
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    finished = subprocess.run(
        [sys.executable, "-c", _RELOAD, folder, str(torch.get_num_threads()), plugin or ""],
        env=os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finished.returncode:
        cause = (finished.stderr.strip().splitlines() or [f"status {finished.returncode}"])[-1]
        raise Fault(
            f"a new process cannot use the saved model: {cause}",
            "put all that the MDP and the policy learn from the data into the inventory",
        )
    return json.loads(file.read_text())


def _predictions(model: Model, sentences: Sequence[Sentence]) -> list[tuple[str, float]]:
    write = model.task.format().write
    ranked = model.predictions(map(Example, sentences), Search(nbest=1))
    return [(write(example, best.output), best.log_prob) for example, best in ranked]


def _random_model(harness: Harness, config: Config) -> Model:
    sentences = [harness.task.spell(example.sentence) for example in harness.examples]
    config = config.with_defaults({"encoder": tag_defaults(config, harness.examples)})
    model = Model([new_network(config, {MAIN: harness.inventory}, sentences)])
    list(model.network.readable(harness.examples))
    with torch.no_grad():
        for parameter in model.network.parameters():  # A layer of zeros would hide its input.
            parameter.add_(torch.randn_like(parameter), alpha=0.02)
    return model


@torch.no_grad()
def _log_probs(model: Model, episodes: Sequence[Episode]) -> tuple[list[Floats], list[Floats]]:
    """Each episode's legal actions' log-probabilities: step by step, and from one call."""
    sentences = [episode.example.sentence for episode in episodes]
    with blaming(episodes[0].example if len(episodes) == 1 else None):
        policy = model.network.policy
        encoding = policy.encode(model.network.tokens(sentences))
        score, steps = step_scorer(policy, encoding), []

        def recording(visits: Visits) -> Floats:
            steps.append(score(visits))
            return steps[-1]

        walk = Walk(np.arange(len(episodes)), greedy, [episode.actions for episode in episodes])
        visits = roll_out(model.network.mdp, sentences, walk, recording).visits
        logits = masked(policy.score(encoding, visits, policy.memory(encoding)), visits)
    legal, example = visits.legal[visits.undecided], visits.example[visits.undecided]
    stepwise, at_once = (
        [table[legal & (example == number)[:, None]] for number in range(len(episodes))]
        for table in (np.concatenate(steps), logits.log_softmax(dim=1).numpy())
    )
    return stepwise, at_once


def _gap(first: Floats, second: Floats) -> float:
    return float(np.nan_to_num(np.abs(first - second), nan=np.inf).max(initial=0))

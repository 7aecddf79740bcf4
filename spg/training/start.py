"""The model that a run starts from: a new one, or a stored one grown to cover new data."""

import json
from collections.abc import Sequence
from typing import Any

import attrs
import torch

from spg.console import log
from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.growth import additions
from spg.core.policy import Policy
from spg.model import storage
from spg.model.model import Model
from spg.model.spec import ModelSpec
from spg.registry import find_encoder, registry
from spg.settings.config import Config
from spg.training.workers import Workers

_NAMES_SHOWN = 8


def starting_model(config: Config, train: Sequence[Example], workers: Workers) -> Model:
    torch.default_generator.manual_seed(config.run.seed)
    if init := config.run.init:
        spec, weights = workers.from_leader(lambda: storage.read_model(init))
        model = Model(attrs.evolve(spec, **_options(config)))
        storage.set_weights(model, weights, init)
        model = _grown(model, train)
    else:
        model = new_model(config, train)
        model.encoder.load_pretrained()
    if workers.size > 1:  # Equal seeds need not give equal weights on different machines.
        model.network.load_state_dict(workers.from_leader(model.network.state_dict))
    return model


def new_model(config: Config, train: Sequence[Example]) -> Model:
    """A model for this corpus, with random weights."""
    run, task = config.run, config.task
    encoder, argument = find_encoder(run.encoder)
    sentences = [task.spell(example.sentence) for example in train]
    spec = ModelSpec(
        run.task,
        registry().package_of("task", run.task),
        run.encoder,
        task_inventory=_stored(task.inventory(train)),
        encoder_inventory=_stored(encoder.inventory(sentences, config.encoder_options, argument)),
        **_options(config),
    )
    return Model(spec)


def _grown(old: Model, train: Sequence[Example]) -> Model:
    spec, task = old.spec, old.task
    labels = _stored(task.grow_inventory(spec.task_inventory, _stored(task.inventory(train))))
    sentences = [task.spell(example.sentence) for example in train]
    words = _stored(old.encoder.grow_inventory(spec.encoder_inventory, sentences))
    new_labels = additions(spec.task_inventory, labels)
    origins = None
    if (
        type(old.policy).inherit_weights is not Policy.inherit_weights
        and labels != spec.task_inventory
    ):
        origins = task.mdp(labels).action_origins(old.mdp)
    if origins is None and new_labels:
        raise SpgError(
            f"the policy of {spec.task} cannot grow, and the data has {_described(new_labels)}; "
            "train without --init, or remove them from the data"
        )
    labels = labels if origins else spec.task_inventory
    if (labels, words) == (spec.task_inventory, spec.encoder_inventory):
        return old

    model = Model(attrs.evolve(spec, task_inventory=labels, encoder_inventory=words))
    model.encoder.inherit_weights(old.encoder)
    if origins:
        model.policy.inherit_weights(old.policy, origins)
    else:
        model.policy.load_state_dict(old.policy.state_dict())
    new_words = additions(spec.encoder_inventory, words)
    counts = [f"{len(items):,} {kind}" for kind, items in new_words.items()]
    gains = ", ".join(filter(None, [_described(new_labels), *counts])) or "wider limits"
    log.info(f"To cover the data, the model grows by: {gains}")
    return model


def _described(new: dict[str, list[Any]]) -> str:
    parts = []
    for kind, items in new.items():
        names = [" ".join(map(str, item)) if isinstance(item, list) else item for item in items]
        shown = ", ".join(map(str, names[:_NAMES_SHOWN])) + ", ..." * (len(names) > _NAMES_SHOWN)
        parts.append(f"{len(names):,} new {kind.replace('_', ' ')} ({shown})")
    return ", ".join(parts)


def _options(config: Config) -> dict[str, Any]:
    return {
        "task_options": attrs.asdict(config.task.options),
        "encoder_options": attrs.asdict(config.encoder_options),
        "policy_options": attrs.asdict(config.policy_options),
    }


def _stored(inventory: dict[str, Any]) -> dict[str, Any]:
    """Going through JSON now means that a loaded model is built from exactly the same values."""
    return json.loads(json.dumps(inventory))

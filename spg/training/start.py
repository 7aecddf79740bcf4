"""The model that a run starts from: a new one, or a stored one grown to cover new data."""

import json
from collections.abc import Sequence
from typing import Any

import attrs
import torch

from spg.console import log
from spg.core.errors import InputError, SpgError
from spg.core.example import Example, Sentence
from spg.core.growth import additions, merged
from spg.core.policy import Policy
from spg.core.task import Task
from spg.model import storage
from spg.model.model import Model
from spg.model.spec import ModelSpec
from spg.nn.fields import FieldEmbeddings, field_fault
from spg.registry import find_encoder, registry
from spg.rollout.teacher import action_names
from spg.settings.config import Config
from spg.training.teachers import Teacher
from spg.training.workers import Workers

_NAMES_SHOWN = 8


def starting_model(
    config: Config,
    train: Sequence[Example],
    workers: Workers,
    text: Sequence[Example] = (),
    teachers: Sequence[Teacher] = (),
) -> tuple[Model, bool]:
    """It covers the labels of the corpus and of the teachers, and the words of corpus and text.

    The flag says whether a stored model gained actions for that.
    """
    task, labels = config.task, _stored(config.task.inventory(train))
    for teacher in teachers:
        labels = _with_teachers(config.task, labels, teacher, train)
    sentences = [task.spell(example.sentence) for example in (*train, *text)]
    for example, sentence in zip((*train, *text), sentences, strict=True):
        if cause := field_fault(sentence, task.input_fields):
            raise InputError(example.location, cause)
    torch.default_generator.manual_seed(config.run.seed)
    if init := config.run.init:
        spec, weights = workers.from_leader(lambda: storage.read_model(init))
        model = Model(attrs.evolve(spec, **_options(config)))
        storage.set_weights(model, weights, init)
        model, grew = _grown(model, labels, sentences)
    else:
        model, grew = new_model(config, labels, sentences), False
        model.encoder.load_pretrained()
    if workers.size > 1:  # Equal seeds need not give equal weights on different machines.
        model.network.load_state_dict(workers.from_leader(model.network.state_dict))
    return model, grew


def _with_teachers(
    task: Task, labels: dict[str, Any], teacher: Teacher, train: Sequence[Example]
) -> dict[str, Any]:
    """One side may have labels that the other lacks. If both do, they follow different schemes."""
    own, theirs = (
        action_names(mdp, [train[0].sentence]) for mdp in (task.mdp(labels), teacher.model.mdp)
    )
    unknown, extra = [n for n in own if n not in theirs], [n for n in theirs if n not in own]
    if unknown and extra:
        raise SpgError(
            f"the actions of the teacher {teacher.folder} do not match the corpus: it has "
            f"{', '.join(extra[:3])} and lacks {', '.join(unknown[:3])}; "
            "first fine-tune it on this corpus with --init"
        )
    known = teacher.model.spec.task_inventory
    return _stored(task.grow_inventory(*((labels, known) if unknown else (known, labels))))


def new_model(config: Config, labels: dict[str, Any], sentences: Sequence[Sentence]) -> Model:
    """A model with random weights, and with the vocabulary of these sentences."""
    run = config.run
    encoder, argument = find_encoder(run.encoder)
    spec = ModelSpec(
        run.task,
        registry().package_of("task", run.task),
        run.encoder,
        task_inventory=labels,
        encoder_inventory=_stored(encoder.inventory(sentences, config.encoder_options, argument)),
        field_inventory=FieldEmbeddings.inventory(config.task.input_fields, sentences),
        **_options(config),
    )
    return Model(spec)


def _grown(old: Model, found: dict[str, Any], sentences: Sequence[Sentence]) -> tuple[Model, bool]:
    spec, task = old.spec, old.task
    labels = _stored(task.grow_inventory(spec.task_inventory, found))
    words = _stored(old.encoder.grow_inventory(spec.encoder_inventory, sentences))
    fields = merged(spec.field_inventory, FieldEmbeddings.inventory(task.input_fields, sentences))
    new_labels = additions(spec.task_inventory, labels)
    refusal = SpgError(
        f"the policy of {spec.task} cannot grow, and the data adds {_described(new_labels)}; "
        "train without --init, or remove them from the data"
    )
    can_inherit = type(old.policy).inherit_weights is not Policy.inherit_weights
    origins = None
    if can_inherit and labels != spec.task_inventory:
        origins = task.mdp(labels).action_origins(old.mdp)
    if origins is None and new_labels:
        raise refusal
    labels = labels if origins else spec.task_inventory
    grown = attrs.evolve(
        spec, task_inventory=labels, encoder_inventory=words, field_inventory=fields
    )
    if grown == spec:
        return old, False

    model = Model(grown)
    if fields:
        model.network["fields"].inherit_weights(old.network["fields"])  # type: ignore[operator]
    model.encoder.inherit_weights(old.encoder)
    if origins:
        try:
            model.policy.inherit_weights(old.policy, origins)
        except RuntimeError as error:  # A subclass has weights for each action of its own.
            raise refusal from error
    else:
        model.policy.load_state_dict(old.policy.state_dict())
    new_words = additions(spec.encoder_inventory, words) | additions(spec.field_inventory, fields)
    counts = [f"{len(items):,} {kind}" for kind, items in new_words.items()]
    gains = ", ".join(filter(None, [_described(new_labels), *counts])) or "wider limits"
    log.info(f"To cover the data, the model grows by: {gains}")
    return model, origins is not None and any(origins.is_new)


def _described(new: dict[str, list[Any]]) -> str:
    parts: list[str] = []
    seen: list[str] = []
    for kind, items in new.items():
        names = [" ".join(map(str, i)) if isinstance(i, list) else str(i) for i in items]
        if not set(names) <= set(seen):  # An inventory may list a label in several places.
            shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
            parts.append(f"{len(names):,} {kind.replace('_', ' ')} ({shown})")
        seen += names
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

"""The model that a run starts from: a new one, or a stored one grown to cover new data."""

import json
from collections.abc import Sequence
from typing import Any

import attrs
import torch

from spg.console import log
from spg.core.errors import InputError, SpgError
from spg.core.example import Example, Sentence
from spg.core.growth import Origins, additions, merged
from spg.core.policy import Policy
from spg.core.tally import Tally
from spg.core.task import Task
from spg.model import storage
from spg.model.heads import MAIN, TAGS, Head, companion_task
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
    task = config.task
    labels = {MAIN: _inventory(task, MAIN, train, teachers)}
    for name, companion in task.companions().items():
        part = companion_task(companion)
        if examples := part.select(examples_for(task, name, train), Tally()):
            labels[name] = _inventory(part, name, examples, teachers)
    if getattr(config.encoder_options, "use_tags", False):
        labels.pop(TAGS, None)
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
        model, grew = new_model(config, labels.pop(MAIN), sentences, labels), False
        model.encoder.load_pretrained()
    if workers.size > 1:  # Equal seeds need not give equal weights on different machines.
        model.network.load_state_dict(workers.from_leader(model.network.state_dict))
    return model, grew


def examples_for(task: Task, head: str, examples: Sequence[Example]) -> Sequence[Example]:
    """A task's examples, with the gold of one of its heads."""
    if head == MAIN:
        return examples
    gold = task.companions()[head].gold
    return [attrs.evolve(example, gold=gold(example)) for example in examples]


def _inventory(
    task: Task, head: str, train: Sequence[Example], teachers: Sequence[Teacher]
) -> dict[str, Any]:
    labels = _stored(task.inventory(train))
    for teacher in teachers:
        if head in teacher.model.heads:
            labels = _with_teachers(task, head, labels, teacher, train)
    return labels


def _with_teachers(
    task: Task, head: str, labels: dict[str, Any], teacher: Teacher, train: Sequence[Example]
) -> dict[str, Any]:
    """One side may have labels that the other lacks. If both do, they follow different schemes."""
    own, theirs = (
        dict.fromkeys(action_names(mdp, [train[0].sentence]))
        for mdp in (task.mdp(labels), teacher.model.heads[head].mdp)
    )
    unknown, extra = [n for n in own if n not in theirs], [n for n in theirs if n not in own]
    if unknown and extra and not task.open_actions:
        raise SpgError(
            f"the actions of the teacher {teacher.folder} do not match the corpus: it has "
            f"{', '.join(extra[:3])} and lacks {', '.join(unknown[:3])}; "
            "first fine-tune it on this corpus with --init"
        )
    known = _inventories(teacher.model.spec)[head]
    order = (labels, known) if unknown and not task.open_actions else (known, labels)
    return _stored(task.grow_inventory(*order))


def new_model(
    config: Config,
    labels: dict[str, Any],
    sentences: Sequence[Sentence],
    companions: dict[str, Any] | None = None,
) -> Model:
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
        companion_inventories=companions or {},
        **_options(config),
    )
    return Model(spec)


def _inventories(spec: ModelSpec) -> dict[str, Any]:
    return {MAIN: spec.task_inventory, **spec.companion_inventories}


def _grown(old: Model, found: dict[str, Any], sentences: Sequence[Sentence]) -> tuple[Model, bool]:
    spec, known = old.spec, _inventories(old.spec)
    if lacking := [name for name in found if name not in known]:
        log.info(f"The model does not predict {', '.join(lacking)}, and --init adds no such step.")
    labels, origins, new_labels = {}, {}, dict[str, Any]()
    for name, head in old.heads.items():
        labels[name], origins[name] = _grown_head(head, known[name], found.get(name))
        new = additions(known[name], labels[name])
        new_labels |= {f"{name} {kind}".strip(): items for kind, items in new.items()}
    words = _stored(old.encoder.grow_inventory(spec.encoder_inventory, sentences))
    found_fields = FieldEmbeddings.inventory(old.task.input_fields, sentences)
    fields = merged(spec.field_inventory, found_fields)
    grown = attrs.evolve(
        spec,
        task_inventory=labels.pop(MAIN),
        companion_inventories=labels,
        encoder_inventory=words,
        field_inventory=fields,
    )
    if grown == spec:
        return old, False
    model = Model(grown)
    if fields:
        model.network["fields"].inherit_weights(old.network["fields"])  # type: ignore[operator]
    if old.segmenter:
        model.take_segmenter(old.segmenter)
    model.encoder.inherit_weights(old.encoder)
    for name, head in old.heads.items():
        if (stems := origins[name]) is None:
            model.heads[name].policy.load_state_dict(head.policy.state_dict())
            continue
        try:
            model.heads[name].policy.inherit_weights(head.policy, stems)
        except RuntimeError as error:  # A subclass has weights for each action of its own.
            raise _cannot_grow(head.task, new_labels) from error
    new_words = additions(spec.encoder_inventory, words) | additions(spec.field_inventory, fields)
    counts = [f"{len(items):,} {kind}" for kind, items in new_words.items()]
    gains = ", ".join(filter(None, [_described(new_labels), *counts])) or "wider limits"
    log.info(f"To cover the data, the model grows by: {gains}")
    return model, any(any(stems.is_new) for stems in origins.values() if stems)


def _grown_head(
    head: Head, known: dict[str, Any], found: dict[str, Any] | None
) -> tuple[dict[str, Any], Origins | None]:
    labels = known if found is None else _stored(head.task.grow_inventory(known, found))
    can_inherit = type(head.policy).inherit_weights is not Policy.inherit_weights
    if (
        can_inherit
        and labels != known
        and (origins := head.task.mdp(labels).action_origins(head.mdp))
    ):
        return labels, origins
    if new_labels := additions(known, labels):
        raise _cannot_grow(head.task, new_labels)
    return known, None


def _cannot_grow(task: Task, new_labels: dict[str, list[Any]]) -> SpgError:
    return SpgError(
        f"the policy of {task.name} cannot grow, and the data adds {_described(new_labels)}; "
        "train without --init, or remove them from the data"
    )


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

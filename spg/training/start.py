"""The network that a run starts from: a new one, or a stored one grown to cover new data."""

import json
from collections.abc import Sequence
from typing import Any

import attrs
import torch

from spg.console import log
from spg.core.errors import InputError, SpgError
from spg.core.example import Example, Sentence
from spg.core.growth import Origins, additions, merged
from spg.core.optional import has
from spg.core.prediction import TAGS
from spg.core.tally import Tally
from spg.core.task import Task
from spg.model import storage
from spg.model.model import assembled
from spg.model.network import Head, Network, head_tasks, with_gold_of
from spg.model.spec import Spec
from spg.nn.fields import FieldEmbeddings, field_fault
from spg.plain.task import PlainTask
from spg.registry import find_encoder, registry
from spg.rollout.teacher import action_names
from spg.settings.config import Config
from spg.training.teachers import Teacher
from spg.training.workers import Workers

_NAMES_SHOWN = 8


def starting_networks(
    config: Config,
    train: Sequence[Example],
    workers: Workers,
    text: Sequence[Example] = (),
    teachers: Sequence[Teacher] = (),
) -> tuple[list[Network], bool]:
    """The network to train, after any that `--init` has before it.

    It covers the labels of the corpus and of the teachers, and the words of corpus and text. The
    flag says whether a stored network gained actions for that.
    """
    task, labels = config.task, {}
    # Only a task with a verifier can take its inventory from examples without gold.
    knows_labels = train[0].gold is not None or has(task, "verify") or isinstance(task, PlainTask)
    if not (knows_labels or config.run.init):
        raise SpgError(f"{task.name} learns its labels from gold; without any, pass --init MODEL")
    for name, (own, companion) in head_tasks(task).items() if knows_labels else ():
        examples = own.select(with_gold_of(companion, train), Tally()) if companion else train
        if examples and not (name == TAGS and getattr(config.encoder_options, "use_tags", False)):
            labels[name] = _inventory(own, name, examples, teachers)
    sentences = [task.spell(example.sentence) for example in (*train, *text)]
    for example, sentence in zip((*train, *text), sentences, strict=True):
        if cause := field_fault(sentence, task.input_fields):
            raise InputError(example.location, cause)
    torch.default_generator.manual_seed(config.run.seed)
    before: Sequence[Network] = []
    if init := config.run.init:
        specs, weights = workers.from_leader(lambda: storage.read_model(init))
        place = [spec.task for spec in specs].index(config.run.task)
        specs[place] = attrs.evolve(specs[place], **_options(config))
        *before, old = assembled(specs, weights, torch.device("cpu")).networks[: place + 1]
        network, grew = _grown(old, labels, sentences)
    else:
        network, grew = new_network(config, labels, sentences), False
        network.encoder.load_pretrained()
    if workers.size > 1:  # Equal seeds need not give equal weights on different machines.
        network.load_state_dict(workers.from_leader(network.state_dict))
    return [*before, network], grew


def _inventory(
    task: Task, head: str, train: Sequence[Example], teachers: Sequence[Teacher]
) -> dict[str, Any]:
    labels = _stored(task.inventory(train))
    for teacher in teachers:
        if head in teacher.network.heads:
            labels = _with_teachers(task, head, labels, teacher, train)
    return labels


def _with_teachers(
    task: Task, head: str, labels: dict[str, Any], teacher: Teacher, train: Sequence[Example]
) -> dict[str, Any]:
    """One side may have labels that the other lacks. If both do, they follow different schemes."""
    own, theirs = (
        dict.fromkeys(action_names(mdp, [train[0].sentence]))
        for mdp in (task.mdp(labels), teacher.network.heads[head].mdp)
    )
    unknown, extra = [n for n in own if n not in theirs], [n for n in theirs if n not in own]
    if unknown and extra and not task.open_actions:
        raise SpgError(
            f"the actions of the teacher {teacher.folder} do not match the corpus: it has "
            f"{', '.join(extra[:3])} and lacks {', '.join(unknown[:3])}; "
            "first fine-tune it on this corpus with --init"
        )
    known = teacher.network.spec.heads[head]
    order = (labels, known) if unknown and not task.open_actions else (known, labels)
    return _stored(task.grow_inventory(*order))


def new_network(config: Config, heads: dict[str, Any], sentences: Sequence[Sentence]) -> Network:
    """Random weights, with these inventories of its heads and the vocabulary of these sentences."""
    run = config.run
    encoder, argument = find_encoder(run.encoder)
    spec = Spec(
        run.task,
        registry().package_of("task", run.task),
        run.encoder,
        encoder_inventory=_stored(encoder.inventory(sentences, config.encoder_options, argument)),
        field_inventory=FieldEmbeddings.inventory(config.task.input_fields, sentences),
        heads=heads,
        **_options(config),
    )
    return Network(spec)


def _grown(
    old: Network, found: dict[str, Any], sentences: Sequence[Sentence]
) -> tuple[Network, bool]:
    spec = old.spec
    if lacking := [name for name in found if name not in spec.heads]:
        log.info(f"The model does not predict {', '.join(lacking)}, and --init adds no such step.")
    labels, origins, new_labels = {}, {}, dict[str, Any]()
    for name, head in old.heads.items():
        labels[name], origins[name] = _grown_head(head, spec.heads[name], found.get(name))
        new = additions(spec.heads[name], labels[name])
        new_labels |= {f"{name} {kind}".strip(): items for kind, items in new.items()}
    words = _stored(old.encoder.grow_inventory(spec.encoder_inventory, sentences))
    fields = merged(
        spec.field_inventory, FieldEmbeddings.inventory(old.task.input_fields, sentences)
    )
    grown = attrs.evolve(spec, heads=labels, encoder_inventory=words, field_inventory=fields)
    if grown == spec:
        return old, False
    network = Network(grown)
    if fields:
        network.fields.inherit_weights(old.fields)
    network.encoder.inherit_weights(old.encoder)
    for name, head in old.heads.items():
        if (stems := origins[name]) is None:
            network.heads[name].policy.load_state_dict(head.policy.state_dict())
            continue
        try:
            network.heads[name].policy.inherit_weights(head.policy, stems)
        except RuntimeError as error:  # A subclass has weights for each action of its own.
            raise _cannot_grow(head.task, new_labels) from error
    new_words = additions(spec.encoder_inventory, words) | additions(spec.field_inventory, fields)
    counts = [f"{len(items):,} {kind}" for kind, items in new_words.items()]
    gains = ", ".join(filter(None, [_described(new_labels), *counts])) or "wider limits"
    log.info(f"To cover the data, the model grows by: {gains}")
    return network, any(any(stems.is_new) for stems in origins.values() if stems)


def _grown_head(
    head: Head, known: dict[str, Any], found: dict[str, Any] | None
) -> tuple[dict[str, Any], Origins | None]:
    labels = known if found is None else _stored(head.task.grow_inventory(known, found))
    can_grow = labels != known and has(head.policy, "inherit_weights")
    if can_grow and (origins := head.task.mdp(labels).action_origins(head.mdp)):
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

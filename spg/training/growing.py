"""Growing a stored network to cover the labels and words of new data."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from spg.console import log
from spg.core.errors import SpgError
from spg.core.example import Sentence
from spg.core.growth import merged
from spg.core.optional import has
from spg.model.network import Head, Network
from spg.nn.fields import FieldEmbeddings
from spg.nn.resizable import carry_over

_NAMES_SHOWN = 8


def grown(
    old: Network, found: dict[str, Any], sentences: Sequence[Sentence]
) -> tuple[Network, bool]:
    """`found` has the data's inventory for each head. The flag says whether any action is new."""
    spec = old.spec
    if lacking := [name for name in found if name not in spec.heads]:
        log.info(f"The model does not predict {', '.join(lacking)}, and --init adds no such step.")
    labels, origins, new_labels = dict(spec.heads), {}, dict[str, Any]()
    for name in filter(found.__contains__, spec.heads):
        head, known = old.heads[name], spec.heads[name]
        wider = as_stored(head.task.grow_inventory(known, found[name]))
        new, can_grow = _additions(known, wider), has(head.policy, "inherit_weights")
        if wider != known and can_grow and (stems := head.task.mdp(wider).action_origins(head.mdp)):
            labels[name], origins[name] = wider, stems
        elif new:
            raise _cannot_grow(head, new)
        new_labels |= {f"{name} {kind}".strip(): items for kind, items in new.items()}
    words = as_stored(old.encoder.grow_inventory(spec.encoder_inventory, sentences))
    values = FieldEmbeddings.inventory(old.task.input_fields, sentences)
    fields = merged(spec.field_inventory, values)
    new_spec = evolve(spec, heads=labels, encoder_inventory=words, field_inventory=fields)
    if new_spec == spec:
        return old, False

    network = Network(new_spec)
    if fields:
        carry_over(network.fields, old.fields)
    network.encoder.inherit_weights(old.encoder)
    for name, head in old.heads.items():
        try:
            if name in origins:
                network.heads[name].policy.inherit_weights(head.policy, origins[name])
            else:
                network.heads[name].policy.load_state_dict(head.policy.state_dict())
        except RuntimeError as error:  # A subclass has weights for each action of its own.
            raise _cannot_grow(head, new_labels) from error
    new_words = _additions(spec.encoder_inventory, words) | _additions(spec.field_inventory, fields)
    counts = [f"{len(items):,} {kind}" for kind, items in new_words.items()]
    gains = ", ".join(filter(None, [_described(new_labels), *counts])) or "wider limits"
    log.info(f"To cover the data, the model grows by: {gains}")
    return network, any(any(stems.is_new) for stems in origins.values())


def as_stored(inventory: dict[str, Any]) -> dict[str, Any]:
    """Going through JSON now means that a loaded model is built from exactly the same values."""
    return json.loads(json.dumps(inventory))


def _additions(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The names that each list or table of an inventory has gained."""
    gained = {
        key: [item for item in list(items)[len(old.get(key, ())) :] if type(item) is not float]
        for key, items in new.items()
        if isinstance(items, list | dict)
    }
    return {key: items for key, items in gained.items() if items}


def _cannot_grow(head: Head, new_labels: dict[str, list[Any]]) -> SpgError:
    return SpgError(
        f"the policy of {head.task.name} cannot grow, and the data adds {_described(new_labels)}; "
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

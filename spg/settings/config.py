"""A run's settings, resolved in one pass before any data is read.

From weakest to strongest: the fields' defaults, the encoder's, the task's, the preset's, the
`--init` model's own settings, a resumed run's, the TOML file, and the flags.
"""

from collections.abc import Callable, Mapping
from operator import call
from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from spg.core.errors import SpgError
from spg.core.format import ReadOptions
from spg.core.optional import has
from spg.core.policy import Encoder
from spg.core.settings import PolicyOptions
from spg.core.task import Task
from spg.data.files import check_encoding
from spg.model import gate
from spg.model.spec import Spec, place_of, read_specs
from spg.options import RESERVED, assigned, build, changed, fields_of, flag, setting_keys
from spg.registry import KINDS, find_encoder, find_task, registry
from spg.settings.files import CONFIG_FILE, PATHS, overlaid, read_toml
from spg.settings.mismatches import refuse_mismatches
from spg.settings.run import RunOptions
from spg.trainers.base import Trainer

ByOwner = Mapping[str, Mapping[str, Any]]

_OWNERS = "task", "algo", "encoder", "run", "policy", "read"
"""Plugins come first, so that no setting that spg gains later can take a name from one."""
_MACHINE = ("run", "jobs"), ("run", "verify_timeout")
VERIFIER_ALGORITHM = "reinforce"


@frozen
class Config:
    """`chosen` holds what the user or a resumed run has set, as opposed to defaults.

    A run that is `resumed` gets no new defaults, whichever version began it.
    """

    task: Task
    trainer: Trainer
    encoder_options: Any
    run: RunOptions
    policy_options: PolicyOptions
    read: ReadOptions
    chosen: ByOwner
    resumed: bool

    def chose(self, name: str, owner: str = "run") -> bool:
        return self.chosen[owner].get(name, "auto") != "auto"

    def with_defaults(self, found: ByOwner) -> "Config":
        """The same settings, with defaults that only the corpus or the machine could tell."""
        task, algo, *others = (
            attrs.evolve(
                part, **{k: v for k, v in found.get(o, {}).items() if not self.chose(k, o)}
            )
            for o, part in self._parts().items()
        )
        plugins = type(self.task)(task), type(self.trainer)(algo)
        return Config(*plugins, *others, self.chosen, self.resumed)  # type: ignore[call-arg]

    def flat(self) -> dict[str, Any]:
        parts = self._parts()
        return {key: getattr(parts[owner], name) for key, (owner, name) in self._keys().items()}

    def essentials(self) -> dict[str, Any]:
        """The settings that must stay the same when the run is resumed."""
        free = {*self.paths(), "out", "resume"}
        free |= {k for k, place in self._keys().items() if place in _MACHINE}
        return {key: value for key, value in self.flat().items() if key not in free}

    def paths(self) -> set[str]:
        """The keys of the settings that name files."""
        places = {("encoder", "vectors"), *(("run", name) for name in PATHS)}
        return {key for key, place in self._keys().items() if place in places}

    def _parts(self) -> dict[str, Any]:
        plugins = self.task.options, self.trainer.options, self.encoder_options
        return dict(zip(_OWNERS, (*plugins, self.run, self.policy_options, self.read), strict=True))

    def _keys(self) -> dict[str, tuple[str, str]]:
        return setting_keys({owner: type(part) for owner, part in self._parts().items()})


def owners_of(task: type[Task], trainer: type[Trainer], encoder: type[Encoder]) -> dict[str, type]:
    plugins = task.Options, trainer.Options, encoder.Options
    return dict(zip(_OWNERS, (*plugins, RunOptions, PolicyOptions, ReadOptions), strict=True))


def default_plugins(task: type[Task], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The preset that the settings name, and the algorithm and encoder of a run that names none."""
    own = assigned(settings, {"task": task.Options, "run": RunOptions}, strict=False)["run"]
    run = build(RunOptions, {"preset": own.get("preset")})
    usual = {
        "encoder": run.encoder,
        "algo": VERIFIER_ALGORITHM if has(task, "verify") else run.algo,
    }
    found = {**usual, **task.defaults(usual["encoder"], usual["algo"])}
    found |= task.preset(run.preset, found["encoder"]) if run.preset else {}
    return {key: found[key] for key in usual} | {"preset": run.preset}


def defaults_of(
    task: type[Task],
    trainer: type[Trainer],
    encoder: type[Encoder],
    preset: str | None,
    suited: Mapping[str, Any] = {},
) -> dict[str, dict[str, Any]]:
    """For each owner. A plugin's default means its own setting, or else spg's, or another's.

    Those `suited` to the run rank between the encoder's and the task's.
    """
    owners = owners_of(task, trainer, encoder)
    values: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    changes = task.preset(preset, encoder.name) if preset else {}
    layers = {
        "encoder": {**encoder.defaults, **suited},
        "task": {**task.defaults(encoder.name, trainer.name), **changes},
    }
    for plugin, defaults in layers.items():
        ranked = {owner: owners[owner] for owner in (plugin, *reversed(_OWNERS))}
        for owner, own in assigned(defaults, ranked, strict=False).items():
            values[owner] |= own
    return values


def resolve(settings: Mapping[str, Any], from_leader: Callable[..., Any] = call) -> Config:
    """`from_leader` runs a function that reads a run's folder, on the worker that can see it."""
    given = _with_names(_with_file(settings))
    stored = from_leader(lambda: _stored_settings(given))
    flat = overlaid(stored, given)
    run = build(RunOptions, {key: flat[key] for key in RESERVED & flat.keys()})
    base = from_leader(lambda: _base(run, given)) if run.init and not stored else None
    if base:
        run = attrs.evolve(run, task=base.task, encoder=base.encoder)
    if not run.task:
        raise SpgError("name a task with --task; spg list shows them")
    suited = default_plugins(find_task(run.task), flat)
    preset = suited.pop("preset")
    suited |= {"algo": "feedback"} if "feedback" in flat else {}
    suited |= {"encoder": base.encoder} if base else {}
    run = attrs.evolve(run, **{key: name for key, name in suited.items() if key not in flat})
    names = {key: getattr(run, key) for key in ("task", "algo", "encoder")}
    if stored:  # Before anything else, since other settings depend on these.
        refuse_changes(stored, names)

    trainer = registry().find("algorithm", run.algo)
    plugins = find_task(run.task), trainer, find_encoder(run.encoder)[0]
    owners, defaults = owners_of(*plugins), defaults_of(*plugins, preset)
    _refuse_foreign(flat.keys() - setting_keys(owners).keys(), run)
    old, new = assigned(stored, owners), assigned(given | names, owners)
    earlier = old | {"run": gate.admit_settings(old["run"], new["run"], run.out)}
    chosen = {owner: overlaid(earlier[owner], new[owner]) for owner in owners}

    def config_of(values: ByOwner) -> Config:
        parts = {
            owner: build(owners[owner], {**defaults[owner], **values[owner]}) for owner in owners
        }
        for owner in ("task", "encoder", "policy") if base else ():
            saved = build(owners[owner], getattr(base, f"{owner}_options"))
            parts[owner] = changed(saved, values[owner])
        task, algo, *others = parts.values()
        return Config(plugins[0](task), plugins[1](algo), *others, values, bool(stored))  # type: ignore[call-arg]

    config = config_of(chosen)
    if stored:
        refuse_changes(config_of(old).essentials(), config.essentials())
    refuse_mismatches(config.run, config.task, config.trainer, config.chose("pretrain_epochs"))
    check_encoding(config.read.encoding)
    return config


def refuse_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for key, value in new.items():
        if old.get(key) != value:
            raise SpgError(
                f"cannot resume: the run has {flag(key)} {old.get(key, 'unset')}, not {value}; "
                "to change settings, start a new run with --init"
            )


def _with_file(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in settings.items() if value is not None}
    return overlaid(read_toml(given.pop("config")), given) if "config" in given else given


def _stored_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the run to resume; none if it was stopped before it stored any."""
    run = build(RunOptions, {key: given[key] for key in ("resume", "out") if key in given})
    if not (run.resume and run.out):
        return {}
    if (file := Path(run.out, CONFIG_FILE)).is_file():
        stored = read_toml(file)
        gate.admit_settings(
            {"plugin": stored["plugin"]} if "plugin" in stored else {}, given, run.out
        )
        gate.admit_task(str(stored.get("task")), None, run.out)
        return stored
    if "task" not in given and "init" not in given:
        raise SpgError(f"{run.out} holds no run to resume")
    return {}


def _base(run: RunOptions, given: Mapping[str, Any]) -> Spec:
    """The network that `--init` continues: the model's last, unless `--task` names another."""
    specs = read_specs(run.init or "")[0]
    base = specs[place_of(run.task, specs)]
    for key, value in (("task", base.task), ("encoder", base.encoder)):
        if key in given and getattr(run, key) != value:
            raise SpgError(f"{run.init} has {flag(key)} {value}, not {getattr(run, key)}")
    return base


def _with_names(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Load the plugin file, and replace classes and task files by the names that they register."""
    named = dict(settings)
    if isinstance(named.get("plugin"), str | Path):
        registry().add_file(named["plugin"])
    if str(task := named.get("task")).endswith(".py"):
        named["task"] = find_task(str(task)).name
        named.setdefault("plugin", task)
    for key, kind in zip(("task", "algo", "encoder"), KINDS, strict=True):
        if isinstance(named.get(key), type):
            named[key] = registry().add(kind, named[key])
    return named


def _refuse_foreign(unknown: set[str], run: RunOptions) -> None:
    """Tell a setting that belongs to something else from one that does not exist."""
    for key in sorted(unknown):
        for kind, current in zip(KINDS, (run.task, run.algo, run.encoder), strict=True):
            items = registry().usable(kind).items()
            if owners := [name for name, item in items if key in fields_of(item.Options)]:
                raise SpgError(f"{flag(key)} applies to {', '.join(owners)}, not to {current}")

"""Resolving a run's settings from their layers, before any data is read.

From weakest to strongest: the fields' defaults, the encoder's, the task's, the `--init` model's
own settings, the TOML file, and the flags. A resumed run has its stored settings and no others.
"""

from collections.abc import Callable, Mapping
from operator import call
from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from spg.core.errors import SpgError
from spg.core.format import ReadOptions
from spg.core.oracle import OracleKind
from spg.core.policy import Encoder
from spg.core.settings import PolicyOptions
from spg.core.task import Segmenter, Task
from spg.data.conll import ConllFormat
from spg.data.files import check_encoding
from spg.model.gate import admit_settings
from spg.model.spec import read_spec
from spg.options import RESERVED, assigned, build, changed, fields_of, flag, setting_keys
from spg.registry import KINDS, algorithms_for, find_algorithm, find_encoder, find_task, registry
from spg.settings.files import CONFIG_FILE, PATHS, overlaid, read_toml
from spg.settings.run import RunOptions
from spg.trainers.base import Trainer


@frozen
class Config:
    """`given` holds the keys of the settings that the user chose, as opposed to defaults.

    A run that is `resumed` gets no new defaults, whichever version began it.
    """

    run: RunOptions
    read: ReadOptions
    task: Task
    trainer: Trainer
    encoder_options: Any
    policy_options: PolicyOptions
    given: frozenset[str]
    resumed: bool

    def flat(self) -> dict[str, Any]:
        parts = self._parts()
        return {key: getattr(parts[owner], name) for key, (owner, name) in self._keys().items()}

    def chose(self, name: str, owner: str = "run") -> bool:
        return any(self._keys().get(key) == (owner, name) for key in self.given)

    def essentials(self) -> dict[str, Any]:
        """The settings that must stay the same when the run is resumed."""
        free = {*self.paths(), "out", "resume"}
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


_OWNERS = "task", "algo", "encoder", "run", "policy", "read"
"""Plugins come first, so that no setting that spg gains later can take a name from one."""


def owners_of(task: type[Task], trainer: type[Trainer], encoder: type[Encoder]) -> dict[str, type]:
    plugins = task.Options, trainer.Options, encoder.Options
    return dict(zip(_OWNERS, (*plugins, RunOptions, PolicyOptions, ReadOptions), strict=True))


def defaults_of(
    task: type[Task], trainer: type[Trainer], encoder: type[Encoder]
) -> dict[str, dict[str, Any]]:
    """For each owner. A plugin's default means its own setting, or else spg's, or another's."""
    owners = owners_of(task, trainer, encoder)
    values: dict[str, dict[str, Any]] = {owner: {} for owner in owners}
    layers = {"encoder": encoder.defaults, "task": task.defaults(encoder.name, trainer.name)}
    for plugin, defaults in layers.items():
        ranked = {owner: owners[owner] for owner in (plugin, *reversed(_OWNERS))}
        for owner, own in assigned(defaults, ranked, strict=False).items():
            values[owner] |= own
    return values


def resolve(settings: Mapping[str, Any], from_leader: Callable[..., Any] = call) -> Config:
    """`from_leader` runs a function that reads a run's folder, on the worker that can see it."""
    given = _with_names(_with_file(settings))
    stored = from_leader(lambda: _stored_settings(given))
    chosen = stored | given
    run = build(RunOptions, {key: value for key, value in chosen.items() if key in RESERVED})
    base = None
    if (init := run.init) and not stored:
        base = from_leader(lambda: read_spec(init))
        for key, value in (("task", base.task), ("encoder", base.encoder)):
            if key in given and getattr(run, key) != value:
                raise SpgError(f"{run.init} has {flag(key)} {value}, not {getattr(run, key)}")
        run = attrs.evolve(run, task=base.task, encoder=base.encoder)
    if not run.task:
        raise SpgError("name a task with --task; spg list shows them")
    names = {key: getattr(run, key) for key in ("task", "algo", "encoder")}
    if stored:  # Before anything else, since other settings depend on these.
        refuse_changes(stored, names)

    plugins = find_task(run.task), find_algorithm(run.algo), find_encoder(run.encoder)[0]
    owners, defaults = owners_of(*plugins), defaults_of(*plugins)
    keys = setting_keys(owners)
    _refuse_foreign(chosen.keys() - keys.keys(), run)
    own = assigned(chosen | names, owners)
    parts = {owner: build(owners[owner], defaults[owner] | own[owner]) for owner in owners}
    if base:
        saved = base.task_options, base.encoder_options, base.policy_options
        for owner, old in zip(("task", "encoder", "policy"), saved, strict=True):
            parts[owner] = changed(build(owners[owner], old), own[owner])
    config = Config(
        parts["run"],
        parts["read"],
        plugins[0](parts["task"]),
        plugins[1](parts["algo"]),
        parts["encoder"],
        parts["policy"],
        frozenset(key for key, place in keys.items() if {key, ".".join(place)} & chosen.keys()),
        bool(stored),
    )
    if stored:
        repeated = given.keys() - {"reward", "run.reward"}  # The checkpoint knows that one.
        refuse_changes(stored, {k: v for k, v in config.essentials().items() if k in repeated})
    check_encoding(config.read.encoding)
    _check_oracle(config)
    _check_teachers(config)
    _check_segmenter(config)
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
    if not run.resume:
        return {}
    if (file := Path(run.out, CONFIG_FILE)).is_file():
        stored = admit_settings(read_toml(file), given, run.out)
        return overlaid(stored, {key: given[key] for key in PATHS if key in given})
    if "task" not in given and "init" not in given:
        raise SpgError(f"{run.out} holds no run to resume")
    return {}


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


def _check_oracle(config: Config) -> None:
    run, has, needs = config.run, config.task.oracle_kind, config.trainer.needs()
    if needs > has:
        which = "with these settings " if type(config.trainer)().needs() <= has else ""
        raise SpgError(
            f"{run.algo} {which}needs {needs}, but {run.task} has {has}; "
            f"it trains with {', '.join(algorithms_for(has))}"
        )
    if config.chose("pretrain_epochs") and run.pretrain_epochs:
        if has == OracleKind.NONE:
            raise SpgError(f"--pretrain-epochs needs a static oracle, but {run.task} has none")
        if run.init:
            raise SpgError("--init replaces pretraining; drop it or --pretrain-epochs")
    if run.control and run.algo == "supervised":
        raise SpgError("--control compares an algorithm with supervision; name one with --algo")
    if run.control and has == OracleKind.NONE:
        raise SpgError(f"--control needs a static oracle, but {run.task} has none")


def _check_teachers(config: Config) -> None:
    run = config.run
    if config.trainer.needs_teacher and not run.teacher:
        raise SpgError(f"{run.algo} needs --teacher MODEL, the folder of a trained model")
    for teacher in run.teacher:
        if (task := read_spec(teacher).task) != run.task:
            raise SpgError(f"the teacher {teacher} is for the task {task}, not {run.task}")
    for text in run.text:
        if text != "-" and not Path(text).exists():
            raise SpgError(f"there is no file or folder {text}")


def _check_segmenter(config: Config) -> None:
    run = config.run
    if run.segmenter_epochs is not None and (run.segmenter or not config.task.segmenter):
        raise SpgError(f"--segmenter-epochs does not apply, as {run.task} trains no segmenter here")
    if run.segmenter and not isinstance(config.task.format(), ConllFormat):
        raise SpgError(f"--segmenter is for tasks that write CoNLL-U, which {run.task} does not")
    if run.segmenter and not issubclass(find_task(read_spec(run.segmenter).task), Segmenter):
        raise SpgError(f"--segmenter {run.segmenter} is no model of a task such as seq.segment")

"""Resolving a run's settings from their layers, before any data is read.

From weakest to strongest: the fields' defaults, the encoder's, the task's, the `--init` model's
own settings, the TOML file, and the flags. A resumed run has its stored settings and no others.
"""

import json
import tomllib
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
from spg.core.task import Task
from spg.data.files import check_encoding, read_lines
from spg.model.spec import ModelSpec, read_spec, require_task
from spg.options import build, changed, fields_of, flag, refuse_unknown
from spg.registry import algorithms_for, find_algorithm, find_encoder, find_task, registry
from spg.settings.run import RunOptions
from spg.trainers.base import Trainer

CONFIG_FILE = "config.toml"

_PLACES = ("data", "train", "dev", "init", "plugin", "vectors")
"""Settings that name files, which may move. What matters is checked by its content."""


@frozen
class Config:
    """`given` holds the settings that the user chose, as opposed to defaults."""

    run: RunOptions
    read: ReadOptions
    task: Task
    trainer: Trainer
    encoder_options: Any
    policy_options: PolicyOptions
    given: frozenset[str]

    @property
    def encoder_name(self) -> str:
        return find_encoder(self.run.encoder)[0].name

    def flat(self) -> dict[str, Any]:
        parts = self.run, self.read, self.task.options, self.trainer.options
        parts += self.encoder_options, self.policy_options  # type: ignore[assignment]
        return {key: value for part in parts for key, value in attrs.asdict(part).items()}

    def essentials(self) -> dict[str, Any]:
        """The settings that must stay the same when the run is resumed."""
        return {k: v for k, v in self.flat().items() if k not in (*_PLACES, "out", "resume")}

    def toml(self) -> str:
        """A file that repeats this run when given to `--config`."""
        settings = self.flat()
        for key in _PLACES:
            if isinstance(settings.get(key), str) and Path(settings[key]).exists():
                settings[key] = str(Path(settings[key]).resolve())
        return "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in settings.items()
            if value is not None and key not in ("out", "resume")
        )


def resolve(settings: Mapping[str, Any], from_leader: Callable[..., Any] = call) -> Config:
    given = _with_file(settings)
    stored = from_leader(lambda: _stored_settings(given))
    chosen = stored | given
    run = build(RunOptions, _with_names(chosen))
    base = None
    if (init := run.init) and not stored:
        base = from_leader(lambda: read_spec(init))
        require_task(base, init)
        for key, value in (("task", base.task), ("encoder", base.encoder)):
            if key in given and getattr(run, key) != value:
                raise SpgError(f"{run.init} has {flag(key)} {value}, not {getattr(run, key)}")
        run = attrs.evolve(run, task=base.task, encoder=base.encoder)
    if not run.task:
        raise SpgError("name a task with --task; spg list shows them")

    task, trainer = find_task(run.task), find_algorithm(run.algo)
    encoder, _ = find_encoder(run.encoder)
    fields = setting_fields(task, trainer, encoder)
    if stored:  # Before anything else, since other settings depend on these.
        refuse_changes(stored, {key: getattr(run, key) for key in ("task", "algo", "encoder")})
    _refuse_foreign(chosen, fields, run)
    defaults = {**encoder.defaults, **task.defaults(encoder.name, trainer.name)}
    names = {"task": run.task, "algo": run.algo, "encoder": run.encoder, "plugin": run.plugin}
    values = defaults | chosen | names

    task_options, encoder_options, policy_options = _model_options(
        base, task.Options, encoder.Options, values, given
    )
    config = Config(
        build(RunOptions, values),
        build(ReadOptions, values),
        task(task_options),
        trainer(build(trainer.Options, values)),
        encoder_options,
        policy_options,
        frozenset(chosen),
    )
    if stored:
        refuse_changes(stored, {k: v for k, v in config.essentials().items() if k in given})
    check_encoding(config.read.encoding)
    _check_oracle(config)
    return config


def setting_fields(
    task: type[Task], trainer: type[Trainer], encoder: type[Encoder]
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    classes = RunOptions, ReadOptions, PolicyOptions, encoder.Options, trainer.Options, task.Options
    for options in classes:
        for key, field in fields_of(options).items():
            if key in fields or key == "config":
                raise SpgError(f"{options.__name__} must rename {flag(key)}, which is taken")
            fields[key] = field
    return fields


def refuse_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for key, value in new.items():
        if old.get(key) != value:
            raise SpgError(
                f"cannot resume: the run has {flag(key)} {old.get(key, 'unset')}, not {value}; "
                "to change settings, start a new run with --init"
            )


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads("\n".join(line.text for line in read_lines(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpgError(f"{path}: {error}") from None
    for key, value in settings.items():
        if isinstance(value, dict):
            raise SpgError(f"{path}: settings stand at the top level, not in a table [{key}]")
    return {key.replace("-", "_"): value for key, value in settings.items()}


def _with_file(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in settings.items() if value is not None}
    if "config" not in given:
        return given
    path = given.pop("config")
    if isinstance(path, bool):
        raise SpgError("--config needs the name of a TOML file")
    return _overlaid(read_toml(path), given)


def _overlaid(lower: dict[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """A corpus named above replaces the one below, whichever way each is named."""
    if "data" in upper or "train" in upper:
        lower = {key: value for key, value in lower.items() if key not in ("data", "train", "dev")}
    return lower | dict(upper)


def _stored_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the run to resume; none if it was stopped before it stored any."""
    run = build(RunOptions, {key: given[key] for key in ("resume", "out") if key in given})
    if not run.resume:
        return {}
    if (file := Path(run.out, CONFIG_FILE)).is_file():
        places = {key: given[key] for key in _PLACES if key in given}
        return _overlaid(read_toml(file), places)
    if "task" not in given and "init" not in given:
        raise SpgError(f"{run.out} holds no run to resume")
    return {}


def _with_names(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Load the plugin file, and replace classes and task files by the names that they register."""
    named = dict(settings)
    if isinstance(named.get("plugin"), str | Path):
        registry().add_file(named["plugin"])
    task = named.get("task")
    if isinstance(task, type) or str(task).endswith(".py"):
        named["task"] = find_task(named["task"]).name
        if not isinstance(task, type):
            named.setdefault("plugin", task)
    if isinstance(named.get("algo"), type):
        named["algo"] = find_algorithm(named["algo"]).name
    if isinstance(named.get("encoder"), type):
        named["encoder"] = registry().add("encoder", named["encoder"])
    return named


def _refuse_foreign(given: Mapping[str, Any], fields: Mapping[str, Any], run: RunOptions) -> None:
    """Tell a setting that belongs to something else from one that does not exist."""
    for key in given.keys() - fields.keys():
        for kind, current in (
            ("algorithm", run.algo),
            ("encoder", run.encoder),
            ("task", run.task),
        ):
            items = registry().usable(kind).items()  # type: ignore[arg-type]
            if owners := [name for name, item in items if key in fields_of(item.Options)]:
                raise SpgError(f"{flag(key)} applies to {', '.join(owners)}, not to {current}")
    refuse_unknown(given, fields)


def _model_options(
    base: ModelSpec | None,
    task_options: type,
    encoder_options: type,
    values: Mapping[str, Any],
    given: Mapping[str, Any],
) -> list[Any]:
    classes = task_options, encoder_options, PolicyOptions
    if base is None:
        return [build(options, values) for options in classes]
    saved = base.task_options, base.encoder_options, base.policy_options
    return [changed(build(c, old), given) for c, old in zip(classes, saved, strict=True)]


def _check_oracle(config: Config) -> None:
    run, has, needs = config.run, config.task.oracle_kind, config.trainer.needs()
    if needs > has:
        which = "with these settings " if type(config.trainer)().needs() <= has else ""
        raise SpgError(
            f"{run.algo} {which}needs {needs}, but {run.task} has {has}; "
            f"it trains with {', '.join(algorithms_for(has))}"
        )
    if "pretrain_epochs" in config.given and run.pretrain_epochs:
        if has == OracleKind.NONE:
            raise SpgError(f"--pretrain-epochs needs a static oracle, but {run.task} has none")
        if run.init:
            raise SpgError("--init replaces pretraining; drop it or --pretrain-epochs")

"""Reading a sweep file into jobs. Every job's settings are checked before any is run."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from attrs import asdict, evolve, frozen

from spg.analysis.sweeps.jobs import Job
from spg.analysis.sweeps.testing import Test
from spg.core.errors import SpgError
from spg.core.oracle import OracleKind
from spg.data.files import as_path, read_lines
from spg.options import assigned, build, changed, converted, fields_of
from spg.registry import find_algorithm, find_task, registry
from spg.settings.config import Config, resolve
from spg.settings.files import PATHS, overlaid
from spg.settings.run import RunOptions

PRETRAINED = "pretrained"

_OF_SWEEP = ("seed", *fields_of(Test))
"""A plugin's setting of such a name must be qualified."""
_NOT_AXES = ("seed", "beam")
_OF_METHODS = ("algo", "epochs", "learning_rate", "teacher", "text")
_OF_PRETRAINING = {f"pretrain_{key}": key for key in ("epochs", "learning_rate", "batch_words")}
_SHARED_OR_NONE: tuple[dict[str, int], ...] = ({}, {"pretrain_epochs": 0})

Table = dict[str, Any]


@frozen
class Grid:
    """`jobs` has each pretrained model before those that start from it."""

    out: Path
    control: str
    jobs: list[Job]
    refusals: list[str]


def read_grid(path: Path, overrides: Mapping[str, Any]) -> Grid:
    """`overrides` replace the file's values, wherever in it those stand."""
    text = "\n".join(line.text for line in read_lines(path))
    given = {_key(key): value for key, value in overrides.items() if value is not None}
    try:
        return _grid(tomllib.loads(text), given, path.stem)
    except (SpgError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpgError(f"{path}: {error}") from None


def _grid(top: Table, overrides: Table, name: str) -> Grid:
    tasks, methods = _tables(top, "tasks"), _tables(top, "methods")
    pretrain = _table(top.pop("pretrain", {}), "[pretrain]")
    top = _table(top, "the top level")
    special = {key: overrides.pop(key, top.pop(key, None)) for key in ("out", "control")}
    out = Path(as_path(_expanded(special["out"] or Path("runs", name)), "out"))
    if isinstance(plugin := (top | overrides).get("plugin"), str):
        registry().add_file(_expanded(plugin))
    for key in _OF_PRETRAINING.keys() & overrides.keys():
        pretrain[_OF_PRETRAINING[key]] = overrides.pop(key)

    jobs: dict[Path, Job] = {}
    refusals = []
    meant = [top | table | overrides for table in tasks.values() or [{}]]
    of_methods = {
        key: top.pop(key) for key in list(top) if all(_is_of_methods(key, t) for t in meant)
    }
    for task_name, task_table in _points(tasks, top, overrides, "task"):
        own = {
            key: task_table.pop(key)
            for key in list(task_table)
            if _is_of_methods(key, task_table | overrides)
        }
        for method_name, method in _points(methods, of_methods | own, overrides, "algo"):
            try:
                cell = _cell(out, task_name, method_name, task_table, method, pretrain, overrides)
            except _Refused as refusal:
                refusals.append(f"{task_name}, {method_name}: {refusal}")
                continue
            except SpgError as error:
                raise SpgError(f"{task_name}, {method_name}: {error}") from None
            for job in cell:
                if jobs.setdefault(job.folder, job) != job:
                    raise SpgError(f"two runs would share the folder {job.folder}; rename one")
    if not jobs:
        raise SpgError(f"there is nothing to run ({'; '.join(refusals)})")
    names = list(dict.fromkeys(job.method for job in jobs.values()))
    if special["control"] not in (None, *names):
        raise SpgError(f"control must be one of {', '.join(names)}, not {special['control']!r}")
    first = next(name for name in names if name != PRETRAINED)
    return Grid(out, special["control"] or first, list(jobs.values()), refusals)


class _Refused(Exception):
    """The task lacks the oracle that the method needs."""


def _cell(
    out: Path,
    task_name: str,
    method_name: str,
    task: Table,
    method: Table,
    pretrain: Table,
    overrides: Table,
) -> list[Job]:
    """The jobs of one task and one method: for each seed its pretraining, then its own run."""
    settings = overlaid(task, method, overrides)
    as_seed = partial(converted, fields_of(RunOptions)["seed"])
    seeds = list(map(as_seed, _listed(settings, "seed", 1)))
    if not isinstance(settings.get("task"), str):
        raise SpgError('name a task, as in task = "NAME"; spg list shows them')
    if isinstance(settings.get("plugin"), str):
        registry().add_file(_expanded(settings["plugin"]))
    task_class = find_task(settings["task"])
    trainer = find_algorithm(str(settings.get("algo", RunOptions().algo)))
    others = {key: value for key, value in settings.items() if key not in _OF_SWEEP}
    values = assigned(others, {"task": task_class.Options, "algo": trainer.Options}, strict=False)
    has, needs = task_class.oracle_kind, trainer(build(trainer.Options, values["algo"])).needs()
    if needs > has:
        raise _Refused(f"{trainer.name} needs {needs}, but the task has {has}")
    if {key: method[key] for key in _OF_PRETRAINING if key in method} not in _SHARED_OR_NONE:
        raise SpgError("methods share their pretraining, so set it for the task or in [pretrain]")

    own, tests = _parted({k: v for k, v in settings.items() if k not in _OF_PRETRAINING}, has)
    shared = {
        key: v for key, v in overlaid(task, overrides).items() if not _is_of_methods(key, settings)
    }
    shared |= {name: shared.pop(key) for key, name in _OF_PRETRAINING.items() if key in shared}
    kept = {key: value for key, value in overrides.items() if not _is_of_methods(key, settings)}
    first, first_tests = _parted(overlaid(shared, pretrain, kept) | {"algo": "supervised"}, has)
    unpretrained = "pretrain_epochs" in method or first.get("epochs") in (0, "0")
    pretrains = has > OracleKind.NONE and "init" not in own and not unpretrained
    if unpretrained and "init" not in own:
        own["pretrain_epochs"] = 0
    config = resolve(own)
    if pretrains:
        _refuse_other_shape(resolve(first), config)

    def job(name: str, values: Table, tests: list[Test], seed: int, parent: Job | None) -> Job:
        folder = out / file_name(task_name) / file_name(name) / f"seed-{seed}"
        return Job(task_name, name, folder, values | {"run.seed": seed}, tests, parent)

    jobs = []
    for seed in seeds:
        first_seed = as_seed(pretrain.get("seed", seed))
        parent = job(PRETRAINED, first, first_tests, first_seed, None) if pretrains else None
        jobs += [parent, job(method_name, own, tests, seed, parent)]
    return list(filter(None, jobs))


def _parted(settings: Table, oracle: OracleKind) -> tuple[Table, list[Test]]:
    """The settings of training, without the seed, and the tests."""
    for key in ("out", "resume", "config", "control"):
        if key in settings:
            raise SpgError(f"a run of a sweep cannot have its own {key}")
    paths = {
        k: _expanded(v) for k, v in settings.items() if k.rpartition(".")[2] in (*PATHS, "test")
    }
    training = {"run.threads": 1} | settings | paths
    training.pop("seed", None)
    asked = {key: training.pop(key) for key in fields_of(Test) if key in training}
    if not any(asked.values()):
        return training, []
    tests = [build(Test, asked | {"beam": beam}) for beam in _listed(asked, "beam", 1)]
    analysis = [evolve(tests[0], beam=1)] if tests[0].analyze and oracle == OracleKind.EXACT else []
    return training, [*dict.fromkeys(evolve(test, analyze=False) for test in tests), *analysis]


def _refuse_other_shape(pretrained: Config, tuned: Config) -> None:
    advice = "a method shares the pretrained network, so set this for the task"
    if (pretrained.run.task, pretrained.run.encoder) != (tuned.run.task, tuned.run.encoder):
        raise SpgError(f"the task or the encoder is not pretraining's; {advice}")
    for owner, old, new in (
        ("task", pretrained.task.options, tuned.task.options),
        ("encoder", pretrained.encoder_options, tuned.encoder_options),
        ("policy", pretrained.policy_options, tuned.policy_options),
    ):
        try:
            changed(old, {k: v for k, v in asdict(new).items() if tuned.chose(k, owner)})
        except SpgError as error:
            raise SpgError(f"{error}; {advice}") from None


def _points(
    tables: dict[str, Table], shared: Table, overrides: Table, naming: str
) -> Iterator[tuple[str, Table]]:
    """Each table once for every combination of its lists' values, with a name that shows them."""
    for name, own in (tables or {"": {}}).items():
        table = overlaid(shared, own)
        table |= {key: value for key, value in overrides.items() if key in table}
        fixed = *_NOT_AXES, *overrides
        axes = [key for key in table if isinstance(table[key], list) and key not in fixed]
        if naming == "task":
            axes = [key for key in axes if not _is_of_methods(key, table)]
        for values in product(*(_listed(table, key, None) for key in axes)):
            point = table | dict(zip(axes, values, strict=True))
            title = name or str((point | overrides).get(naming, getattr(RunOptions(), naming)))
            named = {key: _listed(point, key, None) for key in axes if name or key != naming}
            shown = [f"{key}={'+'.join(map(str, value))}" for key, value in named.items()]
            yield " ".join([title or "the task", *shown]), point


def _is_of_methods(key: str, table: Table) -> bool:
    """Whether a key is kept from pretraining. The option of a task in the table never is."""
    if isinstance(table.get("plugin"), str):
        registry().add_file(_expanded(table["plugin"]))
    names = [name for name in _listed(table, "task", None) if isinstance(name, str)]
    if any(key in fields_of(find_task(name).Options) for name in names):
        return False
    if key.startswith("algo.") or key.removeprefix("run.") in _OF_METHODS:
        return True
    trainers = registry().usable("algorithm").values()
    return key not in _OF_SWEEP and any(key in fields_of(one.Options) for one in trainers)


def _tables(top: Table, key: str) -> dict[str, Table]:
    tables = top.pop(key, {})
    if not isinstance(tables, dict):
        raise SpgError(f"{key} must be tables, as in [{key}.NAME]")
    if PRETRAINED in tables and key == "methods":
        raise SpgError(f"a method cannot be named {PRETRAINED}; that is the shared model's name")
    return {name: _table(table, f"[{key}.{name}]") for name, table in tables.items()}


def _table(table: Any, title: str) -> Table:
    if not isinstance(table, dict):
        raise SpgError(f"{title} must be a table of settings")
    for key, value in table.items():
        if isinstance(value, dict):
            raise SpgError(
                f"{title} holds a table {key}; the tables are [tasks.NAME], [methods.NAME] and "
                "[pretrain], and a name with a dot needs quotes"
            )
    return {_key(key): value for key, value in table.items()}


def _key(name: str) -> str:
    return "seed" if name == "run.seed" else name.replace("-", "_")


def _listed(table: Table, key: str, default: Any) -> list[Any]:
    value = table.get(key, default)
    if value == []:
        raise SpgError(f"{key} is an empty list")
    return value if isinstance(value, list) else [value]


def _expanded(value: Any) -> Any:
    """A path or a list of them, with their variables replaced. Anything else is refused later."""
    if isinstance(value, list | tuple):
        return list(map(_expanded, value))
    if not isinstance(value, str | os.PathLike):
        return value
    path = os.fspath(value)
    for name in re.findall(r"\$\{(\w+)\}", path):
        if name not in os.environ:
            raise SpgError(f"{path} needs the environment variable {name}, which is not set")
        path = path.replace(f"${{{name}}}", os.environ[name])
    return path


def file_name(title: str) -> str:
    return re.sub(r"[^\w.=+-]+", "_", title).strip(".") or "_"

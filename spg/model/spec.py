"""`model.json`: all that is needed to rebuild a model's networks, before its weights are loaded."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import instance_of

from spg.core.errors import SpgError
from spg.core.prediction import MAIN
from spg.core.version import FORMAT, __version__
from spg.model import gate, migration
from spg.model.hub import SPEC_FILE, located


@frozen
class Spec:
    """One network. `heads` has each head's inventory, and `package` is what provided the task."""

    task: str = field(validator=instance_of(str))
    package: str | None
    encoder: str = field(validator=instance_of(str))
    task_options: dict[str, Any] = field(validator=instance_of(dict))
    encoder_options: dict[str, Any] = field(validator=instance_of(dict))
    policy_options: dict[str, Any] = field(validator=instance_of(dict))
    encoder_inventory: dict[str, Any] = field(validator=instance_of(dict))
    field_inventory: dict[str, Any] = field(validator=instance_of(dict))
    heads: dict[str, Any] = field(validator=instance_of(dict))

    def __attrs_post_init__(self) -> None:
        if next(iter(self.heads), None) != MAIN:
            raise ValueError("the first head must be the task's own")


def place_of(task: str, specs: Sequence[Spec]) -> int:
    """Which network `--init` continues: the last that does this task, or else the last of all."""
    return max((n for n, spec in enumerate(specs) if spec.task == task), default=len(specs) - 1)


def to_json(specs: Sequence[Spec]) -> str:
    networks = [attrs.asdict(spec, recurse=False) for spec in specs]
    record = {"format": FORMAT, "spg": __version__, "networks": networks}
    return json.dumps(record, ensure_ascii=False) + "\n"


def read_specs(folder: str | Path) -> tuple[list[Spec], int]:
    """A pipeline's specs in order, and a digest of the file's content that its weights repeat."""
    file = located(folder) / SPEC_FILE
    if not file.is_file():
        raise SpgError(f"{folder} holds no model; name the folder that was given to --out")
    try:
        record = json.loads(file.read_bytes())
        version = migration.checked_format(record.pop("format"), record.pop("spg"), file)
        digest = zlib.crc32(json.dumps(record, sort_keys=True).encode())
        first, *others = (Spec(**each) for each in migration.model(record, version)["networks"])
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise SpgError(f"{file} is damaged ({type(error).__name__}); copy it again") from error
    for spec in (first, *others):
        gate.admit_task(spec.task, spec.package, folder)
    return [first, *others], digest

"""`model.json`: all that is needed to rebuild a model's network, before its weights are loaded."""

import json
import zlib
from pathlib import Path
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import instance_of

import spg
from spg.core.errors import SpgError
from spg.model.gate import admit_task

FORMAT = 1
SPEC_FILE = "model.json"


@frozen
class ModelSpec:
    """`package` names what provided the task, for a user who lacks it.

    `segmenter` has the fields of another spec, if the model holds one that splits raw text.
    """

    task: str = field(validator=instance_of(str))
    package: str | None
    encoder: str = field(validator=instance_of(str))
    task_options: dict[str, Any] = field(validator=instance_of(dict))
    encoder_options: dict[str, Any] = field(validator=instance_of(dict))
    policy_options: dict[str, Any] = field(validator=instance_of(dict))
    task_inventory: dict[str, Any] = field(validator=instance_of(dict))
    encoder_inventory: dict[str, Any] = field(validator=instance_of(dict))
    field_inventory: dict[str, Any] = field(factory=dict, validator=instance_of(dict))
    companion_inventories: dict[str, Any] = field(factory=dict, validator=instance_of(dict))
    segmenter: dict[str, Any] = field(factory=dict, validator=instance_of(dict))

    def to_json(self) -> str:
        header = {"format": FORMAT, "spg": spg.__version__}
        return json.dumps(header | attrs.asdict(self, recurse=False), ensure_ascii=False) + "\n"


def read_spec(folder: str | Path) -> ModelSpec:
    return read_spec_and_digest(folder)[0]


def read_spec_and_digest(folder: str | Path) -> tuple[ModelSpec, int]:
    """The digest is of the stored keys alone, so a field that is added later cannot change it."""
    file = Path(folder, SPEC_FILE)
    if not file.is_file():
        raise SpgError(f"{folder} holds no model; name the folder that was given to --out")
    try:
        record = json.loads(file.read_bytes())
        check_format(record.pop("format"), record.pop("spg"), file)
        require_task(spec := ModelSpec(**record), folder)
        return spec, zlib.crc32(json.dumps(record, sort_keys=True).encode())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise SpgError(f"{file} is damaged ({type(error).__name__}); copy it again") from error


def require_task(spec: ModelSpec, folder: str | Path) -> None:
    admit_task(spec.task, spec.package, folder)
    if spec.segmenter:
        require_task(ModelSpec(**spec.segmenter), folder)


def check_format(version: int, writer: str, file: Path) -> None:
    if version > FORMAT:
        raise SpgError(
            f"{file} has format {version}, from spg {writer}, and this spg reads formats up to "
            f"{FORMAT}; upgrade spg"
        )

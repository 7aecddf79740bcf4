"""Saving and loading models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spg.core.errors import SpgError
from spg.core.task import Task
from spg.data.files import atomic_write
from spg.model.hardware import choose_device
from spg.model.hub import SPEC_FILE, WEIGHTS_FILE, located
from spg.model.model import Model, assembled
from spg.model.pipeline import Weights, joined
from spg.model.spec import Spec, read_specs, to_json
from spg.model.tensor_files import read_tensors, write_tensors
from spg.registry import registry

Plugin = str | Path | type[Task]


def save(model: Model, folder: str | Path) -> None:
    """Within a run the specs never change, so replacing the weights is the one step needed."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    record = {"blueprint": save_specs(model, folder)}
    write_tensors(Path(folder, WEIGHTS_FILE), model.modules.state_dict(), record)


def save_specs(model: Model, folder: str | Path) -> int:
    """Returns their digest. Equal specs, perhaps in an older format, stay as they were stored."""
    if Path(folder, SPEC_FILE).exists() and (stored := read_specs(folder))[0] == model.specs:
        return stored[1]
    with atomic_write(Path(folder, SPEC_FILE)) as stream:
        stream.write(to_json(model.specs).encode())
    return read_specs(folder)[1]


def load(
    path: str | Path | Sequence[str | Path],
    *,
    device: str = "auto",
    plugin: Plugin | Sequence[Plugin] | None = None,
    precision: str = "float32",
    tokenizer: str | None = None,
) -> Model:
    """Load the best model of a run, an exported one, or `hf:OWNER/NAME[@REVISION]`.

    A list of them gives one pipeline. A task that is not installed must be given as `plugin`, a
    class, a Python file or a list of those, because loading never runs code that the model names.
    `precision` may be "int8" on the CPU. With a `tokenizer` such as "spacy:en", a model takes
    raw text.
    """
    if precision not in ("float32", "int8"):
        raise SpgError(f"--precision must be float32 or int8, not {precision!r}")
    if precision == "int8" and device not in ("auto", "cpu"):
        raise SpgError(f"--precision int8 is for the CPU, not for --device {device}")
    is_int8 = precision == "int8"
    chosen_device = choose_device("cpu" if is_int8 else device)
    registry().add_sources(plugin)
    models = [assembled(*read_model(folder), chosen_device, is_int8) for folder in folders_of(path)]
    return Model(joined([n for model in models for n in model.networks]), is_int8, tokenizer)


def folders_of(models: str | Path | Sequence[str | Path]) -> list[Path]:
    paths: Sequence[Any] = models if isinstance(models, list | tuple) else [models]
    if not paths:
        raise SpgError("a pipeline needs at least one model")
    return list(map(located, paths))


def read_model(folder: str | Path) -> tuple[list[Spec], Weights]:
    folder = located(folder)
    specs, digest = read_specs(folder)
    file = Path(folder, WEIGHTS_FILE)
    if not file.is_file():
        raise SpgError(f"{file} is missing; if training was interrupted, go on with --resume")
    weights, record = read_tensors(file)
    if record.get("blueprint") != digest:
        raise SpgError(f"{Path(folder, SPEC_FILE)} is damaged, or belongs to other weights")
    return specs, weights

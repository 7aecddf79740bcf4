"""Saving and loading models."""

import zlib
from pathlib import Path

from spg.core.errors import SpgError
from spg.core.task import Task
from spg.data.files import atomic_write
from spg.model.hardware import choose_device
from spg.model.model import Model
from spg.model.spec import SPEC_FILE, ModelSpec, read_spec, require_task
from spg.model.tensor_files import read_tensors, write_tensors
from spg.registry import find_task, registry

WEIGHTS_FILE = "model.safetensors"


def save(model: Model, folder: str | Path) -> None:
    """Within a run the spec never changes, so replacing the weights is the one step needed."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    save_spec(model.spec, folder)
    record = {"blueprint": _digest(model.spec)}
    write_tensors(Path(folder, WEIGHTS_FILE), model.network.state_dict(), record)


def save_spec(spec: ModelSpec, folder: str | Path) -> None:
    with atomic_write(Path(folder, SPEC_FILE)) as stream:
        stream.write(spec.to_json().encode())


def load(
    path: str | Path, *, device: str = "auto", plugin: str | Path | type[Task] | None = None
) -> Model:
    """Load the best model of a run.

    A task that is not installed must be given as `plugin`, a class or a Python file, because
    loading never runs code that the model names.
    """
    chosen_device = choose_device(device)
    spec = read_spec(path)
    weights = read_weights(path, spec)
    if isinstance(plugin, type):
        find_task(plugin)
    elif plugin is not None:
        registry().add_file(plugin)
    require_task(spec, path)
    model = Model(spec)
    set_weights(model, weights, path)
    model.network.to(chosen_device)
    return model


def read_weights(folder: str | Path, spec: ModelSpec) -> dict:
    file = Path(folder, WEIGHTS_FILE)
    if not file.is_file():
        raise SpgError(f"{file} is missing; if training was interrupted, go on with --resume")
    weights, record = read_tensors(file)
    if record.get("blueprint") != _digest(spec):
        raise SpgError(f"{Path(folder, SPEC_FILE)} is damaged, or belongs to other weights")
    return weights


def set_weights(model: Model, weights: dict, source: str | Path) -> None:
    try:
        model.network.load_state_dict(weights)
    except RuntimeError as error:
        detail = " ".join(str(error).split()[:40])
        raise SpgError(
            f"the weights in {source} do not fit the network that {model.spec.task} now "
            f"builds; was its plugin changed since? ({detail})"
        ) from error


def _digest(spec: ModelSpec) -> int:
    return zlib.crc32(spec.content().encode())

"""From format 1 to format 2. Each file states its format, and is migrated as it is read."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spg.core.errors import SpgError
from spg.core.prediction import MAIN
from spg.core.version import FORMAT

FORMAT_KEY = "spg.format"
"""In a run's `config.toml`. Format 1 has no such key."""


def checked_format(version: Any, writer: str, file: str | Path) -> int:
    if not isinstance(version, int) or version > FORMAT:
        raise SpgError(
            f"{file} has format {version}, from spg {writer}, and this spg reads formats up to "
            f"{FORMAT}; upgrade spg"
        )
    return version


def model(record: dict[str, Any], version: int) -> dict[str, Any]:
    """Format 1 nested a segmenter in the model, and kept companions apart from the main task."""
    if version > 1:
        return record
    spec: dict[str, Any] = {"field_inventory": {}} | record
    before = model(inner, version)["networks"] if (inner := spec.pop("segmenter", None)) else []
    spec["heads"] = {MAIN: spec.pop("task_inventory"), **spec.pop("companion_inventories", {})}
    return {"networks": [*before, spec]}


def tensors(stored: dict[str, Any], version: int, is_checkpoint: bool) -> dict[str, Any]:
    """A weight's name now begins with its network's place in the pipeline."""
    if version > 1:
        return stored
    prefix = "network." if is_checkpoint else ""
    weights = re.compile(rf"^{re.escape(prefix)}((?:segmenter\.)*)")
    depths = {name: m[1].count(".") for name in stored if (m := weights.match(name))}
    last = max(depths.values(), default=0)
    renamed = {n: weights.sub(f"{prefix}{last - depth}.", n) for n, depth in depths.items()}
    kept = (name for name in stored if not name.startswith("reference.segmenter."))
    return {renamed.get(name, name): stored[name] for name in kept}


def settings(stored: Mapping[str, Any], file: str | Path) -> dict[str, Any]:
    """A run stores every setting, so one that it lacks came later, and must stay off."""
    found = dict(stored)
    if FORMAT_KEY in found:
        checked_format(found.pop(FORMAT_KEY), "of a later release", file)
        return found
    if not found.keys() >= {"pretrain_epochs", "schedule", "separator"}:  # A user wrote it.
        return found
    if found.get("algo") in ("reinforce", "apg") and "samples" in found and "credit" not in found:
        found = {"algo.credit": "sentence", "algo.entropy": 0.0} | found
    return {"grafts": 0.0} | found if found.get("task") == "ud.pipeline" else found

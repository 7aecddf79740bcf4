"""Settings in TOML files: the user's, and the one that a run stores."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from spg.core.errors import SpgError
from spg.data.files import as_path, read_lines

CONFIG_FILE = "config.toml"

PATHS = ("data", "train", "dev", "init", "plugin", "vectors", "teacher", "text", "teacher_cache")
"""Settings that name files, which may move. What matters is checked by its content."""


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        lines = read_lines(as_path(path, "--config"))
        settings = tomllib.loads("\n".join(line.text for line in lines))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpgError(f"{path}: {error}") from None
    for key, value in settings.items():
        if isinstance(value, dict):
            raise SpgError(
                f"{path}: settings stand at the top level, not in a table [{key}]; "
                'a qualified one needs quotes, as in "run.seed" = 2'
            )
    return {key.replace("-", "_"): value for key, value in settings.items()}


def as_toml(settings: Mapping[str, Any]) -> str:
    """A file that repeats a run from any folder, when it is given to `--config`."""
    return tomli_w.dumps(
        {
            key: _absolute(value) if key.rpartition(".")[2] in PATHS else value
            for key, value in settings.items()
            if value not in (None, ()) and key not in ("out", "resume")
        }
    )


def _absolute(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_absolute, value))
    return str(Path(value).resolve()) if isinstance(value, str) and Path(value).exists() else value

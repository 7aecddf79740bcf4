"""The one gate to a stored model or run. A folder is data: it may be a stranger's.

Code comes only from installed plugins and from what the user names in this command, and nothing is
written outside a run's folder on that folder's word.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spg.console import log
from spg.core.errors import SpgError
from spg.registry import registry

TO_REPEAT = "plugin", "reward", "teacher_cache"
"""The settings that name code to run, or a place to write outside the run."""


def admit_task(name: str, package: str | None, folder: str | Path) -> None:
    """The task must be known already: a folder's word is never a reason to run a file."""
    if name not in registry().providers("task"):
        advice = "pass the Python file that defines it as --plugin FILE, or plugin= in Python"
        if package:
            advice = f"install the package {package}, or {advice}"
        raise SpgError(f"{folder} needs the task {name!r}, which is missing; {advice}")


def admit_settings(
    stored: Mapping[str, Any], given: Mapping[str, Any], folder: str | None
) -> dict[str, Any]:
    """A run's stored settings, less those that only the user may give, who must repeat them."""
    for name in sorted({"plugin", "reward"} & stored.keys() - given.keys()):
        raise SpgError(
            f"{folder} was trained with --{name} {stored[name]}, but spg runs only code that you "
            f"name; if you trust that code, repeat --{name}"
        )
    if "teacher_cache" in stored.keys() - given.keys():
        log.info("The teachers' vectors are not kept, unless you repeat --teacher-cache.")
    return {key: value for key, value in stored.items() if key not in (*TO_REPEAT, "out")}


def admit_writing(folder: Path) -> None:
    """A link would let whoever made the folder choose which file is overwritten."""
    for path in filter(Path.is_symlink, folder.rglob("*")):
        raise SpgError(f"{path} is a symbolic link, and spg writes only inside --out; remove it")

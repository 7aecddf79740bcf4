"""`spg new-task`: an installable plugin to start from."""

import re
import tempfile
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from spg.core.errors import SpgError
from spg.registry import registry

_TEMPLATES = {
    "pyproject.toml": "pyproject",
    "README.md": "readme",
    "$module/__init__.py": "init",
    "$module/task.py": "task",
    "tests/test_task.py": "test",
}


def new_task(name: str, folder: str | Path | None = None) -> Path:
    """Write a plugin for a task called `name`, whole or not at all, and return its folder."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_.][a-z0-9]+)*", name) or name.endswith(".py"):
        raise SpgError(
            f"{name!r} cannot name a task; use lower-case letters and digits, starting with a "
            "letter, and perhaps joined by - _ or . as in my_task"
        )
    parts = re.split("[-_.]", name)
    values = {
        "name": name,
        "module": "_".join(["spg", *parts]),
        "package": "-".join(["spg", *parts]),
        "cls": "".join(map(str.capitalize, parts)) + "Task",
    }
    if name in registry().providers("task"):
        raise SpgError(f"the task {name} is installed already; choose another name")
    if find_spec(values["module"]):
        raise SpgError(f"the module {values['module']} is installed already; choose another name")
    target = Path(folder or values["package"])
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise SpgError(f"{target} exists; choose another folder with --out")

    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        for path, template in _TEMPLATES.items():
            text = (files("spg.authoring") / f"{template}.template").read_text("utf-8")
            file = Path(scratch, Template(path).substitute(values))
            file.parent.mkdir(exist_ok=True)
            file.write_text(Template(text).substitute(values), "utf-8")
        for entry in list(Path(scratch).iterdir()):
            entry.rename(target / entry.name)
    return target

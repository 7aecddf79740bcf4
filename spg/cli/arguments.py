"""What the commands share. Flags are made from option classes, since plugins bring their own."""

import argparse
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args, get_origin

from spg.cli import COMMANDS
from spg.console import figure, table
from spg.core.errors import SpgError
from spg.core.format import ReadOptions
from spg.options import fields_of, flag, value_type
from spg.registry import registry

if TYPE_CHECKING:
    from spg.model.model import Model


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str) -> None:
        super().__init__(f"spg {command}", description=COMMANDS[command], allow_abbrev=False)
        self._settings: set[str] = set()

    def error(self, message: str) -> NoReturn:
        raise SpgError(f"{message}; see {self.prog} --help")

    def add_settings(
        self, title: str, fields: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
    ) -> None:
        """A flag for each field. The values stay text; the library checks them."""
        group = self.add_argument_group(title)
        for key, field in fields.items():
            if key in self._settings:
                continue
            self._settings.add(key)
            default, kind = (defaults or {}).get(key, field.default), value_type(field)
            text = field.metadata.get("help", "").replace("%", "%%")
            shown = "" if default in (None, "") else f" [{default}]".replace("%", "%%")
            style: dict[str, Any] = {"metavar": {int: "N", float: "X"}.get(kind, "TEXT")}
            if kind is bool:
                style = {"action": argparse.BooleanOptionalAction}
            elif get_origin(kind) is Literal:
                style = {"metavar": "|".join(get_args(kind))}
            group.add_argument(flag(key), help=text + shown, default=argparse.SUPPRESS, **style)

    def settings(self, arguments: argparse.Namespace) -> dict[str, Any]:
        """The settings that were given."""
        return {key: value for key, value in vars(arguments).items() if key in self._settings}

    def add_reading(self) -> None:
        self.add_settings("reading files", fields_of(ReadOptions))

    def add_task_settings(self, argv: Sequence[str]) -> None:
        """Every task's flags, since which task is meant may be known only from the model."""
        for switch, value in pairwise(argv):
            if switch in ("--plugin", "--task") and value.endswith(".py"):
                registry().add_file(value)
        for name, task in sorted(registry().usable("task").items()):
            self.add_settings(f"{name} and its like", fields_of(task.Options))

    def add_model(self) -> None:
        self.add_argument("model", metavar="MODEL", help="the folder that training wrote")
        self.add_argument("--threads", type=int, metavar="N", help="CPU threads")
        self.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
        self.add_plugin()

    def add_plugin(self) -> None:
        self.add_argument("--plugin", metavar="FILE", help="a Python file that defines the task")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print one JSON object")


def load_model(arguments: argparse.Namespace, path: str | None = None) -> "Model":
    from spg.model.hardware import set_threads
    from spg.model.storage import load

    set_threads(arguments.threads)
    return load(path or arguments.model, device=arguments.device, plugin=arguments.plugin)


def print_scores(scores: Mapping[str, float], as_json: bool) -> None:
    rows = [(name, figure(value)) for name, value in scores.items()]
    print(json.dumps(scores) if as_json else table(rows))

"""spg train. Its flags depend on the task, algorithm and encoder, so the library checks them."""

from typing import Any

from spg.cli.arguments import Parser
from spg.core.errors import SpgError
from spg.core.task import Task
from spg.options import fields_of, setting_keys
from spg.registry import find_algorithm, find_encoder, find_task, registry
from spg.settings.config import defaults_of, owners_of
from spg.settings.run import RunOptions


def run(argv: list[str]) -> None:
    settings = parse_settings([word for word in argv if word not in ("-h", "--help")])
    if "-h" in argv or "--help" in argv:
        _help(settings).print_help()
        return
    from spg.training.train import train

    train(**settings)


def parse_settings(argv: list[str]) -> dict[str, Any]:
    """Reads `--key value`, `--key=value`, `--key` (true) and `--no-key` (false)."""
    settings: dict[str, Any] = {}
    repeated: dict[str, list[str]] = {}
    words = argv[::-1]
    while words:
        word = words.pop()
        if not word.startswith("--"):
            raise SpgError(f"expected a flag, found {word!r}; see spg train --help")
        name, equals, value = word[2:].partition("=")
        key = name.replace("-", "_")
        if not equals and not (words and not words[-1].startswith("--")):
            settings[key.removeprefix("no_")] = not key.startswith("no_")
            continue
        value = value if equals else words.pop()
        if key.removeprefix("run.") in ("teacher", "text"):
            repeated.setdefault(key, []).append(value)
        settings[key] = tuple(repeated[key]) if len(repeated.get(key, ())) > 1 else value
    return settings


def _help(settings: dict[str, Any]) -> Parser:
    if "plugin" in settings:
        registry().add_file(str(settings["plugin"]))
    task = find_task(str(settings["task"])) if "task" in settings else Task
    trainer = find_algorithm(str(settings.get("algo", RunOptions().algo)))
    encoder, _ = find_encoder(str(settings.get("encoder", RunOptions().encoder)))
    owners, defaults = owners_of(task, trainer, encoder), defaults_of(task, trainer, encoder)

    parser = Parser("train")
    parser.usage = "spg train --task TASK --algo ALGO [--data DATA] [--out DIR] [settings]"
    parser.epilog = "Give --task, --algo or --encoder with --help to see their own settings."
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings; flags win")
    titles = {"run": "the run", "task": "the task", "algo": trainer.name, "encoder": encoder.name}
    keys = setting_keys(owners).items()
    for owner, title in (titles | {"policy": "the policy", "read": "reading files"}).items():
        fields = {key: fields_of(owners[owner])[name] for key, (o, name) in keys if o == owner}
        parser.add_settings(owner, title, fields, defaults[owner])
    return parser

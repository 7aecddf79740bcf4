"""spg train. Its flags depend on the task, algorithm and encoder, so the library checks them."""

from typing import Any

from spg.cli.arguments import Parser
from spg.core.errors import SpgError
from spg.core.settings import PolicyOptions
from spg.options import fields_of
from spg.registry import find_algorithm, find_encoder, find_task, registry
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
    words = argv[::-1]
    while words:
        word = words.pop()
        if not word.startswith("--"):
            raise SpgError(f"expected a flag, found {word!r}; see spg train --help")
        name, equals, value = word[2:].partition("=")
        key = name.replace("-", "_")
        if equals:
            settings[key] = value
        elif words and not words[-1].startswith("--"):
            settings[key] = words.pop()
        else:
            settings[key.removeprefix("no_")] = not key.startswith("no_")
    return settings


def _help(settings: dict[str, Any]) -> Parser:
    if "plugin" in settings:
        registry().add_file(str(settings["plugin"]))
    usual = RunOptions()
    trainer = find_algorithm(str(settings.get("algo", usual.algo)))
    encoder, _ = find_encoder(str(settings.get("encoder", usual.encoder)))
    task = find_task(str(settings["task"])) if "task" in settings else None
    defaults = {**encoder.defaults, **(task.defaults(encoder.name, trainer.name) if task else {})}

    parser = Parser("train")
    parser.usage = "spg train --task TASK --algo ALGO [--data DATA] [--out DIR] [settings]"
    parser.epilog = "Give --task, --algo or --encoder with --help to see their own settings."
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings; flags win")
    parser.add_settings("the run", fields_of(RunOptions), defaults)
    for owner in (task, trainer, encoder):
        if owner is not None:
            parser.add_settings(owner.name, fields_of(owner.Options), defaults)
    parser.add_settings("the policy", fields_of(PolicyOptions), defaults)
    parser.add_reading()
    return parser

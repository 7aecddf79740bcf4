"""spg train. Its flags depend on the task, algorithm and encoder, so the library checks them."""

from typing import Any

from spg.cli.arguments import Parser
from spg.core.task import Task
from spg.options import fields_of, setting_keys
from spg.registry import find_encoder, find_task, registry
from spg.settings.config import default_plugins, defaults_of, owners_of


def run(parser: Parser) -> None:
    words = parser.argv
    parser.argv = [word for word in words if word not in ("-h", "--help")]
    _, settings = parser.parse_for_training()
    if parser.argv != words:
        _help(settings, Parser("train", parser.description or "", [])).print_help()
        return
    from spg.training.train import train

    train(**settings)


def _help(settings: dict[str, Any], parser: Parser) -> Parser:
    if "plugin" in settings:
        registry().add_file(str(settings["plugin"]))
    task = find_task(str(settings["task"])) if "task" in settings else Task
    names = default_plugins(task, settings)
    names |= {key: settings[key] for key in ("algo", "encoder") if key in settings}
    trainer, encoder = (
        registry().find("algorithm", str(names["algo"])),
        find_encoder(str(names["encoder"]))[0],
    )
    owners = owners_of(task, trainer, encoder)
    defaults = defaults_of(task, trainer, encoder, names["preset"])

    parser.usage = "spg train --task TASK --algo ALGO [--data DATA] [--out DIR] [settings]"
    parser.epilog = "Give --task, --algo or --encoder with --help to see their own settings."
    parser.add_argument("--config", metavar="FILE", help="a TOML file of settings; flags win")
    titles = {"run": "the run", "task": "the task", "algo": trainer.name, "encoder": encoder.name}
    keys = setting_keys(owners).items()
    for owner, title in (titles | {"policy": "the policy", "read": "reading files"}).items():
        fields = {key: fields_of(owners[owner])[name] for key, (o, name) in keys if o == owner}
        parser.add_settings(owner, title, fields, defaults[owner])
    return parser

"""`spg.export`: a folder with what prediction needs, and a model card."""

from pathlib import Path

import torch
from attrs import evolve

from spg.console import log
from spg.core.errors import SpgError
from spg.core.task import Task
from spg.data.files import as_path
from spg.model import hub, storage
from spg.model.model import assembled
from spg.model.spec import Spec
from spg.registry import registry
from spg.sharing.card import CARD_FILE, card, without_folders


def export(
    model: str | Path,
    out: str | Path,
    *,
    push: str | None = None,
    plugin: str | Path | type[Task] | None = None,
) -> None:
    """Leave out the training state and all paths. `push` names a repository on the Hub."""
    folder, out = hub.located(as_path(model, "the model")), as_path(out, "the folder to write")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SpgError(f"{out} exists already; name a new or empty folder")
    if push is not None:
        hub.parsed(push)
    if plugin is not None:
        registry().add_source(plugin)
    specs, weights = storage.read_model(folder)
    shared = assembled(list(map(_without_paths, specs)), weights, torch.device("cpu"))
    text = card(shared, folder, push)
    storage.save(shared, out)
    (out / CARD_FILE).write_text(text, encoding="utf-8")
    if push is not None:
        hub.upload(out, push)
    log.info(f"The model is in {out}" + (f", and on the Hub as {push}" if push else ""))


def _without_paths(spec: Spec) -> Spec:
    """Word vectors and transformers are among the weights, so their files are not read again."""
    options, inventory = dict(spec.encoder_options), dict(spec.encoder_inventory)
    if options.get("vectors"):
        options["vectors"] = without_folders(options["vectors"])
    encoder = spec.encoder
    if encoder.startswith(hub.PREFIX):
        encoder = without_folders(encoder)
        inventory["source"] = encoder.removeprefix(hub.PREFIX)
        inventory["config"] = {k: v for k, v in inventory["config"].items() if k[0] != "_"}
    return evolve(spec, encoder=encoder, encoder_options=options, encoder_inventory=inventory)

"""One run of a sweep: training it, testing it, and the record that says how far it has come."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import torch
from attrs import frozen

from spg.analysis.analyzing import analyze
from spg.core.errors import SpgError
from spg.core.format import ReadOptions
from spg.core.oracle import OracleKind
from spg.data.files import atomic_write
from spg.model.model import Model
from spg.model.scoring import corpus_scores, reported_examples
from spg.model.storage import load
from spg.options import build, fields_of
from spg.settings.config import CONFIG_FILE, resolve
from spg.training.custom_reward import WithMeanReward
from spg.training.train import train

_MACHINE = ("threads", "device")
"""Settings that may differ when a sweep is taken up again."""


@frozen
class Testing:
    test: str | None = None
    beams: tuple[int, ...] = attrs.field(default=(1,), converter=tuple)
    analyze: bool = False
    limit: int | None = None

    @property
    def sentences(self) -> str | None:
        """The name under which results are kept. Only those of one name are comparable."""
        return self.test if self.limit is None else f"the first {self.limit} of {self.test}"


@frozen
class Job:
    """`parent` is the job whose model this one starts from."""

    task: str
    method: str
    folder: Path = attrs.field(converter=Path)
    settings: dict[str, Any]
    testing: Testing
    parent: "Job | None" = None

    def __str__(self) -> str:
        return f"{self.task}, {self.method}, seed {self.settings['seed']}"

    def to_json(self) -> str:
        return json.dumps(attrs.asdict(self), default=str)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Job":
        parent = fields["parent"] and cls.from_fields(fields["parent"])
        fields = fields | {"testing": Testing(**fields["testing"]), "parent": parent}
        return cls(**fields)

    def record(self) -> dict[str, Any]:
        """What is done so far. It lies beside the run's folder, which belongs to training."""
        file, identity = self.folder.with_suffix(".json"), self._identity()
        if not self.folder.exists():
            return {"settings": identity}
        try:
            record = json.loads(file.read_bytes())
            stored = dict(record["settings"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise SpgError(
                f"{file} is missing or damaged, so it is not known what {self.folder} holds; "
                "move that folder away, or pass another --out"
            ) from None
        for key in sorted(stored.keys() | identity.keys()):
            if (old := stored.get(key, "unset")) != (new := identity.get(key, "unset")):
                raise SpgError(
                    f"{self.folder} was run with {key} {old}, not {new}; "
                    "move that folder away, or pass another --out"
                )
        return record

    def is_finished(self) -> bool:
        record = self.record()
        return "history" in record and not self._missing(record)

    def run(self) -> None:
        """Do whatever is left, from the last finished epoch on."""
        record = self.record()
        if "history" not in record:
            self._save(record)
            model = self._train()
            lines = (self.folder / "metrics.jsonl").read_text().splitlines()
            record["history"] = [json.loads(line) for line in lines]
            key = WithMeanReward.key if "reward" in self.settings else model.task.metric().key
            record["selected_by"] = key
            self._save(record)
        if not (missing := self._missing(record)):
            return
        config, threads = resolve(self.settings), torch.get_num_threads()
        try:
            torch.set_num_threads(config.run.threads or threads)
            model = load(self.folder, device=config.run.device)
            for name in missing:
                results = record.setdefault("tests", {}).setdefault(self.testing.sentences, {})
                results[name] = self._test(model, name)
                self._save(record)
        finally:
            torch.set_num_threads(threads)

    def tests(self, record: dict[str, Any]) -> dict[str, Any]:
        """The results that this job asks for, of those in a record."""
        done = record.get("tests", {}).get(self.testing.sentences, {})
        return {name: done[name] for name in self._wanted() if name in done}

    def _wanted(self) -> list[str]:
        if self.testing.test is None:
            return []
        names = [f"beam {beam}" for beam in self.testing.beams]
        if self.testing.analyze and resolve(self.settings).task.oracle_kind == OracleKind.EXACT:
            names.append("analysis")
        return names

    def _missing(self, record: dict[str, Any]) -> list[str]:
        done = self.tests(record)
        return [name for name in self._wanted() if name not in done]

    def _train(self) -> Model:
        settings = self.settings | {"out": self.folder, "resume": True}
        if self.parent is not None:
            settings["init"] = self.parent.folder
        if (self.folder / CONFIG_FILE).exists():
            settings = {key: value for key, value in settings.items() if key not in _MACHINE}
        return train(**settings)

    def _test(self, model: Model, name: str) -> dict[str, Any]:
        assert self.testing.test is not None
        gold = self.testing.test
        reading = {k: v for k, v in self.settings.items() if k in fields_of(ReadOptions)}
        if name == "analysis":
            return analyze(model, gold, **reading)
        metric = model.task.metric()
        examples = reported_examples(gold, model.task.format(), build(ReadOptions, reading))
        beam = int(name.removeprefix("beam "))
        found = model.counts(islice(examples, self.testing.limit), metric, beam)
        counts = [list(map(float, count)) for count in found]
        return {"scores": corpus_scores(metric, counts, gold), "counts": counts}

    def _identity(self) -> dict[str, Any]:
        """The settings that were given, as values of their types, so that 2 is "2"."""
        values = resolve(self.settings).flat()
        own = {key: values[key] for key in self.settings if key not in _MACHINE}
        if self.parent is not None:
            own |= {f"pretraining's {key}": v for key, v in self.parent._identity().items()}
        return own

    def _save(self, record: dict[str, Any]) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.folder.with_suffix(".json")) as stream:
            stream.write(json.dumps(record).encode())

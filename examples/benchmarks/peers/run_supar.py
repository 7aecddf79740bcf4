"""SuPar's CRF constituency parser, on gold tags. It needs one tree a line, without traces."""

import os
from pathlib import Path

from command import main
from supar import CRFConstituencyParser

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # It pickles its models.


def train(data: Path, dev: Path, model: Path, quick: bool) -> None:
    files = {"train": str(data), "dev": str(dev), "test": str(dev)}
    network = {"encoder": "lstm", "feat": ["tag"], "embed": None, "n_embed": 100}
    schedule = {"lr": 2e-3, "mu": 0.9, "nu": 0.9, "eps": 1e-12, "weight_decay": 0}
    schedule |= {"decay": 0.75, "decay_steps": 5000}
    parser = CRFConstituencyParser.build(
        str(model / "model"), build=True, **files, **network, **schedule
    )
    # It saves no model while dev F1 is 0, so a quick run needs many small updates.
    length = {"epochs": 1, "batch_size": 100} if quick else {"epochs": 100}
    parser.train(**files, **length, patience=10, checkpoint=False, amp=False)


def parse(model: Path, source: Path, output: Path) -> None:
    parser = CRFConstituencyParser.load(str(model / "model"))
    parser.predict(str(source), pred=str(output), lang=None, verbose=False)


main(train, parse)

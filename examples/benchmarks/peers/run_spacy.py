"""spaCy's parser in its `efficiency` configuration, on words alone."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from command import main
from spacy.tokens import Doc, DocBin

Rows = list[list[str]]
STEPS = 4400
"""About 20 minutes on English EWT, by when its LAS is levelling off."""


def sentences(file: Path) -> Iterator[Rows]:
    for block in file.read_text("utf-8").strip().split("\n\n"):
        rows = (line.split("\t") for line in block.split("\n"))
        yield [row for row in rows if row[0].isdecimal()]


def timed_logger(*_: Any) -> tuple[Any, Any]:
    """Tells the CPU time of each evaluation. Its scores are spaCy's, without punctuation."""

    def log(info: dict[str, Any] | None) -> None:
        if info:
            best = " *" * (info["score"] >= max(info["checkpoints"])[0])
            figures = f"{time.process_time():.0f} s, LAS {info['other_scores']['dep_las']:.2%}"
            print(f"step {info['step']}: {figures}{best}", file=sys.stderr, flush=True)

    return log, lambda: None


def train(data: Path, dev: Path, model: Path, quick: bool) -> None:
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as train_pipeline

    vocabulary = spacy.blank("en").vocab
    for split, file in (("train", data), ("dev", dev)):
        docs = DocBin()
        for rows in sentences(file):
            heads = [int(row[6]) - 1 if row[6] != "0" else i for i, row in enumerate(rows)]
            labels = ["ROOT" if row[6] == "0" else row[7] for row in rows]
            docs.add(Doc(vocabulary, [row[1] for row in rows], heads=heads, deps=labels))
        docs.to_disk(model / f"{split}.spacy")

    config = init_config(lang="en", pipeline=["parser"], optimize="efficiency")
    for split in ("train", "dev"):
        config["paths"][split] = str(model / f"{split}.spacy")
        config["corpora"][split]["gold_preproc"] = True
    spacy.registry.loggers.register("timed", func=lambda: timed_logger)
    config["training"]["logger"] = {"@loggers": "timed"}
    config["training"]["max_steps"] = STEPS
    if quick:
        config["training"] |= {"max_steps": 101, "eval_frequency": 100}
    config.to_disk(model / "config.cfg")
    train_pipeline(model / "config.cfg", model)


def parse(model: Path, source: Path, output: Path) -> None:
    nlp = spacy.load(model / "model-best")

    def unparsed(rows: Rows) -> Doc:
        starts = [True] + [False] * (len(rows) - 1)
        return Doc(nlp.vocab, [row[1] for row in rows], sent_starts=starts)

    pairs = ((unparsed(rows), rows) for rows in sentences(source))
    with output.open("w", encoding="utf-8") as stream:
        for doc, rows in nlp.pipe(pairs, as_tuples=True, batch_size=256):
            for token, row in zip(doc, rows, strict=True):
                is_root = token.head.i == token.i
                row[6:8] = ("0", "root") if is_root else (str(token.head.i + 1), token.dep_)
                print(*row, sep="\t", file=stream)
            print(file=stream)


main(train, parse)

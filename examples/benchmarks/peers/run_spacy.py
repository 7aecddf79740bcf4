"""spaCy's parser in its `efficiency` configuration, on words alone."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import spacy
from command import main
from spacy.tokens import Doc, DocBin

Rows = list[list[str]]


def sentences(file: Path) -> Iterator[Rows]:
    for block in file.read_text("utf-8").strip().split("\n\n"):
        rows = (line.split("\t") for line in block.split("\n"))
        yield [row for row in rows if row[0].isdecimal()]


def train(data: Path, dev: Path, model: Path, quick: bool) -> None:
    vocabulary = spacy.blank("en").vocab
    for split, file in (("train", data), ("dev", dev)):
        docs = DocBin()
        for rows in sentences(file):
            heads = [int(row[6]) - 1 if row[6] != "0" else i for i, row in enumerate(rows)]
            labels = ["ROOT" if row[6] == "0" else row[7] for row in rows]
            docs.add(Doc(vocabulary, [row[1] for row in rows], heads=heads, deps=labels))
        docs.to_disk(model / f"{split}.spacy")

    def run(arguments: str) -> None:
        subprocess.run([sys.executable, "-m", "spacy", *arguments.split()], cwd=model, check=True)

    run("init config config.cfg -l en -p parser -o efficiency --force")
    brief = "--training.max_steps 101 --training.eval_frequency 100" if quick else ""
    run(
        "train config.cfg -o . --paths.train train.spacy --paths.dev dev.spacy "
        f"--corpora.train.gold_preproc true --corpora.dev.gold_preproc true {brief}"
    )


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

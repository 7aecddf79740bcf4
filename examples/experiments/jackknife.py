"""Copy a CoNLL treebank with predicted XPOS tags, so that a parser trains on realistic errors.

    python examples/experiments/jackknife.py DATA/en_ewt tagged

Each fold of train is tagged by a model of the other folds, and the other splits by a model of all
of train. Running it again resumes.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import spg
from spg.data import atomic_write, read_lines, split_on_blank_lines


def sentences(file: Path) -> list[str]:
    blocks = split_on_blank_lines(str(file), read_lines(file), spg.ReadOptions())
    return ["".join(f"{line.text}\n" for line in block.lines) + "\n" for block in blocks]


def written(file: Path, texts: Iterable[str]) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(file) as stream:
        stream.write("".join(texts).encode())
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with a train, a dev and a test file")
    parser.add_argument("out", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=4, help="of each tagger")
    parser.add_argument("--runs", type=Path, default=Path("runs/jackknife"), help="for the taggers")
    given = parser.parse_args()
    if given.folds < 2:
        parser.error("--folds must be at least 2")
    files = {}
    for split in ("train", "dev", "test"):
        if len(found := list(given.data.glob(f"*{split}*.conll*"))) != 1:
            parser.error(f"{given.data} must have one CoNLL file with {split} in its name")
        files[split] = found[0]

    def tagger(name: str, train: Path) -> spg.Model:
        settings = {"column": "xpos", "epochs": given.epochs, "dev": files["dev"], "resume": True}
        return spg.train("seq.tag", train=train, out=given.runs / name, **settings)

    train, tagged = sentences(files["train"]), []
    for fold in range(given.folds):
        # Unbroken folds keep a document's names out of the tagger that tags it.
        start, end = (len(train) * edge // given.folds for edge in (fold, fold + 1))
        rest = written(given.runs / f"rest-{fold}.conllu", train[:start] + train[end:])
        held = written(given.runs / f"held-{fold}.conllu", train[start:end])
        tagger(f"fold-{fold}", rest).predict_file(held, output := held.with_stem(f"tagged-{fold}"))
        tagged += sentences(output)
    written(given.out / "train.conllu", tagged)
    model = tagger("all", files["train"])
    for split in ("dev", "test"):
        model.predict_file(files[split], given.out / f"{split}.conllu")


if __name__ == "__main__":
    main()

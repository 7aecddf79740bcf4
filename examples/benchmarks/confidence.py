"""How well confidence finds a pipeline's errors: python confidence.py MODEL GOLD.conllu"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import spg

SURE = 0.9
COLUMNS = {"Confidence": slice(6, 8), "UposConfidence": slice(3, 4), "LemmaConfidence": slice(2, 3)}


def word_rows(file: Path) -> list[list[str]]:
    rows = (line.split("\t") for line in file.read_text("utf-8").split("\n"))
    return [row for row in rows if row[0].isdecimal()]


def judged(model: spg.Model, gold: str) -> dict[str, list[tuple[float, bool]]]:
    """For each kind of prediction, every word's confidence and whether it is right."""
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        model.predict_file(gold, output := Path(folder, "output.conllu"), confidence=True)
        for row, answer in zip(word_rows(output), word_rows(Path(gold)), strict=True):
            for key, _, share in (item.partition("=") for item in row[9].split("|")):
                if columns := COLUMNS.get(key):
                    found[key].append((float(share), row[columns] == answer[columns]))
    return found


def main(folder: str, gold: str) -> None:
    print(f"{'':16}{'right':>8}{'AUROC':>8}{'doubted':>9}{'errors there':>14}{'right if sure':>15}")
    for name, parts in judged(spg.load(folder), gold).items():
        confidence, is_right = map(np.array, zip(*parts, strict=True))
        of_errors = np.sort(confidence[~is_right])
        below = [of_errors.searchsorted(confidence[is_right], side) for side in ("left", "right")]
        doubted = confidence < SURE
        print(
            f"{name:16}{is_right.mean():8.1%}{np.mean(below) / len(of_errors):8.3f}"
            f"{doubted.mean():9.1%}{doubted[~is_right].mean():14.1%}"
            f"{is_right[~doubted].mean():15.1%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

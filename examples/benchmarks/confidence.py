"""How well confidence finds a model's errors: python confidence.py MODEL GOLD"""

import sys
from collections import defaultdict

import numpy as np

import spg
from spg.data import read_examples
from spg.model.decoding import Search, decoded
from spg.model.results import CONFIDENCE
from spg.training.start import examples_for

SURE = 0.9


def judged(model: spg.Model, gold: str) -> dict[str, list[tuple[float, bool]]]:
    """For each of the model's steps, every predicted part's confidence and whether it is right."""
    examples, found = list(read_examples(gold, model.task.format())), defaultdict(list)
    results = list(decoded(model.heads, model.tokens, examples, Search(confidence=True)))
    for name, head in model.heads.items():
        answers = examples_for(model.task, name, examples)
        for answer, (result, _) in zip(answers, results, strict=True):
            right = set(head.task.metric().parts(answer.gold, answer))
            parts = result.sentence.fields[CONFIDENCE][name].items()
            found[name or model.task.name] += [(share, part in right) for part, share in parts]
    return found


def main(folder: str, gold: str) -> None:
    print(f"{'':14}{'right':>8}{'AUROC':>8}{'doubted':>9}{'errors there':>14}{'right if sure':>15}")
    for name, parts in judged(spg.load(folder), gold).items():
        confidence, is_right = map(np.array, zip(*parts, strict=True))
        of_errors = np.sort(confidence[~is_right])
        below = [of_errors.searchsorted(confidence[is_right], side) for side in ("left", "right")]
        doubted = confidence < SURE
        print(
            f"{name:14}{is_right.mean():8.1%}{np.mean(below) / len(of_errors):8.3f}"
            f"{doubted.mean():9.1%}{doubted[~is_right].mean():14.1%}"
            f"{is_right[~doubted].mean():15.1%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

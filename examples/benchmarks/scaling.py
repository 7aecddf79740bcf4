"""Start-up time, and how prediction and training grow with the corpus and with sentence length.

    python examples/benchmarks/scaling.py MODEL...

The input is random words. Models that read tags cannot be used.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from measure import Usage, measure

SPG = sys.executable, "-m", "spg"


def random_sentences(words: int, length: int) -> Iterator[list[str]]:
    """Ever new words, so that a cache that only grows would show."""
    rng, common = Random(0), "the of and a to in is that it was , .".split()
    for _ in range(words // length):
        yield [
            rng.choice(common) if rng.random() < 0.9 else f"w{rng.getrandbits(32):x}"
            for _ in range(length)
        ]


def predict(model: Path, words: int, length: int, repeats: int = 1) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.txt")
        with file.open("w") as stream:
            for sentence in random_sentences(words, length):
                print(*sentence, file=stream)
        return measure(*SPG, "predict", model, file, repeats=repeats)


def train(words: int, length: int) -> Usage:
    """A supervised epoch and one of APG, on trees in which each word heads the next."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--task dep.arc_standard --algo apg --encoder chen-manning --threads 1".split()
        flags += ["--pretrain-epochs", "1", "--epochs", "1", "--out", f"{folder}/run"]
        for split, size in (("train", words), ("dev", length)):
            with Path(folder, f"{split}.conllu").open("w") as stream:
                for sentence in random_sentences(size, length):
                    for head, word in enumerate(sentence):
                        label = word[0] if head else "root"
                        print(head + 1, word, *"_X__", head, label, *"__", sep="\t", file=stream)
                    print(file=stream)
        return measure(*SPG, "train", *flags, "--data", folder)


def report(words: int, length: int, usage: Usage) -> None:
    size = f"{words:,} words in sentences of {length:,}"
    print(f"  {size}: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--words", type=int, default=1_000_000, help="the smaller corpus")
    given = parser.parse_args()

    print(f"spg --help: {measure(*SPG, '--help', repeats=5).seconds:.2f} s")
    imports = measure(sys.executable, "-c", "import torch, numba", repeats=3).seconds
    print(f"import torch, numba: {imports:.2f} s")
    for model in given.models:
        one = predict(model, 10, 10, repeats=3).seconds
        print(f"{model}\n  one sentence: {one:.2f} s, {one / imports:.2f} times the imports")
        for times, length in ((1, 20), (10, 20), (1, 200), (1, 2000)):
            report(given.words * times, length, predict(model, given.words * times, length))
    print("Training")
    for times, length in ((1, 20), (10, 20), (1, 200)):
        words = given.words * times // 10
        report(words, length, train(words, length))


if __name__ == "__main__":
    main()

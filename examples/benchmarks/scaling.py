"""Start-up time, and how prediction grows with the corpus and with sentence length.

    python examples/benchmarks/scaling.py MODEL...

The input is random words. Models that read tags cannot be used.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from random import Random

from measure import Usage, measure

SPG = sys.executable, "-m", "spg"


def predict(model: Path, words: int, length: int, repeats: int = 1) -> Usage:
    """Ever new words, so that a cache that only grows would show."""
    rng, common = Random(0), "the of and a to in is that it was , .".split()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.txt")
        with file.open("w") as stream:
            for _ in range(words // length):
                sentence = (
                    rng.choice(common) if rng.random() < 0.9 else f"w{rng.getrandbits(32):x}"
                    for _ in range(length)
                )
                print(*sentence, file=stream)
        return measure(*SPG, "predict", model, file, repeats=repeats)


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
            seconds, megabytes = predict(model, given.words * times, length)
            size = f"{given.words * times:,} words in sentences of {length:,}"
            print(f"  {size}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()

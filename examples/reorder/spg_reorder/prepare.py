"""Shuffle the sentences of a CoNLL-U file: python -m spg_reorder.prepare IN.conllu > OUT.jsonl"""

import argparse
import json
import random
from collections.abc import Iterator

from spg.data import read_lines

SHORTEST, LONGEST = 5, 20


def sentences(path: str) -> Iterator[list[str]]:
    words: list[str] = []
    for line in read_lines(path):
        number, _, rest = line.text.partition("\t")
        if number == "1" and words:
            yield words
            words = []
        if number.isdecimal():
            words.append(rest.partition("\t")[0])
    yield words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conllu")
    rng = random.Random(0)
    for words in sentences(parser.parse_args().conllu):
        if SHORTEST <= len(words) <= LONGEST:
            print(json.dumps({"words": rng.sample(words, len(words)), "output": words}))


if __name__ == "__main__":
    main()

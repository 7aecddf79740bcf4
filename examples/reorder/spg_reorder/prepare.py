"""Shuffle the sentences of a CoNLL-U file: python -m spg_reorder.prepare IN.conllu > OUT.jsonl"""

import argparse
import json
import random
from collections.abc import Iterator

from spg.data import read_lines

SHORTEST, LONGEST = 5, 20


def tagged_sentences(path: str) -> Iterator[list[tuple[str, str]]]:
    tokens: list[tuple[str, str]] = []
    for line in read_lines(path):
        cells = line.text.split("\t")
        if cells[0] == "1" and tokens:
            yield tokens
            tokens = []
        if cells[0].isdecimal():
            tokens.append((cells[1], cells[3]))
    yield tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conllu")
    rng = random.Random(0)
    for tokens in tagged_sentences(parser.parse_args().conllu):
        if SHORTEST <= len(tokens) <= LONGEST:
            words, tags = zip(*rng.sample(tokens, len(tokens)), strict=True)
            print(json.dumps({"words": words, "tags": tags, "output": [w for w, _ in tokens]}))


if __name__ == "__main__":
    main()

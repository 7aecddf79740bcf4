"""How much slower does a plain-Python tagger train than the batched `seq.tag`?

    python examples/benchmarks/plain_speed.py --data ud:English-EWT

Both forms get the same network and the same updates. Times are CPU seconds on one thread for one
epoch from a pretrained model. Finished runs in --out are reused.
"""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spg
from spg.data import ConllColumn, ConllFormat, fetch_ud

Tags = tuple[str, ...]

ALGORITHMS = ("supervised", "dynamic-oracle", "reinforce", "apg", "lols")
TARGET = 5.0


class UposFormat(ConllFormat):
    def parse(self, block: spg.Block, options: spg.ReadOptions, gold: bool) -> spg.Example:
        rows = self.read_rows(block, options)
        tags = tuple(rows.column(ConllColumn.UPOS)) if gold else None
        return spg.Example(spg.Sentence(rows.column(ConllColumn.FORM)), tags, block.location, rows)

    def write(self, example: spg.Example, output: Tags) -> str:
        return self.write_columns(example, {ConllColumn.UPOS: output})


class PlainTagger(spg.PlainTask):
    """`seq.tag --window 1`."""

    name = "plain.tag"
    exact_costs = True

    def start(self, sentence: spg.Sentence) -> Tags:
        return ()

    def finished(self, sentence: spg.Sentence, state: Tags) -> bool:
        return len(state) == len(sentence)

    def legal(self, sentence: spg.Sentence, state: Tags) -> Sequence[Any]:
        return list(self.actions)  # A new list, as a task with real rules would build.

    def advance(self, sentence: spg.Sentence, state: Tags, action: str) -> Tags:
        return (*state, action)

    def observe(self, sentence: spg.Sentence, state: Tags) -> list[int]:
        return [len(state) - 1, len(state), len(state) + 1]

    def features(self, sentence: spg.Sentence, state: Tags) -> list[str | None]:
        return [state[-back] if len(state) >= back else None for back in (1, 2)]

    def output(self, sentence: spg.Sentence, state: Tags) -> Tags:
        return state

    def score(self, output: Tags, gold: Tags) -> float:
        return sum(tag == right for tag, right in zip(output, gold, strict=True))

    def gold_actions(self, sentence: spg.Sentence, gold: Tags) -> Tags:
        return gold

    def cost(self, sentence: spg.Sentence, state: Tags, action: str, gold: Tags) -> float:
        return action != gold[len(state)]

    def format(self) -> spg.Format:
        return UposFormat()

    def fetch(self, name: str) -> spg.Splits | None:
        return fetch_ud(name, self.format())


FORMS: dict[str, dict[str, Any]] = {
    "batched": {"task": "seq.tag", "window": 1},
    "plain": {"task": PlainTagger},
}
ENCODERS: dict[str, dict[str, Any]] = {
    "chen-manning": {"spelling_width": 0},  # The cheapest network, and so the worst case.
    "bilstm": {"layers": 1, "lstm_width": 128},
}


def last_epoch_seconds(out: Path, **settings: Any) -> float:
    spg.train(out=out, resume=out.exists(), threads=1, device="cpu", **settings)
    return json.loads((out / "metrics.jsonl").read_text().splitlines()[-1])["cpu_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="ud:English-EWT")
    parser.add_argument("--sentences", type=int, default=1500)
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    parser.add_argument("--out", type=Path, default=Path("runs/plain-speed"))
    given = parser.parse_args()
    logging.getLogger("spg").disabled = True
    corpus = {"data": given.data, "train_limit": given.sentences, "batch_words": 512}

    print(f"{'encoder':14}{'algorithm':16}{'batched':>9}{'plain':>9}{'ratio':>8}")
    ratios = []
    for encoder in given.encoders:
        folder, network = given.out / encoder, {"encoder": encoder, **ENCODERS[encoder]}
        for form, task in FORMS.items():
            last_epoch_seconds(folder / form, epochs=2, **task, **network, **corpus)
            for algo in ALGORITHMS:  # The first call of a compiled function is slow.
                warm_up = {"init": folder / form, "algo": algo, "epochs": 1, "train_limit": 20}
                last_epoch_seconds(folder / f"warm-{form}-{algo}", **task, **corpus | warm_up)
        for algo in ALGORITHMS:
            tuning = {"algo": algo, "epochs": 1, **corpus}
            batched, plain = (
                last_epoch_seconds(folder / f"{form}-{algo}", init=folder / form, **task, **tuning)
                for form, task in FORMS.items()
            )
            ratios.append(plain / batched)
            print(f"{encoder:14}{algo:16}{batched:9.2f}{plain:9.2f}{ratios[-1]:8.2f}", flush=True)
    print(f"The worst ratio is {max(ratios):.2f}; the target is at most {TARGET}.")


if __name__ == "__main__":
    main()

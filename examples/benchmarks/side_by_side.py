"""Parse the same dev file with an spg model and with a peer, as whole processes on one thread.

    python -m venv peers && peers/bin/pip install ufal.udpipe spacy supar
    python examples/benchmarks/side_by_side.py udpipe MODEL TRAIN DEV --python peers/bin/python

The peer is trained first, once. With --quick that is brief: its speed stands, but not its score.
Further flags, such as --precision int8, go to spg predict.
"""

import argparse
import re
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path

from measure import measure

import spg
from spg.data import read_examples

PEERS = Path(__file__).parent / "peers"
REPEATS = {"udpipe": 20, "udpipe-text": 10, "spacy": 20, "supar": 1}
QUICK_SENTENCES = {"udpipe": 3000, "udpipe-text": 3000, "spacy": 3000, "supar": 300}


def rewritten(task: spg.Task, source: Path, target: Path, limit: int | None = None) -> int:
    """Write gold as spg would, which for trees is the form SuPar needs. Returns its words."""
    examples = list(islice(read_examples(source, task.format(), spg.ReadOptions()), limit))
    target.write_text("".join(task.format().write(e, e.gold) for e in examples), "utf-8")
    return sum(len(example.sentence) for example in examples)


def raw_text(conllu: Path) -> str:
    """The text of a treebank, with a blank line before each paragraph."""
    comments = re.findall(r"^# (?:newpar|newdoc|text = (.*))", conllu.read_text("utf-8"), re.M)
    return "\n".join(comments) + "\n\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peer", choices=REPEATS)
    for name in ("model", "train", "dev"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--python", default=sys.executable, help="the peers' interpreter")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each; the quickest counts")
    parser.add_argument("--out", type=Path, default=Path("runs/peers"))
    given, flags = parser.parse_known_args()

    task = spg.load(given.model).task
    folder = given.out / (given.peer + "-quick" * given.quick)
    folder.mkdir(parents=True, exist_ok=True)
    peer = given.python, PEERS / f"run_{given.peer}.py"
    train, dev, source, one = (folder / name for name in ("train", "dev", "input", "one"))
    if not (folder / "trained").exists():
        limit = QUICK_SENTENCES[given.peer] if given.quick else None
        rewritten(task, given.train, train, limit)
        rewritten(task, given.dev, dev, limit and limit // 10)
        seconds, _ = measure(*peer, "train" + "-quick" * given.quick, train, dev, folder)
        (folder / "trained").write_text(f"{seconds:.0f} seconds\n")
    words = rewritten(task, given.dev, dev) * REPEATS[given.peer]
    source.write_bytes(dev.read_bytes() * REPEATS[given.peer])
    rewritten(task, given.dev, one, limit=1)

    gold = source
    if given.peer.endswith("-text"):
        gold = source.rename(folder / "gold")
        source.write_text(raw_text(gold), "utf-8")
        one.write_text(raw_text(one), "utf-8")

    outputs = {name: folder / f"{name}.out" for name in ("spg", given.peer)}
    commands = {
        "spg": (sys.executable, "-m", "spg", "predict", given.model, "-o", outputs["spg"], *flags),
        given.peer: (*peer, "parse", folder, outputs[given.peer]),
    }
    start_ups, runs = defaultdict(list), defaultdict(list)
    for _ in range(given.repeats):  # In turns, so that a slow spell of the machine hits both.
        for name, command in commands.items():
            start_ups[name].append(measure(*command, one).seconds)
            runs[name].append(measure(*command, source))

    key, whole, running = task.metric().key, [], []
    print(f"{'':12}{'words/s':>9}{'start-up':>10}{'after it':>10}{'MB':>7}{key:>7}")
    for name, output in outputs.items():
        start_up, (seconds, megabytes) = min(start_ups[name]), min(runs[name])
        whole.append(words / seconds)
        running.append(words / (seconds - start_up))
        untrained = given.quick and name != "spg"
        score = "-" if untrained else f"{spg.score(task.name, gold, output)[key]:.2f}"
        speeds = f"{whole[-1]:9,.0f}{start_up:8.1f} s{running[-1]:10,.0f}"
        print(f"{name:12}{speeds}{megabytes:7,.0f}{score:>7}", flush=True)
    ratios = whole[0] / whole[1], running[0] / running[1]
    print("spg is {:.2f} times as fast, and {:.2f} times after start-up.".format(*ratios))


if __name__ == "__main__":
    main()

"""Parse the same dev file with an spg model and with a peer, as whole processes on one thread.

    python -m venv peers && peers/bin/pip install ufal.udpipe spacy supar
    python examples/benchmarks/side_by_side.py udpipe MODEL TRAIN DEV --python peers/bin/python

The peer is trained first, once. With --quick that is brief: its speed stands, but not its score.
"""

import argparse
import sys
from itertools import islice
from pathlib import Path

from measure import measure

import spg
from spg.data import read_examples

PEERS = Path(__file__).parent / "peers"
REPEATS = {"udpipe": 20, "spacy": 20, "supar": 1}
QUICK_SENTENCES = {"udpipe": 3000, "spacy": 3000, "supar": 100}


def rewritten(task: spg.Task, source: Path, target: Path, limit: int | None = None) -> int:
    """Write gold as spg would, which for trees is the form SuPar needs. Returns its words."""
    examples = list(islice(read_examples(source, task.format(), spg.ReadOptions()), limit))
    target.write_text("".join(task.format().write(e, e.gold) for e in examples), "utf-8")
    return sum(len(example.sentence) for example in examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peer", choices=REPEATS)
    for name in ("model", "train", "dev"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--python", default=sys.executable, help="the peers' interpreter")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each; the quickest counts")
    parser.add_argument("--out", type=Path, default=Path("runs/peers"))
    given = parser.parse_args()

    task = spg.load(given.model).task
    folder = given.out / (given.peer + "-quick" * given.quick)
    folder.mkdir(parents=True, exist_ok=True)
    peer = given.python, PEERS / f"run_{given.peer}.py"
    train, dev, source, output = (folder / name for name in ("train", "dev", "input", "output"))
    if not (folder / "trained").exists():
        limit = QUICK_SENTENCES[given.peer] if given.quick else None
        rewritten(task, given.train, train, limit)
        rewritten(task, given.dev, dev, limit and limit // 10)
        seconds, _ = measure(*peer, "train" + "-quick" * given.quick, train, dev, folder)
        (folder / "trained").write_text(f"{seconds:.0f} seconds\n")
    words = rewritten(task, given.dev, dev) * REPEATS[given.peer]
    source.write_bytes(dev.read_bytes() * REPEATS[given.peer])

    commands = {
        "spg": (sys.executable, "-m", "spg", "predict", given.model, source, "-o", output),
        given.peer: (*peer, "parse", folder, source, output),
    }
    key, speeds = task.metric().key, []
    print(f"{'':8}{'words/s':>9}{'MB':>7}{key:>7}")
    for name, command in commands.items():
        seconds, megabytes = measure(*command, repeats=given.repeats)
        speeds.append(words / seconds)
        untrained = given.quick and name != "spg"
        score = "-" if untrained else f"{spg.score(task.name, source, output)[key]:.2f}"
        print(f"{name:8}{speeds[-1]:9,.0f}{megabytes:7,.0f}{score:>7}", flush=True)
    print(f"spg is {speeds[0] / speeds[1]:.2f} times as fast.")


if __name__ == "__main__":
    main()

"""Simulated feedback for an entity tagger and a parser that start from 400 sentences.

    python examples/experiments/feedback.py DATA OUT TASK VARIANT:SEED [VARIANT:SEED ...]

DATA holds the folders da_ner and en_ewt. The rounds are those of `spg teach`. All seeds share
one start. A finished run is not repeated, and its line is in OUT/results.tsv.
"""

import json
import random
import shutil
import sys
from itertools import accumulate
from pathlib import Path

import spg

# The files, the rounds, the answers of each, and one in how many dev sentences selects the epoch.
CORPORA = {
    "seq.ner": ("da_ner/da_ddt-ud-{}.iob2", 3, 400, 1),
    "dep.arc_standard": ("en_ewt/en_ewt-ud-{}.conllu", 1, 3000, 4),
}
VARIANTS = ("default", "random", "tenth-wrong", "no-first-data", "full-annotation")
FIRST = 400


def write(file: Path, sentences: list[str]) -> Path:
    file.write_text("".join(f"{sentence}\n\n" for sentence in sentences), encoding="utf-8")
    return file


def spoil(answers: Path, count: int, rng: random.Random) -> None:
    """Turn round a tenth of the last `count` answers."""
    lines = [json.loads(line) for line in answers.read_bytes().splitlines()]
    for line in rng.sample(lines[-count:], count // 10):
        line["answer"] = {"accept": "reject", "reject": "accept"}[line["answer"]]
    answers.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")


def run(data: Path, out: Path, task: str, variant: str, seed: int) -> dict[str, Path]:
    """The folders of the models to compare."""
    pattern, rounds, questions, step = CORPORA[task]
    sentences, dev = (
        (data / pattern.format(split)).read_text("utf-8").strip("\n").split("\n\n")
        for split in ("train", "dev")
    )
    random.Random(0).shuffle(sentences)
    first, rest = write(out / "first", sentences[:FIRST]), write(out / "rest", sentences[FIRST:])
    shared = {"dev": write(out / "dev", dev[::step]), "seed": seed, "threads": 1}
    start, own = out.parent / "start", out / variant
    if not start.exists():
        shutil.rmtree(out / "starting", ignore_errors=True)
        spg.train(task, train=first, out=out / "starting", **shared | {"seed": 1})
        (out / "starting").rename(start)
    shutil.rmtree(own, ignore_errors=True)
    own.mkdir()

    if variant == "full-annotation":  # Of as many entities as there are answers.
        entities = accumulate(sentence.count("\tB-") for sentence in sentences[FIRST:])
        more = sum(count <= rounds * questions for count in entities)
        train = write(own / "train", sentences[: FIRST + more])
        spg.train(init=start, train=train, epochs=8, out=own / "model", **shared)
        return {variant: own / "model"}

    model, answers = start, own / "feedback.jsonl"
    order = "random" if variant == "random" else "doubt"
    shared |= {} if variant == "no-first-data" else {"train": first}
    for number in range(1, rounds + 1):
        spg.ask(
            model, rest, answers, answers_from=rest, questions=questions, order=order, seed=seed
        )
        if variant == "tenth-wrong":
            spoil(answers, questions, random.Random(seed * rounds + number))
        model, control = own / f"round-{number}", variant == "default" and number == rounds
        spg.train(init=start, feedback=answers, control=control, out=model, **shared)
    others = {"start": start, "control": model / "control"} if variant == "default" else {}
    return others | {variant: model}


if __name__ == "__main__":
    data, out, task, *wanted = sys.argv[1:]
    results = Path(out, "results.tsv")
    for variant, seed in (name.split(":") for name in wanted):
        if variant not in VARIANTS:
            sys.exit(f"the variants are {', '.join(VARIANTS)}")
        if results.exists() and f"{task}\t{variant}\t{seed}\t" in results.read_text():
            continue
        (folder := Path(out, task, seed)).mkdir(parents=True, exist_ok=True)
        for name, path in run(Path(data), folder, task, variant, int(seed)).items():
            model = spg.load(path)
            scores = model.evaluate(Path(data, CORPORA[task][0].format("dev")))
            with results.open("a") as file:
                print(task, name, seed, scores[model.task.metric().key], sep="\t", file=file)

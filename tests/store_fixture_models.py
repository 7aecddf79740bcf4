"""Store the fixtures that are missing: python tests/store_fixture_models.py"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import spg
from spg.core.version import FORMAT
from spg.training.folder import RunFolder
from spg_dep.conll import DependencyFormat
from spg_dep.sample import sample_corpus
from stored_models import ADDED, FOLDER, GRAPH, QUOTATIONS, answers
from support import history
from tiny_bert import save_tiny_bert

SCHEDULE = {"threads": 1, "precision": "float32", "hidden": 6, "pretrain_learning_rate": 0.03}
WORDS = {"word_width": 4, "tag_width": 2, "min_count": 3}
FLAT = WORDS | {"encoder": "chen-manning", "spelling_width": 0}
BILSTM = WORDS | {"encoder": "bilstm", "lstm_width": 3, "layers": 2, "spelling_width": 0}
MODELS = {
    "arc-standard": {"task": "dep.arc_standard", **FLAT, "vectors": "vectors.txt"},
    "arc-eager": {"task": "dep.arc_eager", **BILSTM, "spelling_width": 3},
    "swap": {"task": "dep.swap", "encoder": "hf:bert", "lstm_width": 3},
    "span": {"task": "con.span", **BILSTM},
    "top-down": {"task": "con.top_down", **FLAT},
    "rnng": {"task": "con.rnng", **BILSTM, "stack_width": 3},
    "in-order": {"task": "con.in_order", **FLAT, "stack_width": 3},
    "tag": {"task": "seq.tag", **BILSTM},
    "ner": {"task": "seq.ner", **FLAT, "use_tags": False},
    "pointer": {"task": FOLDER / "sorting.py", **FLAT, "use_tags": False},
}
ADDED_MODELS = {
    "roles": {"task": "sem.roles", **BILSTM, "reader_width": 3},
    "coref": {"task": "sem.coref", **BILSTM},
    "transduce": {"task": "seq.transduce", **BILSTM},
    "pipeline": {"task": "ud.pipeline", **BILSTM, "segmenter": "segmenter"},
    "span-with-tagger": {"task": "con.span", **BILSTM},
    "plain-candidates": {"task": QUOTATIONS, **BILSTM},
    "relations": {
        "task": "sem.relations",
        **BILSTM,
        "lstm_width": 6,
        "epochs": 60,
        "dropout": 0,
        "word_dropout": 0,
        "hidden_dropout": 0,
    },
    "graph": {"task": GRAPH, **WORDS, "spelling_width": 0, "set_width": 8, "generated_dev": 20},
}
EDGES = [[1, 2, 3], [0, 2], [0, 1, 4], [0], [2, 5], [4]]
SMALL_GRAPH = spg.Example(spg.Sentence("······", fields={"edges": EDGES}), (1, 3, 5))
RUN = {"task": "dep.arc_standard", "algo": "apg", "strategy": "memory", "data": "data"}
RUN |= FLAT | SCHEDULE | {"features": "few", "pretrain_epochs": 2, "epochs": 2}


def stored(name, settings, target):
    model = spg.train(out=name, train_limit=30, **{"epochs": 3} | SCHEDULE | settings)
    (target / name).mkdir(parents=True)
    for file in ("model.json", "model.safetensors"):
        shutil.copy(Path(name, file), target / name)
    return model


def store_models(target):
    save_tiny_bert(Path("bert"))
    Path("vectors.txt").write_text("the 0.5 -1\nowl 2 0.25\nzürich -1 1\n", encoding="utf-8")
    return {name: answers(stored(name, settings, target)) for name, settings in MODELS.items()}


def store_added_models():
    spg.train("seq.segment", out="segmenter", **SCHEDULE | BILSTM | {"lstm_width": 8})
    for name, settings in ADDED_MODELS.items():
        if not (ADDED / name).exists():
            model, file = stored(name, settings, ADDED), ADDED / name / "input"
            write, examples = model.task.format().write, model.task.sample()[-1:] or [SMALL_GRAPH]
            file.write_text("".join(write(e, e.gold) for e in examples), encoding="utf-8")
            write_record(ADDED / name, answers(model, file))


def write_record(folder, record):
    (folder / "expected.json").write_text(json.dumps(record, indent=1) + "\n")


def store_interrupted_run(target):
    Path("data").mkdir()
    for split, part in (("train", sample_corpus()[:8]), ("dev", sample_corpus()[8:12])):
        text = "".join(DependencyFormat().write(example, example.gold) for example in part)
        Path("data", f"{split}.conllu").write_text(text, encoding="utf-8")
    checkpoint = RunFolder.checkpoint

    def stop_after_one_apg_epoch(folder, progress, tensors):
        checkpoint(folder, progress, tensors)
        if (progress.phase, progress.epoch) == (1, 1):
            raise KeyboardInterrupt

    with (
        patch.object(RunFolder, "checkpoint", stop_after_one_apg_epoch),
        contextlib.suppress(KeyboardInterrupt),
    ):
        spg.train(out="run", **RUN)
    shutil.copytree("data", target / "data")
    shutil.copytree("run", target / "run", ignore=shutil.ignore_patterns("tensorboard", ".lock"))
    config = target / "run/config.toml"
    config.write_text(config.read_text().replace(f"{Path.cwd()}/", ""))
    spg.train(out="unbroken", **RUN)
    return history("unbroken")[-1]["train"]


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT}"
    # Relative paths keep this machine's folders out of the stored settings.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        store_added_models()
        if not folder.exists():
            models, last_epoch = store_models(folder), store_interrupted_run(folder)
            write_record(folder, {"models": models, "last_epoch": last_epoch})

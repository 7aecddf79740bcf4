import json
import runpy
import shutil
import statistics
from xml.etree import ElementTree

import pytest

import spg
from support import SMALL_FLAT, history, refusal, weights

TABLES = """
[tasks.standard]
task = "dep.arc_standard"
[tasks.swap]
task = "dep.swap"
seed = 1
[methods.further]
algo = "supervised"
[methods.oracle]
algo = "dynamic-oracle"
"""


@pytest.fixture
def grid(treebank, tmp_path):
    settings = SMALL_FLAT | {"data": str(treebank), "test": str(treebank / "toy-ud-dev.conllu")}
    settings |= {"seed": [1, 2], "train_limit": 10, "pretrain_epochs": 2, "epochs": 1}
    settings |= {"learning_rate": 0.02, "analyze": True, "out": str(tmp_path / "out")}
    file = tmp_path / "grid.toml"
    file.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()) + TABLES)
    return file


def test_a_sweep_shares_pretraining_reports_and_skips_what_is_finished(cli, grid, treebank):
    results, out = spg.sweep(grid), grid.parent / "out"
    rows = {(row["task"], row["method"]): row for row in results["rows"]}
    assert results["control"] == "further"
    assert len(rows) == 5 and "swap, oracle" in results["left_out"][0]
    runs = [out / "standard" / "oracle" / f"seed-{seed}" for seed in (1, 2)]
    scores = [spg.load(run).evaluate(treebank / "toy-ud-dev.conllu")["las"] for run in runs]
    las = rows["standard", "oracle"]["scores"]["test"]["las"]
    assert (las["mean"], las["deviation"]) == (statistics.fmean(scores), statistics.stdev(scores))
    best = max(line["dev"]["las"] for line in history(out / "standard/pretrained/seed-1"))
    assert history(runs[0])[0]["dev"]["las"] == best
    assert "analysis" in rows["standard", "oracle"] and "analysis" not in rows["swap", "further"]
    assert f"{las['mean']:.2f} ± {las['deviation']:.2f}" in (out / "grid.md").read_text("utf-8")
    assert ElementTree.parse(out / "grid-standard.svg").getroot().tag.endswith("svg")

    written = {file: file.stat().st_mtime_ns for file in out.rglob("*.safetensors")}
    assert spg.sweep(grid) == results
    assert written == {file: file.stat().st_mtime_ns for file in written}
    assert "was run with epochs 1, not 2" in refusal(cli("sweep", grid, "--epochs", 2))


def test_jobs_side_by_side_give_the_same_models(grid):
    grid.write_text(grid.read_text().replace(TABLES, 'task = "dep.swap"\n'))
    folders = [grid.parent / name for name in ("alone", "together")]
    for jobs, out in enumerate(folders, 1):
        spg.sweep(grid, jobs=jobs, out=out, pretrain_epochs=0)
    for seed in (1, 2):
        alone, together = (out / "dep.swap" / "supervised" / f"seed-{seed}" for out in folders)
        assert weights(alone) == weights(together)


def test_a_test_limit_scores_the_first_sentences_and_is_kept_apart_from_the_whole(grid, treebank):
    grid.write_text(grid.read_text().replace(TABLES, 'task = "dep.swap"\n'))
    dev, first = treebank / "toy-ud-dev.conllu", grid.parent / "first.conllu"
    first.write_text("\n\n".join(dev.read_text().split("\n\n")[:2]) + "\n\n")
    scores = []
    for limit, gold in ((None, dev), (2, first)):
        [row] = spg.sweep(grid, seed=1, pretrain_epochs=0, analyze=False, test_limit=limit)["rows"]
        model = spg.load(grid.parent / "out/dep.swap/supervised/seed-1")
        scores.append(row["scores"]["test"]["uas"]["mean"])
        assert scores[-1] == model.evaluate(gold)["uas"]
    assert scores[0] != scores[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sampels = 3", "sampels"),
        ("hidden = 7", "shares the pretrained"),
        ("epochs = []", "empty"),
        ("test_limit = 2", "whole test file"),
    ],
)
def test_a_mistake_in_the_last_method_is_refused_before_any_run(cli, grid, line, message):
    grid.write_text(grid.read_text() + line)
    assert message in refusal(cli("sweep", grid))
    assert not (grid.parent / "out").exists()


def test_the_example_experiments_are_valid(cli, corpora, request, monkeypatch, tmp_path):
    monkeypatch.setenv("DATA", str(corpora))
    monkeypatch.setenv("TAGGED", str(tmp_path))
    (tmp_path / "test.conllu").touch()
    files = list((request.config.rootpath / "examples/experiments").glob("*.toml"))
    assert files
    for file in files:
        status, _, err = cli("sweep", file, "--dry-run", "--out", tmp_path / file.stem)
        assert status == 0, err


def test_jackknifing_tags_each_fold_without_having_seen_it(request, monkeypatch, tmp_path):
    row = "1\tword\t_\tX\t{}\t_\t0\troot\t_\t_\n\n"
    (data := tmp_path / "data").mkdir()
    (data / "train.conllu").write_text(row.format("A") * 3 + row.format("B") * 3)
    for split in ("dev", "test"):
        shutil.copy(data / "train.conllu", data / f"{split}.conllu")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["", "data", "tagged", "--folds", "2", "--epochs", "1"])
    script = request.config.rootpath / "examples/experiments/jackknife.py"
    runpy.run_path(str(script), run_name="__main__")
    tagged = tmp_path / "tagged"
    assert (tagged / "train.conllu").read_text() == row.format("B") * 3 + row.format("A") * 3
    assert (tagged / "test.conllu").read_text() in (row.format("A") * 6, row.format("B") * 6)

import json
import os
import runpy
import shutil
import signal
import statistics
import subprocess
import sys
import time
from xml.etree import ElementTree

import attrs
import pytest
from markdown_it import MarkdownIt

import spg
from spg.analysis.sweeps.grid import read_grid
from spg.analysis.sweeps.report import markdown
from spg.trainers.supervised import Supervised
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


@pytest.fixture
def single(grid):
    """One task and one method, without pretraining."""
    grid.write_text(grid.read_text().replace(TABLES, 'task = "dep.swap"\n'))
    grid.write_text(grid.read_text().replace("pretrain_epochs = 2", "pretrain_epochs = 0"))
    return grid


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
    predicted = [run / "predicted-test.conllu" for run in runs]
    assert [
        spg.score("dep.swap", treebank / "toy-ud-dev.conllu", p)["las"] for p in predicted
    ] == scores
    gain = las["mean"] - rows["standard", "further"]["scores"]["test"]["las"]["mean"]
    tested = rows["standard", "oracle"]["against_control"]["test"]
    assert (tested["delta"], tested["seeds"]) == (pytest.approx(gain), 2)
    assert "analysis" in rows["standard", "oracle"] and "analysis" not in rows["swap", "further"]
    assert f"{las['mean']:.2f} ± {las['deviation']:.2f}" in (out / "grid.md").read_text("utf-8")
    assert ElementTree.parse(out / "grid-standard.svg").getroot().tag.endswith("svg")

    written = {file: file.stat().st_mtime_ns for file in out.rglob("*.safetensors")}
    assert spg.sweep(grid) == results
    assert written == {file: file.stat().st_mtime_ns for file in written}
    assert "was run with epochs 1, not 2" in refusal(cli("sweep", grid, "--epochs", 2))


def test_a_seed_of_pretraining_gives_all_seeds_one_start(cli, grid):
    text = grid.read_text().replace(TABLES, 'task = "dep.swap"\n[pretrain]\nseed = 7\n')
    grid.write_text(text)
    assert [row["seeds"] for row in spg.sweep(grid)["rows"]] == [[7], [1, 2]]
    out = grid.parent / "out/dep.swap"
    best = max(line["dev"]["las"] for line in history(out / "pretrained/seed-7"))
    first, second = (history(out / f"supervised/seed-{seed}") for seed in (1, 2))
    assert first[0]["dev"]["las"] == second[0]["dev"]["las"] == best
    assert first[1]["train"]["loss"] != second[1]["train"]["loss"]

    grid.write_text(text.replace("seed = 7", "seed = [7, 8]"))
    assert "seed" in refusal(cli("sweep", grid))


def test_jobs_side_by_side_give_the_same_models(grid):
    grid.write_text(grid.read_text().replace(TABLES, 'task = "dep.swap"\n'))
    folders = [grid.parent / name for name in ("alone", "together")]
    for jobs, out in enumerate(folders, 1):
        spg.sweep(grid, jobs=jobs, out=out, seed=2)
    for method in ("pretrained", "supervised"):
        alone, together = (out / "dep.swap" / method / "seed-2" for out in folders)
        assert weights(alone) == weights(together)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_leaves_no_worker_and_no_partial_file(single):
    script = "import spg, sys; spg.sweep(sys.argv[1], jobs=2, epochs=100_000)"
    runs = [single.parent / f"out/dep.swap/supervised/seed-{seed}" for seed in (1, 2)]
    sweep = subprocess.Popen([sys.executable, "-c", script, single], start_new_session=True)
    try:
        while not all((run / "model.safetensors").exists() for run in runs):
            assert sweep.poll() is None
            time.sleep(0.05)
        sweep.terminate()
        assert sweep.wait(60) == -signal.SIGINT  # As after a KeyboardInterrupt.
        with pytest.raises(ProcessLookupError):
            os.killpg(sweep.pid, 0)
    except BaseException:
        os.killpg(sweep.pid, signal.SIGKILL)
        raise
    assert not list(single.parent.rglob("*.partial"))
    assert all(run.with_suffix(".log").read_text().endswith("interrupted\n") for run in runs)


def test_a_failed_pretraining_is_reported_and_the_other_runs_go_on(cli, grid):
    (grid.parent / "bad.conllu").write_text("1\tword\n")
    bad = f"seed = 1\ntrain = {json.dumps(str(grid.parent / 'bad.conllu'))}"
    grid.write_text(grid.read_text().replace("seed = 1\n", bad + "\n"))
    status, _, err = cli("sweep", grid, "--seed", 1)
    assert status == 2 and "2 of 5 runs failed" in err and "bad.conllu:1" in err
    assert "swap, further, seed 1: its pretraining failed" in err
    assert len(json.loads((grid.parent / "out/grid.json").read_text())["rows"]) == 3


def test_a_score_is_always_that_of_the_present_model_and_test_file(single, treebank):
    run, test = single.parent / "out/dep.swap/supervised/seed-1", single.parent / "test.conllu"
    sentences = [s + "\n\n" for s in (treebank / "toy-ud-dev.conllu").read_text().split("\n\n")]

    def shown(**settings):
        [row] = spg.sweep(single, seed=1, test=test, analyze=False, **settings)["rows"]
        return row["scores"]["test"]["uas"]["mean"] if "test" in row["scores"] else None

    test.write_text("".join(sentences))
    whole, first = shown(), shown(test_limit=2)
    assert whole == spg.load(run).evaluate(test)["uas"]

    test.write_text("".join(sentences[:2]))
    assert shown(dry_run=True) is None
    assert shown() == spg.load(run).evaluate(test)["uas"] == first != whole

    shutil.rmtree(run)
    other = spg.train("dep.swap", data=treebank, epochs=1, seed=7, out=run, **SMALL_FLAT)
    assert shown() == other.evaluate(test)["uas"] != first

    shutil.rmtree(run)
    run.mkdir()
    assert shown() == first


def test_a_record_without_digests_is_tested_again_but_not_trained(single):
    results, run = spg.sweep(single, seed=1), single.parent / "out/dep.swap/supervised/seed-1"
    [test] = [line for line in single.read_text().splitlines() if line.startswith("test =")]
    stale = {json.loads(test[7:]): {"beam 1": {"scores": {"las": -1.0}, "counts": []}}}
    settings = json.loads(run.with_suffix(".json").read_text())["settings"]
    assert settings["seed"] == 1 and "threads" not in settings
    old = {"settings": settings, "history": history(run), "selected_by": "las", "tests": stale}
    run.with_suffix(".json").write_text(json.dumps(old))
    written = (run / "config.toml").stat().st_mtime_ns
    assert spg.sweep(single, seed=1) == results
    assert (run / "config.toml").stat().st_mtime_ns == written


def test_where_lower_is_better_the_lowest_epoch_is_shown_and_a_fall_is_a_gain(
    cli, grid, parser, monkeypatch
):
    monkeypatch.setattr(type(spg.load(parser).task.metric()), "lower_is_better", True)
    tables = 'task = "dep.swap"\n[methods.rate]\nlearning_rate = [0.02, 0]\n'
    grid.write_text(grid.read_text().replace(TABLES, tables))
    out = cli("sweep", grid, "--seed", 1, "--pretrain-epochs", 0, "--epochs", 6)[1]
    learned, idle = json.loads((grid.parent / "out/grid.json").read_text())["rows"]
    las = learned["curve"]["dev"]
    assert learned["scores"]["dev"]["las"]["mean"] == min(las) < max(las)
    gain = learned["scores"]["test"]["las"]["mean"] - idle["scores"]["test"]["las"]["mean"]
    assert gain > 0 and f"{gain:+.2f} (p" in out
    assert idle["against_control"]["test"]["better"] == "b"


def test_a_row_whose_model_is_its_start_is_marked(grid):
    tables = 'task = "dep.swap"\n[methods.learns]\nseed = 1\n[methods.idle]\nlearning_rate = 0\n'
    grid.write_text(grid.read_text().replace(TABLES, tables))
    results, out = spg.sweep(grid, epochs=3), grid.parent / "out"
    assert [row["kept_start"] for row in results["rows"]] == [[], [], [1, 2]]
    start, idle, learns = (out / f"dep.swap/{m}/seed-1" for m in ("pretrained", "idle", "learns"))
    assert weights(idle) == weights(start) != weights(learns)
    table = (out / "grid.md").read_text("utf-8")
    assert "| idle † " in table and table.count("†") == 2
    assert ", one seed) |" in table and "test sentences only" in table
    assert "idle \\dag{} & 2 & " in (out / "grid.tex").read_text("utf-8")

    results["rows"][-1]["kept_start"].pop()
    assert "| idle † (1 of 2 seeds) " in markdown(results)


def test_a_plugins_settings_are_qualified_where_the_sweep_has_their_names(grid, monkeypatch):
    @attrs.frozen
    class Options:
        beam: int = spg.setting(1, "")
        seed: int = spg.setting(0, "")

    monkeypatch.setattr(Supervised, "Options", Options)
    tables = 'task = "dep.swap"\nbeam = [2]\n"algo.beam" = [3, 4]\n"algo.seed" = 9\n'
    grid.write_text(grid.read_text().replace(TABLES, tables))
    jobs = read_grid(grid, {"run.seed": 5}).jobs
    assert [job.config.trainer.options for job in jobs] == [Options(), Options(3, 9), Options(4, 9)]
    assert all((job.config.run.seed, job.tests[0].beam) == (5, 2) for job in jobs)
    assert not any(job.is_trained() for job in jobs)


def test_scores_on_golds_words_say_nothing_about_cutting_text(single):
    settings = {"task": "ud.pipeline", "segmenter_epochs": 0, "analyze": False, "seed": 1}
    [row] = spg.sweep(single, **settings)["rows"]
    assert row["scores"]["test"].keys() == row["scores"]["dev"].keys()
    assert "words_f1" not in row["scores"]["test"]


def test_names_stay_text(single):
    name = "_a_ *b* $c$ <i>|&amp; [d](e) 100% #1 {f} ~^\\"
    single.write_text(single.read_text() + f"[methods.{json.dumps(name)}]\n")
    spg.sweep(single, seed=1)
    out = single.parent / "out"
    tokens = MarkdownIt().enable("table").parse((out / "grid.md").read_text("utf-8"))
    assert [("text", name)] in [[(c.type, c.content) for c in t.children or []] for t in tokens]
    latex = r"\_a\_ {*}b{*} \$c\$ \textless{}i\textgreater{}\textbar{}\&amp; {[}d](e) 100\% \#1 "
    latex += r"\{f\} \textasciitilde{}\textasciicircum{}\textbackslash{}"
    assert f"\\midrule\n{latex} & 1 & " in (out / "grid.tex").read_text("utf-8")
    assert name in ElementTree.parse(out / "grid-dep.swap.svg").getroot().itertext()


@pytest.mark.parametrize("wrong", [{"file": None}, {"file": {}}, {"out": {1: 2}}, {"jobs": "2"}])
def test_input_of_the_wrong_type_is_told_what_is_accepted(grid, wrong):
    with pytest.raises(spg.SpgError, match=r"must be a (path|whole number)"):
        spg.sweep(**{"file": grid} | wrong)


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
    monkeypatch.setenv("RUNS", str(tmp_path))
    for treebank in ("en_ewt", "de_udt"):
        (tmp_path / treebank).mkdir()
        (tmp_path / treebank / "test.conllu").touch()
    (tmp_path / "text.txt").write_text("A sentence .\n")
    starts = {"coref": "sem.coref", "g2p": "seq.transduce", "roles": "sem.roles"}
    for name, task in (starts | dict.fromkeys(("teacher", "start"), "dep.arc_standard")).items():
        spg.train(task, "supervised", encoder="chen-manning", epochs=0, out=tmp_path / name)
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

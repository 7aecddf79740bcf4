"""A sweep's results: means and deviations over seeds, as data and as Markdown."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from spg.analysis.significance import paired_bootstrap
from spg.analysis.summary import TABLE_5, avoided
from spg.analysis.sweeps.curves import curves_svg
from spg.analysis.sweeps.grid import Grid, file_name
from spg.analysis.sweeps.jobs import Job
from spg.data.files import atomic_write
from spg.reporting.progress import percentages
from spg.settings.config import resolve

Record = dict[str, Any]
Runs = Sequence[tuple[Job, Record]]


def collect(grid: Grid) -> dict[str, Any]:
    """A row for each task and method that has a finished run."""
    cells: dict[tuple[str, str], list[tuple[Job, Record]]] = {}
    for job in grid.jobs:
        if job.is_finished():
            cells.setdefault((job.task, job.method), []).append((job, job.record()))
    rows = [
        _row(runs, [] if method == grid.control else cells.get((task, grid.control), []))
        for (task, method), runs in cells.items()
    ]
    return {"control": grid.control, "rows": rows, "left_out": grid.refusals}


def _row(runs: Runs, control: Runs) -> dict[str, Any]:
    job, record = runs[0]
    histories, key = [record["history"] for _, record in runs], record["selected_by"]
    best = [max(history, key=lambda line: line["dev"][key])["dev"] for history in histories]
    figures = {"dev": _spreads([percentages(scores) for scores in best])}
    figures["last dev"] = _spreads([{key: history[-1]["dev"][key]} for history in histories])
    row: Record = {
        "task": job.task,
        "method": job.method,
        "seeds": [job.settings["seed"] for job, _ in runs],
        "scores": figures,
        "against_control": {},
        "curve": _curve(histories, key),
    }
    for name in job.tests(record):
        results = [job.tests(record)[name] for job, record in runs]
        if name == "analysis":
            row["analysis"] = _spreads([{k: result[k] for k in TABLE_5} for result in results])
            if pairs := _by_seed(runs, control, name):
                totals = [
                    {
                        k: sum(result[k] for result in side)
                        for k in ("decision_errors", "propagated_errors")
                    }
                    for side in zip(*pairs, strict=True)
                ]
                row["avoided_propagated_share"] = avoided(*totals)["avoided_propagated_share"]
            continue
        title = "test" if name == "beam 1" else f"{name} test"
        figures[title] = _spreads([percentages(result["scores"]) for result in results])
        if pairs := _by_seed(runs, control, name):
            own, other = (
                np.sum([r["counts"] for r in side], 0) for side in zip(*pairs, strict=True)
            )
            metric = resolve(job.settings).task.metric()
            row["against_control"][title] = paired_bootstrap(metric, other, own, metric.key)
    return row


def _by_seed(runs: Runs, control: Runs, name: str) -> list[tuple[Record, Record]]:
    """Results on one test file, paired with the control's for the seeds that both have."""

    def key(job: Job) -> tuple[int, str | None]:
        return job.settings["seed"], job.testing.sentences

    others = {key(job): job.tests(record).get(name) for job, record in control}
    pairs = [(job.tests(record)[name], others.get(key(job))) for job, record in runs]
    return [(own, other) for own, other in pairs if other]


def _spreads(seeds: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    spreads = {}
    for name in seeds[0]:
        values = [value for seed in seeds if (value := seed[name]) is not None]
        mean, deviation = fmean(values) if values else None, stdev(values) if values[1:] else None
        spreads[name] = {"mean": mean, "deviation": deviation, "values": values}
    return spreads


def _curve(histories: Sequence[Sequence[Record]], key: str) -> dict[str, Any]:
    """Means over seeds. The seconds are those of training, without scoring dev."""
    epochs = list(zip(*histories, strict=False))
    seconds = (fmean(line.get("cpu_seconds", 0) for line in lines) for lines in epochs)
    return {
        "score": key,
        "epochs": [lines[0]["epoch"] for lines in epochs],
        "cpu_seconds": list(accumulate(seconds)),
        "dev": [fmean(line["dev"][key] for line in lines) for lines in epochs],
    }


def write_report(results: Mapping[str, Any], out: Path, name: str) -> Path:
    """Write NAME.md, NAME.json and a picture for each task. Returns the first."""
    pictures = {task: f"{name}-{file_name(task)}.svg" for task in _by_task(results)}
    files = {
        pictures[task]: curves_svg(task, {row["method"]: row["curve"] for row in rows})
        for task, rows in _by_task(results).items()
    }
    files[f"{name}.json"] = json.dumps(results, indent=1) + "\n"
    files[f"{name}.md"] = f"# {name}\n\n{markdown(results, pictures)}\n"
    out.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        with atomic_write(out / file) as stream:
            stream.write(text.encode())
    return out / f"{name}.md"


def markdown(results: Mapping[str, Any], pictures: Mapping[str, str] | None = None) -> str:
    parts = []
    for task, rows in _by_task(results).items():
        parts += [f"## {task}", _table([_score_cells(row) for row in rows])]
        if analysed := [_analysis_cells(row) for row in rows if "analysis" in row]:
            parts.append(_table(analysed))
        if pictures:
            parts.append(f"![Learning curves](<{pictures[task]}>)")
    if parts:
        parts.append(
            "Figures are means ± sample deviations over seeds, at dev's best epoch unless last."
        )
    if any(row["against_control"] for row in results["rows"]):
        parts[-1] += (
            f"\nGains are over {results['control']}. p is from a two-sided paired bootstrap over "
            "test sentences, with the seeds pooled."
        )
    return "\n\n".join(parts + [f"Left out: {refusal}." for refusal in results["left_out"]])


def _by_task(results: Mapping[str, Any]) -> dict[str, list[Record]]:
    tasks: dict[str, list[Record]] = {}
    for row in results["rows"]:
        tasks.setdefault(row["task"], []).append(row)
    return tasks


def _score_cells(row: Record) -> dict[str, str]:
    cells = {"method": row["method"], "seeds": str(len(row["seeds"]))}
    for title, scores in row["scores"].items():
        cells |= {f"{title} {name}": _shown(spread) for name, spread in scores.items()}
    cells["CPU s"] = f"{row['curve']['cpu_seconds'][-1]:,.0f}"
    for title, result in row["against_control"].items():
        cells[f"{title} gain"] = f"{result['delta']:+.2f} (p {result['p_value']:.2g})"
    return cells


def _analysis_cells(row: Record) -> dict[str, str]:
    cells = {"method": row["method"]}
    for name, title in TABLE_5.items():
        cells[title] = _shown(row["analysis"][name], 2 if name.endswith(("error", "share")) else 0)
    if (share := row.get("avoided_propagated_share")) is not None:
        cells["propagated among avoided (%)"] = f"{share:.1f}"
    return cells


def _shown(spread: Mapping[str, Any], decimals: int = 2) -> str:
    figures = [spread[name] for name in ("mean", "deviation") if spread[name] is not None]
    return " ± ".join(f"{value:.{decimals}f}" for value in figures)


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    titles = list(dict.fromkeys(title for row in rows for title in row))
    cells = [
        titles,
        *([row.get(title, "").replace("|", "\\|") for title in titles] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)

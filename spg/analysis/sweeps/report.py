"""A sweep's results as tables and pictures."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spg.analysis.summary import TABLE_5
from spg.analysis.sweeps.curves import curves_svg
from spg.analysis.sweeps.grid import file_name
from spg.analysis.sweeps.results import Record
from spg.console import inert
from spg.data.files import atomic_write

_MARKUP = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word is no markup."""


def write_report(results: Mapping[str, Any], out: Path, name: str) -> Path:
    """Write NAME.md, NAME.json and a picture for each task. Returns the first."""
    pictures = {task: f"{name}-{file_name(task)}.svg" for task in _by_task(results)}
    files = {
        pictures[task]: curves_svg(task, {row["method"]: row["curve"] for row in rows})
        for task, rows in _by_task(results).items()
    }
    files[f"{name}.json"] = json.dumps(results, indent=1) + "\n"
    files[f"{name}.md"] = f"# {_escaped(name)}\n\n{markdown(results, pictures)}\n"
    out.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        with atomic_write(out / file) as stream:
            stream.write(text.encode())
    return out / f"{name}.md"


def markdown(results: Mapping[str, Any], pictures: Mapping[str, str] | None = None) -> str:
    parts = []
    for task, rows in _by_task(results).items():
        parts += [f"## {_escaped(task)}", _table([_score_cells(row) for row in rows])]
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
            f"\nGains are over {_escaped(results['control'])}. p is from a two-sided paired "
            "bootstrap over test sentences, with the seeds pooled."
        )
    if any(row["lower_is_better"] for row in results["rows"]):
        parts[-1] += "\nWhere lower is better, a fall counts as a gain."
    return "\n\n".join(parts + [f"Left out: {_escaped(line)}." for line in results["left_out"]])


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
        gain = -result["delta"] if row["lower_is_better"] else result["delta"]
        cells[f"{title} gain"] = f"{gain:+z.2f} (p {result['p_value']:.2g})"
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
    lines = [titles, *([row.get(title, "") for title in titles] for row in rows)]
    cells = [list(map(_escaped, line)) for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", inert(" ".join(text.split())))

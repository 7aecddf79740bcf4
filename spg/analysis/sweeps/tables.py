"""What a sweep's tables and their notes say, as plain text."""

from collections.abc import Sequence
from itertools import groupby

from spg.analysis.summary import TABLE_5, Rows
from spg.analysis.sweeps.results import Record


def by_task(results: Record) -> dict[str, list[Record]]:
    return {task: list(rows) for task, rows in groupby(results["rows"], lambda row: row["task"])}


def tables(rows: Sequence[Record]) -> list[Rows]:
    """One task's scores, and its error counts if it has any. The first row is the heading."""
    analysed = [_analysis_cells(row) for row in rows if "analysis" in row]
    return [_aligned(table) for table in (list(map(_score_cells, rows)), analysed) if table]


def notes(rows: Sequence[Record], control: str) -> list[str]:
    seeds = {result["seeds"] for row in rows for result in row["against_control"].values()}
    kept_start = any(row["kept_start"] for row in rows)
    applies = {
        "Figures are means ± sample deviations over seeds, at dev's best epoch unless last.": True,
        "† No epoch beat the starting model on dev, so that model was kept and tested.": kept_start,
        f"Gains are over {control}, on the seeds that both have. p is two-sided.": bool(seeds),
        "Where lower is better, a fall counts as a gain.": any(r["lower_is_better"] for r in rows),
        "With several seeds, p covers chance in both seeds and test sentences.": bool(seeds - {1}),
        "With one seed, p covers test sentences only: another seed may differ as much.": 1 in seeds,
    }
    return [note for note in applies if applies[note]]


def _method(row: Record) -> str:
    unchanged, seeds = len(row["kept_start"]), len(row["seeds"])
    share = f" ({unchanged} of {seeds} seeds)" if unchanged < seeds else ""
    return f"{row['method']} †{share}" if unchanged else row["method"]


def _score_cells(row: Record) -> dict[str, str]:
    cells = {"method": _method(row), "seeds": str(len(row["seeds"]))}
    for title, scores in row["scores"].items():
        cells |= {f"{title} {name}": _shown(spread) for name, spread in scores.items()}
    cells["CPU s"] = f"{row['curve']['cpu_seconds'][-1]:,.0f}"
    for title, result in row["against_control"].items():
        gain = -result["delta"] if row["lower_is_better"] else result["delta"]
        caveat = ", one seed" if result["seeds"] == 1 else ""
        cells[f"{title} gain"] = f"{gain:+z.2f} (p {result['p_value']:.2g}{caveat})"
    return cells


def _analysis_cells(row: Record) -> dict[str, str]:
    cells = {"method": _method(row)}
    for name, title in TABLE_5.items():
        cells[title] = _shown(row["analysis"][name], 2 if name.endswith(("error", "share")) else 0)
    if (share := row.get("avoided_propagated_share")) is not None:
        cells["propagated among avoided (%)"] = f"{share:.1f}"
    return cells


def _shown(spread: Record, decimals: int = 2) -> str:
    figures = [spread[name] for name in ("mean", "deviation") if spread[name] is not None]
    return " ± ".join(f"{value:.{decimals}f}" for value in figures)


def _aligned(rows: Sequence[dict[str, str]]) -> Rows:
    titles = list(dict.fromkeys(title for row in rows for title in row))
    return [titles, *([row.get(title, "") for title in titles] for row in rows)]

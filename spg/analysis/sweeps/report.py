"""A sweep's results as Markdown, LaTeX and pictures."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from spg.analysis.summary import Rows
from spg.analysis.sweeps.curves import curves_svg
from spg.analysis.sweeps.grid import file_name
from spg.analysis.sweeps.results import Record
from spg.analysis.sweeps.tables import by_task, notes, tables
from spg.console import inert
from spg.data.files import atomic_write

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore inside a word is no markup."""
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # After \\ or a rule, these would be arguments.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "†": r"\dag{}"}
)


def write_report(results: Record, out: Path, name: str) -> Path:
    """Write NAME.md, NAME.tex, NAME.json and a picture for each task. Returns the first."""
    files = {
        _picture(name, task): curves_svg(task, {row["method"]: row["curve"] for row in rows})
        for task, rows in by_task(results).items()
    }
    files[f"{name}.json"] = json.dumps(results, indent=1) + "\n"
    files[f"{name}.tex"] = _latex(results)
    files[f"{name}.md"] = f"# {_as_markdown(name)}\n\n{markdown(results, name)}\n"
    out.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        with atomic_write(out / file) as stream:
            stream.write(text.encode())
    return out / f"{name}.md"


def markdown(results: Record, name: str | None = None) -> str:
    """Given the report's `name`, it links to the pictures."""
    parts = []
    for task, rows in by_task(results).items():
        parts += [f"## {_as_markdown(task)}", *map(_markdown_table, tables(rows))]
        if name:
            parts.append(f"![Learning curves](<{_picture(name, task)}>)")
    if parts:
        parts.append("\n".join(map(_as_markdown, notes(results["rows"], results["control"]))))
    return "\n\n".join(parts + [f"Left out: {_as_markdown(line)}." for line in results["left_out"]])


def _latex(results: Record) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for task, rows in by_task(results).items():
        caption = _as_latex(" ".join([f"{task}.", *notes(rows, results["control"])]))
        lines += [r"\begin{table*}", r"\centering"]
        for heading, *body in tables(rows):
            lines.append(r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
            lines += [rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}", r"\toprule"]
            lines += [_latex_row(heading), r"\midrule", *map(_latex_row, body), r"\bottomrule"]
            lines.append(r"\end{tabular}}\par\medskip")
        lines += [rf"\caption{{{caption}}}", r"\end{table*}", ""]
    return "\n".join(lines)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_as_latex, cells)) + r" \\"


def _markdown_table(rows: Rows) -> str:
    cells = [list(map(_as_markdown, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _picture(name: str, task: str) -> str:
    return f"{name}-{file_name(task)}.svg"


def _as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", inert(text).replace("\n", " "))


def _as_latex(text: str) -> str:
    return inert(text).replace("\n", " ").translate(_LATEX)

"""The analysis as one self-contained web page, without scripts."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from typing import IO, Any

from PIL import Image

from spg.analysis.propagation import DecisionError, Diagnosis
from spg.analysis.summary import Rows, notes, tables
from spg.console import inert
from spg.core.example import Example
from spg.core.task import Task
from spg.drawing import ERROR_COLOUR

_COLOURS = 16
_STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: #222; background: white; margin: 2em; }}
h1 {{ font-size: 1.5em; }}  h2 {{ font-size: 1.2em; margin-top: 1.5em; }}
h3 {{ font-size: 1em; margin: 0; }}
small, figcaption, th {{ color: #555; font-size: 13px; font-weight: normal; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: 3px 10px; border-bottom: 1px solid #ddd; text-align: left; }}
.figures td + td, .figures th + th {{ text-align: right; font-variant-numeric: tabular-nums; }}
.beside {{ display: flex; flex-wrap: wrap; gap: 0.5em 3em; align-items: flex-start; }}
article {{ border-top: 2px solid #ddd; margin-top: 1.5em; padding-top: 1em;
  content-visibility: auto; contain-intrinsic-size: auto 500px; }}
figure {{ margin: 0.5em 0; max-width: 100%; overflow-x: auto; }}
pre, code {{ font-size: 13px; }}  pre {{ margin: 0; }}
mark {{ background: none; color: {ERROR_COLOUR}; font-weight: bold; }}
.first {{ background: #fdeaea; }}  .followed {{ background: #fff6df; }}
.first td:last-child, .followed td:last-child {{ white-space: nowrap; }}
summary, label {{ cursor: pointer; }}
#filter:checked ~ article:not(.propagates) {{ display: none; }}
"""


def write_page(
    stream: IO[bytes],
    task: Task,
    gold_name: str,
    summary: Mapping[str, Any],
    diagnoses: Sequence[Diagnosis],
) -> None:
    wrong = [(n, d) for n, d in enumerate(diagnoses, 1) if d.reachable and d.decision_errors]
    title = _text(f"Error propagation: {task.name} on {gold_name}")
    propagating = sum(diagnosis.propagated_errors > 0 for _, diagnosis in wrong)
    head = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>{_STYLE}</style></head><body>
<h1>{title}</h1>
<div class="beside">{"".join(map(_figures, tables(summary)))}</div>
<p>{"<br>".join(map(_text, notes(summary)))}</p>
<h2>{_counted(len(wrong), "wrong output")}</h2>
<p>A decision error is an action that raises the least loss that is still achievable.
Errors are propagated if correcting earlier ones removes them.</p>
<input type="checkbox" id="filter">
<label for="filter">Show only the {propagating:,} with propagated errors</label>
"""
    stream.write(head.encode())
    for number, diagnosis in wrong:
        stream.write(_article(task, number, diagnosis).encode())
    stream.write(b"</body></html>\n")


def _article(task: Task, number: int, diagnosis: Diagnosis) -> str:
    example, (made, corrected, *_) = diagnosis.example, diagnosis.attempts
    facts = [
        f"loss {made.loss:g}",
        _counted(diagnosis.decision_errors, "decision error"),
        f"{diagnosis.propagated_errors} propagated",
        f"{_counted(diagnosis.corrections, 'correction')} to reach gold",
    ]
    later, left = len(made.errors) - 1, len(corrected.errors)
    parts = [
        f'<article id="s{number}" class="{"propagates" if diagnosis.propagated_errors else ""}">',
        f'<h3><a href="#s{number}">{number}</a> {_text(" ".join(example.sentence.words))}</h3>',
        f"<small>{', '.join(facts)}; line {example.location.line}</small>",
        '<div class="beside">',
        _picture(task, example, made.output, "Predicted"),
        _picture(task, example, example.gold, "Gold"),
        "</div>",
        _errors(made.errors, ["first", *["" if left else "followed"] * later]),
        f"<p>{_verdict(later, left)}</p>",
    ]
    if left:
        parts += [
            f"<details><summary>With the first error corrected: loss {corrected.loss:g}</summary>",
            _picture(task, example, corrected.output, "Predicted"),
            _errors(corrected.errors, [""] * left),
            "</details>",
        ]
    return "\n".join([*parts, "</article>\n"])


def _verdict(later: int, left: int) -> str:
    """States differ once an error is corrected, so errors can be counted but not paired."""
    if not left:
        followed = f", so the {_counted(later, 'later error')} followed from it" if later else ""
        return f"Correcting the first error gives gold{followed}."
    verdict = f"Correcting the first error leaves {_counted(left, 'error')}"
    if left < later:
        return f"{verdict}, so {later - left} of the {later} later ones followed from it."
    if left > later:
        return f"{verdict}, which is {left - later} more than came after it before."
    return f"{verdict}, as many as came after it before."


def _errors(errors: Sequence[DecisionError], kinds: Sequence[str]) -> str:
    names = {"first": "first error", "followed": "followed from it", "": ""}
    titles = "step", "state", "action taken", "best action", "cost", ""
    rows = [f"<tr>{''.join(f'<th>{title}</th>' for title in titles)}</tr>"]
    for error, kind in zip(errors, kinds, strict=True):
        cells = (
            error.step,
            f"<code>{_text(error.state)}</code>",
            f"{_text(error.action)}&nbsp;<small>{error.probability:.0%}</small>",
            f"{_text(error.better)}&nbsp;<small>{error.better_probability:.0%}</small>",
            f"{error.cost:g}",
            names[kind],
        )
        rows.append(f'<tr class="{kind}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>')
    return f"<table>{''.join(rows)}</table>"


def _picture(task: Task, example: Example, output: Any, caption: str) -> str:
    """The task's own drawing, or else its file format with the lines that are not gold's marked."""
    if (image := task.draw(example, output)) is None:
        own, gold = (task.format().write(example, o).rstrip("\n") for o in (output, example.gold))
        right = set(gold.split("\n"))
        lines = [
            _text(line.expandtabs())
            if line in right
            else f"<mark>{_text(line.expandtabs())}</mark>"
            for line in own.split("\n")
        ]
        body = "<pre>" + "\n".join(lines) + "</pre>"
    else:
        png = io.BytesIO()
        image.convert("RGB").quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(png, "PNG")
        body = (
            f'<img alt="{caption}" width="{image.width}" height="{image.height}" loading="lazy" '
            f'src="data:image/png;base64,{b64encode(png.getvalue()).decode()}">'
        )
    return f"<figure><figcaption>{caption}</figcaption>{body}</figure>"


def _figures(rows: Rows) -> str:
    lines = (
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th"] + ["td"] * len(rows), strict=False)
    )
    return f'<table class="figures"><tr>{"</tr><tr>".join(lines)}</tr></table>'


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _text(text: str) -> str:
    return escape(inert(text))

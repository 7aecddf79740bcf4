"""The analysis as one self-contained web page, without scripts."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import partial
from typing import IO, Any

from PIL import Image

from spg.analysis.propagation import Diagnosis
from spg.analysis.summary import notes, tables
from spg.console import inert
from spg.core.example import Example
from spg.core.task import Task
from spg.drawing import ERROR_COLOUR

_COLOURS = 16


def write_page(
    stream: IO[bytes],
    task: Task,
    gold_name: str,
    summary: Mapping[str, Any],
    diagnoses: Sequence[Diagnosis],
) -> None:
    import jinja2

    loader = jinja2.PackageLoader("spg.analysis", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    parts = environment.get_template("page.template").generate(
        title=f"Error propagation: {task.name} on {gold_name}",
        tables=tables(summary),
        notes=notes(summary),
        wrong={n: d for n, d in enumerate(diagnoses, 1) if d.reachable and d.decision_errors},
        draw=partial(_picture, task),
        error_colour=ERROR_COLOUR,
    )
    stream.writelines(inert(part).encode() for part in parts)


def _picture(task: Task, example: Example, output: Any) -> dict[str, Any]:
    """The task's own drawing, or else the lines of its file format and whether gold has each."""
    if (image := task.draw(example, output)) is None:
        own, gold = (
            task.format().write(example, o).rstrip("\n").expandtabs().split("\n")
            for o in (output, example.gold)
        )
        return {"lines": [(line, line in gold) for line in own]}
    png = io.BytesIO()
    image.convert("RGB").quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(png, "PNG")
    return {"png": b64encode(png.getvalue()).decode(), "width": image.width, "height": image.height}

"""Learning curves as SVG: dev scores against epochs, and against seconds."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

from spg.analysis.sweeps.grid import PRETRAINED
from spg.console import inert

_COLOURS = "seaborn-v0_8-colorblind"
# Text stays text, and the same results give the same bytes.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "spg", "text.parse_math": False}


def curves_svg(title: str, curves: Mapping[str, Mapping[str, Any]]) -> str:
    """Each curve has the lists `epochs`, `cpu_seconds` and `dev`, and the name of its `score`."""
    from matplotlib import style
    from matplotlib.figure import Figure

    # Methods start where pretraining ends, and its steep climb would flatten their curves.
    curves = {name: curve for name, curve in curves.items() if name != PRETRAINED} or curves
    score = ", ".join(dict.fromkeys(curve["score"] for curve in curves.values()))
    with style.context(["default", _COLOURS, _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The viewer's fonts draw the text.
        figure, svg = Figure(figsize=(9, 3.5)), io.StringIO()
        figure.suptitle(inert(f"{title}: dev {score}, mean over seeds"))
        by_epoch, by_second = figure.subplots(1, 2, sharey=True)
        for number, curve in enumerate(curves.values()):
            line = (".-", ".--", ".:")[number // 6 % 3]  # There are six colours.
            by_epoch.plot(curve["epochs"], curve["dev"], line)
            by_second.plot(curve["cpu_seconds"], curve["dev"], line)
        by_epoch.set_xlabel("epochs")
        by_epoch.locator_params("x", integer=True)
        by_second.set_xlabel("CPU seconds")
        by_second.legend(by_second.lines, map(inert, curves), loc=(1.03, 0))
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return svg.getvalue()

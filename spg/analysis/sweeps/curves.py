"""Learning curves as SVG: dev scores against epochs, and against seconds."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from spg.analysis.sweeps.grid import PRETRAINED
from spg.console import inert

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM, _GAP = 360, 260, 64, 40, 50, 36
_LEGEND_ROW, _LETTER = 20, 8
# Okabe and Ito's colours, which stay apart under colour blindness. Later lines are dashed.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_DASHES = "none", "6 3", "2 3"


def curves_svg(title: str, curves: Mapping[str, Mapping[str, Any]]) -> str:
    """Each curve has the lists `epochs`, `cpu_seconds` and `dev`, and the name of its `score`."""
    # Methods start where pretraining ends, and its steep climb would flatten their curves.
    curves = {name: curve for name, curve in curves.items() if name != PRETRAINED} or curves
    levels = _ticks([value for curve in curves.values() for value in curve["dev"]])
    score = ", ".join(dict.fromkeys(curve["score"] for curve in curves.values()))
    parts = [_text(_LEFT, 22, f"{title}: dev {score}, mean over seeds", "start", 14)]
    for panel, (axis, label) in enumerate((("epochs", "epochs"), ("cpu_seconds", "CPU seconds"))):
        parts += _panel(_LEFT + panel * (_WIDTH + _GAP), curves, axis, label, levels)
    parts += [_text(_LEFT - 8, _y(level, levels) + 4, f"{level:g}", "end") for level in levels]

    left = _LEFT + 2 * (_WIDTH + _GAP) - 10
    for number, name in enumerate(curves):
        y = _TOP + 6 + number * _LEGEND_ROW
        parts += [
            _line([(left, y), (left + 24, y)], number),
            _text(left + 30, y + 4, name, "start"),
        ]
    width = left + 40 + _LETTER * max(map(len, curves))
    height = _TOP + max(_HEIGHT + _BOTTOM, _LEGEND_ROW * len(curves))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _panel(
    left: int, curves: Mapping[str, Any], axis: str, label: str, levels: Sequence[float]
) -> list[str]:
    values = [0, *(value for curve in curves.values() for value in curve[axis])]
    marks = _ticks(values, least_step=1 if axis == "epochs" else 0)

    def x(value: float) -> float:
        return left + _WIDTH * value / marks[-1]

    grid = [f"M{left} {_y(level, levels):.1f}h{_WIDTH}" for level in levels]
    grid += [f"M{x(mark):.1f} {_TOP}v{_HEIGHT}" for mark in marks]
    parts = [f'<path d="{"".join(grid)}" stroke="#e3e3e3"/>']
    parts += [_text(x(mark), _TOP + _HEIGHT + 18, f"{mark:g}") for mark in marks]
    parts.append(_text(left + _WIDTH / 2, _TOP + _HEIGHT + 38, label))
    for number, curve in enumerate(curves.values()):
        points = [
            (x(at), _y(dev, levels)) for at, dev in zip(curve[axis], curve["dev"], strict=True)
        ]
        parts.append(_line(points, number))
        colour = _COLOURS[number % len(_COLOURS)]
        parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="2" fill="{colour}"/>' for a, b in points]
    return parts


def _ticks(values: Sequence[float], least_step: float = 0) -> list[float]:
    """Two to eight round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max((high - low) / 6, least_step) if high - low > 1e-6 else 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _y(value: float, levels: Sequence[float]) -> float:
    return _TOP + _HEIGHT * (levels[-1] - value) / (levels[-1] - levels[0])


def _line(points: Sequence[tuple[float, float]], number: int) -> str:
    round_, colour = divmod(number, len(_COLOURS))
    return (
        f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" '
        f'stroke="{_COLOURS[colour]}" stroke-width="1.8" '
        f'stroke-dasharray="{_DASHES[round_ % len(_DASHES)]}"/>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}"'
    return f'<text {place} fill="#222">{escape(inert(text))}</text>'

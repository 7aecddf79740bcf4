"""Messages for the user go through the logger `spg`, whose handler writes to standard error."""

import logging
import re
import sys
from collections.abc import Sequence

log = logging.getLogger("spg")

_CONTROL = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Spell out control characters, so that a word in a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns. The first `left` are flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    )
    return "\n".join("  ".join(cells).rstrip() for cells in aligned)


def figure(value: float) -> str:
    """A count in full, or a score to two decimals."""
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


class _StderrHandler(logging.Handler):
    """Looks `sys.stderr` up for each message, because a progress bar or a test may replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(inert(record.getMessage()), file=sys.stderr, flush=True)


log.addHandler(_StderrHandler())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)

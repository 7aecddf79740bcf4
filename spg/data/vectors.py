"""Word vectors in the GloVe and word2vec text formats."""

from collections.abc import Container
from pathlib import Path

import numpy as np

from spg.console import log
from spg.core.arrays import Floats
from spg.core.errors import InputError, Location
from spg.data.files import UNDECODED, read_lines
from spg.data.vocabulary import composed


def read_vectors(path: str | Path, wanted: Container[str], limit: int) -> dict[str, Floats]:
    """The first `limit` vectors, and those of the wanted words. A repeated word keeps its first."""
    vectors: dict[str, Floats] = {}
    width = seen = 0
    undecoded: list[int] = []
    miscoded = 0
    for number, text in read_lines(path, strict=False):
        cells = text.rstrip(" \t").replace("\t", " ").split(" ")
        if not text.strip():
            continue
        if not width:
            has_header = len(cells) == 2 and all(c.isdecimal() and len(c) < 12 for c in cells)
            width = int(cells[1]) if has_header else len(cells) - 1
            if not width:
                raise InputError(Location(str(path), number), "expected a word and its vector")
            if has_header:
                continue
        # Some GloVe files have spaces inside words, so count the numbers from the end.
        word = composed(" ".join(cells[:-width]))
        if UNDECODED in word and _numbers(cells, width) is not None:
            miscoded += UNDECODED in word.rstrip(UNDECODED)
            undecoded.append(number)  # word2vec cuts long words in the middle of a character.
            continue
        seen += 1
        if len(cells) > width and (word in vectors or (seen > limit and word not in wanted)):
            continue
        if (vector := _numbers(cells, width)) is None:
            cause = f"expected a word and {width} finite numbers, as text"
            raise InputError(Location(str(path), number), cause)
        vectors[word] = vector
    if 100 * miscoded > seen:
        cause = "many words are not valid UTF-8; save the file as UTF-8, as with iconv"
        raise InputError(Location(str(path), undecoded[0]), cause)
    if not seen:
        raise InputError(Location(str(path), 1), "the file holds no vectors")
    if undecoded:
        log.warning(
            f"{len(undecoded):,} of {seen + len(undecoded):,} vectors were skipped, as their words "
            f"are not valid UTF-8 (first at {Location(str(path), undecoded[0])})"
        )
    return vectors


def _numbers(cells: list[str], width: int) -> Floats | None:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(cells[-width:], np.float32)
    except ValueError:
        return None
    # One cell too many is a wrong width, not a word with a space, if that cell is a decimal.
    too_wide = len(cells) > width + 1 and cells[-width - 1].lstrip("-").startswith(("0.", "1."))
    return vector if len(cells) > width and np.isfinite(vector).all() and not too_wide else None

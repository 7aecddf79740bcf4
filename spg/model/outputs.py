"""Where predictions are written."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.format import Format
from spg.data.files import atomic_write
from spg.model.results import CONFIDENCE


def written(file_format: Format, example: Example, result: Any, is_ranked: bool) -> str:
    if is_ranked:
        return "".join(
            file_format.write_ranked(example, output, rank, log_prob)
            for rank, (output, log_prob) in enumerate(result, 1)
        )
    if CONFIDENCE in example.sentence.fields:
        return file_format.write_confident(example, result, example.sentence.fields[CONFIDENCE])
    return file_format.write(example, result)


@contextmanager
def output_stream(output: str | Path | None, source: str | Path) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only once it is complete and is never the input."""
    if output is None or str(output) == "-":
        sys.stdout.flush()
        if not hasattr(sys.stdout, "buffer"):  # As in a notebook.
            yield (held := io.BytesIO())
            sys.stdout.write(held.getvalue().decode())
            return
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if _is_read(Path(output), source):
        raise SpgError(f"the output {output} would replace the input; name another file")
    with atomic_write(output) as stream:
        yield stream


def _is_read(output: Path, source: str | Path) -> bool:
    if Path(source).is_dir():
        return output.resolve().is_relative_to(Path(source).resolve())
    with suppress(OSError, ValueError):
        read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else Path(source).stat()
        return stat.S_ISREG(read.st_mode) and os.path.samestat(read, output.stat())
    return False

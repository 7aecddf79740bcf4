"""Where predictions are written."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO

from spg.core.errors import SpgError
from spg.core.example import Example
from spg.core.format import Format, without_scores
from spg.core.prediction import Prediction
from spg.data.files import as_path, atomic_write


def written(file_format: Format, example: Example, prediction: Prediction) -> str:
    both = prediction.view(example), prediction.output
    if prediction.rank:
        return file_format.write_ranked(*both, prediction.rank, prediction.log_prob)
    if prediction.confidences:
        return file_format.write_confident(*both, prediction.confidences)
    return without_scores(file_format.write(*both))


@contextmanager
def output_stream(output: str | Path | None, source: str | Path) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only once it is complete and is never the input."""
    if output is None or str(output) == "-":
        if _is_read(sys.stdout, source):
            raise SpgError("standard output goes into the input; send it to another file")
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


def _is_read(output: Path | TextIO, source: str | Path) -> bool:
    is_folder = as_path(source, "the file or folder to read").is_dir()
    if is_folder and isinstance(output, Path):
        return output.resolve().is_relative_to(Path(source).resolve())
    read = sys.stdin if str(source) == "-" else Path(source)
    with suppress(OSError, ValueError, AttributeError):  # A stream may have no descriptor.
        if stat.S_ISREG((written := _status(output)).st_mode):
            files = filter(Path.is_file, Path(source).rglob("*")) if is_folder else [read]
            return any(os.path.samestat(_status(file), written) for file in files)
    return False


def _status(file: Path | TextIO) -> os.stat_result:
    return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())

"""How and where predictions are written."""

import io
import json
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TextIO

from spg.console import log
from spg.core.errors import InputError, SpgError
from spg.core.example import Example
from spg.core.format import Format, Line, ReadOptions
from spg.core.optional import has
from spg.core.prediction import Prediction
from spg.core.task import Task
from spg.data.files import as_path, atomic_write, files_behind
from spg.data.reading import Splitter
from spg.model.documents import document_of
from spg.model.offsets import Tape
from spg.model.scoring import reported_examples
from spg.model.steps import attributes_of, earlier_steps
from spg.readers.annotations import Record
from spg.readers.exports import BRAT


class FormatWriter:
    """In the last task's format. Some also hold what earlier models say about each word."""

    def __init__(self, file_format: Format, tasks: Sequence[Task]) -> None:
        self._format, self._tasks = file_format, tasks
        self.shows_every_step = is_wide = has(file_format, "with_attributes")
        if left := ", ".join(t.name for t in tasks[:-1] if not (is_wide and _is_by_word(t))):
            log.info(f"The format of {tasks[-1].name} leaves out {left}; --json has all.")

    def read(
        self, source: str | Path, options: ReadOptions, splitter: Splitter | None
    ) -> Iterator[Example]:
        return reported_examples(source, self._format, options, False, splitter)

    def __call__(self, example: Example, prediction: Prediction) -> str:
        if prediction.earlier and self.shows_every_step:
            steps = earlier_steps(self._tasks, example, [*prediction.earlier[0], prediction])
            example = self._format.with_attributes(example, attributes_of(steps))
        both = prediction.view(example), prediction.output
        if prediction.rank:
            return self._format.write_ranked(*both, prediction.rank, prediction.log_prob)
        if prediction.confidences:
            return self._format.write_confident(*both, prediction.confidences)
        return self._format.write(*both)


def _is_by_word(task: Task) -> bool:
    return has(task.format(), "with_attributes") or task.span_group == "entities"


class JsonWriter:
    """A `Document` on each line, for each sentence or document of the input."""

    shows_every_step = True

    def __init__(self, file_format: Format, tasks: Sequence[Task]) -> None:
        self._format, self._tasks = file_format, tasks
        self._tapes: dict[str, Tape] = {}

    def read(
        self, source: str | Path, options: ReadOptions, splitter: Splitter | None
    ) -> Iterator[Example]:
        """Raw text is kept until its sentences are written."""

        def split(name: str, lines: Iterable[Line], *others: Any) -> Iterator[Example]:
            assert splitter
            self._tapes[name] = Tape()
            return splitter(name, self._tapes[name].recorded(lines), *others)

        examples = reported_examples(source, self._format, options, False, splitter and split)
        return map(self._tokenised, examples) if self._tasks[1:] else examples

    def _tokenised(self, example: Example) -> Example:
        """One task's rule for cutting text would give the other models words they never saw."""
        if self._format.gives_words(example):
            return example
        raise InputError(
            example.location,
            "several models read raw text or tokens, but not records of text; "
            "put the texts in a text file, with blank lines between",
        )

    def __call__(self, example: Example, prediction: Prediction) -> str:
        name, line = example.location
        if name in self._tapes:
            while (finished := next(iter(self._tapes))) != name:
                del self._tapes[finished]
            text, offset = self._tapes[name].take(example)
            place = {"file": name, "offset": offset}
        else:
            text, place = self._format.text(example), {"file": name, "line": line}
        record = place | document_of(self._tasks, text, [(example, prediction)]).to_dict()
        dumped = json.dumps(record, ensure_ascii=False) + "\n"
        return dumped.encode(errors="backslashreplace").decode()  # A name may hold a surrogate.


def write_results(
    results: Iterator[tuple[Example, Prediction]],
    writer: FormatWriter | JsonWriter,
    source: str | Path,
    output: str | Path | None,
) -> None:
    """brat's files cannot be joined, so a folder of them is written as a folder, with the texts."""

    def is_brat(example: Example) -> bool:
        is_record = isinstance(writer, FormatWriter) and isinstance(example.source, Record)
        return is_record and example.source.layout.name == BRAT.name

    first = list(islice(results, as_path(source, "the file or folder to read").is_dir()))
    folder = Path("-" if output is None else as_path(output, "the output"))
    is_folder = bool(first) and is_brat(first[0][0])
    if is_folder and (str(folder) == "-" or _is_read(folder, source) or any(folder.glob("*"))):
        raise SpgError(
            f"each .ann file of {source} gets an output of its own; pass -o with a new or empty "
            "folder outside it, or --json"
        )
    with nullcontext() if is_folder else output_stream(output, source) as stream:
        for example, prediction in chain(first, results):
            if first and is_brat(example) != is_folder:
                cause = "the folder has both brat's files and others; predict them apart"
                raise InputError(example.location, f"{cause}, or pass --json")
            content = writer(example, prediction).encode()
            if stream:
                stream.write(content)
                continue
            target = folder / (own := Path(example.location.path)).relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(own.with_suffix(".txt"), target.with_suffix(".txt"))
            with atomic_write(target) as annotations:
                annotations.write(content)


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
    read: list[Any] = [sys.stdin] if str(source) == "-" else files_behind(Path(source))
    with suppress(OSError, ValueError, AttributeError):  # A stream may have no descriptor.
        if stat.S_ISREG((written := _status(output)).st_mode):
            files = filter(Path.is_file, Path(source).rglob("*")) if is_folder else read
            return any(os.path.samestat(_status(file), written) for file in files)
    return False


def _status(file: Path | TextIO) -> os.stat_result:
    return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())

"""Opening files as people save them, and writing files so that a crash damages none."""

import codecs
import io
import json
import os
import re
import shutil
import socket
import sys
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any

from spg.core.errors import InputError, Location, SpgError
from spg.core.format import Line
from spg.data.vocabulary import TOO_MANY_MARKS, has_too_many_marks

MAX_LINE = 5_000_000
"""In characters. It bounds the memory that a file without line ends can take."""

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")

UNDECODED = "\udcff"
"""Stands for bytes that are not valid in the file's encoding, so that their line can be named."""
codecs.register_error("spg.mark", lambda error: (UNDECODED, error.end))  # type: ignore[attr-defined]

_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_SEAMS = "\ufeff\x1a"
"""Joined files have a byte order mark at each seam, and DOS tools end a file with Ctrl-Z."""
_CHUNK = 4096
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/([0-9]+)(?:/task/[0-9]+)?)/fd/[0-9]{1,9}")
_MAX_LINKS = 40
_PAUSES = (0.1, 0.2, 0.5, 1, 2, 5, 0)


def as_path(value: object, what: str) -> Path:
    """A path that came from Python code. `what` names it in the error, as in "the gold file"."""
    if not isinstance(value, str | os.PathLike):
        given = "None" if value is None else type(value).__name__
        raise SpgError(f"{what} must be a path, as a str or a pathlib.Path, not {given}")
    return Path(value)


def files_behind(file: Path) -> list[Path]:
    """Those that reading it reads. brat keeps the text beside its annotations."""
    return [file, file.with_suffix(".txt")] if file.suffix == ".ann" else [file]


def display_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


def read_lines(
    path: str | Path, encoding: str | None = None, *, strict: bool = True, cut: bool = False
) -> Iterator[Line]:
    """The lines of a file, or of standard input for "-".

    Compression and Unicode encodings are detected from the content. Only LF, CRLF and CR end a
    line, since a word may hold U+2028. Unless `strict`, a line that is not text is passed on.
    With `cut`, a line over the limit is not refused, but comes in parts that share its number.
    """
    return chain.from_iterable(_chunks(path, encoding, strict, cut))


def _chunks(
    path: str | Path, encoding: str | None, strict: bool, cut: bool
) -> Iterator[Iterator[Line]]:
    as_path(path, "the file to read")
    check_encoding(encoding)
    name, number = display_name(path), 0
    with ExitStack() as stack:
        try:
            stream = _decompressed(stack.enter_context(_opened(path)), name)
            detected = json.detect_encoding(stream.peek(4)[:4])
            codec = encoding if encoding and detected not in _MARKED else detected
            text = io.TextIOWrapper(stream, codec, errors="spg.mark")
            stack.callback(text.detach)  # Or it would close standard input.
            limit = MAX_LINE - _CHUNK if cut else MAX_LINE + 1
            while chunk := text.read(_CHUNK) + text.readline(limit):
                texts = chunk.removesuffix("\n").split("\n")
                # Unlike `Line(...)`, this runs no Python code for each line.
                lines: Iterator[Line] = map(
                    tuple.__new__, repeat(Line), enumerate(texts, number + 1)
                )
                if any(mark in chunk for mark in _SEAMS) or _fault(chunk, codec, strict):
                    lines = (_checked(line, name, codec, strict) for line in lines)
                yield lines
                number += len(texts) - (not chunk.endswith("\n"))
        except (SpgError, MemoryError):
            raise
        except Exception as error:  # The decompressors' errors share no other base.
            cause = f"the file is encrypted, damaged or cut short ({error})"
            raise InputError(Location(name, number + 1), cause) from error


def _fault(text: str, codec: str, strict: bool) -> str | None:
    """What is wrong with a line. Asking once about many lines together saves time."""
    if len(text) > MAX_LINE:
        return f"the line is longer than {MAX_LINE:,} characters"
    if strict and ("\0" in text or text.encode(errors="ignore").decode() != text):  # A surrogate.
        fault = "holds a zero byte" if "\0" in text else f"is not valid {codec}"
        advice = "save the file as UTF-8 text, or name its encoding, as in --encoding cp1252"
        return f"the line {fault}; {advice}"
    return TOO_MANY_MARKS if has_too_many_marks(text) else None


def _checked(line: Line, name: str, codec: str, strict: bool) -> Line:
    if cause := _fault(line.text, codec, strict):
        raise InputError(Location(name, line.number), cause)
    return Line(line.number, line.text.lstrip(_SEAMS).rstrip("\x1a"))


def check_encoding(encoding: str | None) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError:
        raise SpgError(f"unknown --encoding {encoding!r}; try cp1252 or latin-1") from None


def _opened(path: str | Path) -> AbstractContextManager[Any]:
    if str(path) == "-":
        buffer: Any = sys.stdin.buffer
        return nullcontext(buffer if hasattr(buffer, "peek") else io.BufferedReader(buffer))
    try:
        file = io.FileIO(path)
    except OSError as error:
        raise SpgError(f"cannot read {path}: {error.strerror}") from None
    file.name = file.fileno()  # Or xopen would trust the name over the content.
    return io.BufferedReader(file)


def _decompressed(stream: Any, name: str) -> Any:
    from xopen import xopen

    if not stream.peek(4).startswith(b"PK\x03\x04"):  # Zip is the one format that xopen lacks.
        return xopen(stream, "rb", threads=0)
    archive = zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read()))
    members = [path for path in archive.namelist() if not re.match(r"__MACOSX|\.|.*/$", path)]
    if len(members) == 1:
        return archive.open(members[0])
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise InputError(Location(name, 1), "this is an office document; save it as plain text")
    raise InputError(Location(name, 1), f"this zip file holds {len(members)} files; unpack it")


@contextmanager
def atomic_write(path: str | Path) -> Iterator[IO[bytes]]:
    """Write a file that appears complete or not at all. On failure the old one stays."""
    target = as_path(path, "the file to write")
    with ExitStack() as stack:
        if (descriptor := _descriptor(target)) is not None:
            sys.stdout.flush()
            yield stack.enter_context(os.fdopen(descriptor, "wb", closefd=False))
            return
        if target.is_file() or not target.exists():  # A device or a pipe cannot be replaced.
            target = stack.enter_context(draft_of(target))
        yield stack.enter_context(target.open("wb"))


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to fill, which then replaces `path`. Its hidden folder takes a library's scratch."""
    target, machine = path.resolve(), f"{zlib.crc32(socket.gethostname().encode()):x}"
    _remove_abandoned(target.parent.glob(f".*.{machine}.*.partial"))
    draft = target.with_name(f".{target.name}.{machine}.{os.getpid()}.partial") / "draft"
    try:
        draft.parent.mkdir(exist_ok=True)
        draft.touch()
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        with draft.open("ab") as stream:
            os.fsync(stream.fileno())
        if draft.stat().st_mode != mode:  # Some file systems refuse any chmod.
            draft.chmod(mode)
        _replace(draft, target)
    except OSError as error:
        if error.filename in (None, str(draft), str(draft.parent)):
            error.filename = str(path)
        raise
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout names. It may be open for appending."""
    for _ in range(_MAX_LINKS):
        if match := _DESCRIPTOR.fullmatch(f"{os.path.realpath(path.parent)}/{path.name}"):
            if match[1] not in (None, str(os.getpid())):
                raise SpgError(f"{path} belongs to another process; name the file itself")
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise SpgError(f"cannot write {path}: its symbolic links form a loop")


def _remove_abandoned(partials: Iterable[Path]) -> None:
    """Remove what killed processes left. Windows itself refuses while the writer lives."""
    for partial in partials:
        with suppress(OSError, ValueError, OverflowError):
            if sys.platform == "win32" or not _is_alive(int(partial.name.split(".")[-2])):
                shutil.rmtree(partial)


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def _replace(partial: Path, target: Path) -> None:
    """Windows cannot replace a file that is open, as it briefly is for a reader or a scanner."""
    for pause in _PAUSES:
        try:
            partial.replace(target)
            return
        except PermissionError:
            if sys.platform != "win32":
                raise
            time.sleep(pause)
    raise SpgError(f"cannot replace {target}; close the program that has it open, and try again")

"""Opening files as people save them, and writing files so that a crash damages none."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import IO, Any

from spg.core.errors import InputError, Location, SpgError
from spg.core.format import Line

MAX_LINE = 5_000_000
"""In characters. It bounds the memory that a file without line ends can take."""

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

_MARKS = (  # UTF-32 comes first, because its little-endian mark begins with UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_CHUNK = 4096
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

# Undecodable bytes become a lone surrogate, so that the error can name their line.
codecs.register_error("spg.mark", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def display_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[Line]:
    """The lines of a file, or of standard input for "-".

    Compression and Unicode encodings are detected from the content. Only LF, CRLF and CR end a
    line, since a word may hold U+2028.
    """
    name, number = display_name(path), 0
    with ExitStack() as stack:
        try:
            stream = _decompressed(_opened(path, stack), name, stack)
            codec = _codec(stream.peek(64)[:64], encoding)
            text = io.TextIOWrapper(stream, codec, errors="spg.mark")
            stack.callback(text.detach)  # Or it would close standard input.
            while chunk := text.read(_CHUNK) + text.readline(MAX_LINE + 1):
                texts = chunk.removesuffix("\n").split("\n")
                # Unlike `Line(...)`, this runs no Python code for each line.
                lines: Iterator[Line] = map(
                    tuple.__new__, repeat(Line), enumerate(texts, number + 1)
                )
                if not _is_ordinary(chunk):
                    lines = (_checked(line, name, codec) for line in lines)
                yield from lines
                number += len(texts)
        except (*_DAMAGE, UnicodeError) as error:
            cause = f"the file is damaged or cut short ({error})"
            raise InputError(Location(name, number + 1), cause) from error


def _is_ordinary(chunk: str) -> bool:
    """Whether `_checked` would pass every line unchanged. A regular expression is far slower."""
    try:
        chunk.encode()
    except UnicodeEncodeError:
        return False
    return len(chunk) <= MAX_LINE and not any(mark in chunk for mark in "\0\ufeff\x1a")


def _checked(line: Line, name: str, codec: str) -> Line:
    number, text = line
    if len(text) > MAX_LINE:
        raise InputError(Location(name, number), f"the line is longer than {MAX_LINE:,} characters")
    if _NOT_TEXT.search(text):
        raise InputError(Location(name, number), _encoding_advice(text, codec))
    # Joined files have a mark at each seam; DOS tools end a file with Ctrl-Z.
    return Line(number, text.lstrip("\ufeff\x1a").rstrip("\x1a"))


def check_encoding(encoding: str | None) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError:
        raise SpgError(f"unknown --encoding {encoding!r}; try cp1252 or latin-1") from None


def _opened(path: str | Path, stack: ExitStack) -> Any:
    if str(path) == "-":
        buffer = sys.stdin.buffer
        return buffer if hasattr(buffer, "peek") else io.BufferedReader(buffer)  # type: ignore[type-var]
    try:
        return stack.enter_context(Path(path).open("rb"))
    except OSError as error:
        raise SpgError(f"cannot read {path}: {error.strerror}") from None


def _decompressed(stream: Any, name: str, stack: ExitStack) -> Any:
    head = stream.peek(10)
    if head.startswith(b"\x1f\x8b"):
        return stack.enter_context(gzip.open(stream))
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        return stack.enter_context(bz2.open(stream))
    if head.startswith(b"\xfd7zXZ\0"):
        return stack.enter_context(lzma.open(stream))
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        raise InputError(Location(name, 1), "this is a Zstandard file; pipe it through zstdcat")
    if head.startswith(b"PK\x03\x04"):
        return stack.enter_context(_only_member(stream, name))
    return stream


def _only_member(stream: IO[bytes], name: str) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read()))
        members = [
            member
            for member in archive.namelist()
            if not member.endswith("/") and not member.startswith(("__MACOSX", "."))
        ]
        if len(members) == 1:
            return archive.open(members[0])
    except (RuntimeError, ValueError) as error:  # Encrypted, or packed by an unknown method.
        raise InputError(Location(name, 1), f"cannot unpack this zip file ({error})") from None
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise InputError(Location(name, 1), "this is an office document; save it as plain text")
    raise InputError(Location(name, 1), f"this zip file holds {len(members)} files; unpack it")


def _codec(head: bytes, encoding: str | None) -> str:
    for mark, codec in (*_MARKS, (codecs.BOM_UTF8, "utf-8")):
        if head.startswith(mark):
            return codec
    if encoding is not None:
        check_encoding(encoding)
        return encoding
    # Without a mark, wide encodings show in the zero bytes of the first, ASCII, character.
    zeros = tuple(byte == 0 for byte in head[:4])
    if zeros in ((False, True, True, True), (True, True, True, False)):
        return "utf-32-be" if zeros[0] else "utf-32-le"
    if zeros[:2] in ((False, True), (True, False)):
        return "utf-16-be" if zeros[0] else "utf-16-le"
    return "utf-8"


def _encoding_advice(line: str, codec: str) -> str:
    if "\0" in line:
        return "the line holds a zero byte; if this is a text file, name its --encoding"
    return f"the line is not valid {codec}; name the file's encoding, as in --encoding cp1252"


@contextmanager
def atomic_write(path: str | Path) -> Iterator[IO[bytes]]:
    """Write a file that appears complete or not at all. On failure the old one stays."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)

"""Finding a corpus's files in a folder, and downloading public corpora."""

import logging
import os
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from spg.console import log
from spg.core.errors import SpgError
from spg.core.extras import Splits
from spg.core.format import Format
from spg.core.offline import why_offline
from spg.data.files import COMPRESSED_SUFFIXES, as_path, files_behind

UD_RELEASE = "r2.16"
_UD_URL = "https://github.com/UniversalDependencies"
_UD_FILES = r"[^/]+/[^/]+-ud-[^/]+\.conllu"
_NLTK_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora"
_SPLIT_NAMES = {
    "train": {"train", "training", "trn"},
    "dev": {"dev", "devel", "development", "valid", "validation", "val", "testa"},
    "test": {"test", "testing", "tst", "testb"},
}
_SPLIT_OF_WORD = {word: split for split, words in _SPLIT_NAMES.items() for word in words}
_NOT_DATA = re.compile(
    r"(licen[cs]e|changelog|contributing|citation)(\..*)?|readme.*|stats\.xml|eval\.log|.*~"
    r"|(.*_)?types\.json"
)
_NOT_ENTERED = (".", "__", "not-to-release")
_MAX_NAMED = 50


def corpus_files(folder: Path, file_format: Format) -> list[Path]:
    """The files below a folder with the format's endings, or else all that may be data."""
    found = list(_walk(folder))
    chosen = _data_files(folder, found, file_format)
    _name_unused(folder, found, chosen)
    return chosen


def find_splits(folder: str | Path, file_format: Format) -> Splits:
    """Sort a folder's files by the words "train", "dev" and "test" in their paths.

    If no path has one, all of them are for training.
    """
    folder = as_path(folder, "the corpus's folder")
    found = list(_walk(folder))
    files = _data_files(folder, found, file_format)
    splits: dict[str | None, list[Path]] = defaultdict(list)
    for file in files:
        splits[_split_of(file.relative_to(folder))].append(file)
    train = splits["train"] or splits[None]
    if not train:
        names = ", ".join(file.name for file in files[:4])
        raise SpgError(f"{folder} has no training file, only {names}; name one with --train")
    _name_unused(folder, found, train + splits["dev"])
    return Splits(train, splits["dev"])


def _walk(folder: Path) -> Iterable[Path]:
    """Every file below a folder, and the folders that are not entered."""
    for path in sorted(folder.glob("*")):
        enters = path.is_dir() and not path.is_symlink() and not path.name.startswith(_NOT_ENTERED)
        yield from _walk(path) if enters else [path]


def _data_files(folder: Path, found: list[Path], file_format: Format) -> list[Path]:
    files = [
        file
        for file in found
        if file.is_file()
        and not file.name.startswith(_NOT_ENTERED)
        and not _NOT_DATA.fullmatch(file.name.lower())
    ]
    # Files that differ only in their ending or compression hold the same sentences.
    best: dict[Path, Path] = {}
    for file in [f for s in file_format.suffixes for f in files if _plain_name(f).endswith(s)]:
        best.setdefault(file.with_name(_plain_name(file)).with_suffix(""), file)
    if not (chosen := sorted(best.values()) or files):
        raise SpgError(f"{folder} holds no data files")
    return chosen


def _name_unused(folder: Path, found: list[Path], used: list[Path]) -> None:
    unused = set(found).difference(*map(files_behind, used))
    if names := sorted(str(path.relative_to(folder)) for path in unused):
        more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
        log.info(f"Not read in {folder}: {', '.join(names[:_MAX_NAMED])}{more}")


def _plain_name(file: Path) -> str:
    name = file.name.lower()
    return name.rpartition(".")[0] if name.endswith(COMPRESSED_SUFFIXES) else name


def _split_of(path: Path) -> str | None:
    """A file such as `train_dev` repeats the others, and belongs to neither."""
    words = re.findall("[a-z]+|/", path.as_posix().lower())
    splits = [_SPLIT_OF_WORD.get(word) for word in words if word != "and"]
    found = [(before, own) for before, own in pairwise([None, *splits]) if own]
    return None if not found else "both" if {*found[-1]} == {"train", "dev"} else found[-1][1]


def cache_folder() -> Path:
    """Where downloads are kept: $SPG_CACHE, or the system's cache folder."""
    import pooch

    return Path(os.environ.get("SPG_CACHE") or pooch.os_cache("spg"))


def download(url: str, name: str) -> Path:
    """The cached file `name`, fetched atomically from `url` if it is not there yet."""
    return _cached(name, partial(_fetch, url))


def _cached(name: str, make: Callable[[Path], object]) -> Path:
    """An entry of the cache appears complete, and a second process waits for the first."""
    from filelock import FileLock

    if not (target := cache_folder() / name).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_name(f".{target.name}.lock"))
        with lock, TemporaryDirectory(dir=target.parent) as scratch:
            if not target.exists():
                make(draft := Path(scratch, "draft"))
                draft.rename(target)
    return target


def _fetch(url: str, file: Path) -> Path:
    import pooch

    if why_offline():
        raise SpgError(f"{url} is not in the cache; {why_offline()}")
    pooch.get_logger().setLevel(logging.WARNING)
    log.debug(f"Downloading {url}")
    source = pooch.Pooch(file.parent, "", {file.name: None}, {file.name: url}, retry_if_failed=2)
    try:
        return Path(source.fetch(file.name, progressbar=sys.stderr.isatty()))
    except OSError as error:  # The errors of `requests` are OSErrors too.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else error.strerror or type(error).__name__
        raise SpgError(f"cannot download {url} ({cause})") from error


def _unpack(source: str | Path, members: str, folder: Path) -> None:
    """Fill a folder with those files of a zip archive, or of its URL, that match a pattern."""
    log.info(f"Fetching {source} to {cache_folder()}")
    folder.mkdir()
    file = source if isinstance(source, Path) else _fetch(source, folder.with_name("zip"))
    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                if re.fullmatch(members, member) and not member.endswith("/"):
                    (folder / Path(member).name).write_bytes(archive.read(member))
    except zipfile.BadZipFile as error:
        raise SpgError(f"{source} did not give a sound zip file ({error}); try again") from None


def fetch_ud(name: str, file_format: Format) -> Splits | None:
    """The treebank that `ud:English-EWT` or `ud:English-EWT@r2.15` means; None for other names."""
    if not name.lower().startswith("ud:"):
        return None
    match = re.fullmatch(r"(?:UD_)?(\w+-\w+)(?:@r?([0-9]+\.[0-9]+))?", name[3:], re.ASCII)
    if match is None:
        raise SpgError(f"{name!r} is not a UD treebank's name; write it as in ud:English-EWT")
    repository, release = f"UD_{match[1]}", f"r{match[2]}" if match[2] else UD_RELEASE
    url = f"{os.environ.get('SPG_UD_URL', _UD_URL)}/{repository}/archive/refs/tags/{release}.zip"
    try:
        folder = _cached(f"ud/{repository}-{release}", partial(_unpack, url, _UD_FILES))
    except SpgError as error:
        raise SpgError(f"{error}; universaldependencies.org lists the treebanks") from error
    return find_splits(folder, file_format)


def nltk_corpus(package: str, members: str) -> list[Path]:
    """The files of an NLTK corpus whose paths in it match a pattern, such as `combined/.*`.

    A copy that NLTK has unpacked is used where it lies; otherwise the corpus is downloaded.
    """
    import nltk

    for root in nltk.data.path:
        folder = Path(root, "corpora", package)
        files = [f for f in sorted(folder.rglob("*")) if f.is_file()]
        if found := [f for f in files if re.fullmatch(members, f.relative_to(folder).as_posix())]:
            return found
    url = f"{os.environ.get('SPG_NLTK_URL', _NLTK_URL)}/{package}.zip"
    copies = (Path(root, "corpora", f"{package}.zip") for root in nltk.data.path)
    unpack = partial(_unpack, next(filter(Path.is_file, copies), url), f"{package}/(?:{members})")
    return sorted(_cached(f"nltk/{package}", unpack).iterdir())

"""Finding a corpus's files in a folder, and downloading public corpora."""

import logging
import os
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

from spg.core.errors import SpgError
from spg.core.format import Format
from spg.core.task import Splits
from spg.data.files import COMPRESSED_SUFFIXES

log = logging.getLogger("spg")

UD_RELEASE = "r2.16"
_UD_URL = "https://github.com/UniversalDependencies"
_NLTK_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora"
_SPLIT_NAMES = {
    "train": {"train", "training", "trn"},
    "dev": {"dev", "devel", "development", "valid", "validation", "val", "testa"},
    "test": {"test", "testing", "tst", "testb"},
}
_NOT_DATA = re.compile(r"readme|licen[cs]e|changelog|contributing|citation|stats\.xml|eval\.log")


def corpus_files(folder: Path, file_format: Format) -> list[Path]:
    """The files below a folder with the format's best ending, or else all that may be data."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(part.startswith((".", "__")) for part in file.relative_to(folder).parts)
        and not _NOT_DATA.match(file.name.lower())
        and not file.name.endswith("~")
    )
    by_suffix = [[f for f in files if _plain_name(f).endswith(s)] for s in file_format.suffixes]
    # Files that differ only in their ending or compression hold the same sentences.
    best: dict[Path, Path] = {}
    for file in [file for group in by_suffix for file in group]:
        best.setdefault(file.with_name(_plain_name(file)).with_suffix(""), file)
    if not (chosen := sorted(best.values()) or files):
        raise SpgError(f"{folder} holds no data files")
    return chosen


def find_splits(folder: Path, file_format: Format) -> Splits:
    """Sort a folder's files by the words "train", "dev" and "test" in their paths.

    If no path has one, all of them are for training.
    """
    files = corpus_files(folder, file_format)
    found: dict[str | None, list[Path]] = {"train": [], "dev": [], "test": [], None: []}
    for file in files:
        found[_split_of(file.relative_to(folder))].append(file)
    train = found["train"] or found[None]
    if not train:
        names = ", ".join(file.name for file in files[:4])
        raise SpgError(f"{folder} has no training file, only {names}; name one with --train")
    if found["train"] and found[None]:
        log.info(f"Not used, as its name has no train, dev or test: {found[None][0]}")
    return Splits(train, found["dev"])


def _plain_name(file: Path) -> str:
    name = file.name.lower()
    return name.rpartition(".")[0] if name.endswith(COMPRESSED_SUFFIXES) else name


def _split_of(path: Path) -> str | None:
    for word in reversed(re.findall("[a-z]+", str(path).lower())):
        for split, names in _SPLIT_NAMES.items():
            if word in names:
                return split
    return None


def cache_folder() -> Path:
    """Where downloads are kept: $SPG_CACHE, or the system's cache folder."""
    import pooch

    return Path(os.environ.get("SPG_CACHE") or pooch.os_cache("spg"))


def download(url: str, name: str) -> Path:
    """The cached file `name`, fetched atomically from `url` if it is not there yet."""
    import pooch

    target = cache_folder() / name
    if target.exists():
        return target
    pooch.get_logger().setLevel(logging.WARNING)
    log.debug(f"Downloading {url}")
    try:
        pooch.retrieve(url, None, fname=target.name, path=target.parent)
    except OSError as error:  # The errors of `requests` are OSErrors too.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else error.strerror or type(error).__name__
        raise SpgError(f"cannot download {url} ({cause})") from error
    return target


def _unpacked(url: str, name: str, members: str) -> Path:
    """A cached folder with those files of a zip archive whose paths match a pattern."""
    folder = cache_folder() / name
    if folder.is_dir():
        return folder
    log.info(f"Downloading {url} to {folder}")
    archive = download(url, f"{name}.zip")
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            partial = Path(scratch, "files")
            partial.mkdir()
            with zipfile.ZipFile(archive) as packed:
                for member in filter(re.compile(members).fullmatch, packed.namelist()):
                    target = partial / Path(member).name
                    with packed.open(member) as source, target.open("wb") as sink:
                        shutil.copyfileobj(source, sink)
            if not folder.is_dir():
                partial.rename(folder)
    except zipfile.BadZipFile as error:
        raise SpgError(f"{url} did not give a sound zip file ({error}); try again") from None
    finally:
        archive.unlink(missing_ok=True)
    return folder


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
        folder = _unpacked(url, f"ud/{repository}-{release}", r"[^/]+/[^/]+-ud-[^/]+\.conllu")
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
    for root in nltk.data.path:
        packed, cached = Path(root, "corpora", f"{package}.zip"), cache_folder() / "nltk"
        if packed.is_file() and not (cached / package).is_dir():
            cached.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(packed, cached / packed.name)
            url = packed.as_uri()
            break
    return sorted(_unpacked(url, f"nltk/{package}", f"{package}/(?:{members})").iterdir())

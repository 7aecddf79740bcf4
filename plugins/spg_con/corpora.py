"""The treebanks that `--data` knows by name."""

import logging
import os
from pathlib import Path

from spg import SpgError, Splits
from spg.data import cache_folder, download, nltk_corpus, read_lines

log = logging.getLogger("spg")

_CRAFT_RELEASE = "v5.0.2"
_CRAFT_URL = "https://raw.githubusercontent.com/UCDenver-ccp/CRAFT"


def fetch(name: str) -> Splits | None:
    if name.lower() == "craft":
        return Splits(_craft("train"), _craft("dev"))
    if name.lower() == "nltk:treebank":
        return Splits(nltk_corpus("treebank", r"combined/[^/]+\.mrg"))
    return None


def _craft(split: str) -> list[Path]:
    """The articles of one part of CRAFT's own split, in the order of its list."""
    base = f"{os.environ.get('SPG_CRAFT_URL', _CRAFT_URL)}/{_CRAFT_RELEASE}"
    folder, name = f"craft-{_CRAFT_RELEASE}", f"craft-ids-{split}.txt"
    if not (cache_folder() / folder / name).exists():
        log.info(f"Downloading CRAFT's {split} articles to {cache_folder() / folder}")
    listing = download(f"{base}/articles/ids/{name}", f"{folder}/{name}")
    articles = [article for line in read_lines(listing) for article in line.text.split()]
    if not articles or not all(map(str.isdecimal, articles)):
        listing.unlink()
        raise SpgError(f"{base}/articles/ids/{name} did not give a list of articles; try again")
    trees = f"{base}/structural-annotation/treebank/penn"
    return [download(f"{trees}/{article}.tree", f"{folder}/{article}.tree") for article in articles]

"""Every peer's command line: `train|train-quick DATA DEV MODEL` or `parse MODEL OUTPUT INPUT`."""

import sys
from collections.abc import Callable
from pathlib import Path


def main(
    train: Callable[[Path, Path, Path, bool], None], parse: Callable[[Path, Path, Path], None]
) -> None:
    action, first, second, third = sys.argv[1:]
    paths = Path(first), Path(second), Path(third)
    if action == "parse":
        parse(paths[0], paths[2], paths[1])
    else:
        train(*paths, action == "train-quick")

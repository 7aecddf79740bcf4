"""A check's outcomes: what it covered, a fault with its example, or a reason to skip."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spg.core.example import Example

_FRAMEWORK = Path(__file__).parents[1]


class Covered(NamedTuple):
    """How many `cases` a check tested. With none, it has shown nothing."""

    number: int
    cases: str


class Skip(Exception):
    """The check does not apply, or has nothing to work on."""


class Fault(Exception):
    """`actions` lead from the start of `example` to the state where the task goes wrong."""

    def __init__(
        self, problem: str, fix: str, example: Example | None = None, actions: Sequence[int] = ()
    ) -> None:
        super().__init__(problem)
        self.problem, self.fix = problem, fix
        self.example, self.actions = example, tuple(actions)


@contextmanager
def blaming(example: Example | None, actions: Sequence[int] = (), fix: str = "") -> Iterator[None]:
    """Turn an exception of the task's code into a fault. `actions` may grow meanwhile.

    `fix` is the advice for an exception that arose outside the author's code.
    """
    try:
        yield
    except (Fault, Skip):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _is_authors(Path(frame.filename))]
        frame = (own or frames)[-1]
        if own or not fix:
            fix = f"see {frame.filename}:{frame.lineno}, in {frame.name}: {frame.line}"
        raise Fault(f"{type(error).__name__}: {error}", fix, example, actions) from error


def _is_authors(file: Path) -> bool:
    libraries = {"numpy", "torch", "numba", "json", "contextlib.py", "functools.py", "copy.py"}
    return not file.is_relative_to(_FRAMEWORK) and not libraries & set(file.parts[-5:])


def shortened(value: object, limit: int = 200) -> str:
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."

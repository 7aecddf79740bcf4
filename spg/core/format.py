"""Reading and writing a task's files."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from attrs import frozen

from spg.core.errors import InputError, Location, SpgError
from spg.core.example import Example
from spg.core.optional import optional
from spg.core.prediction import Confidences
from spg.core.settings import setting

MAX_WORDS = 10_000
"""The longest sentence that is read."""
MAX_DOCUMENT_WORDS = 100_000
MAX_CUT_TOKENS = 1000
"""A sentence of raw text that has not ended by then is cut."""


def listed_confidences(confidences: Confidences) -> list[list[Any]]:
    """The label, start, end, probability and any anchor of each part of the task's own output."""
    return [
        [*part[:3], round(value, 2), *([] if part.anchor is None else [part.anchor])]
        for part, value in confidences[""].items()
    ]


@frozen
class ReadOptions:
    encoding: str | None = setting(None, "the files' encoding, if it is not UTF-8, 16 or 32")
    separator: Literal["auto", "spaces", "comma", "semicolon"] = setting(
        "auto", "what separates columns, if it is not what the format prescribes"
    )
    input_format: Literal["auto", "native", "text"] = setting(
        "auto", "the task's own format; or text, which is tokenised unless the model splits it"
    )
    columns: str | None = setting(
        None, "which column or JSON key holds what, as in words=2,entities=-1 or words=tokens"
    )
    offsets: Literal["auto", "characters", "utf-16", "characters-lf", "utf-16-lf"] = setting(
        "auto", "what offsets count; in utf-16 an emoji is two, and with -lf a CR LF is one"
    )
    sentence_per_line: bool = setting(False, "tokenise raw text, but keep each line one sentence")
    skip_invalid: bool = setting(False, "count malformed sentences instead of stopping at one")

    def named(self) -> dict[str, int | str]:
        """`columns` by role. A place is a JSON key, a header's name, or a column's index.

        Users count from 1, and the index from 0. Both count from the end if they are negative.
        """
        places: dict[str, int | str] = {}
        for item in self.columns.split(",") if self.columns else ():
            role, _, place = (part.strip() for part in item.partition("="))
            number = int(place) if re.fullmatch("-?[0-9]{1,9}", place) else None
            if not role or not place or number == 0 or role.lower() in places:
                raise SpgError(
                    f"--columns cannot read {item!r}; name each role once, as in "
                    "words=2,entities=-1 or words=tokens, and count columns from 1"
                )
            places[role.lower()] = place if number is None else number - (number > 0)
        return places


class Line(NamedTuple):
    """A line of a file, decoded and without its line end. Numbers start at 1."""

    number: int
    text: str


class Block(NamedTuple):
    """The lines of one sentence. `context` is whatever else `split` has to tell `parse`."""

    path: str
    lines: Sequence[Line]
    context: Any = None

    @property
    def location(self) -> Location:
        return Location(self.path, self.lines[0].number)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(Location(self.path, line), cause)


class Format(ABC):
    """A file format. spg opens, decompresses and decodes the file, and handles `--skip-invalid`."""

    suffixes: tuple[str, ...] = ()
    """The usual file endings, best first. They pick the files out of a folder."""
    layouts: str = "its own format"
    """What it reads, for the refusal of any other file, as in "CoNLL-U or CoNLL-X"."""
    roles: tuple[str, ...] = ()
    """What `--columns` may name. `ReadOptions.named` gives the user's choices."""
    reads_documents: bool = False
    """Whether an example is a document. In tokenised text, a blank line then ends one."""

    def recognises(self, head: Sequence[str]) -> bool:
        """Whether a file with these first non-blank lines is in this format, even if malformed.

        Prediction reads any other file as text if it is prose, and refuses it if not.
        """
        return True

    @abstractmethod
    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        """Cut a file into sentences, lazily. Leave a sentence's own faults to `parse`."""

    @abstractmethod
    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        """Read one sentence, or raise `block.error(...)`. Without `gold`, ignore the answers."""

    @abstractmethod
    def write(self, example: Example, output: Any) -> str:
        """The sentence with this output in place of its answers, final line end included."""

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        """One entry of a k-best list. Ranks start at 1."""
        return self.write_scored(example, output, rank=rank, log_prob=round(log_prob, 4))

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        """The sentence with the probability of each part of its output."""
        return self.write_scored(example, output, confidence=listed_confidences(confidences))

    def write_scored(self, example: Example, output: Any, **scores: Any) -> str:
        """By default, the scores are comments above the sentence. Reading drops those again."""
        return "\n".join([*self.score_comments(scores), self.write(example, output)])

    @staticmethod
    def score_comments(scores: dict[str, Any]) -> Iterator[str]:
        for name, value in scores.items():
            text = json.dumps(value, ensure_ascii=False)
            yield f"# {name} = {value:.4f}" if isinstance(value, float) else f"# {name} = {text}"

    @optional
    def with_attributes(self, example: Example, attributes: Mapping[str, Sequence[Any]]) -> Example:
        """A copy that is written with what a pipeline's models say about each word."""
        raise NotImplementedError

    def text(self, example: Example) -> str:
        """The text that a file's example stands for. `predict --json` gives offsets in it."""
        return " ".join(example.sentence.words)

    def gives_words(self, example: Example) -> bool:
        """False if the file has only the example's text, which the format cut by its own rule."""
        return True

    def predicted(self, example: Example) -> Any:
        """The output to score in a file of predictions, which may hold it beside the gold one."""
        return example.gold

    def given(self, example: Example) -> Any:
        """For `--keep`: the answers that an input holds already, as partly annotated gold.

        Where gold cannot show its own gaps, return the example with that gold and a constraint.
        """
        raise SpgError(f"--keep needs partial annotation, which {type(self).__name__} cannot hold")

"""What a task reads: a sentence, and perhaps its right answer."""

from typing import Any

from attrs import field, frozen

from spg.core.errors import Location


def _optional_tuple(tags: Any) -> tuple[str, ...] | None:
    return None if tags is None else tuple(tags)


def _tuple(words: Any) -> tuple[str, ...]:
    return tuple(words)


@frozen
class Sentence:
    """All that an MDP or an encoder may see. `tags` is None for untagged text."""

    words: tuple[str, ...] = field(converter=_tuple)
    tags: tuple[str, ...] | None = field(default=None, converter=_optional_tuple)

    def __len__(self) -> int:
        return len(self.words)


@frozen
class Example:
    """A sentence from a file.

    `gold` has the type of the task's outputs, and is None when the file was read for prediction.
    `source` is whatever the format needs to write the sentence back; None for tokenised text.
    """

    sentence: Sentence
    gold: Any = None
    location: Location = field(default=Location("<input>", 0), eq=False)
    source: Any = field(default=None, eq=False, repr=False)

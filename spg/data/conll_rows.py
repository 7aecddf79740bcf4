"""A sentence of a CoNLL file, as cells."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from attrs import field, frozen

from spg.core.prediction import Confidences


class ConllColumn(IntEnum):
    ID = 0
    FORM = 1
    LEMMA = 2
    UPOS = 3
    XPOS = 4
    FEATS = 5
    HEAD = 6
    DEPREL = 7
    DEPS = 8
    MISC = 9


NAMES = tuple(column.name for column in ConllColumn)
WIDTH = len(NAMES)
NO_SPACE = "SpaceAfter=No"


@frozen
class ConllRows:
    """One sentence. `rows` holds the cells of every line, and `words` those that are words.

    Comments, multiword tokens and empty nodes are in `rows` only. `numbers` are the words' lines.
    Cells are in the order of `ConllColumn`, with `_` for a column that the file lacks. Any others
    follow them. `names` are the file's own columns. `confidences` are to be written into MISC,
    and `predicted` has columns that other models filled.
    """

    rows: list[list[str]]
    words: list[list[str]]
    numbers: list[int]
    names: tuple[str, ...] = NAMES
    confidences: Confidences = field(factory=dict)
    predicted: Mapping[int, Sequence[str]] = field(factory=dict)
    layout: str = field(default="", eq=False)

    @classmethod
    def of_tokens(
        cls, tokens: Iterable[tuple[str, Sequence[str]]], name: object, opens_paragraph: bool
    ) -> "ConllRows":
        """A sentence that was cut from text. Each token has any space after it, and any words."""
        rows, words, text = list[list[str]](), list[list[str]](), ""
        for token, parts in tokens:
            form, misc = (token[:-1], "_") if token[-1] == " " else (token, NO_SPACE)
            number, text = len(words) + 1, text + token
            if parts:
                rows.append([f"{number}-{number + len(parts) - 1}", form, *"_______", misc])
                own = [[str(n), part, *"________"] for n, part in enumerate(parts, number)]
            else:
                own = [[str(number), form, *"_______", misc]]
            rows += own
            words += own
        names = [f"# sent_id = {name}"], [f"# text = {text.rstrip(' ')}"]
        return cls([*[["# newpar"]] * opens_paragraph, *names, *rows], words, [])

    def column(self, column: int) -> list[str]:
        at = int(column)  # An enum's member is a slow index.
        return [cells[at] for cells in self.words]

    def optional_column(self, column: int) -> list[str] | None:
        values = self.column(column)
        return None if values.count("_") == len(values) else values

    def tokens(self) -> list[tuple[list[str], list[list[str]]]]:
        """The cells of each token of the text, and those of its words."""
        tokens, covered = [], 0
        for cells in self.rows:
            first, dash, last = cells[0].partition("-")
            if len(cells) > 1 and "." not in first and int(first) > covered:
                words = self.words[covered : int(last)] if dash else [cells]
                covered += len(words)
                tokens += [(cells, words)] if words else []
        return tokens

    def spelled(self, words: Sequence[str]) -> list[str | None]:
        """A token that is not spelled as its words stands for the first, and None for the rest."""
        pieces: list[str | None] = list(words)
        for cells, own in self.tokens():
            first, form = int(own[0][ConllColumn.ID]) - 1, ConllColumn.FORM
            if own[0] is not cells and "".join(word[form] for word in own) != cells[form]:
                pieces[first : first + len(own)] = cells[form], *[None] * (len(own) - 1)
        return pieces

    def text(self) -> str:
        """The tokens, each with any space that follows it."""
        return "".join(
            cells[ConllColumn.FORM] + " " * (NO_SPACE not in cells[ConllColumn.MISC].split("|"))
            for cells, _ in self.tokens()
        )

    def comment(self, key: str) -> str | None:
        """The value of a comment such as `# text = Hello`; empty for one such as `# newpar`."""
        for cells in self.rows:
            name, _, value = cells[0].removeprefix("#").partition("=")
            if len(cells) == 1 and name.split() in ([key], [key, "id"]):
                return value.strip()
        return None

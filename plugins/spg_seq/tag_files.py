"""Tags and lemmas in a column of CoNLL-U and CoNLL-X files."""

from collections.abc import Sequence
from unicodedata import normalize

from spg import Block, Example, ReadOptions, Sentence
from spg.data import ConllColumn, ConllFormat, ConllRows

Gold = tuple[str | None, ...]
"""None stands for a word that is not annotated."""


class TagFormat(ConllFormat):
    """The input tags, for `--use-tags`, come from another column than the predicted one."""

    def __init__(self, column: ConllColumn = ConllColumn.UPOS) -> None:
        self.column = column
        self._input = ConllColumn.XPOS if column == ConllColumn.UPOS else ConllColumn.UPOS

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        rows = self.read_rows(block, options)
        sentence = Sentence(rows.column(ConllColumn.FORM), rows.optional_column(self._input))
        tags = self.gold(rows) if gold else None
        if tags and not any(tags):
            cause = f"{self.column.name} is missing for every word{self.naming(block)}; "
            cause += "annotate some, or drop such sentences with --skip-invalid"
            raise block.error(rows.numbers[0], cause)
        return Example(sentence, tags, block.location, rows)

    def gold(self, rows: ConllRows) -> Gold:
        """An underscore is a value only as the lemma of one, or as a tagged word's features."""
        values = rows.column(self.column)
        if self.column == ConllColumn.LEMMA:
            values = [normalize("NFC", lemma) for lemma in values]
        if "_" not in values:
            return tuple(values)
        if self.column == ConllColumn.FEATS:
            tags = rows.optional_column(ConllColumn.UPOS) or "X" * len(values)
            meant = [tag != "_" for tag in tags]
        else:
            is_lemma = self.column == ConllColumn.LEMMA
            meant = [is_lemma and form == "_" for form in rows.column(ConllColumn.FORM)]
        return tuple(v if v != "_" or m else None for v, m in zip(values, meant, strict=True))

    def given(self, example: Example) -> Gold:
        if example.source is None:
            return (None,) * len(example.sentence)
        rows = example.source
        is_tagged = rows.optional_column(ConllColumn.UPOS) and rows.optional_column(self.column)
        if self.column == ConllColumn.FEATS and is_tagged:
            return self.gold(rows)
        return tuple(None if value == "_" else value for value in rows.column(self.column))

    def write(self, example: Example, output: Sequence[str | None]) -> str:
        columns: dict[int, list[str]] = {self.column: [tag or "_" for tag in output]}
        if example.source is None:
            columns[self._input] = list(example.sentence.tags or "_" * len(output))
        return self.write_columns(example, columns)

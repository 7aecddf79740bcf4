"""Tags in a column of CoNLL-U and CoNLL-X files."""

from collections.abc import Sequence

from spg import Block, Example, ReadOptions, Sentence
from spg.data import ConllColumn, ConllFormat


class TagFormat(ConllFormat):
    """The input tags, for `--use-tags`, come from another column than the predicted one."""

    def __init__(self, column: ConllColumn = ConllColumn.UPOS) -> None:
        self.column = column
        self._input = ConllColumn.XPOS if column == ConllColumn.UPOS else ConllColumn.UPOS

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        rows = self.read_rows(block, options)
        sentence = Sentence(rows.column(ConllColumn.FORM), rows.optional_column(self._input))
        tags = tuple(rows.column(self.column)) if gold else None
        # In FEATS, an underscore says that the word has no features.
        if tags and self.column != ConllColumn.FEATS and "_" in tags:
            cause = f"{self.column.name} is missing{self.naming(block)}; "
            cause += "tag the word, or drop such sentences with --skip-invalid"
            raise block.error(rows.numbers[tags.index("_")], cause)
        return Example(sentence, tags, block.location, rows)

    def write(self, example: Example, output: Sequence[str]) -> str:
        if example.source is not None:
            return self.write_columns(example, {self.column: output})
        given = example.sentence.tags or ["_"] * len(output)
        return self.write_columns(example, {self._input: given, self.column: output})

"""CoNLL-U with all its columns."""

from attrs import frozen

from spg import Block, Example, ReadOptions, Sentence
from spg.data import ConllColumn
from spg_dep import DependencyFormat, DependencyTree

COLUMNS = {name: ConllColumn[name.upper()] for name in ("lemma", "upos", "xpos", "feats")}
"""The parser's companions, and the column that each fills."""


@frozen
class TaggedTree(DependencyTree):
    """A column that the model does not predict is None."""

    lemma: tuple[str, ...] | None
    upos: tuple[str, ...] | None
    xpos: tuple[str, ...] | None
    feats: tuple[str, ...] | None


class PipelineFormat(DependencyFormat):
    """The input is the words alone. Gold is the tree, and the other answers stay in the rows."""

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        rows = self.read_rows(block, options)
        if gold and not any(map(rows.optional_column, [ConllColumn.HEAD, *COLUMNS.values()])):
            cause = f"no word is annotated{self.naming(block)}; "
            cause += "annotate some, or drop such sentences with --skip-invalid"
            raise block.error(rows.numbers[0], cause)
        tree = self.tree(rows, block) if gold else None
        return Example(Sentence(rows.column(ConllColumn.FORM)), tree, block.location, rows)

    def columns(self, example: Example, output: DependencyTree) -> dict[int, list[str]]:
        fields = example.sentence.fields
        predicted = {column: fields[name] for name, column in COLUMNS.items() if name in fields}
        return super().columns(example, output) | predicted

"""Dependency trees in CoNLL-U and CoNLL-X files."""

from spg import Block, Example, ReadOptions, Sentence
from spg.data import ConllColumn, ConllFormat, ConllRows
from spg_dep.tree import DependencyTree, find_cycle


class DependencyFormat(ConllFormat):
    def __init__(self, tag_column: ConllColumn = ConllColumn.UPOS) -> None:
        self.tag_column = tag_column

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        rows = self.read_rows(block, options)
        sentence = Sentence(rows.column(ConllColumn.FORM), rows.optional_column(self.tag_column))
        return Example(sentence, self._tree(rows, block) if gold else None, block.location, rows)

    def write(self, example: Example, output: DependencyTree) -> str:
        columns = {ConllColumn.HEAD: map(str, output.heads), ConllColumn.DEPREL: output.labels}
        return self.write_columns(example, columns)  # type: ignore[arg-type]

    def _tree(self, rows: ConllRows, block: Block) -> DependencyTree:
        heads, count = [], len(rows.words)
        for text, line in zip(rows.column(ConllColumn.HEAD), rows.numbers, strict=True):
            if text == "_":
                raise block.error(line, f"HEAD is missing{self.naming(block)}")
            if not (text.isascii() and text.isdigit() and len(text) < 9 and int(text) <= count):
                cause = f"HEAD must be a number from 0 to {count}, not {text[:40]!r}"
                raise block.error(line, cause + self.naming(block))
            heads.append(int(text))
        if cycle := find_cycle(heads):
            shown = "→".join(map(str, [*cycle[:20], cycle[0]]))
            cause = f"the heads form a cycle, {shown}{self.naming(block)}"
            raise block.error(rows.numbers[cycle[0] - 1], cause)
        return DependencyTree(tuple(heads), tuple(rows.column(ConllColumn.DEPREL)))

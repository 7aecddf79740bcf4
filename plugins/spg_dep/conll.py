"""Dependency trees in CoNLL-U and CoNLL-X files."""

from spg import Block, Example, ReadOptions, Sentence
from spg.data import ConllColumn, ConllFormat, ConllRows
from spg_dep.tree import BLANK, UNKNOWN, DependencyTree, find_cycle


class DependencyFormat(ConllFormat):
    def __init__(self, tag_column: ConllColumn = ConllColumn.UPOS) -> None:
        self.tag_column = tag_column

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        rows = self.read_rows(block, options)
        sentence = Sentence(rows.column(ConllColumn.FORM), rows.optional_column(self.tag_column))
        if gold and not rows.optional_column(ConllColumn.HEAD):
            cause = f"HEAD is missing for every word{self.naming(block)}; "
            cause += "annotate some, or drop such sentences with --skip-invalid"
            raise block.error(rows.numbers[0], cause)
        return Example(sentence, self.tree(rows, block) if gold else None, block.location, rows)

    def write(self, example: Example, output: DependencyTree) -> str:
        return self.write_columns(example, self.columns(example, output))

    def columns(self, example: Example, output: DependencyTree) -> dict[int, list[str]]:
        heads = [BLANK if head == UNKNOWN else str(head) for head in output.heads]
        return {ConllColumn.HEAD: heads, ConllColumn.DEPREL: list(output.labels)}

    def given(self, example: Example) -> DependencyTree:
        if isinstance(example.source, ConllRows):
            return self.tree(example.source, Block(example.location.path, []))
        count = len(example.sentence)
        return DependencyTree((UNKNOWN,) * count, (BLANK,) * count)

    def tree(self, rows: ConllRows, block: Block) -> DependencyTree:
        heads, count = [], len(rows.words)
        for word, text in enumerate(rows.column(ConllColumn.HEAD)):
            if text == BLANK:
                heads.append(UNKNOWN)
            elif text.isascii() and text.isdigit() and len(text) < 9 and int(text) <= count:
                heads.append(int(text))
            else:
                cause = f"HEAD must be a number from 0 to {count}, not {text[:40]!r}"
                raise block.error(rows.numbers[word], cause + self.naming(block))
        if cycle := find_cycle(heads):
            shown = "→".join(map(str, [*cycle[:20], cycle[0]]))
            cause = f"the heads form a cycle, {shown}{self.naming(block)}"
            raise block.error(rows.numbers[cycle[0] - 1], cause)
        return DependencyTree(tuple(heads), tuple(rows.column(ConllColumn.DEPREL)))

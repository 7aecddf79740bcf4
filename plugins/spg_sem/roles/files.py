"""Predicates and their roles in the CoNLL-2012 layout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from spg import Block, Example, InputError, Line, ReadOptions, Sentence
from spg_sem.conll2012 import FIRST_ROLES, LEMMA, SENSE, WIDTH, WORD, Conll2012Format, Row
from spg_sem.roles.frames import MAX_LENGTH, PREDICATES, Frame, Frames, Role

FOUND = "?"
"""The sense of a predicate that the model found. It marks a predicate, but does not give one."""
_NONE = ("-", "_", "")
_LOOKAHEAD = 1000
_CELL = re.compile(r"((?:\([^()*\s]+)*)\*(\)*)")


class _Marked(Block):
    """A sentence of a file that gives predicates, so that one without a mark has none."""


class RoleFormat(Conll2012Format):
    """Unless `given`, the model finds the predicates even if the file marks them."""

    def __init__(self, given: bool = True) -> None:
        self._given_predicates = given

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        blocks = super().split(path, lines, options)
        head = list(islice(blocks, _LOOKAHEAD))
        marked = any(self._gives_predicates(block, options) for block in head)
        for block in chain(head, blocks):
            marked = marked or self._gives_predicates(block, options)
            yield _Marked(*block) if marked else block

    def _gives_predicates(self, block: Block, options: ReadOptions) -> bool:
        with suppress(InputError):  # It is for `parse` to report.
            return not set(self.read_table(block, options).column(SENSE)) <= {*_NONE, FOUND}
        return False

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        table = self.read_table(block, options)
        rows = table.rows
        if len(rows) > MAX_LENGTH:
            cause = f"the sentence has more than {MAX_LENGTH} words, which is the limit for roles"
            raise block.error(rows[0].line, cause)
        predicates = [at for at, row in enumerate(rows) if row.cells[SENSE] not in _NONE]
        is_given = self._given_predicates and isinstance(block, _Marked)
        fields = {PREDICATES: predicates} if is_given else {}
        sentence = Sentence(table.column(WORD), table.tags(), fields=fields)
        frames = _frames(rows, predicates, block) if gold else None
        return Example(sentence, frames, block.location, table)

    def write(self, example: Example, output: Frames) -> str:
        table, length = self.table_of(example), len(example.sentence)
        columns = [_brackets(frame.roles, length) for frame in output]
        rows = [
            [*cells[:FIRST_ROLES], *(column[at] for column in columns), cells[-1]]
            for at, (_, cells) in enumerate(table.rows)
        ]
        given = example.sentence.fields.get(PREDICATES, ())
        predicates = {frame.predicate for frame in output}
        for at, cells in enumerate(rows):
            is_marked = cells[SENSE] not in _NONE
            if at not in predicates:
                cells[SENSE] = "-" if is_marked else cells[SENSE]
            elif not (is_marked and at in given):
                cells[SENSE] = FOUND
                cells[LEMMA] = cells[WORD].lower() if cells[LEMMA] in _NONE else cells[LEMMA]
        return table.text(rows)


def _frames(rows: Sequence[Row], predicates: Sequence[int], block: Block) -> Frames:
    if (columns := len(rows[0].cells) - WIDTH) != len(predicates):
        cause = f"each predicate needs a column of roles, but the sentence has {columns} "
        cause += f"of those, and a sense in column {SENSE + 1} marks {len(predicates)} predicates"
        raise block.error(rows[0].line, cause)
    return tuple(
        Frame(predicate, _roles(rows, column, block))
        for column, predicate in enumerate(predicates, FIRST_ROLES)
    )


def _roles(rows: Sequence[Row], column: int, block: Block) -> tuple[Role, ...]:
    roles: list[Role] = []
    unclosed: list[int] = []
    for at, (line, cells) in enumerate(rows):
        if (cell := cells[column]) == "*":
            continue
        if not (match := _CELL.fullmatch(cell)):
            cause = f"expected *, (ARG0*, *) or (ARG0*) in column {column + 1}, found {cell[:40]!r}"
            raise block.error(line, cause)
        for label in match[1].split("(")[1:]:
            unclosed.append(len(roles))
            roles.append(Role(label, at, at))
        for _ in match[2]:
            if not unclosed:
                raise block.error(line, f"column {column + 1} closes a bracket that is not open")
            number = unclosed.pop()
            roles[number] = roles[number]._replace(end=at + 1)
    if unclosed:
        label, start, _ = roles[unclosed[0]]
        cause = f"the bracket ({label[:40]} in column {column + 1} is never closed; end it with *)"
        raise block.error(rows[start].line, cause)
    return tuple(roles)


def _brackets(roles: Sequence[Role], length: int) -> list[str]:
    cells = ["*"] * length
    for label, start, end in reversed(roles):
        cells[start] = f"({label}{cells[start]}"
        cells[end - 1] += ")"
    return cells

"""Predicates and their roles, with a column of brackets for each predicate."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile

from attrs import evolve

from spg import Block, Constraint, Example, InputError, Line, ReadOptions, Sentence, SpgError
from spg.data import join_columns
from spg_sem import tables
from spg_sem.roles.frames import MAX_LENGTH, PREDICATES, Frame, Frames, Role
from spg_sem.roles.partial import Gaps, parts_of
from spg_sem.tables import CONLL_2012, EMPTY_CELLS, NO_WORD, Layout, Table, TableFormat

FOUND = "?"
"""The sense of a predicate that the model found. It marks a predicate, but does not give one."""
GAP = "?"
"""In a column of roles, a word that is not annotated for that predicate."""
_UNMARKED = {*EMPTY_CELLS, FOUND}
_PROPBANK = evolve(CONLL_2012, roles=8, clusters=None, width=8)
_PROPS = Layout(predicates=0, roles=1)
_LOOKAHEAD = 1000
_CELL = re.compile(r"((?:\([^()*\s]+)*)\*((?:[^()*\s]*\))*)|\?")
_OTHER_ROW = re.compile(r"[0-9]+\t[^\t]*\t|.*\s\(V\*")


class RoleFormat(TableFormat):
    """Unless `given`, the model finds the predicates even if the file marks them."""

    layouts = (
        "spans in CoNLL-2012, the PropBank release or CoNLL-2005 props "
        "(roles on heads, as in CoNLL-2009 and Universal Propositions, are not read)"
    )
    roles = ("words", "tags", "predicates", "roles")

    def __init__(self, given: bool = True) -> None:
        self._given_predicates = given

    def recognises(self, head: Sequence[str]) -> bool:
        return any(map(_OTHER_ROW.match, head)) or super().recognises(head)

    def layout_of(self, cells: Sequence[str]) -> Layout | None:
        if len(cells) > 7 and cells[1].isdecimal() and cells[2].isdecimal():
            return _PROPBANK if len(cells) == 8 or _holds_roles(cells[8:9]) else CONLL_2012
        is_props = all(map(_CELL.fullmatch, cells[1:])) if len(cells) > 1 else cells[0] == "-"
        return _PROPS if is_props else None

    def named_layout(self, named: Layout) -> Layout:
        mark = -1 if named.predicates is None else named.predicates
        roles = mark + 1 if named.roles is None else named.roles
        if mark < 0 or roles <= max(named.words or 0, named.tags or 0, mark):
            raise SpgError(
                "--columns also needs the column that marks predicates, and after all the others "
                "the first of the roles, counted from the left, as in words=1,predicates=2,roles=3"
            )
        return evolve(named, roles=roles, width=roles)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Table]:
        """In a file that gives predicates, a sentence without a mark has none."""
        blocks = super().split(path, lines, options)
        head = list(islice(blocks, _LOOKAHEAD))
        marked = any(map(_marks_predicates, head))
        for table in chain(head, blocks):
            table.gives_predicates = marked = marked or _marks_predicates(table)
            yield table

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        table = tables.checked(block)
        rows, layout = table.rows, table.layout
        if len(rows) > MAX_LENGTH:
            cause = f"the sentence has more than {MAX_LENGTH} words, which is the limit for roles"
            raise block.error(rows[0].line, cause)
        if layout.words is None and not gold:
            cause = "a props file has no words; paste them before its columns, "
            raise block.error(rows[0].line, cause + "and pass --columns words=1,predicates=2")
        is_given = self._given_predicates and table.gives_predicates
        fields = {PREDICATES: _predicates(table)} if is_given else {}
        sentence = Sentence(table.column(layout.words, NO_WORD), table.tags(), fields=fields)
        example = Example(sentence, None, block.location, table)
        if not gold:
            return example
        annotated, gaps = _annotated(example)
        return annotated if gaps else evolve(annotated, constraint=None)

    def given(self, example: Example) -> Example:
        """A sentence without columns of roles gives nothing."""
        if isinstance(table := example.source, Table) and _predicates(table) and _columns(table):
            return _annotated(example)[0]
        return evolve(example, constraint=Constraint())

    def write(self, example: Example, output: Frames) -> str:
        table, words = _table_of(example), example.sentence.words
        old, columns = _columns(table), [f.enclosed("*" * len(words), "({}", ")") for f in output]
        rows = [
            [*cells[: old.start], *(column[at] for column in columns), *cells[old.stop :]]
            for at, (_, cells) in enumerate(table.rows)
        ]
        sense, lemma = table.layout.predicates, table.layout.lemmas
        assert sense is not None
        kept = {part.anchor for part in example.constraint.accepted} if example.constraint else ()
        given = example.sentence.fields.get(PREDICATES, kept)
        predicates = {frame.predicate for frame in output}
        for at, cells in enumerate(rows):
            is_marked = cells[sense] not in EMPTY_CELLS
            if at not in predicates:
                cells[sense] = "-" if is_marked else cells[sense]
            elif not (is_marked and at in given):
                cells[sense] = FOUND
                if lemma is not None and cells[lemma] in EMPTY_CELLS:
                    cells[lemma] = words[at].lower()
        return table.text(rows)


def _predicates(table: Table) -> list[int]:
    senses = table.column(table.layout.predicates)
    return [at for at, sense in enumerate(senses) if sense not in EMPTY_CELLS]


def _annotated(example: Example) -> tuple[Example, bool]:
    """With its table's roles as gold and as a constraint, and whether the table has gaps."""
    table = example.source
    frames = _frames(table, predicates := _predicates(table))
    gaps = frozenset(
        (predicate, word)
        for predicate, column in zip(predicates, _columns(table), strict=False)
        for word, cell in enumerate(table.column(column))
        if cell == GAP
    )
    constraint = Gaps(frozenset(parts_of(frames)), gaps=gaps)
    return evolve(example, gold=frames, constraint=constraint), bool(gaps)


def _holds_roles(cells: Sequence[str]) -> bool:
    return GAP in cells or "*" in "".join(cells)


def _marks_predicates(table: Table) -> bool:
    with suppress(InputError):  # It is for `parse` to report.
        return not _UNMARKED.issuperset(tables.checked(table).column(table.layout.predicates))
    return False


def _table_of(example: Example) -> Table:
    """The table that was read, or for a tokenised sentence a new one, as a document of its own."""
    if isinstance(example.source, Table):
        return example.source
    name, words = f"text-{example.location.line}", example.sentence.words
    tags = example.sentence.tags or ["-"] * len(words)
    rows = [[name, "0", str(at), word, tags[at], *"*----*-"] for at, word in enumerate(words)]
    texts = [f"#begin document ({name}); part 000", *map(join_columns, rows), "", "#end document"]
    lines = [(Line(n, texts[n]), cells, False) for n, cells in enumerate([[], *rows, [], []])]
    return tables.gathered(name, lines, CONLL_2012, ReadOptions())


def _columns(table: Table) -> range:
    """Those that hold roles: all before the coreference, or else as many as have brackets."""
    first, width = table.layout.roles, len(table.rows[0].cells)
    assert first is not None
    if table.layout.clusters:
        return range(first, width - 1)
    starred = takewhile(lambda at: _holds_roles(table.column(at)), range(first, width))
    return range(first, first + len(list(starred)))


def _frames(table: Table, predicates: Sequence[int]) -> Frames:
    roles = [_roles(table, column) for column in _columns(table)]
    if len(roles) != len(predicates) and (predicates or any(roles)):
        cause = f"each predicate needs a column of roles, but the sentence has {len(roles)} of "
        cause += f"those, and a sense in column {(table.layout.predicates or 0) + 1} marks "
        raise table.error(table.rows[0].line, f"{cause}{len(predicates)} predicates")
    return tuple(map(Frame, predicates, roles))


def _roles(table: Table, column: int) -> tuple[Role, ...]:
    roles: list[Role] = []
    unclosed: list[int] = []
    for at, (line, cells) in enumerate(table.rows):
        if (cell := cells[column]) in ("*", GAP):
            continue
        if not (match := _CELL.fullmatch(cell)):
            cause = f"expected *, (ARG0*, *) or (ARG0*) in column {column + 1}, found {cell[:40]!r}"
            raise table.error(line, cause)
        for label in match[1].split("(")[1:]:
            unclosed.append(len(roles))
            roles.append(Role(label, at, at))
        for _ in range(match[2].count(")")):
            if not unclosed:
                raise table.error(line, f"column {column + 1} closes a bracket that is not open")
            number = unclosed.pop()
            roles[number] = roles[number]._replace(end=at + 1)
    if unclosed:
        label, start, _ = roles[unclosed[0]]
        cause = f"the bracket ({label[:40]} in column {column + 1} is never closed; end it with *)"
        raise table.error(table.rows[start].line, cause)
    return tuple(roles)

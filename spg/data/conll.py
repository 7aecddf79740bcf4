"""CoNLL-U, CoNLL-U Plus and CoNLL-X. A task says which columns hold its answers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from spg.core.example import Example
from spg.core.format import Block, ReadOptions
from spg.core.prediction import Confidences
from spg.data.conll_rows import NAMES, WIDTH, ConllColumn, ConllRows
from spg.data.reading import TextLocation
from spg.readers.cells import join_columns
from spg.readers.head import Head, Header
from spg.readers.tables import HASH, Layout, Table, TableFormat, has_bare_quote

_ROLES = tuple("words" if name == "FORM" else name.lower() for name in NAMES)
_CONLL_U = Layout(
    "CoNLL-U or CoNLL-X", {role: at for at, role in enumerate(_ROLES)}, WIDTH, is_filled=True
)
_HEADER = Header({name: name for name in (*NAMES, "word", "token", "pos", "tag", "label")})
_DECLARATION = re.compile(r'[ \t"]*#\s*global\.columns\s*=(.*)')
_SENT_ID = re.compile(r"^#[ \t]*sent_id[ \t]*=[ \t]*(\S+)", re.MULTILINE)
_SAID_ONCE = re.compile(r"^# *(global\.\w+|newdoc|newpar|parallel_id)\b.*\n", re.MULTILINE)


class ConllFormat(TableFormat):
    """Subclasses write `parse` with `read_rows`, and `write` with `write_columns`."""

    suffixes: tuple[str, ...] = (".conllu", ".conllup", ".conllx", ".conll")
    layouts = "CoNLL-U, CoNLL-U Plus or CoNLL-X"
    roles: tuple[str, ...] = _ROLES

    def recognises(self, head: Sequence[str]) -> bool:
        # A row with the wrong separator or width counts, to be refused and not read as text.
        return any(
            re.match(r"# *(sent_id|text|global\.columns) *=|[0-9]+\t[^\t]*\t", text)
            or (re.match(r'[ \t"]*[0-9]', text) and _looks_like_cells(text))
            for text in head
        )

    def layout(self, lines: Block, options: ReadOptions) -> Layout:
        """Columns that the user does not name keep their usual roles, if they seem to have them."""
        head = Head(lines, options, _HEADER) if options.columns else None
        if not (head and head.rows):
            return evolve(_CONLL_U, options=options)
        named, first = head.named(required=self.roles), head.rows[0]
        roles = [f"column{at + 1}" for at in range(head.width)]
        if re.fullmatch("1(-[0-9]+)?", first[0]):
            usual = _ROLES if head.width == WIDTH else _ROLES[:1]
            roles[: len(usual)] = [roles[at] if r in named else r for at, r in enumerate(usual)]
        for role, at in named.items():
            roles[at] = role
        if "words" not in roles or (len(first) == 1 and " " in first[0]):
            raise head.error(f"--columns must name the words{head.advice()}")
        return _with_roles(head.fitted(_CONLL_U), f"the columns {options.columns}", roles)

    def declared(self, layout: Layout, comment: Block) -> Layout:
        if layout.options.columns or not (match := _DECLARATION.match(comment.lines[0].text)):
            return layout
        names = re.findall(r'[^\s,;"]+', match[1].lower())
        if not {"id", "form"} <= set(names) or len(set(names)) < len(names):
            cause = "global.columns must name each column once, with ID and FORM among them"
            raise comment.error(comment.location.line, cause)
        return _with_roles(layout, "CoNLL-U Plus", ["words" if n == "form" else n for n in names])

    def read_rows(self, block: Block, options: ReadOptions) -> ConllRows:
        table: Table = block.context
        layout, names = table.layout, NAMES
        if layout.columns is not _CONLL_U.columns:
            names = tuple("FORM" if role == "words" else role.upper() for role in layout.columns)
        if fault := table.fault:
            raise block.error(fault[0], fault[1] + self.naming(block))
        if names != NAMES or layout.heading:
            table = _in_usual_order(table, names)
        while len(table.rows[-1]) == 1:  # Comments at the end of the file.
            table = evolve(table, rows=table.rows[:-1])
        return ConllRows(table.rows, table.words, table.numbers, names, layout=layout.name)

    @staticmethod
    def write_columns(example: Example, columns: Mapping[int, Iterable[str]]) -> str:
        """The sentence as it was read, but for the given columns.

        A new tree outdates the enhanced graph, so DEPS and the empty nodes are then left out.
        """
        source = rows_for(example)
        columns = {**source.predicted, **columns}
        old = list(zip(*source.words, strict=True))
        table = old.copy()
        for column, values in columns.items():
            table[column] = tuple(values)
        if columns:
            table[ConllColumn.MISC] = _misc(table[ConllColumn.MISC], columns, source.confidences)
        others = len(source.rows) - len(source.words)  # Usually these are all above the words.
        kept = source.rows[:others] if source.rows[others] is source.words[0] else source.rows
        tree = slice(ConllColumn.HEAD, ConllColumn.DEPS)
        is_kept = (example.gold is not None or example.constraint) and table[tree] == old[tree]
        if ConllColumn.HEAD in columns and not is_kept:
            if ":" in "".join(table[ConllColumn.DEPS]):  # In CoNLL-X, this column is PHEAD.
                table[ConllColumn.DEPS] = ("_",) * len(source.words)
            kept = [cells for cells in kept if len(cells) == 1 or "." not in cells[0]]
        words = zip(*table, strict=True)
        rows: list[Sequence[str]] = [next(words) if row[0].isdecimal() else row for row in kept]
        rows += words
        if source.names != NAMES:
            written = {*columns, ConllColumn.MISC} if source.confidences else columns
            rows = _as_named(rows, source.names, written)
        return _text(rows)

    @staticmethod
    def with_attributes(example: Example, attributes: Mapping[str, Sequence[Any]]) -> Example:
        """An entity tag goes into MISC, as `NER=B-PER`."""
        rows = rows_for(example)
        columns: dict[int, list[str]] = {
            ConllColumn[name.upper()]: list(map(str, cells))
            for name, cells in attributes.items()
            if name.upper() in NAMES
        }
        if tags := attributes.get("entity"):
            old = (cell.split("|") for cell in rows.column(ConllColumn.MISC))
            kept = ([item for item in items if item != "_" and item[:4] != "NER="] for items in old)
            pairs = zip(kept, tags, strict=True)
            columns[ConllColumn.MISC] = ["|".join([*items, f"NER={tag}"]) for items, tag in pairs]
        return evolve(example, source=evolve(rows, predicted=columns))

    def text(self, example: Example) -> str:
        return rows_for(example).text().rstrip(" ")

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        """Later ranks get a `sent_id` of their own, and do not open the document again."""
        text = super().write_ranked(example, output, rank, log_prob)
        if rank > 1:
            return _SENT_ID.sub(rf"\g<0>-rank{rank}", _SAID_ONCE.sub("", text))
        lines = text.split("\n")  # The names of the columns must stay on the first line.
        return "\n".join(sorted(lines, key=lambda line: not _DECLARATION.match(line)))

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        """They go into MISC, as `Confidence=0.98`, and a companion's as `UposConfidence=1.00`."""
        example = evolve(example, source=evolve(rows_for(example), confidences=confidences))
        return self.write(example, output)

    @staticmethod
    def naming(block: Block) -> str:
        """The sentence's name for an error message, if it has one."""
        for line in block.lines:
            if match := _SENT_ID.match(line.text):
                return f" (sentence {match[1]}, from line {block.lines[0].number})"
        return ""


def _misc(
    cells: Sequence[str], written: Iterable[int], confidences: Confidences
) -> tuple[str, ...]:
    """MISC with these confidences, and without the old ones of the written columns."""
    if not confidences and "Confidence=" not in "".join(cells):
        return tuple(cells)
    names = "", *confidences, *(NAMES[column] for column in written if column < WIDTH)
    old = ("_", *(f"{name.capitalize()}Confidence" for name in names))
    items = [[i for i in cell.split("|") if i.partition("=")[0] not in old] for cell in cells]
    for name, parts in confidences.items():
        for start, value in {part.start: value for part, value in parts.items()}.items():
            items[start].append(f"{name.capitalize()}Confidence={value:.2f}")
    return tuple("|".join(own) or "_" for own in items)


def _usual_first(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*NAMES, *names]))


def _rearranged(cells: Sequence[str], names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    by_name = dict(zip(names, cells, strict=True))
    return [by_name.get(name, "_") for name in wanted]


def _as_named(
    rows: list[Sequence[str]], names: Sequence[str], written: Iterable[int]
) -> list[Sequence[str]]:
    """Rows in the file's own columns, followed by any written ones that it lacked."""
    held = _usual_first(names)
    added = [held[column] for column in sorted(written) if held[column] not in names]

    def extended(text: str) -> str:
        if not HASH.match(text):  # A header row.
            return "\t".join([text, *added])
        return " ".join([text, *added]) if _DECLARATION.match(text) else text

    return [
        _rearranged(cells, held, [*names, *added]) if len(cells) > 1 else [extended(cells[0])]
        for cells in rows
    ]


def _text(rows: list[Sequence[str]]) -> str:
    lines = list(map("\t".join, rows))
    text = "\n".join(lines) + "\n\n"
    # CoNLL-U has no escapes, so a comment keeps a word such as "a,b" from being unquoted.
    if '"' in text and not has_bare_quote(lines) and list(map(join_columns, rows)) != lines:
        at = bool(_DECLARATION.match(text))
        return _text([*rows[:at], ['# quotes = "literal"'], *rows[at:]])
    return text


def _looks_like_cells(text: str) -> bool:
    cells = re.split(r"[\s,;]+", text.replace('"', ""))
    return len(cells) >= WIDTH - 2 and cells.count("_") >= (1 if len(cells) == WIDTH else 2)


def _with_roles(layout: Layout, name: str, roles: Sequence[str]) -> Layout:
    return evolve(
        layout, name=name, columns={r: at for at, r in enumerate(roles)}, width=len(roles)
    )


def _in_usual_order(table: Table, names: Sequence[str]) -> Table:
    """Words without IDs get them, and titles are dropped."""
    wanted, titles = _usual_first(names), [["\t".join(t)] for t in table.layout.heading[:-1]]
    words = {
        id(cells): _rearranged([str(number), *cells], ["ID", *names], wanted)
        for number, cells in enumerate(table.words, 1)
    }
    rows = [
        words.get(id(cells)) or (_rearranged(cells, names, wanted) if cells[1:] else cells)
        for cells in table.rows
        if cells not in titles
    ]
    return evolve(table, rows=rows, words=list(words.values()))


def rows_for(example: Example) -> ConllRows:
    if isinstance(example.source, ConllRows):
        return example.source
    sentence = example.sentence
    tags = sentence.tags or ["_"] * len(sentence)
    words = [
        [str(position), word, "_", tag, *["_"] * 6]
        for position, (word, tag) in enumerate(zip(sentence.words, tags, strict=True), 1)
    ]
    if not isinstance(example.location, TextLocation):
        return ConllRows(words, words, [])
    names = [f"# sent_id = {example.location.sentence}"], [f"# text = {' '.join(sentence.words)}"]
    return ConllRows([*names, *words], words, [])

"""CoNLL-U, CoNLL-U Plus and CoNLL-X. A task says which columns hold its answers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain, compress, islice, repeat
from typing import Any

from attrs import evolve, field, frozen

from spg.core.example import Example
from spg.core.format import MAX_WORDS, Block, Format, Line, ReadOptions, without_scores
from spg.core.prediction import Confidences
from spg.data.columns import (
    is_blank,
    join_columns,
    separator_advice,
    split_columns,
    split_on_blank_lines,
)
from spg.data.prose import layout_of
from spg.data.reading import TextLocation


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


_NAMES = tuple(column.name for column in ConllColumn)
_WIDTH = len(_NAMES)
_HEADER = re.compile(r'[ \t"]*#\s*global\.columns\s*=(.*)')
_SENT_ID = re.compile(r"^#[ \t]*sent_id[ \t]*=[ \t]*(\S+)", re.MULTILINE)
_SAID_ONCE = re.compile(r"^# *(global\.\w+|newdoc|newpar|parallel_id)\b.*\n", re.MULTILINE)
_ROLES = {"words" if name == "FORM" else name.lower(): name for name in _NAMES}
_TITLES = {*_ROLES, "form", "word", "token", "tokens", "pos", "tag", "label"}
"""What a header row calls its columns."""
_REMARK = re.compile(r'[ \t"]*# *(?:[\w.]+ *=|new(?:doc|par)\b)')
"""A comment for certain. In a file without IDs, a row may begin with the word #."""
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")
_LEADING_ID = re.compile(r'[ \t"]*([0-9]{1,9})([-.][0-9]+)?')
_COMMENT = re.compile(r'[ \t"]*#')
_QUOTED_CELL = re.compile(r'"[^\t]*"')
_MAX_LINES = 4 * MAX_WORDS
_IDS = [str(number) for number in range(1, MAX_WORDS + 1)]
_ROW_STARTS = [f"{number}\t" for number in _IDS]


class _PlusBlock(Block):
    """A sentence whose columns are named, by `global.columns` or by `--columns`."""

    names: tuple[str, ...]
    header: Sequence[str] = ()


@frozen
class ConllRows:
    """One sentence. `rows` holds the cells of every line, and `words` those that are words.

    Comments, multiword tokens and empty nodes are in `rows` only. `numbers` are the words' lines.
    Cells are in the order of `ConllColumn`, with `_` for a column that the file lacks. Any others
    follow them. `names` are the file's own columns. `confidences` are to be written into MISC.
    """

    rows: list[list[str]]
    words: list[list[str]]
    numbers: list[int]
    names: tuple[str, ...] = _NAMES
    confidences: Confidences = field(factory=dict)

    def column(self, column: int) -> list[str]:
        return [cells[column] for cells in self.words]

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

    def comment(self, key: str) -> str | None:
        """The value of a comment such as `# text = Hello`; empty for one such as `# newpar`."""
        for cells in self.rows:
            name, _, value = cells[0].removeprefix("#").partition("=")
            if len(cells) == 1 and name.split() in ([key], [key, "id"]):
                return value.strip()
        return None


class ConllFormat(Format):
    """Subclasses write `parse` with `read_rows`, and `write` with `write_columns`."""

    suffixes: tuple[str, ...] = (".conllu", ".conllup", ".conllx", ".conll")
    layouts = "CoNLL-U, CoNLL-U Plus or CoNLL-X"
    roles = tuple(_ROLES)

    def recognises(self, head: Sequence[str]) -> bool:
        # A row with the wrong separator or width counts, to be refused and not read as text.
        return any(
            re.match(r"# *(sent_id|text|global\.columns) *=|[0-9]+\t[^\t]*\t", text)
            or (_LEADING_ID.match(text) and _looks_like_cells(text))
            for text in head
        )

    def outweighs_text(self, head: Sequence[str]) -> bool:
        return self.recognises(head) and bool(_HEADER.match(head[0]) or layout_of(head))

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        if not options.columns:
            yield from self._split_by_ids(path, lines, options, _NAMES)
            return
        names, header, lines = _named_by_user(path, iter(lines), options)
        if "ID" in names:
            blocks = self._split_by_ids(path, lines, options, names)
        else:
            blocks = split_on_blank_lines(path, lines, options)
        for block in blocks:
            yield _block(path, block.lines, names, header)
            header = []

    def _split_by_ids(
        self, path: str, lines: Iterable[Line], options: ReadOptions, names: tuple[str, ...]
    ) -> Iterator[Block]:
        """IDs decide where a sentence ends: editing adds blank lines, and joining drops them."""
        block: list[Line] = []
        words, gap, id_column = 0, False, names.index("ID")
        for line in lines:
            text = line.text
            if id_column and not _HEADER.match(text):
                text = "\t".join(split_columns(text, options)[id_column:]) or text
            if not gap and 0 <= words < MAX_WORDS and text.startswith(_ROW_STARTS[words]):
                words += 1
                block.append(line)
                continue
            if not text or is_blank(text, options):
                gap = True
                continue
            if "global.columns" in text and not options.columns and (header := _HEADER.match(text)):
                if words:
                    yield _block(path, block, names)
                    block, words = [], 0
                names = _column_names(header[1], Block(path, [line]))
                id_column = names.index("ID")
            if not words and text[0] == "#" and len(block) < _MAX_LINES:
                block.append(line)
                gap = False
                continue
            match = _LEADING_ID.match(text)
            if words and _starts_sentence(text, match, words, gap):
                yield _block(path, block, names)
                block, words = [], 0
            if match and not match[2]:
                words = int(match[1])
            elif not match and not words and not _COMMENT.match(text):
                words = -1  # Not a row. It is refused with the lines up to the next sentence.
            gap = False
            if len(block) < _MAX_LINES:
                block.append(line)
        if words or not all(_COMMENT.match(line.text) for line in block):
            yield _block(path, block, names)

    def read_rows(self, block: Block, options: ReadOptions) -> ConllRows:
        names, header = (
            (block.names, block.header) if isinstance(block, _PlusBlock) else (_NAMES, ())
        )
        is_usual = names == _NAMES and options.separator == "auto" and not header
        if is_usual and (plain := _plain_rows(block)):
            return plain
        unquote = not _has_bare_quote(line.text for line in block.lines)
        has_ids = "ID" in names
        held = names if has_ids else ("ID", *names)
        id_column = held.index("ID")
        rows: list[list[str]] = [["\t".join(header)]] if header else []
        words: list[list[str]] = []
        numbers = []
        for number, text in block.lines:
            cells, next_id = split_columns(text, options, unquote=unquote), str(len(words) + 1)
            own = cells if has_ids or _REMARK.match(text) else [next_id, *cells]
            if len(own) == len(held) and own[id_column] == next_id and all(own):
                words.append(cells := own)
                numbers.append(number)
            elif _COMMENT.match(text):
                cells = [_comment(text, cells, options)]
            elif cause := _fault(text, cells, names, len(words) + 1, options):
                raise block.error(number, cause + self.naming(block))
            if names != _NAMES and len(cells) > 1:
                cells[:] = _rearranged(cells, held, _usual_first(names))
            rows.append(cells)
        if not words:
            raise block.error(block.lines[0].number, "the sentence has no words")
        return ConllRows(rows, words, numbers, names)

    def write_columns(self, example: Example, columns: Mapping[int, Iterable[str]]) -> str:
        """The sentence as it was read, but for the given columns.

        A new tree outdates the enhanced graph, so DEPS and the empty nodes are then left out.
        """
        source = example.source if isinstance(example.source, ConllRows) else _rows_for(example)
        old = list(zip(*source.words, strict=True))
        table = old.copy()
        for column, values in columns.items():
            table[column] = tuple(values)
        if columns:
            table[ConllColumn.MISC] = _misc(table[ConllColumn.MISC], columns, source.confidences)
        kept = source.rows
        tree = slice(ConllColumn.HEAD, ConllColumn.DEPS)
        if ConllColumn.HEAD in columns and (example.gold is None or table[tree] != old[tree]):
            if ":" in "".join(table[ConllColumn.DEPS]):  # In CoNLL-X, this column is PHEAD.
                table[ConllColumn.DEPS] = ("_",) * len(source.words)
            kept = [cells for cells in kept if len(cells) == 1 or "." not in cells[0]]
        rows: list[Sequence[str]] = list(zip(*table, strict=True))
        others = len(kept) - len(rows)
        if kept[others] is source.words[0]:
            rows[:0] = kept[:others]
        else:
            remaining = iter(rows)
            rows = [next(remaining) if cells[0].isdecimal() else cells for cells in kept]
        if source.names != _NAMES:
            written = {*columns, ConllColumn.MISC} if source.confidences else columns
            rows = _as_named(rows, source.names, written)
        return _text(rows)

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        """Later ranks get a `sent_id` of their own, and do not open the document again."""
        text = super().write_ranked(example, output, rank, log_prob)
        if rank > 1:
            return _SENT_ID.sub(rf"\g<0>-rank{rank}", _SAID_ONCE.sub("", text))
        lines = text.split("\n")  # The names of the columns must stay on the first line.
        return "\n".join(sorted(lines, key=lambda line: not _HEADER.match(line)))

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        """They go into MISC, as `Confidence=0.98`, and a companion's as `UposConfidence=1.00`."""
        source = example.source if isinstance(example.source, ConllRows) else _rows_for(example)
        example = evolve(example, source=evolve(source, confidences=confidences))
        return without_scores(self.write(example, output))

    @staticmethod
    def naming(block: Block) -> str:
        """The sentence's name for an error message, if it has one."""
        for line in block.lines:
            if match := _SENT_ID.match(line.text):
                return f" (sentence {match[1]}, from line {block.lines[0].number})"
        return ""


def plain_conllu(example: Example, columns: Mapping[Any, Sequence[str]]) -> str:
    """A sentence of any format as CoNLL-U, with these columns."""
    source = _rows_for(example)
    for column, values in columns.items():
        for cells, value in zip(source.words, values, strict=True):
            cells[column] = value
    return _text(list(source.rows))


def _column_names(text: str, header: Block) -> tuple[str, ...]:
    names = tuple(re.findall(r'[^\s,;"]+', text.upper()))
    if not {"ID", "FORM"} <= set(names) or len(set(names)) < len(names):
        cause = "global.columns must name each column once, with ID and FORM among them"
        raise header.error(header.location.line, cause)
    return names


def _named_by_user(
    path: str, lines: Iterator[Line], options: ReadOptions
) -> tuple[tuple[str, ...], list[str], Iterator[Line]]:
    """The names that `--columns` gives, any header row, and the lines but for it and its title."""
    head, places = list(islice(lines, _MAX_LINES)), options.named()
    filled = (line for line in head if not is_blank(line.text, options))
    rows = (line for line in filled if not _COMMENT.match(line.text))
    table = {line: split_columns(line.text, options) for line in islice(rows, 5)}
    if not table:
        return _NAMES, [], chain(head, lines)
    titles = {place.lower() for place in places.values() if isinstance(place, str)}

    def is_header(line: Line) -> bool:
        cells = {cell.lower() for cell in table[line]}
        return titles <= cells if titles else len(cells & _TITLES) > 1

    top = next(filter(is_header, table), None)
    header = table[top] if top else []
    first = next((line for line in table if not top or line.number > top.number), min(table))
    cells, error = table[first], Block(path, [first]).error
    names = dict(enumerate(f"COLUMN{number}" for number in range(1, len(cells) + 1)))
    if re.fullmatch("1(-[0-9]+)?", cells[0]):
        usual = _NAMES if len(cells) == _WIDTH else ("ID",)
        named = {_ROLES[role] for role in places}
        names |= {column: name for column, name in enumerate(usual) if name not in named}
    columns = {title.lower(): column for column, title in enumerate(header)}
    for role, place in places.items():
        column = columns.get(place.lower(), len(cells)) if isinstance(place, str) else place
        if not -len(cells) <= column < len(cells) or (len(cells) == 1 and " " in cells[0]):
            cause = f"--columns finds no column for {role} among the {len(cells)} of this row"
            raise error(first.number, cause + separator_advice(first.text, len(cells) + 1))
        names[column % len(cells)] = _ROLES[role]
    if not {"FORM", *map(_ROLES.get, places)} <= set(names.values()):
        raise error(first.number, "--columns must name the words, and no column twice")
    if top:
        rest = chain((line for line in head if line.number > top.number), lines)
        return tuple(names.values()), header, (line for line in rest if line.text != top.text)
    return tuple(names.values()), header, chain(head, lines)


def _block(
    path: str, lines: Sequence[Line], names: tuple[str, ...], header: Sequence[str] = ()
) -> Block:
    if names == _NAMES and not header:
        return Block(path, lines)
    block = _PlusBlock(path, lines)
    block.names, block.header = names, header
    return block


def _misc(
    cells: Sequence[str], written: Iterable[int], confidences: Confidences
) -> tuple[str, ...]:
    """MISC with these confidences, and without the old ones of the written columns."""
    if not confidences and "Confidence=" not in "".join(cells):
        return tuple(cells)
    names = "", *confidences, *(_NAMES[column] for column in written if column < _WIDTH)
    old = ("_", *(f"{name.capitalize()}Confidence" for name in names))
    items = [[i for i in cell.split("|") if i.partition("=")[0] not in old] for cell in cells]
    for name, parts in confidences.items():
        for start, value in {part.start: value for part, value in parts.items()}.items():
            items[start].append(f"{name.capitalize()}Confidence={value:.2f}")
    return tuple("|".join(own) or "_" for own in items)


def _usual_first(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*_NAMES, *names]))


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
        if not _COMMENT.match(text):  # A header row.
            return "\t".join([text, *added])
        return " ".join([text, *added]) if _HEADER.match(text) else text

    return [
        _rearranged(cells, held, [*names, *added]) if len(cells) > 1 else [extended(cells[0])]
        for cells in rows
    ]


def _has_bare_quote(lines: Iterable[str]) -> bool:
    """A spreadsheet would have put such a comment in quotes, so the sentence's quotes are text."""
    return any(line[0] == "#" and '"' in line.partition("\t")[0] for line in lines)


def _text(rows: list[Sequence[str]]) -> str:
    lines = list(map("\t".join, rows))
    text = "\n".join(lines) + "\n\n"
    # CoNLL-U has no escapes, so a comment keeps a word such as "a,b" from being unquoted.
    if '"' in text and not _has_bare_quote(lines) and list(map(join_columns, rows)) != lines:
        at = bool(_HEADER.match(text))
        return _text([*rows[:at], ['# quotes = "literal"'], *rows[at:]])
    return text


def _plain_rows(block: Block) -> ConllRows | None:
    """A quick way to read the usual sentence: comments, then rows with nothing to mend."""
    numbers, texts = zip(*block.lines, strict=True)
    comments = []
    for text in texts:
        if text[:1] != "#":
            break
        comments.append([text.rstrip("\t")])
    numbers, texts = numbers[len(comments) :], texts[len(comments) :]
    joined = "\t".join(texts)
    if " " in joined or _QUOTED_CELL.search(joined):
        return None
    rows = words = list(map(str.split, texts, repeat("\t")))
    if set(map(len, rows)) != {_WIDTH} or not all(map(all, rows)):
        return None
    if rows[-1][0] != str(len(rows)):
        is_word = [not _NOT_A_WORD.fullmatch(cells[0]) for cells in rows]
        words, numbers = list(compress(rows, is_word)), tuple(compress(numbers, is_word))
    if not words or [cells[0] for cells in words] != _IDS[: len(words)]:
        return None
    return ConllRows(comments + rows, words, list(numbers))


def _looks_like_cells(text: str) -> bool:
    cells = re.split(r"[\s,;]+", text.replace('"', ""))
    return len(cells) >= _WIDTH - 2 and cells.count("_") >= (1 if len(cells) == _WIDTH else 2)


def _starts_sentence(text: str, match: re.Match[str] | None, words: int, gap: bool) -> bool:
    if match is None:
        return gap or bool(_COMMENT.match(text))
    first, suffix = int(match[1]), match[2] or ""
    if suffix.startswith("."):
        return first == 0
    return first == 1 or (gap and first != words + 1)


def _comment(text: str, cells: list[str], options: ReadOptions) -> str:
    if text.startswith("#") and options.separator in ("auto", "spaces"):
        return text.rstrip("\t")
    if options.separator == "spaces":
        return text.lstrip(' \t"')
    delimiter = {"comma": ",", "semicolon": ";"}.get(options.separator, "\t")
    return delimiter.join(cells).lstrip(' \t"')


def _fault(
    text: str, cells: list[str], names: Sequence[str], expected: int, options: ReadOptions
) -> str | None:
    """Why a line is neither the next word, a multiword token nor an empty node."""
    if len(cells) != (width := len(names)):
        if options.separator != "auto":
            return f"expected {width} columns, found {len(cells)}"
        advice = separator_advice(text, width) if len(cells) < width else ""
        if not advice and not options.columns and 1 < len(cells) < width - 1:
            advice = "; other columns can be named, as in --columns words=2,upos=3"
        return f"expected {width} tab-separated columns, found {len(cells)}{advice}"
    if "" in cells:
        return f"{names[cells.index('')]} is empty; write _ for a missing value"
    if _NOT_A_WORD.fullmatch(found := cells[names.index("ID")]):
        return None
    dated = re.search(r"[0-9][-/. ]+[^\W\d]{3}|[^\W\d]{3}[-/. ]+[0-9]|[0-9][-/.][0-9]", found)
    advice = "; a spreadsheet may have turned a range such as 3-4 into a date" if dated else ""
    return f"expected ID {expected}, found {found[:40]!r}{advice}"


def _rows_for(example: Example) -> ConllRows:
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

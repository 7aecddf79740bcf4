"""CoNLL-U, CoNLL-U Plus and CoNLL-X. A task says which columns hold its answers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, repeat
from typing import Any

from attrs import evolve

from spg.core.example import Example
from spg.core.format import MAX_WORDS, Block, Format, Line, ReadOptions, without_scores
from spg.core.prediction import Confidences
from spg.data.columns import join_columns, separator_advice, split_columns
from spg.data.conll_blocks import COMMENT, HEADER, LEADING_ID, ROLES, conll_blocks
from spg.data.conll_rows import NAMES, WIDTH, ConllColumn, ConllRows
from spg.data.reading import TextLocation

_SENT_ID = re.compile(r"^#[ \t]*sent_id[ \t]*=[ \t]*(\S+)", re.MULTILINE)
_SAID_ONCE = re.compile(r"^# *(global\.\w+|newdoc|newpar|parallel_id)\b.*\n", re.MULTILINE)
_REMARK = re.compile(r'[ \t"]*# *(?:[\w.]+ *=|new(?:doc|par)\b)')
"""A comment for certain. In a file without IDs, a row may begin with the word #."""
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")
_QUOTED_CELL = re.compile(r'"[^\t]*"')
_IDS = [str(number) for number in range(1, MAX_WORDS + 1)]


class ConllFormat(Format):
    """Subclasses write `parse` with `read_rows`, and `write` with `write_columns`."""

    suffixes: tuple[str, ...] = (".conllu", ".conllup", ".conllx", ".conll")
    layouts = "CoNLL-U, CoNLL-U Plus or CoNLL-X"
    roles = tuple(ROLES)

    def recognises(self, head: Sequence[str]) -> bool:
        # A row with the wrong separator or width counts, to be refused and not read as text.
        return any(
            re.match(r"# *(sent_id|text|global\.columns) *=|[0-9]+\t[^\t]*\t", text)
            or (LEADING_ID.match(text) and _looks_like_cells(text))
            for text in head
        )

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        return conll_blocks(path, lines, options)

    def read_rows(self, block: Block, options: ReadOptions) -> ConllRows:
        names, header = block.context or (NAMES, ())
        is_usual = names == NAMES and options.separator == "auto" and not header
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
            elif COMMENT.match(text):
                cells = [_comment(text, cells, options)]
            elif cause := _fault(text, cells, names, len(words) + 1, options):
                raise block.error(number, cause + self.naming(block))
            if names != NAMES and len(cells) > 1:
                cells[:] = _rearranged(cells, held, _usual_first(names))
            rows.append(cells)
        if not words:
            raise block.error(block.lines[0].number, "the sentence has no words")
        return ConllRows(rows, words, numbers, names)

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
        kept = source.rows
        tree = slice(ConllColumn.HEAD, ConllColumn.DEPS)
        if ConllColumn.HEAD in columns and (example.gold is None or table[tree] != old[tree]):
            if ":" in "".join(table[ConllColumn.DEPS]):  # In CoNLL-X, this column is PHEAD.
                table[ConllColumn.DEPS] = ("_",) * len(source.words)
            kept = [cells for cells in kept if len(cells) == 1 or "." not in cells[0]]
        words = zip(*table, strict=True)
        rows: list[Sequence[str]] = [next(words) if row[0].isdecimal() else row for row in kept]
        if source.names != NAMES:
            written = {*columns, ConllColumn.MISC} if source.confidences else columns
            rows = _as_named(rows, source.names, written)
        return _text(rows)

    def text(self, example: Example) -> str:
        return rows_for(example).text().rstrip(" ")

    def write_ranked(self, example: Example, output: Any, rank: int, log_prob: float) -> str:
        """Later ranks get a `sent_id` of their own, and do not open the document again."""
        text = super().write_ranked(example, output, rank, log_prob)
        if rank > 1:
            return _SENT_ID.sub(rf"\g<0>-rank{rank}", _SAID_ONCE.sub("", text))
        lines = text.split("\n")  # The names of the columns must stay on the first line.
        return "\n".join(sorted(lines, key=lambda line: not HEADER.match(line)))

    def write_confident(self, example: Example, output: Any, confidences: Confidences) -> str:
        """They go into MISC, as `Confidence=0.98`, and a companion's as `UposConfidence=1.00`."""
        example = evolve(example, source=evolve(rows_for(example), confidences=confidences))
        return without_scores(self.write(example, output))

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
        if not COMMENT.match(text):  # A header row.
            return "\t".join([text, *added])
        return " ".join([text, *added]) if HEADER.match(text) else text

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
        at = bool(HEADER.match(text))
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
    if set(map(len, rows)) != {WIDTH} or not all(map(all, rows)):
        return None
    if rows[-1][0] != str(len(rows)):
        is_word = [not _NOT_A_WORD.fullmatch(cells[0]) for cells in rows]
        words, numbers = list(compress(rows, is_word)), tuple(compress(numbers, is_word))
    if not words or [cells[0] for cells in words] != _IDS[: len(words)]:
        return None
    return ConllRows(comments + rows, words, list(numbers))


def _looks_like_cells(text: str) -> bool:
    cells = re.split(r"[\s,;]+", text.replace('"', ""))
    return len(cells) >= WIDTH - 2 and cells.count("_") >= (1 if len(cells) == WIDTH else 2)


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

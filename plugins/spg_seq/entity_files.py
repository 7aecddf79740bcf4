"""Column files with a word on each line and its entity tag, read without loss."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from attrs import frozen

from spg import MAX_WORDS, Block, Example, Format, Line, ReadOptions, Sentence
from spg.data import split_columns
from spg_seq.layout import Layout, find_layout, word_id, word_lines
from spg_seq.schemes import Entity, Scheme, decode, encode, is_tag

_HEAD_LINES = 10_000
_MAX_LINES = 4 * MAX_WORDS
_TAG_AFTER_MARK = re.compile(r'([,;])"?(?:O|[BIESLU]-[^\s,;"]+)"?(?:[,;]|$)')


class LaidOutBlock(Block):
    layout: Layout


@frozen
class Rows:
    """One sentence as it was read: the cells of its words, among its other lines as text."""

    lines: list[list[str] | str]
    layout: Layout

    def tags(self) -> list[str]:
        column = self.layout.entity
        return [] if column is None else [c[column] for c in self.lines if isinstance(c, list)]


class EntityFormat(Format):
    """Columns count from 0, and are detected if they are None. So is the scheme to write."""

    suffixes = (".iob2", ".iob", ".bio", ".bioes", ".conll", ".tsv", ".txt", ".csv")

    def __init__(
        self, word: int | None = None, entity: int | None = None, scheme: Scheme | None = None
    ) -> None:
        self.word, self.entity, self.scheme = word, entity, scheme

    def recognises(self, head: Sequence[str]) -> bool:
        if any(re.match(r'[ \t"]*(-DOCSTART-|# sent_id *=)', text) for text in head):
            return True
        texts = word_lines(head)
        rows = [text.split() for text in texts]
        delimited = sum(
            "\t" in text.strip() or bool(_TAG_AFTER_MARK.search(text)) for text in texts
        )
        # Text may hold an "O" or a "B-12", but not in the same place on line after line.
        places = Counter(
            (len(row), column)
            for row in rows
            for column in range(1, len(row))
            if _surely_tag(row[column])
        )
        aligned = max(places.values(), default=0)
        return (
            all(len(row) == 1 for row in rows)
            or 2 * delimited > len(rows)
            or 2 * aligned > max(len(rows), 2)
        )

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        lines = iter(lines)
        head = list(islice(lines, _HEAD_LINES))
        layout = find_layout([line.text for line in head], options, self.word, self.entity)
        for group in _sentences(chain(head, lines), layout):
            block = LaidOutBlock(path, group)
            block.layout = layout
            yield block

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        assert isinstance(block, LaidOutBlock)
        layout = block.layout
        lines: list[list[str] | str] = []
        words: list[str] = []
        location, last_word = block.location, -1
        for number, text in block.lines:
            cells = split_columns(text, layout.options)
            kind = layout.kind(text, cells, within_sentence=number == last_word + 1)
            if kind != "word":
                lines.append(_verbatim(text, cells, layout) + "\n" * (kind == "document"))
                continue
            if cause := _fault(text, cells, len(words), layout, gold):
                raise block.error(number, cause)
            if not words:
                location = location._replace(line=number)
            lines.append(cells)
            words.append(cells[layout.word])
            last_word = number
        if len(block.lines) >= _MAX_LINES and len(words) <= MAX_WORDS:
            raise block.error(location.line, f"the sentence has {_MAX_LINES:,} lines or more")
        rows = Rows(lines, layout)
        return Example(Sentence(words), decode(rows.tags()) if gold else None, location, rows)

    def write(self, example: Example, output: Iterable[Entity]) -> str:
        rows = example.source
        if not isinstance(rows, Rows):
            rows = Rows([[word] for word in example.sentence.words], Layout(ReadOptions()))
        layout = rows.layout
        tags = iter(encode(output, len(example.sentence), self.scheme or layout.scheme or "iob2"))
        texts = []
        for line in rows.lines:
            if isinstance(line, list):
                column = layout.width if layout.entity is None else layout.entity
                line = _delimiter(layout).join([*line[:column], next(tags), *line[column + 1 :]])
            texts.append(line)
        last = max(number for number, line in enumerate(rows.lines) if isinstance(line, list))
        if last + 1 < len(texts) and texts[last + 1].lstrip().startswith(("#", "-DOCSTART-")):
            texts.insert(last + 1, "")
        return "\n".join(texts).rstrip("\n") + "\n\n"


def _surely_tag(word: str) -> bool:
    return is_tag(word) and word != "I"


def _sentences(lines: Iterable[Line], layout: Layout) -> Iterator[list[Line]]:
    """Comments and document marks go with the next sentence, or at the very end with the last.

    Where words are numbered, the numbers decide, since editing adds blank lines and joining drops
    them.
    """
    sentence: list[Line] = []
    waiting: list[Line] = []
    gap, previous = True, None
    for line in lines:
        cells = split_columns(line.text, layout.options)
        kind = layout.kind(line.text, cells, within_sentence=not gap)
        if kind == "word":
            if layout.first_id is not None and (number := word_id(cells[0])) is not None:
                gap = number == layout.first_id or (gap and number - 1 != previous)
                previous = number
            if gap and sentence:
                yield sentence
                sentence = []
            sentence += [*waiting, line][: _MAX_LINES - len(sentence)]
            waiting, gap = [], False
        elif kind != "blank" and len(waiting) < _MAX_LINES:
            waiting.append(line)
        gap = gap or kind not in ("word", "extra")
    if sentence:
        yield sentence + waiting


def _fault(text: str, cells: list[str], position: int, layout: Layout, gold: bool) -> str | None:
    if layout.entity is None and (mark := _TAG_AFTER_MARK.search(text)) and "\t" not in text:
        name = "comma" if mark[1] == "," else "semicolon"
        if layout.options.separator != name:
            return f"if {name}s separate the columns, pass --separator {name}"
    if layout.word >= layout.width:
        return f"--word-column is {layout.word + 1}, but there are {layout.width} columns"
    if len(cells) != layout.width and not _only_notes_differ(cells, layout):
        cause = f"expected {layout.width} columns as in most lines, found {len(cells)}"
        if layout.options.separator == "auto" and len(text.split()) == layout.width:
            return f"{cause}; if spaces separate the columns, pass --separator spaces"
        return cause
    if layout.first_id is not None and word_id(cells[0]) != layout.first_id + position:
        return f"expected ID {layout.first_id + position}, found {cells[0][:40]!r}"
    if not cells[layout.word]:
        return "the word is empty"
    if gold and layout.entity is None:
        return "no column holds entity tags, such as O and B-PER; --entity-column can name one"
    if gold and layout.entity is not None and not is_tag(tag := cells[layout.entity]):
        return f"expected an entity tag, such as O or B-PER, found {tag[:40]!r}"
    return None


def _only_notes_differ(cells: list[str], layout: Layout) -> bool:
    """Cells after the tag may be empty, and then leave no trace."""
    if layout.entity is None or layout.options.separator == "spaces":
        return False
    needed = max(layout.word, layout.entity) + 1
    return needed <= len(cells) and (needed < layout.width or layout.first_id is not None)


def _delimiter(layout: Layout) -> str:
    return " " if layout.options.separator == "spaces" and layout.width > 1 else "\t"


def _verbatim(text: str, cells: list[str], layout: Layout) -> str:
    """A line that is not a word, less what a spreadsheet added."""
    if layout.options.separator == "spaces":
        return text.strip(" \t")
    mark = {"comma": ",", "semicolon": ";"}.get(layout.options.separator)
    return (mark if mark and cells[0].startswith("#") else "\t").join(cells)

"""Files with a row of cells for each word, read without loss."""

import re
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from spg import MAX_WORDS, Block, Example, InputError, Line, ReadOptions, Sentence
from spg.data import join_columns
from spg_seq.detection import bar_of, find_layout
from spg_seq.layout import LAYOUTS, NEW_SENTENCE, Kind, Layout, cell_at, word_lines
from spg_seq.schemes import GAPS, Entity, Scheme, decode, tag_fault, with_gold

_MAX_LINES = 4 * MAX_WORDS
_ABOUT_OLD_OUTPUT = re.compile(r'"?# (confidence = \[|rank = [0-9]+$|log_prob = )')


@frozen
class Rows:
    """One sentence as it was read: the cells of its words, among its other lines as text."""

    lines: list[list[str] | str]
    layout: Layout

    def tags(self) -> list[str]:
        return [self.layout.spelling.read(cell) or "O" for cell in self._cells()]

    def annotated(self, example: Example, keep: bool = False) -> Example:
        cells = self._cells() or [GAPS[0]] * len(example.sentence)
        gaps = {word for word, cell in enumerate(cells) if cell in GAPS or not cell}
        for cell in cells if keep else ():  # Gold was checked line by line.
            if cell and cell not in GAPS and (cause := tag_fault(cell, self.layout.spelling)):
                raise InputError(example.location, cause)
        return with_gold(example, decode(self.tags()), gaps, keep)

    def _cells(self) -> list[str]:
        rows = (cells for cells in self.lines if isinstance(cells, list))
        return [] if (column := self.layout.entity) is None else [cells[column] for cells in rows]

    def write(self, example: Example, output: Iterable[Entity], scheme: Scheme | None) -> str:
        layout = self.layout
        tags = iter(layout.spelling.tags(output, len(example.sentence), scheme or layout.scheme))
        column = layout.width if layout.entity is None else layout.entity
        mark = layout.bar or " " * (layout.spaced and layout.width > 1)
        may_have_spaces = not mark or (column >= layout.width - 1 and not layout.spelling.bare)
        texts = []
        for line in self.lines:
            if isinstance(line, list):
                if " " in (tag := next(tags)) and (layout.bar or not may_have_spaces):
                    cause = f"the tag {tag!r} has a space, so the columns need tabs between them"
                    raise InputError(example.location, cause)
                cells = [*line[:column], tag, *line[column + 1 :]]
                line = mark.join(cells) if mark else join_columns(cells)
            texts.append(line)
        places = [number for number, line in enumerate(self.lines) if isinstance(line, list)]
        start, end = places[0], places[-1] + 1
        if layout.bar:
            texts[start:end] = [" ".join(texts[start:end])]
        elif end < len(texts) and texts[end].lstrip().startswith(("#", "-DOCSTART-")):
            texts.insert(end, "")
        return "\n".join(texts).rstrip("\n") + ("\n" if layout.bar else "\n\n")


def parse_rows(block: Block, gold: bool) -> Example:
    (layout, kinds), location = block.context, block.location
    if not gold and (layout.entity or 0) >= layout.width:
        layout = evolve(layout, entity=None)
    lines: list[list[str] | str] = []
    words: list[str] = []
    for (number, text), kind in zip(block.lines, kinds, strict=True):
        cells = layout.cells(text)
        if kind == "word":
            if cause := _fault(text, cells, len(words), layout, gold):
                raise block.error(number, cause)
            if not words:
                location = location._replace(line=number)
            lines.append(cells)
            words.append(cells[layout.word])
        elif not _ABOUT_OLD_OUTPUT.match(text.strip()):
            if layout.entity is None and [cells] == layout.heading[-1:]:
                cells = [*cells, "entity"]
                text = " ".join(cells)
            lines.append(_verbatim(text, cells, layout) + "\n" * (kind == "document"))
    if len(block.lines) >= _MAX_LINES and len(words) <= MAX_WORDS:
        raise block.error(location.line, f"the sentence has {_MAX_LINES:,} lines or more")
    rows = Rows(lines, layout)
    example = Example(Sentence(words), None, location, rows)
    return rows.annotated(example) if gold else example


def split_rows(
    head: Block, lines: Iterable[Line], options: ReadOptions, scheme: Scheme | None
) -> Iterator[Block]:
    texts = word_lines(text for _, text in head.lines)
    if bar := bar_of(texts):
        if len(texts) > 1 and all(len(text.split()) == 1 for text in texts):
            cause = f"each line has one word; put tabs for {bar!r}, or a whole sentence on a line"
            raise head.error(head.location.line, cause)
        head, lines = Block(head.path, list(_unfolded(head.lines))), _unfolded(lines)
    layout = find_layout(head, options, scheme, bar)
    for group in _sentences(lines, layout):
        own, kinds = zip(*group, strict=True)
        yield Block(head.path, own, (layout, kinds))


def _unfolded(lines: Iterable[Line]) -> Iterator[Line]:
    """A sentence on each line becomes a word on each line."""
    for number, text in lines:
        for part in [text] if text.startswith("# ") else [*text.split(), ""]:
            yield Line(number, part)


def _sentences(lines: Iterable[Line], layout: Layout) -> Iterator[list[tuple[Line, Kind]]]:
    """Comments and document marks go with the next sentence, or at the very end with the last.

    Where words are numbered, the numbers decide, since editing adds blank lines and joining drops
    them.
    """
    sentence: list[tuple[Line, Kind]] = []
    waiting: list[tuple[Line, Kind]] = []
    gap, previous, sentence_id = True, None, ""
    for line in lines:
        cells = layout.cells(line.text)
        kind = layout.kind(line.text, cells, within_sentence=not gap)
        if kind == "word":
            if (number := layout.word_id(cells)) is not None:
                gap = number == layout.first_id or (gap and number - 1 != previous)
                previous = number
            if layout.sentence_ids is not None and (name := cell_at(cells, layout.sentence_ids)):
                gap, sentence_id = gap or name != sentence_id, name
            if gap and sentence:
                yield sentence
                sentence = []
            sentence += [*waiting, (line, kind)][: _MAX_LINES - len(sentence)]
            waiting, gap = [], False
            continue
        if kind != "blank" and len(waiting) < _MAX_LINES:
            waiting.append((line, kind))
        gap = gap or kind not in ("comment", "extra") or bool(NEW_SENTENCE.match(line.text))
    if sentence:
        yield sentence + waiting


def _fault(text: str, cells: list[str], position: int, layout: Layout, gold: bool) -> str | None:
    if len(cells) != layout.width and not _only_notes_differ(cells, layout):
        cause = f"expected {layout.width} columns as in most lines, found {len(cells)}"
        if layout.options.separator == "auto" and len(text.split()) == layout.width:
            return f"{cause}; if spaces separate the columns, pass --separator spaces"
        return cause
    if layout.word_ids is not None and layout.word_id(cells) != layout.first_id + position:
        return f"expected ID {layout.first_id + position}, found {cells[layout.word_ids][:40]!r}"
    if not cells[layout.word]:
        return "the word is empty"
    if not gold:
        return None
    if layout.entity is None:
        return (
            "no column holds entity tags, such as O and B-PER; name one, as in "
            f"--columns entities=2, or give {LAYOUTS}"
        )
    if layout.entity >= layout.width:
        return (
            f"the tags are to be in column {layout.entity + 1}, but there are {layout.width} "
            "columns; name another, such as the last with --columns entities=-1"
        )
    return tag_fault(cells[layout.entity], layout.spelling)


def _only_notes_differ(cells: list[str], layout: Layout) -> bool:
    """Cells after the tag may be empty, and then leave no trace."""
    if layout.entity is None or layout.spaced:
        return False
    needed = max(layout.word, layout.entity) + 1
    return needed <= len(cells) and (needed < layout.width or layout.word_ids is not None)


def _verbatim(text: str, cells: list[str], layout: Layout) -> str:
    """A line that is not a word, less what a spreadsheet added."""
    if layout.spaced:
        return text.strip(" \t")
    mark = {"comma": ",", "semicolon": ";"}.get(layout.options.separator)
    return (mark if mark and cells[0].startswith("#") else "\t").join(cells)

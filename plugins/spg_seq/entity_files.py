"""Column files with a word on each line and its entity tag, read without loss."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from attrs import evolve, frozen

from spg import MAX_WORDS, Block, Example, Format, Line, ReadOptions, Sentence, SpgError
from spg.data import join_columns
from spg_seq.detection import find_layout, has_columns
from spg_seq.layout import NEW_SENTENCE, Kind, Layout, cell_at
from spg_seq.schemes import Entity, Scheme, decode, encode, is_nested

_HEAD_LINES = 10_000
_MAX_LINES = 4 * MAX_WORDS


class LaidOutBlock(Block):
    layout: Layout
    kinds: Sequence[Kind]


@frozen
class Rows:
    """One sentence as it was read: the cells of its words, among its other lines as text."""

    lines: list[list[str] | str]
    layout: Layout

    def tags(self) -> list[str]:
        column, read = self.layout.entity, self.layout.spelling.read
        rows = (cells for cells in self.lines if isinstance(cells, list))
        return [] if column is None else [read(cells[column]) or "O" for cells in rows]


class EntityFormat(Format):
    """Columns count from 0, and are detected if they are None. So is the scheme to write."""

    suffixes = (".iob2", ".iob", ".bio", ".bioes", ".bmes", ".conll", ".tsv", ".txt", ".csv")

    def __init__(
        self, word: int | None = None, entity: int | None = None, scheme: Scheme | None = None
    ) -> None:
        self.word, self.entity, self.scheme = word, entity, scheme

    def recognises(self, head: Sequence[str]) -> bool:
        return has_columns(head)

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        lines = iter(lines)
        head = list(islice(lines, _HEAD_LINES))
        layout = find_layout(
            Block(path, head), options, self.word, self.entity, self.scheme == "io"
        )
        for group in _sentences(chain(head, lines), layout):
            block = LaidOutBlock(path, [line for line, _ in group])
            block.layout, block.kinds = layout, [kind for _, kind in group]
            yield block

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        assert isinstance(block, LaidOutBlock)
        layout = block.layout
        lines: list[list[str] | str] = []
        words: list[str] = []
        location = block.location
        adds_column = layout.entity is None or (not gold and (self.entity or 0) >= layout.width)
        for (number, text), kind in zip(block.lines, block.kinds, strict=True):
            cells = layout.cells(text)
            if kind != "word":
                if adds_column and [cells] == layout.heading[-1:] and len(cells) == layout.width:
                    cells = [*cells, "entity"]
                    text = " ".join(cells)
                lines.append(_verbatim(text, cells, layout) + "\n" * (kind == "document"))
                continue
            if cause := _fault(text, cells, len(words), layout, gold):
                raise block.error(number, cause)
            if not words:
                location = location._replace(line=number)
            lines.append(cells)
            words.append(cells[layout.word])
        if len(block.lines) >= _MAX_LINES and len(words) <= MAX_WORDS:
            raise block.error(location.line, f"the sentence has {_MAX_LINES:,} lines or more")
        rows = Rows(lines, evolve(layout, entity=None) if adds_column else layout)
        return Example(Sentence(words), decode(rows.tags()) if gold else None, location, rows)

    def write(self, example: Example, output: Iterable[Entity]) -> str:
        rows = example.source
        if not isinstance(rows, Rows):
            rows = Rows([[word] for word in example.sentence.words], Layout(ReadOptions()))
        layout = rows.layout
        scheme = self.scheme or layout.scheme or "iob2"
        encoded = encode(output, len(example.sentence), scheme)
        tags = (layout.spelling.write(tag, scheme) for tag in encoded)
        column = layout.width if layout.entity is None else layout.entity
        join = " ".join if (spaced := layout.spaced and layout.width > 1) else join_columns
        texts = []
        for line in rows.lines:
            if isinstance(line, list):
                tag = next(tags)
                if spaced and " " in tag and (column < layout.width - 1 or layout.spelling.bare):
                    cause = f"the tag {tag!r} has a space, so the columns need tabs between them"
                    raise SpgError(f"{example.location}: {cause}")
                line = join([*line[:column], tag, *line[column + 1 :]])
            texts.append(line)
        last = max(number for number, line in enumerate(rows.lines) if isinstance(line, list))
        if last + 1 < len(texts) and texts[last + 1].lstrip().startswith(("#", "-DOCSTART-")):
            texts.insert(last + 1, "")
        return "\n".join(texts).rstrip("\n") + "\n\n"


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
    if layout.word >= layout.width:
        return f"--word-column is {layout.word + 1}, but there are {layout.width} columns"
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
        return "no column holds entity tags, such as O and B-PER; --entity-column can name one"
    if is_nested(tag := cells[layout.entity]):
        return f"{tag[:40]!r} is several tags, but entities cannot be nested; keep the outer one"
    if not layout.spelling.read(tag):
        return f"expected an entity tag, such as O or B-PER, found {tag[:40]!r}"
    return None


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

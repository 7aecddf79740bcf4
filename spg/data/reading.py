"""From files to examples, for any format."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, groupby, islice
from pathlib import Path
from typing import NamedTuple

from spg.console import log
from spg.core.errors import InputError, Location, SpgError
from spg.core.example import Example, Sentence
from spg.core.format import MAX_DOCUMENT_WORDS, MAX_WORDS, Block, Format, Line, ReadOptions
from spg.core.tally import Tally
from spg.data.corpora import corpus_files
from spg.data.files import as_path, display_name, read_lines
from spg.readers.prose import layout_of, peek, tokenised
from spg.readers.tables import OLD_SCORE, TableFormat

_RAW_HEAD_LINES = 500
_WORD = re.compile(r"[^ \t\f\v]+")
_WORD_WITHOUT_PLAIN_SPACES = re.compile(r"[^\t\f\v\xa0\u2000-\u200a\u202f\u3000]+")
_TAB_BESIDE_TEXT = re.compile(r"[0-9]+\t[^\t]*$|(?=.* ).*\t")


Splitter = Callable[[str, Iterable[Line], Iterator[int], bool], Iterator[Example]]
"""Cuts the lines of a named text into sentences, which take the next of the numbers.
The flag is `sentence_per_line`."""


class TextLocation(Location):
    """A line of tokenised text. `sentence` counts from 1, through all the files of a folder."""

    sentence: int


class SplitDocument(NamedTuple):
    """The source of a document that was joined from the sentences of a raw text."""

    sentences: list[Example]

    def spelled(self, words: Sequence[str]) -> list[str | None]:
        return [piece for sentence in self.sentences for piece in spelled(sentence)]


def spelled(example: Example) -> Sequence[str | None]:
    """Each word as the text spells it, which a source may know better than the sentence."""
    source, words = example.source, example.sentence.words
    return source.spelled(words) if hasattr(source, "spelled") else words


def read_examples(
    path: str | Path,
    file_format: Format,
    options: ReadOptions | None = None,
    *,
    gold: bool | None = True,
    tally: Tally | None = None,
    splitter: Splitter | None = None,
    causes: dict[Location, str] | None = None,
) -> Iterator[Example]:
    """Stream a file, or the files of a folder in name order.

    Without `gold`, answers are neither read nor checked, and a file may be text: raw if there
    is a `splitter`, or else tokenised. With None, gold is read where a sentence has it, and
    `causes` is told why others have none. `tally` counts what `skip_invalid` drops.
    """
    options, numbers = options or ReadOptions(), count(1)
    for role in options.named().keys() - set(file_format.roles):
        roles = ", ".join(file_format.roles) or "none"
        raise SpgError(f"--columns names {role!r}, but the roles in this task's files are: {roles}")
    is_folder = as_path(path, "the file or folder to read").is_dir()
    for file in corpus_files(Path(path), file_format) if is_folder else [path]:
        name, lines = display_name(file), read_lines(file, options.encoding, cut=bool(splitter))
        is_native = gold or options.input_format == "native" or bool(options.columns)
        is_native = is_native or (name.endswith(".ann") and ".ann" in file_format.suffixes)
        if not is_native and options.input_format == "auto":
            head, lines = peek(lines, _RAW_HEAD_LINES) if splitter else peek(lines)
            layout, is_native = layout_of(head), file_format.recognises(head)
            if splitter:  # Raw text may quote a line of the format.
                is_native = options.separator != "auto" or (is_native and bool(layout))
            if layout and not is_native:
                raise InputError(Location(name, 1), _not_prose(layout, file_format))
        if is_native:
            yield from parsed_lines(name, lines, file_format, options, gold, tally, causes)
        else:
            yield from text_examples(name, lines, file_format, splitter, options, tally, numbers)


def log_layouts(examples: Iterable[Example]) -> None:
    """A source may know the layout of its file."""
    layouts = {e.location.path: getattr(e.source, "layout", None) for e in examples}
    for name, path in {str(own): path for path, own in layouts.items() if own}.items():
        log.info(f"The layout of {path}: {name}.")


def text_examples(
    name: str,
    lines: Iterator[Line],
    file_format: Format,
    splitter: Splitter | None,
    options: ReadOptions | None = None,
    tally: Tally | None = None,
    numbers: Iterator[int] | None = None,
) -> Iterator[Example]:
    """Without `options`, the text is a string from Python, whose caller has no flags."""
    otherwise = "pass --input-format text" if options else "give lists of words to predict()"
    is_checked = options is None or options.input_format != "text"
    options, numbers = options or ReadOptions(input_format="text"), numbers or count(1)
    if splitter:
        sentences = splitter(name, lines, numbers, options.sentence_per_line)
        yield from as_document(sentences) if file_format.reads_documents else sentences
        return
    if options.sentence_per_line:
        raise SpgError(
            "--sentence-per-line needs a model with a segmenter; tokenised text needs no flag"
        )
    if is_checked:
        lines = tokenised(name, lines, otherwise)
    parse = partial(_parse_text, numbers=numbers, guessed=options.input_format == "auto")
    if file_format.reads_documents:
        parse_document = partial(_parse_document, parse_line=parse)
        yield from _parsed(_paragraphs(name, lines), parse_document, options, tally)
    else:
        blocks = (Block(name, [line]) for line in lines if line.text.strip())
        yield from _parsed(blocks, parse, options, tally)


def as_document(sentences: Iterable[Example]) -> Iterator[Example]:
    """All of them as one document, or nothing if there are none."""
    held, words = [], 0
    for sentence in sentences:
        held.append(sentence)
        if (words := words + len(sentence.sentence)) > MAX_DOCUMENT_WORDS:
            cause = f"the text is one document, and has more than {MAX_DOCUMENT_WORDS:,} words, "
            cause += "which is the limit; put each document in a file of its own, in one folder"
            raise InputError(sentence.location, cause)
    if held:
        tags = [tag for own in held for tag in own.sentence.tags or ()]
        document = Sentence.document((own.sentence.words for own in held), tags=tags or None)
        yield Example(document, location=held[0].location, source=SplitDocument(held))


def _parsed(
    blocks: Iterable[Block],
    parse: Callable[[Block], Example],
    options: ReadOptions,
    tally: Tally | None,
) -> Iterator[Example]:
    for block in blocks:
        try:
            yield within_limits(parse(block))
        except InputError as error:
            if not options.skip_invalid:
                raise
            if tally is not None:
                tally.add("were malformed and skipped", error.location, error.cause)


def parsed_lines(
    name: str,
    lines: Iterable[Line],
    file_format: Format,
    options: ReadOptions,
    gold: bool | None,
    tally: Tally | None = None,
    causes: dict[Location, str] | None = None,
) -> Iterator[Example]:
    """The examples in lines of the task's own format, less the comments that scored them."""

    def parse(block: Block) -> Example:
        try:
            return file_format.parse(block, options, gold is not False)
        except InputError as error:
            if gold is not None:
                raise
            example = file_format.parse(block, options, False)
            if causes is not None:
                causes[example.location] = str(error)
            return example

    if not isinstance(file_format, TableFormat):  # It does so more quickly, among its comments.
        lines = (line for line in lines if "#" not in line.text or not OLD_SCORE.match(line.text))
    return _parsed(file_format.split(name, lines, options), parse, options, tally)


def _not_prose(layout: str, file_format: Format) -> str:
    can_name = "words" in file_format.roles and layout.endswith(("columns", "rows", "line"))
    return (
        f"the file holds {layout}, but this task reads {file_format.layouts}, or text; convert it, "
        f"{'name its columns with --columns, ' * can_name}or pass --input-format text if it is text"
    )


def _parse_text(block: Block, numbers: Iterator[int], guessed: bool) -> Example:
    [line] = block.lines
    location, text = TextLocation(block.path, line.number), line.text.strip()
    location.sentence = next(numbers)
    if "\t" in text and _TAB_BESIDE_TEXT.match(text):
        cause = "a tab sets another column, such as an id, beside the sentence, and the file is "
        cause += "not in the task's format; keep only the sentences, as with cut -f2"
        raise InputError(location, cause)
    if "\t" in text and guessed:
        cause = "the line has tabs, but the file is not in the task's format; "
        cause += "if they separate its words, pass --input-format text"
        raise InputError(location, cause)
    word = _WORD if " " in text else _WORD_WITHOUT_PLAIN_SPACES
    return Example(Sentence(word.findall(text)), location=location)


def _paragraphs(name: str, lines: Iterable[Line]) -> Iterator[Block]:
    for has_text, group in groupby(lines, lambda line: bool(line.text.strip())):
        if has_text:  # More lines than these would be refused anyway.
            yield Block(name, list(islice(group, MAX_DOCUMENT_WORDS + 1)))


def _parse_document(block: Block, parse_line: Callable[[Block], Example]) -> Example:
    lines = [parse_line(Block(block.path, [line])) for line in block.lines]
    return Example(Sentence.document(e.sentence.words for e in lines), location=lines[0].location)


def within_limits(example: Example) -> Example:
    sentence = example.sentence
    if sentence.breaks and len(sentence) > MAX_DOCUMENT_WORDS:
        cause = f"the document has more than {MAX_DOCUMENT_WORDS:,} words, which is the limit"
        raise InputError(example.location, cause)
    bounds = sentence.bounds() if sentence.breaks else [(0, len(sentence))]
    for number, (start, end) in enumerate(bounds, 1):
        if end - start > MAX_WORDS:
            cause = f"the sentence has more than {MAX_WORDS:,} words, which is the limit"
            raise InputError(example.location, cause)
        if end <= start:
            which = f"sentence {number} of the document" if sentence.breaks else "the sentence"
            raise InputError(example.location, f"{which} has no words")
    return example

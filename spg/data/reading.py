"""From files to examples, for any format."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, groupby, islice
from pathlib import Path

from spg.console import log
from spg.core.errors import InputError, Location
from spg.core.example import Example, Sentence
from spg.core.format import MAX_DOCUMENT_WORDS, MAX_WORDS, Block, Format, Line, ReadOptions
from spg.core.tally import Tally
from spg.data.corpora import corpus_files
from spg.data.files import as_path, display_name, read_lines

_HEAD_LINES = 30
_WORD = re.compile(r"[^ \t\f\v]+")
_WORD_WITHOUT_PLAIN_SPACES = re.compile(r"[^\t\f\v\xa0\u2000-\u200a\u202f\u3000]+")
_TAB_BESIDE_TEXT = re.compile(r"[0-9]+\t[^\t]*$|(?=.* ).*\t")
_ATTACHED_MARK = re.compile(r"[^\W\d_]{2}(?:[,;!?](?!\S)|\.\W{0,3}$|[。，、！？])")
_SEPARATE_MARK = re.compile(r"\s[.,;!?。，、！？](?!\S)")


class TextLocation(Location):
    """A line of tokenised text. `sentence` counts from 1, through all the files of a folder."""

    sentence: int


def read_examples(
    path: str | Path,
    file_format: Format,
    options: ReadOptions | None = None,
    *,
    gold: bool = True,
    tally: Tally | None = None,
) -> Iterator[Example]:
    """Stream a file, or the files of a folder in name order.

    Without `gold`, answers are neither read nor checked, and a file may be tokenised text.
    Sentences dropped by `skip_invalid` are counted in `tally`.
    """
    options, numbers = options or ReadOptions(), count(1)
    is_folder = as_path(path, "the file or folder to read").is_dir()
    for file in corpus_files(Path(path), file_format) if is_folder else [path]:
        blocks, parse = _reader(file, file_format, options, gold, numbers)
        for block in blocks:
            try:
                yield within_limits(parse(block))
            except InputError as error:
                if not options.skip_invalid:
                    raise
                if tally is not None:
                    tally.add("were malformed and skipped", error.location, error.cause)


def _reader(
    path: str | Path, file_format: Format, options: ReadOptions, gold: bool, numbers: Iterator[int]
) -> tuple[Iterable[Block], Callable[[Block], Example]]:
    name, lines = display_name(path), read_lines(path, options.encoding)
    if not gold and options.input_format != "native":
        head, lines = _peek(lines)
        guessed = options.input_format == "auto"
        if not (guessed and file_format.recognises(head)):
            _warn_if_untokenised(name, head)
            parse_text = partial(_parse_text, numbers=numbers, guessed=guessed)
            if file_format.reads_documents:
                return _paragraphs(name, lines), partial(_parse_document, parse_line=parse_text)
            return (Block(name, [line]) for line in lines if line.text.strip()), parse_text
    blocks = file_format.split(name, lines, options)
    return blocks, lambda block: file_format.parse(block, options, gold)


def _peek(lines: Iterator[Line]) -> tuple[list[str], Iterator[Line]]:
    seen, head = [], []
    for line in lines:
        seen.append(line)
        if line.text.strip():
            head.append(line.text)
            if len(head) == _HEAD_LINES:
                break
    return head, chain(seen, lines)


def _warn_if_untokenised(name: str, head: list[str]) -> None:
    attached = sum(bool(_ATTACHED_MARK.search(text)) for text in head)
    if attached > sum(bool(_SEPARATE_MARK.search(text)) for text in head):
        log.warning(
            f"{name} looks untokenised, as punctuation is attached to its words; "
            "spg expects one sentence a line, with spaces between all tokens"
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
    for start, end in sentence.bounds() if sentence.breaks else [(0, len(sentence))]:
        if end - start > MAX_WORDS:
            cause = f"the sentence has more than {MAX_WORDS:,} words, which is the limit"
            raise InputError(example.location, cause)
        if end <= start:
            raise InputError(example.location, "the sentence has no words")
    return example

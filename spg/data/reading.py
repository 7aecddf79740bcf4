"""From files to examples, for any format."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from spg.core.errors import InputError
from spg.core.example import Example, Sentence
from spg.core.format import MAX_WORDS, Block, Format, Line, ReadOptions
from spg.core.tally import Tally
from spg.data.corpora import corpus_files
from spg.data.files import display_name, read_lines

_HEAD_LINES = 30
_WORD = re.compile(r"[^ \t\f\v]+")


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
    options = options or ReadOptions()
    for file in corpus_files(Path(path), file_format) if Path(path).is_dir() else [path]:
        blocks, parse = _reader(file, file_format, options, gold)
        for block in blocks:
            try:
                yield _within_limits(parse(block))
            except InputError as error:
                if not options.skip_invalid:
                    raise
                if tally is not None:
                    tally.add("were malformed and skipped", error.location, error.cause)


def _reader(
    path: str | Path, file_format: Format, options: ReadOptions, gold: bool
) -> tuple[Iterable[Block], Callable[[Block], Example]]:
    name, lines = display_name(path), read_lines(path, options.encoding)
    is_text = not gold and options.input_format == "text"
    if not gold and options.input_format == "auto":
        head, lines = _peek(lines)
        is_text = not file_format.recognises(head)
    if is_text:
        parse_text = partial(_parse_text, guessed=options.input_format == "auto")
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


def _parse_text(block: Block, guessed: bool) -> Example:
    number, text = block.lines[0]
    if guessed and "\t" in text.strip():
        raise block.error(
            number,
            "the line has tabs, but the file is not in the task's format; "
            "if it is one tokenised sentence a line, pass --input-format text",
        )
    return Example(Sentence(_WORD.findall(text.strip())), location=block.location)


def _within_limits(example: Example) -> Example:
    if (words := len(example.sentence.words)) > MAX_WORDS:
        cause = f"the sentence has more than {MAX_WORDS:,} words, which is the limit"
        raise InputError(example.location, cause)
    if not words:
        raise InputError(example.location, "the sentence has no words")
    return example

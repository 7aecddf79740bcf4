"""Between CoNLL-U sentences and paragraphs of characters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, count
from unicodedata import normalize

from attrs import evolve

from spg import Block, Confidences, Example, Line, ReadOptions, SpgError
from spg.data import ConllColumn, ConllFormat, ConllRows
from spg.readers.tables import joined
from spg_seq.alignment import squeezed
from spg_seq.segment import stream
from spg_seq.segment.characters import Token, Tokens, as_input, characters

_PARAGRAPH = 6000
"""In characters, roughly. A longer paragraph is cut at the end of a sentence."""
_OPENS_PARAGRAPH = re.compile(r'[ \t"]*#\s*new(par|doc)\b')


class ParagraphFormat(ConllFormat):
    """An example is a paragraph. It is written with its tokens and words, and no other column."""

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        size = 0

        def starts(held: list[Block], sentence: Block) -> bool:
            nonlocal size
            size = _length(held[-1]) + size * (len(held) > 1)
            return sentence.context.has(_OPENS_PARAGRAPH) or size + _length(sentence) > _PARAGRAPH

        return joined(super().split(path, lines, options), starts)

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        sentences = [self.read_rows(sentence, options) for sentence in block.context]
        text = characters("".join(map(running_text, sentences)))
        tokens = _tokens(text, sentences) if gold else None
        return Example(as_input(text), tokens, block.location)

    def write(self, example: Example, output: Tokens | None) -> str:
        if output is None:
            return self.write_columns(example, {})
        names = (f"{example.location.line}-{number}" for number in count(1))
        whole = evolve(example, source=stream.Core(0, len(example.sentence), ends_paragraph=True))
        sentences = stream.sentences([(whole, output)], names)
        return "".join(self.write_columns(sentence, {}) for sentence in sentences)

    def write_confident(self, example: Example, output: Tokens, confidences: Confidences) -> str:
        raise SpgError("--confidence does not apply to a segmenter")


def _length(sentence: Block) -> int:
    return sum(max(len(cells[1]), 6) for cells in sentence.context.rows if cells[1:])


def running_text(rows: ConllRows) -> str:
    """A sentence with any space that follows it. `# text` counts if it agrees with the tokens."""
    spelled, text = rows.text(), rows.comment("text") or ""
    return text + " " * spelled.endswith(" ") if squeezed(text) == squeezed(spelled) else spelled


def _tokens(text: list[str], sentences: Sequence[ConllRows]) -> Tokens:
    """A token that ends inside a character, as before a combining mark, joins the next."""
    places = {end: n for n, end in enumerate(accumulate(map(len, map(squeezed, text))), 1)}
    tokens: dict[int, Token] = {}
    position = 0
    for rows in sentences:
        own = rows.tokens()
        for cells, words in own:
            position += len(squeezed(cells[ConllColumn.FORM]))
            if end := places.get(position):
                parts = [normalize("NFC", word[ConllColumn.FORM]) for word in words]
                tokens[end] = Token(end, tuple(parts) * (len(parts) > 1), cells is own[-1][0])
    return tuple(tokens.values())

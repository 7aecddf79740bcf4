"""Penn Treebank brackets, as treebanks distribute them."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from spg import Block, Example, Format, InputError, Line, ReadOptions, Sentence
from spg_con.cutting import cut_trees
from spg_con.trees import MAX_DEPTH, NO_TAG, WRAPPER, Bracket, Brackets, escaped, to_text

_WRAPPERS = frozenset({"", "TOP", "ROOT", "VROOT", "S1"})
_TRACE = "-NONE-"
_MAX_WRAPPERS = 3

# An opening bracket with its label, and its word if it is a leaf; a closing bracket; anything else.
# Only ASCII white space ends a word, since one may hold a no-break space.
_TOKEN = re.compile(
    r"(\()\s*+([^\s()]*+)(?:\s++([^ \t\n\f\v()]++)\s*+\))?|\)|([^\s()\ufeff\x1a][^\s()]*+)"
)
_LONE_LEAF = re.compile(r"\([^\s()]+\s+[^\s()]+\)\s*")
_TREE_START = re.compile(
    r"""\s*+(?:
        \(\s*+[^\s()]*+\s*+\([^\s()]  # Tokenised text would have a space after each bracket.
      | (?:\(\s*+[^\s()]*+\s*+){2,}+[^\s()]++\s*+\)\s*+[()]
      | (?:\(\s*+[^\s()]*+\s*+){3}
    )""",
    re.VERBOSE,
)
_BARE_LABEL = re.compile(r"-.*|.+?(?=[-=]|##|$)")


class _Source(NamedTuple):
    """What is written back as it came. `words` is empty unless one holds white space."""

    wrapper: str
    words: Sequence[str]


class PennFormat(Format):
    """Reading removes traces, the phrases that they leave empty, function tags and the wrapper.

    `wrapper` is a wrapper's label besides the usual ones.
    """

    suffixes = (".mrg", ".tree", ".trees", ".ptb", ".penn", ".parse", ".tb", ".fid")

    def __init__(self, wrapper: str | None = None) -> None:
        self._wrappers = _WRAPPERS | {(wrapper or "").upper()}

    def recognises(self, head: Sequence[str]) -> bool:
        """Text may begin with a parenthesis too, so this looks for brackets inside brackets."""
        trees = cut_trees(Line(0, text) for text in head)
        texts = [" ".join(line.text for line in tree) for tree in islice(trees, len(head) + 1)]
        return (
            any(map(_TREE_START.match, texts[:1]))
            or any(_TREE_START.match(text) and "))" in text for text in texts)
            or (all(map(_LONE_LEAF.fullmatch, texts)) and bool(texts))
        )

    def split(self, path: str, lines: Iterable[Line], options: ReadOptions) -> Iterator[Block]:
        return (Block(path, tree) for tree in cut_trees(lines))

    def parse(self, block: Block, options: ReadOptions, gold: bool) -> Example:
        words, tags, nodes = _read_nodes(block)
        wrappers = 0
        for label, start, end in nodes:
            if label.upper() not in self._wrappers or end - start < len(words):
                break
            wrappers += 1
        brackets = _phrases(nodes[wrappers:], block) if gold else None
        safe_words = escaped(words)
        sentence = Sentence(safe_words, None if set(tags) == {NO_TAG} else tags)
        source = _Source(nodes[0][0] if wrappers else WRAPPER, () if safe_words is words else words)
        return Example(sentence, brackets, block.location, source)

    def write(self, example: Example, output: Brackets) -> str:
        return to_text(output, example.sentence, *(example.source or ())) + "\n"


def _read_nodes(block: Block) -> tuple[list[str], list[str], list[Bracket]]:
    """The words, their tags, and the nodes above them that cover a word, with whole labels."""
    text = "\n".join(line.text for line in block.lines)
    words: list[str] = []
    tags: list[str] = []
    nodes: list[Bracket] = []
    path: list[int] = []
    previous_opened = False

    def fault(token: int, cause: str) -> InputError:
        offset = next(islice(_TOKEN.finditer(text), token, None)).start()
        return block.error(block.lines[text.count("\n", 0, offset)].number, cause)

    for token, match in enumerate(_TOKEN.finditer(text)):
        opens, label, word, stray = match.groups()
        if word:
            if label != _TRACE:
                words.append(sys.intern(word))
                tags.append(sys.intern(label))
        elif opens:
            if len(path) == MAX_DEPTH + _MAX_WRAPPERS:
                raise fault(token, _TOO_DEEP)
            path.append(len(nodes))
            nodes.append((label, len(words), 0))
        elif stray:
            raise fault(token, _stray_text(stray, inside=bool(path)))
        elif not path:
            raise fault(token, "a closing bracket has no opening bracket")
        elif previous_opened:
            raise fault(token, f"the bracket ({nodes[-1][0][:40]}) holds no word")
        else:
            node = path.pop()
            nodes[node] = nodes[node][0], nodes[node][1], len(words)
        previous_opened = bool(opens) and not word
    if path:
        cause = f"the tree that starts here is never closed: it lacks {len(path)} ')'"
        raise block.error(block.lines[0].number, cause)
    return words, tags, [node for node in nodes if node[1] < node[2]]


_TOO_DEEP = f"phrases are nested more than {MAX_DEPTH} deep, which is the limit"


def _stray_text(text: str, inside: bool) -> str:
    if inside:
        return f"each word needs a bracket and a tag of its own, as in (NN cat), near {text[:40]!r}"
    return f"expected a tree in Penn brackets, found {text[:40]!r}"


def _phrases(nodes: list[Bracket], block: Block) -> Brackets:
    if not all(label for label, _, _ in nodes):
        cause = "a phrase in the tree that starts here has no label; is a bracket missing?"
        raise block.error(block.lines[0].number, cause)
    if len(nodes) > MAX_DEPTH:
        ends: list[int] = []
        for _, start, end in nodes:
            while ends and ends[-1] <= start:
                ends.pop()
            ends.append(end)
            if len(ends) > MAX_DEPTH:
                raise block.error(block.lines[0].number, _TOO_DEEP)
    return tuple((_without_function_tags(label), start, end) for label, start, end in nodes)


@lru_cache(maxsize=4096)
def _without_function_tags(label: str) -> str:
    match = _BARE_LABEL.match(label)
    return sys.intern(match[0] if match else label)

"""Cutting a Penn file into trees, in such a way that a damaged tree spoils no other.

Lines are first gathered into groups that start where a tree starts. A group whose brackets balance
is then cut between its trees. Any other group is passed on whole, for the parser to refuse.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spg import Line

_MAX_GROUP = 5_000_000
"""In characters. It bounds the memory that a bracket which is never closed can take."""

# Comments, the Penn Treebank's copyright banner, and the Chinese Treebank's SGML.
_COMMENT = re.compile(r"\s*(#|%|;|//|\*x\*|<[^()]*$)")
_WRAPPER = re.compile(r"\(\s*(\(|$|(TOP|ROOT|VROOT|S1)\b)")
_BRACKET = re.compile(r"[()]")
_QUOTED_CELL = re.compile(r'"(\s*\(.*)"')
_CELL_ENDS = ",;\t "


def cut_trees(lines: Iterable[Line]) -> Iterator[list[Line]]:
    for group in _groups(map(_unquoted, lines), margin_starts_tree=False):
        yield from _trees(group)


def _unquoted(line: Line) -> Line:
    """Undo a spreadsheet's quoting and its empty cells."""
    if line.text.endswith(")"):
        return line
    text = line.text.rstrip(_CELL_ENDS)
    if quoted := _QUOTED_CELL.fullmatch(text):
        return Line(line.number, quoted[1].replace('""', '"'))
    if text.endswith(")"):
        return Line(line.number, text)
    return Line(line.number, "") if text == '""' else line


def _groups(lines: Iterator[Line], margin_starts_tree: bool) -> Iterator[list[Line]]:
    """With `margin_starts_tree`, a bracket at the margin starts a tree even inside another."""
    group: list[Line] = []
    depth = size = margin = closed = 0
    for line in lines:
        text = line.text.lstrip()
        if not text or (depth <= 0 and (not text.strip(_CELL_ENDS) or _COMMENT.match(text))):
            continue
        indent = len(line.text) - len(text)
        if depth > 0:
            begins = (margin_starts_tree and text[0] == "(") or (closed and _WRAPPER.match(text))
            starts_group = indent <= margin and begins
        else:
            # What is indented after a tree may be the rest of it, if it was closed too early.
            fresh = indent <= margin or size > _MAX_GROUP or _WRAPPER.match(text)
            starts_group = text[0] != ")" and fresh
        if starts_group or not group:
            if group:
                yield group
            group, depth, size, margin, closed = [], 0, 0, indent, 0
        if size <= _MAX_GROUP or not margin_starts_tree:
            group.append(line)
        size += len(text)
        closed += (closes := text.count(")"))
        depth += text.count("(") - closes
        if depth > 0 and size > _MAX_GROUP and not margin_starts_tree:
            break
    if depth > 0 and not margin_starts_tree:
        # An unclosed tree has swallowed those after it. Only the layout can tell them apart now.
        yield from _groups(chain(group, lines), margin_starts_tree=True)
    elif group:
        yield group


def _trees(group: list[Line]) -> list[list[Line]]:
    trees: list[list[Line]] = [[]]
    depth = 0
    for number, text in group:
        start = 0
        for bracket in _BRACKET.finditer(text):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                return [group]
            if depth == 0:
                trees[-1].append(Line(number, text[start : bracket.end()]))
                trees.append([])
                start = bracket.end()
        # Joined files can have a byte order mark or a Ctrl-Z at the seam.
        if text[start:].replace("\ufeff", "").replace("\x1a", "").strip():
            trees[-1].append(Line(number, text[start:]))
    return trees if trees[-1] else trees[:-1]

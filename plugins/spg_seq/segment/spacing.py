"""Where a space may or may not stand, which a treebank seldom shows both ways."""

from unicodedata import category

import regex
from attrs import evolve

from spg import Example
from spg_seq.segment.characters import as_input

CONTEXT = 20
"""How many characters on each side tell the script of a place."""
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}\p{Tibetan}\p{Yi}"
    r"\u3001-\u303f\u30fb\u30fc\uff01-\uff9f]"
)


def runs_on(before: str, after: str) -> bool:
    """Whether two texts meet amid a script without spaces, and not between two other words."""
    before, after = before.rstrip()[-CONTEXT:], after.lstrip()[:CONTEXT]
    if (around := before + after).isascii():
        return False
    others = regex.sub(_UNSPACED, "\0", before[-1:] + after[:1])
    return not others.isalnum() and len(regex.findall(_UNSPACED, around)) > around.count(" ")


def respaced(example: Example, is_tokenised: bool) -> Example:
    """A paragraph with every other sentence spaced in the other way that people write it.

    In a script without spaces, one may follow a sentence's last mark. If the treebank has a space
    after every token, those that writing does not have are removed.
    """
    text, start, is_changed = list(example.sentence.words), 0, example.location.line % 2 == 0
    for end, _, ends_sentence in example.gold:
        if is_changed and end < len(text) and (ends_sentence or is_tokenised):
            before = "".join(text[max(0, end - CONTEXT) : end])
            after, last = "".join(text[end : end + CONTEXT]), text[end - 1].rstrip()
            if is_tokenised:
                is_closed = after[0] in ".,;:!?…،؛؟।" or category(after[0]) in ("Pe", "Pf")
                is_opened = category(last[0]) in ("Ps", "Pi") and end - start == 1
                if is_closed or is_opened or runs_on(last, after[0]):
                    text[end - 1] = last
            elif category(last[0])[0] == "P" and runs_on(before, after):
                text[end - 1] = last + " " * (last == text[end - 1])
        start, is_changed = end, is_changed != ends_sentence
    return evolve(example, sentence=as_input(text))

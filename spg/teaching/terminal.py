"""Asking a person, with one key for each answer."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from spg.console import inert
from spg.core.errors import SpgError
from spg.core.parts import Part
from spg.data.feedback import ACCEPT, IGNORE, REJECT
from spg.model.questions import Question, Questions

Answers = list[tuple[Part, str]]
Reply = Answers | Literal["undo", "quit"]

_CONTEXT, _LABELS_SHOWN = 30, 20
_HIGHLIGHT, _ANCHOR, _PLAIN = "\x1b[1;7m", "\x1b[4m", "\x1b[0m"


@contextmanager
def keyboard() -> Iterator["Terminal"]:
    """Keys arrive at once and unechoed. The input may be on standard input meanwhile."""
    advice = "without one, pass --unanswered to write the questions, or --answers-from GOLD"
    with ExitStack() as cleanup:
        try:
            import termios
            import tty

            keys = (
                sys.stdin if sys.stdin.isatty() else cleanup.enter_context(Path("/dev/tty").open())
            )
        except (ImportError, OSError):
            raise SpgError(f"asking needs a Unix terminal; {advice}") from None
        cleanup.callback(termios.tcsetattr, keys, termios.TCSADRAIN, termios.tcgetattr(keys))
        tty.setcbreak(keys, termios.TCSANOW)
        yield Terminal(keys.fileno())


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._typed = descriptor, deque[str]()

    def reply(self, question: Question, questions: Questions, title: str) -> Reply:
        self._show(question, questions, title)
        parts = question.parts
        replies: dict[str, Reply] = {
            "y": [(parts[0], ACCEPT)],
            "n": [(part, REJECT) for part in parts],
        }
        replies |= {"s": [(parts[0], IGNORE)], "u": "undo", "q": "quit", "\x04": "quit"}
        if question.is_choice:
            replies |= {str(n): [(part, ACCEPT)] for n, part in enumerate(parts, 1)} | {
                "0": replies["n"]
            }
        while (key := self._key().lower()) not in replies:
            if key == "c" and (label := self._label(questions)):
                wrong = [(parts[0], REJECT)] if label != parts[0].label else []
                return [*wrong, (parts[0]._replace(label=label), ACCEPT)]
        return replies[key]

    def _show(self, question: Question, questions: Questions, title: str) -> None:
        sentence, _, parts, is_choice = question
        start, end = parts[0].start, parts[0].end
        other = parts[0].anchor if isinstance(parts[0].anchor, tuple) else (start, end)
        shown = []
        for place, word in enumerate(sentence.words):
            if any(
                a - _CONTEXT <= place < b + _CONTEXT
                for a, b in ((start, end), (other[0], other[-1]))
            ):
                style = (
                    _HIGHLIGHT
                    if start <= place < end
                    else _ANCHOR * (other[0] <= place < other[-1])
                )
                text = "[" * (place == start) + _line(word) + "]" * (place == end - 1)
                shown.append(style + text + _PLAIN if style else text)
            elif shown[-1:] != ["..."]:
                shown.append("...")
        asked = [_line(questions.task.question(sentence, part)) for part in parts]
        keys = "y yes  n no"
        if is_choice:
            asked = [f"  {number}  {text}" for number, text in enumerate(asked, 1)]
            keys = f"1-{len(parts)} this one  n none"
        _say(
            "\n".join(
                [
                    "",
                    title,
                    " ".join(shown),
                    *asked,
                    f"{keys}  c correct the label  s skip  u undo  q quit\n",
                ]
            )
        )

    def _label(self, questions: Questions) -> str:
        """Any label may be typed, even one that the model lacks. An empty one goes back."""
        known = sorted(questions.labels.copy())
        if len(known) <= _LABELS_SHOWN:
            _say(f"The model has: {_line(', '.join(known))}\n")
        _say("Type the label, then Enter: ")
        label = ""
        while (key := self._key()) not in "\r\n\x04":
            if key in "\b\x7f":
                _say("\b \b" * bool(label))
                label = label[:-1]
            elif key.isprintable():
                _say(key)
                label += key
        _say("\n")
        label = label.strip()
        return (
            label
            if label in known
            else {name.lower(): name for name in known}.get(label.lower(), label)
        )

    def _key(self) -> str:
        while not self._typed:
            typed = os.read(self._descriptor, 1024).decode(errors="ignore") or "\x04"
            self._typed.extend(typed.partition("\x1b")[0])  # An arrow key's code holds letters.
        return self._typed.popleft()


def _line(text: str) -> str:
    return inert(text).replace("\n", "\\n")


def _say(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
